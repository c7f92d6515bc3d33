//! Cached rows: what all of a family's tables say about a key, found with one probe.
//!
//! Compaction does not change what the tables say, so rows outlive it. A flush does, and starts a
//! new *epoch*: it bars readers of earlier epochs from inserting, replaces the rows of its keys,
//! and only then becomes visible. A reader ignores rows of epochs after its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use super::ring::Name;
use super::{Cache, RING_ADMISSION};
use crate::entry::{Entry, Kind};
use crate::key::KeyHash;

/// The keys that a flush refreshes under one hold of the ring's lock.
const REFRESH_STEP: usize = 32;

/// The rows of one family, as of one epoch.
#[derive(Clone, Debug)]
pub struct Rows {
    space: u64,
    epoch: u32,
    shared: Arc<Shared>,
}

/// Read and written under the ring's lock, or before taking it.
#[derive(Debug, Default)]
struct Shared {
    latest_epoch: AtomicU32,
    populated: AtomicBool,
}

impl Rows {
    /// Rows that no other family, past or present, shares.
    pub fn new(cache: &Cache) -> Self {
        Self { space: cache.spaces.fetch_add(1, Relaxed), epoch: 0, shared: Arc::default() }
    }

    #[inline]
    fn name<'a>(&self, key: &'a [u8], hash: KeyHash) -> Name<'a> {
        Name {
            space: self.space,
            key,
            hash: hash.0 ^ self.space.wrapping_mul(0x9e37_79b9_7f4a_7c15),
        }
    }

    /// Starts fetching what [`get`](Self::get) reads first.
    #[inline]
    pub fn prefetch(&self, cache: &Cache, hash: KeyHash) {
        if let Some(ring) = cache.used_ring() {
            ring.prefetch(self.name(&[], hash).hash);
        }
    }

    /// Copies the row of `key` into `out`, which is empty.
    #[inline]
    pub fn get(&self, cache: &Cache, key: &[u8], hash: KeyHash, out: &mut Vec<u8>) -> Option<Kind> {
        let ring = cache.used_ring().filter(|_| self.shared.populated.load(Relaxed))?;
        ring.get(self.name(key, hash), self.epoch, out)
    }

    /// Offers what the tables of this epoch say about `key`.
    #[inline]
    pub fn offer(&self, cache: &Cache, key: &[u8], hash: KeyHash, entry: Entry<'_>) {
        if let Some(ring) = cache.ring()
            && (ring.has_room() || cache.once_in(RING_ADMISSION))
            && let Some(mut writer) = ring.try_write()
            && self.shared.latest_epoch.load(Relaxed) == self.epoch
        {
            self.populate();
            writer.insert(self.name(key, hash), self.epoch, entry);
        }
    }

    /// Whether any row was ever cached.
    pub fn is_populated(&self) -> bool {
        self.shared.populated.load(Relaxed)
    }

    #[inline]
    fn populate(&self) {
        if !self.is_populated() {
            self.shared.populated.store(true, Relaxed);
        }
    }

    /// Starts the epoch of a flush, given all of its keys, each with its new row if that is known.
    /// Rows that were cached stay cached. With `spread`, the others take whatever room is free.
    pub fn refresh<'a>(
        &self,
        cache: &Cache,
        mut flushed: impl Iterator<Item = (&'a [u8], Option<Entry<'a>>)>,
        spread: bool,
    ) -> Self {
        let Some(epoch) = self.epoch.checked_add(1) else { return Self::new(cache) };
        let next = Self { epoch, ..self.clone() };
        let Some(ring) = cache.ring() else { return next };
        {
            let _writer = ring.write();
            self.shared.latest_epoch.store(epoch, Relaxed);
            if !spread && !self.is_populated() {
                return next;
            }
            self.populate();
        }
        let mut step = Vec::with_capacity(REFRESH_STEP);
        loop {
            let named = flushed.by_ref().map(|(key, row)| (self.name(key, KeyHash::of(key)), row));
            step.extend(named.take(REFRESH_STEP).inspect(|(name, _)| ring.prefetch(name.hash)));
            if step.is_empty() {
                return next;
            }
            let mut writer = ring.write();
            for (name, row) in step.drain(..) {
                let wanted = writer.remove(name.hash) || spread && ring.has_room();
                if let Some(row) = row.filter(|_| wanted) {
                    writer.insert(name, epoch, row);
                }
            }
        }
    }
}
