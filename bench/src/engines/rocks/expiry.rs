//! A TTL for RocksDB, made as Flink makes it: a timestamp after each value, checked by reads and by
//! a compaction filter. RocksDB's own TTL returns expired values and follows the machine's clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rocksdb::{CompactionDecision, Options};

#[derive(Clone)]
pub struct Expiry {
    ttl_ms: u64,
    now_ms: Arc<AtomicU64>,
}

impl Expiry {
    pub fn new(ttl_ms: u64) -> Self {
        Self { ttl_ms, now_ms: Arc::default() }
    }

    pub fn set_time(&self, now_ms: u64) {
        self.now_ms.store(now_ms, Relaxed);
    }

    /// `value` as it is stored.
    pub fn stamp<'a>(&self, value: &[u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        buffer.clear();
        buffer.extend_from_slice(value);
        buffer.extend_from_slice(&(self.now_ms.load(Relaxed) + self.ttl_ms).to_le_bytes());
        buffer
    }

    /// The value in `stored`, unless it has expired.
    pub fn live<'a>(&self, stored: &'a [u8]) -> Option<&'a [u8]> {
        let (value, deadline) = stored.split_last_chunk()?;
        (self.now_ms.load(Relaxed) < u64::from_le_bytes(*deadline)).then_some(value)
    }

    pub fn filter_compactions(&self, options: &mut Options) {
        let expiry = self.clone();
        options.set_compaction_filter("expiry", move |_, _: &[u8], stored: &[u8]| {
            match expiry.live(stored) {
                Some(_) => CompactionDecision::Keep,
                None => CompactionDecision::Remove,
            }
        });
    }
}
