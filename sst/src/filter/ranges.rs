//! A filter over range tombstones, so that a key which none covers costs no search.
//!
//! All keys of a narrow range share a prefix. The filter takes the length of the shortest such
//! prefix, and has a bit for the hash of each range's first bytes. One wide range makes it useless,
//! but never wrong.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::key::{KeyHash, KeyRange};

const BITS_PER_RANGE: usize = 16;

/// Says that no range covers a key. It can be added to while it is read.
#[derive(Debug, Default)]
pub struct RangeFilter {
    prefix_len: usize,
    bits: Box<[AtomicU64]>,
}

impl RangeFilter {
    /// A filter of `ranges`, with room for `capacity` in all.
    pub fn new(ranges: &[KeyRange], capacity: usize) -> Self {
        let prefix_len = ranges.iter().map(KeyRange::shared_len).min().unwrap_or_default();
        let bits =
            (0..(capacity * BITS_PER_RANGE).div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        let filter = Self { prefix_len, bits };
        ranges.iter().for_each(|range| filter.add(range));
        filter
    }

    /// Whether `range` can be added as the `count`-th.
    pub fn takes(&self, range: &KeyRange, count: usize) -> bool {
        range.shared_len() >= self.prefix_len && count * BITS_PER_RANGE <= self.bits.len() * 64
    }

    /// Adds a range that the filter [`takes`](Self::takes).
    pub fn add(&self, range: &KeyRange) {
        if let Some((word, bits)) = self.place(&range.start) {
            word.fetch_or(bits, Relaxed);
        }
    }

    /// False only if no range covers `key`.
    #[inline]
    pub fn may_cover(&self, key: &[u8]) -> bool {
        self.place(key).is_some_and(|(word, bits)| word.load(Relaxed) & bits == bits)
    }

    #[inline]
    fn place(&self, key: &[u8]) -> Option<(&AtomicU64, u64)> {
        let hash = KeyHash::of(key.get(..self.prefix_len)?);
        let word = self.bits.get(super::part_of(hash, self.bits.len()))?;
        Some((word, 1 << (hash.0 & 63) | 1 << (hash.0 >> 6 & 63) | 1 << (hash.0 >> 12 & 63)))
    }
}
