//! Finds the ring's records by hash: buckets of one cache line, which may forget.
//!
//! ```text
//! slot := tag:30 | position:34     the tag is the top of the hash, and its low bits pick the bucket
//! ```
//!
//! A bucket holds a tag at most once. Only the ring's writer changes slots; a reader that races
//! with it at worst misses. Slots of evicted records stay until they are replaced or swept.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use tarndb_io::{Charge, HUGE_PAGE_BYTES, Memory, Words, prefetch};

/// Records start at multiples of this, so positions fit in fewer bits.
pub const RECORD_ALIGN_WORDS: usize = 2;
/// The ring spans at most an eighth of the positions that a slot can tell apart.
pub const MAX_RING_WORDS: usize = RECORD_ALIGN_WORDS << (POSITION_BITS - 3);

const POSITION_BITS: u32 = 34;
const POSITION_MASK: u64 = (1 << POSITION_BITS) - 1;
const SLOTS: usize = 8;
const FIRST_BUCKETS: usize = 64;
/// More would leave too few bits of the tag to tell a bucket's slots apart.
const MAX_BUCKETS: usize = 1 << 24;
const EMPTY: u64 = 0;

pub(super) struct RingIndex {
    slots: Words,
    buckets: AtomicUsize,
    swept_at: AtomicU64,
    charge: Charge,
}

impl RingIndex {
    pub fn new(memory: &Memory, max_bytes: usize) -> Option<Self> {
        let max_buckets =
            (1 << (max_bytes / (8 * SLOTS)).ilog2()).clamp(FIRST_BUCKETS, MAX_BUCKETS);
        let slots = Words::reserve(max_buckets * SLOTS).ok()?;
        let is_huge = max_buckets * SLOTS * 8 >= 2 * HUGE_PAGE_BYTES;
        if is_huge {
            slots.use_huge_pages(0);
        }
        let charge =
            memory.charge(if is_huge { HUGE_PAGE_BYTES } else { FIRST_BUCKETS * SLOTS * 8 });
        Some(Self {
            slots,
            buckets: AtomicUsize::new(FIRST_BUCKETS),
            swept_at: AtomicU64::new(0),
            charge,
        })
    }

    pub fn bytes(&self) -> usize {
        self.charge.bytes()
    }

    #[inline]
    fn bucket(&self, hash: u64) -> &[AtomicU64; SLOTS] {
        &self.slots.as_chunks().0[tag_of(hash) as usize & (self.buckets.load(Relaxed) - 1)]
    }

    #[inline]
    pub fn prefetch(&self, hash: u64) {
        prefetch(self.bucket(hash));
    }

    /// The slot that holds the tag of `hash`, and what it holds.
    #[inline]
    fn slot_of(&self, hash: u64) -> Option<(&AtomicU64, u64)> {
        let bucket = self.bucket(hash);
        // Which slot matches is unpredictable, so it is found without branches.
        let matches = bucket.iter().rev().fold(0_u32, |matches, slot| {
            matches << 1 | u32::from(tag(slot.load(Relaxed)) == tag_of(hash))
        });
        let slot = bucket.get(matches.trailing_zeros() as usize)?;
        Some((slot, slot.load(Acquire))).filter(|&(_, held)| tag(held) == tag_of(hash))
    }

    /// The position of a record that may be that of `hash`.
    #[inline]
    pub fn find(&self, hash: u64, tail: u64) -> Option<u64> {
        position(self.slot_of(hash)?.1, tail)
    }

    #[inline]
    pub fn remove(&self, hash: u64, tail: u64) -> bool {
        self.slot_of(hash).is_some_and(|(slot, held)| {
            slot.store(EMPTY, Relaxed);
            position(held, tail).is_some()
        })
    }

    /// Points the slot of `hash`, or else the bucket's oldest, at `at`.
    #[inline]
    pub fn insert(&self, hash: u64, at: u64, tail: u64) {
        let oldest =
            || self.bucket(hash).iter().min_by_key(|slot| position(slot.load(Relaxed), tail));
        if let Some(slot) = self.slot_of(hash).map(|(slot, _)| slot).or_else(oldest) {
            slot.store(
                tag_of(hash) << POSITION_BITS | (at / RECORD_ALIGN_WORDS as u64) & POSITION_MASK,
                Release,
            );
        }
    }

    /// Doubles the buckets once `records` would start to crowd each other out.
    #[inline]
    pub fn grow_for(&self, records: usize) {
        let count = self.buckets.load(Relaxed);
        if records <= count * SLOTS * 3 / 8 || 2 * count * SLOTS > self.slots.len() {
            return;
        }
        let (old, new) = self.slots.split_at(count * SLOTS);
        for (old, new) in old.iter().zip(new) {
            if tag(old.load(Relaxed)) as usize & count != 0 {
                new.store(old.swap(EMPTY, Relaxed), Release);
            }
        }
        self.buckets.store(2 * count, Relaxed);
        self.charge.set(self.charge.bytes().max(2 * count * SLOTS * 8));
    }

    /// Clears the slots of evicted records, long before their positions come round again.
    pub fn sweep_if_due(&self, head: u64, tail: u64) {
        if head - self.swept_at.load(Relaxed) >= MAX_RING_WORDS as u64 {
            self.swept_at.store(head, Relaxed);
            let slots = self.slots[..self.buckets.load(Relaxed) * SLOTS].iter();
            slots
                .filter(|slot| position(slot.load(Relaxed), tail).is_none())
                .for_each(|slot| slot.store(EMPTY, Relaxed));
        }
    }
}

/// The tag of `hash`, which is never that of an empty slot.
#[inline]
fn tag_of(hash: u64) -> u64 {
    tag(hash).max(1)
}

/// The top of a slot or hash.
#[inline]
fn tag(bits: u64) -> u64 {
    bits >> POSITION_BITS
}

/// Where a slot points, unless it is empty or that is before `tail`.
#[inline]
fn position(slot: u64, tail: u64) -> Option<u64> {
    let align = RECORD_ALIGN_WORDS as u64;
    let distance = (slot.wrapping_sub(tail / align) & POSITION_MASK) * align;
    (slot != EMPTY && distance < MAX_RING_WORDS as u64).then_some(tail + distance)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_whose_top_is_zero_is_not_taken_for_an_empty_slot() {
        let index = RingIndex::new(&Memory::default(), 1 << 20).unwrap();
        let (zero, neighbour) = (7, (FIRST_BUCKETS as u64) << POSITION_BITS);
        index.insert(neighbour, 2, 0);
        index.insert(zero, 4, 0);
        index.remove(neighbour, 0);
        index.remove(zero, 0);
        index.insert(neighbour, 6, 0);
        assert_eq!(index.find(zero, 0), None);
    }
}
