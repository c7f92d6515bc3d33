//! Cached rows: what all of a family's tables say about a key, found with one probe.
//!
//! Compaction does not change what the tables say, so rows outlive it. A flush does, and starts a
//! new *epoch*: it bars readers of earlier epochs from inserting, replaces the rows of its keys,
//! and only then becomes visible. A reader ignores rows of epochs after its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI8, AtomicU32, Ordering::Relaxed};

use super::ring::Name;
use super::{Cache, RING_ADMISSION};
use crate::entry::{Entry, Kind};
use crate::key::KeyHash;

/// The keys that a flush refreshes under one hold of the ring's lock.
const REFRESH_STEP: usize = 32;

/// One key in this many counts towards [`Rows::mostly_miss`].
const SAMPLED_KEYS: u64 = 32;
/// Rows that go unread for this many flushes are no longer kept up to date.
const MAX_UNREAD_EPOCHS: u32 = 3;

/// The rows of one family, as of one epoch.
#[derive(Clone, Debug)]
pub struct Rows {
    space: u64,
    epoch: u32,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    /// These two are read and written under the ring's lock, or before taking it.
    latest_epoch: AtomicU32,
    populated: AtomicBool,
    /// The latest epoch that was read.
    read_epoch: AtomicU32,
    /// Goes up with misses and down with hits, of a sample of keys.
    misses: AtomicI8,
}

impl Rows {
    /// Rows that no other family, past or present, shares.
    pub fn new(cache: &Cache) -> Self {
        Self {
            space: cache.spaces.fetch_add(1, Relaxed),
            epoch: MAX_UNREAD_EPOCHS,
            shared: Arc::new(Shared {
                latest_epoch: MAX_UNREAD_EPOCHS.into(),
                ..Shared::default()
            }),
        }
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

    /// Notes whether a read of the key with `hash` found its row here.
    #[inline]
    pub fn note_read(&self, hash: KeyHash, is_hit: bool) {
        let Shared { read_epoch, misses, .. } = &*self.shared;
        if read_epoch.load(Relaxed) < self.epoch {
            read_epoch.store(self.epoch, Relaxed);
        }
        if hash.0.is_multiple_of(SAMPLED_KEYS) {
            let before = misses.load(Relaxed);
            let after = (before + if is_hit { -1 } else { 1 }).clamp(-8, 8);
            if after != before {
                misses.store(after, Relaxed);
            }
        }
    }

    /// Whether any read has asked for a row.
    pub fn is_read(&self) -> bool {
        self.shared.read_epoch.load(Relaxed) > 0
    }

    /// Whether most reads have lately missed, so that a search of the tables had best not wait.
    #[inline]
    pub fn mostly_miss(&self) -> bool {
        self.shared.misses.load(Relaxed) > 0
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

    fn is_populated(&self) -> bool {
        self.shared.populated.load(Relaxed)
    }

    #[inline]
    fn populate(&self) {
        if !self.is_populated() {
            self.shared.populated.store(true, Relaxed);
        }
    }

    /// Starts the epoch of a flush, given all of its keys, each with its new row if that is known.
    /// Rows that were cached stay cached. If the family `is_promising` or being read, the others take
    /// whatever room is free, so that a flush does not turn hot keys cold.
    pub fn refresh<'a>(
        &self,
        cache: &Cache,
        mut flushed: impl Iterator<Item = (&'a [u8], Option<Entry<'a>>)>,
        is_promising: bool,
    ) -> Self {
        let unread_epochs = self.epoch - self.shared.read_epoch.load(Relaxed);
        let is_wanted = is_promising || unread_epochs < MAX_UNREAD_EPOCHS;
        let Some(epoch) = self.epoch.checked_add(1).filter(|_| is_wanted) else {
            return Self::new(cache);
        };
        let spread = is_promising || unread_epochs == 0;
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
