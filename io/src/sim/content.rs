//! One file's bytes: those in the page cache, those on the device, and the writes in between.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;

use super::Effect;

/// The unit that the device writes atomically.
pub const SECTOR_BYTES: usize = 512;

/// Clones share their bytes until one of them changes. Files never shrink, so `durable` is no
/// longer than `cached`.
#[derive(Clone, Default)]
pub(super) struct Content {
    cached: Arc<Vec<u8>>,
    durable: Arc<Vec<u8>>,
    /// In the order they were made.
    unsynced: Vec<Write>,
    /// Whether a failed sync left bytes in the cache that will never be written back.
    has_lost_writes: bool,
}

#[derive(Clone)]
struct Write {
    offset: usize,
    bytes: Arc<[u8]>,
}

impl Content {
    /// A file that holds `bytes` durably.
    pub(super) fn synced(bytes: Arc<Vec<u8>>) -> Self {
        Self {
            cached: Arc::clone(&bytes),
            durable: bytes,
            unsynced: Vec::new(),
            has_lost_writes: false,
        }
    }

    /// What a read sees.
    pub(super) fn bytes(&self) -> &[u8] {
        &self.cached
    }

    /// Adds zeros until the file has `len` bytes.
    pub(super) fn extend_to(&mut self, len: usize) {
        if len > self.cached.len() {
            Arc::make_mut(&mut self.cached).resize(len, 0);
        }
    }

    pub(super) fn write(&mut self, offset: usize, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.extend_to(offset + bytes.len());
            Arc::make_mut(&mut self.cached)[offset..][..bytes.len()].copy_from_slice(bytes);
            self.unsynced.push(Write { offset, bytes: bytes.into() });
        }
    }

    /// Writes back as much as `effect` says. Like Linux, it then takes every page for clean.
    pub(super) fn sync(&mut self, effect: Effect, rng: &mut Rng) {
        if effect == Effect::Full {
            return self.write_back_all();
        }
        let mut image = self.image(self.cached.len());
        if effect == Effect::Partial {
            self.write_back_some(&mut image, rng);
            self.durable = Arc::new(image.clone());
        }
        self.unsynced.clear();
        // Clean pages may be evicted at any time, and reads then see the device.
        self.has_lost_writes = rng.bool();
        if !self.has_lost_writes {
            self.cached = Arc::new(image);
        }
    }

    fn write_back_all(&mut self) {
        // Sharing makes the next write copy the file, which a log synced at every record cannot afford.
        if self.durable.is_empty() && !self.has_lost_writes {
            self.durable = Arc::clone(&self.cached);
        } else if !self.is_synced() {
            let durable = Arc::make_mut(&mut self.durable);
            durable.resize(self.cached.len(), 0);
            self.unsynced.iter().for_each(|write| store(durable, write.offset, &write.bytes));
        }
        self.unsynced.clear();
    }

    fn is_synced(&self) -> bool {
        self.unsynced.is_empty() && self.durable.len() == self.cached.len()
    }

    pub(super) fn after_power_loss(&self, rng: &mut Rng) -> Self {
        if self.is_synced() {
            return Self::synced(Arc::clone(&self.durable));
        }
        let len = match rng.u8(..4) {
            0 => self.durable.len(),
            1 => rng.usize(self.durable.len()..=self.cached.len()),
            _ => self.cached.len(),
        };
        let mut image = self.image(len);
        self.write_back_some(&mut image, rng);
        Self::synced(Arc::new(image))
    }

    /// The device's bytes, padded with zeros to `len`.
    fn image(&self, len: usize) -> Vec<u8> {
        let mut image = Vec::with_capacity(len);
        image.extend_from_slice(&self.durable);
        image.resize(len, 0);
        image
    }

    /// Leaves each sector of `image` as it stood at some moment since the last sync.
    fn write_back_some(&self, image: &mut [u8], rng: &mut Rng) {
        // Drawing the odds first makes the extremes likely: nothing, all, a clean cut, one hole.
        let count =
            if rng.bool() { self.unsynced.len() } else { rng.usize(..=self.unsynced.len()) };
        let percent_missed = [0, 0, 2, 20, 50, 100][rng.usize(..6)];
        // A sector that missed one write cannot hold a later one.
        let mut stale = BTreeSet::new();
        for write in &self.unsynced[..count] {
            let (mut offset, mut bytes) = (write.offset, &write.bytes[..]);
            while !bytes.is_empty() {
                let (piece, rest) =
                    bytes.split_at(bytes.len().min(SECTOR_BYTES - offset % SECTOR_BYTES));
                if rng.u8(..100) < percent_missed {
                    stale.insert(offset / SECTOR_BYTES);
                } else if !stale.contains(&(offset / SECTOR_BYTES)) {
                    store(image, offset, piece);
                }
                (offset, bytes) = (offset + piece.len(), rest);
            }
        }
    }
}

/// Copies to `offset` the part of `bytes` that `image` has room for.
fn store(image: &mut [u8], offset: usize, bytes: &[u8]) {
    if let Some(room) = image.get_mut(offset..) {
        let len = room.len().min(bytes.len());
        room[..len].copy_from_slice(&bytes[..len]);
    }
}
