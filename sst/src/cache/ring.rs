//! The low-priority cache: a circular log of rows and data blocks.
//!
//! An insert appends, and eviction drops the oldest segment whole, to reuse or return its pages, so
//! neither touches the allocator. A hit near the tail is appended again, which keeps hot records.
//!
//! Invariants:
//! - Positions count words and only grow. Records from `tail` on are intact.
//! - One writer at a time holds `state`. It moves `tail` before it reuses or releases memory.
//! - Readers take no lock. They copy a record, then check that `tail` has not passed it.
//!
//! ```text
//! record := space:u64  (epoch:32 | length:18 | key length:12 | kind:2)  key words  value words
//! ```

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};

use parking_lot::{Mutex, MutexGuard};
use tarndb_io::{Charge, HUGE_PAGE_BYTES, Memory, Words, prefetch};

use super::ring_index::{MAX_RING_WORDS, RECORD_ALIGN_WORDS, RingIndex};
use crate::entry::{Entry, Kind};
use crate::file::FileId;

const MIN_SEGMENT_BYTES: usize = 64 << 10;
const MAX_KEY_BYTES: usize = (1 << 12) - 1;
const HEADER_WORDS: usize = 2;
const BLOCK_SPACE: u64 = 0;

/// What a record is found by.
#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    pub space: u64,
    pub key: &'a [u8],
    pub hash: u64,
}

impl<'a> Name<'a> {
    #[inline]
    pub fn of_block(file: FileId, offset: u64, key: &'a mut [u8; 24]) -> Self {
        key[..16].copy_from_slice(&file.0);
        key[16..].copy_from_slice(&offset.to_le_bytes());
        Self {
            space: BLOCK_SPACE,
            key,
            hash: file.salt(offset).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        }
    }
}

pub(super) struct Ring {
    words: Words,
    segment_words: usize,
    /// The word at which each segment lies, by its number modulo their count.
    places: Box<[AtomicUsize]>,
    index: RingIndex,
    tail: AtomicU64,
    /// A hit before this position is about to be evicted.
    aging: AtomicU64,
    has_blocks: AtomicBool,
    memory: Memory,
    limit_bytes: usize,
    charge: Charge,
    state: Box<Mutex<State>>,
}

#[repr(align(64))]
struct State {
    head: u64,
    /// How many records each segment has, oldest first.
    segments: VecDeque<usize>,
    records: usize,
    /// The places that hold no segment and no memory.
    free_places: Vec<usize>,
}

impl Ring {
    pub fn new(memory: &Memory, limit_bytes: usize) -> Option<Self> {
        let limit_bytes = limit_bytes.min(MAX_RING_WORDS * 8);
        if limit_bytes < 4 * MIN_SEGMENT_BYTES {
            return None;
        }
        let segment_bytes =
            (1 << (limit_bytes / 16).ilog2()).clamp(MIN_SEGMENT_BYTES, HUGE_PAGE_BYTES);
        let words = Words::reserve((limit_bytes / 8).next_power_of_two()).ok()?;
        if segment_bytes == HUGE_PAGE_BYTES {
            words.use_huge_pages(0);
        }
        let free_places: Vec<_> = (0..words.len()).step_by(segment_bytes / 8).rev().collect();
        Some(Self {
            words,
            segment_words: segment_bytes / 8,
            places: free_places.iter().map(|_| AtomicUsize::new(0)).collect(),
            index: RingIndex::new(memory, limit_bytes / 6)?,
            tail: AtomicU64::new(0),
            aging: AtomicU64::new(0),
            has_blocks: AtomicBool::new(false),
            memory: memory.clone(),
            limit_bytes,
            charge: memory.charge(0),
            state: Box::new(Mutex::new(State {
                head: 0,
                segments: VecDeque::new(),
                records: 0,
                free_places,
            })),
        })
    }

    pub fn bytes(&self) -> usize {
        self.charge.bytes() + self.index_bytes()
    }

    pub fn index_bytes(&self) -> usize {
        self.index.bytes()
    }

    /// Whether the ring can grow without evicting.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.memory.used() + self.segment_words * 8 <= self.limit_bytes
    }

    #[inline]
    pub fn has_blocks(&self) -> bool {
        self.has_blocks.load(Relaxed)
    }

    #[inline]
    pub fn prefetch(&self, hash: u64) {
        self.index.prefetch(hash);
    }

    /// Starts fetching a record the size of a small block.
    #[inline]
    pub fn prefetch_record(&self, hash: u64) {
        let position = self.index.find(hash, self.tail.load(Acquire));
        if let Some(words) =
            position.and_then(|position| self.words[self.word_at(position)..].first_chunk::<136>())
        {
            prefetch(words);
        }
    }

    /// Copies a record of at most `max_epoch` into `out`, which is empty.
    #[inline]
    pub fn get(&self, name: Name<'_>, max_epoch: u32, out: &mut Vec<u8>) -> Option<Kind> {
        let position = self.index.find(name.hash, self.tail.load(Acquire))?;
        let at = self.word_at(position);
        self.words.get(at + 8..).unwrap_or_default().iter().step_by(8).take(3).for_each(prefetch);
        let shape = self.words[at + 1].load(Relaxed);
        let (epoch, len) = ((shape >> 32) as u32, (shape as u32 >> 14) as usize);
        let value_at = at + HEADER_WORDS + name.key.len().div_ceil(8);
        let matches = self.words[at].load(Relaxed) == name.space
            && shape as usize >> 2 & MAX_KEY_BYTES == name.key.len()
            && epoch <= max_epoch
            && value_at + len.div_ceil(8) <= self.words.len()
            && self.words.holds(at + HEADER_WORDS, name.key);
        if !matches {
            return None;
        }
        self.words.load(value_at, len, out);
        fence(Acquire);
        if self.tail.load(Relaxed) > position {
            out.clear();
            return None;
        }
        let kind = Kind::from_bits(shape);
        if position < self.aging.load(Relaxed) {
            self.renew(name, position, epoch, Entry { kind, bytes: out });
        }
        Some(kind)
    }

    fn renew(&self, name: Name<'_>, position: u64, epoch: u32, entry: Entry<'_>) {
        // The record may have been replaced or removed since it was read.
        if !self.has_room()
            && let Some(mut writer) = self.try_write()
            && self.index.find(name.hash, self.tail.load(Relaxed)) == Some(position)
        {
            writer.insert(name, epoch, entry);
        }
    }

    pub fn write(&self) -> Writer<'_> {
        Writer { ring: self, state: self.state.lock() }
    }

    /// A reader does not wait to fill the cache.
    #[inline]
    pub fn try_write(&self) -> Option<Writer<'_>> {
        Some(Writer { ring: self, state: self.state.try_lock()? })
    }

    pub fn trim(&self) {
        if self.memory.used() > self.limit_bytes && self.charge.bytes() > 0 {
            self.write().shrink();
        }
    }

    #[inline]
    fn word_at(&self, position: u64) -> usize {
        self.place(position).load(Relaxed) + (position as usize & (self.segment_words - 1))
    }

    #[inline]
    fn place(&self, position: u64) -> &AtomicUsize {
        &self.places
            [(position >> self.segment_words.trailing_zeros()) as usize & (self.places.len() - 1)]
    }
}

pub(super) struct Writer<'a> {
    ring: &'a Ring,
    state: MutexGuard<'a, State>,
}

impl Writer<'_> {
    /// Forgets the record of `hash`, and says whether there was one.
    #[inline]
    pub fn remove(&mut self, hash: u64) -> bool {
        self.ring.index.remove(hash, self.ring.tail.load(Relaxed))
    }

    /// Adds a record, if it is small enough and there is or can be made room.
    pub fn insert(&mut self, name: Name<'_>, epoch: u32, entry: Entry<'_>) {
        let ring = self.ring;
        let key_words = name.key.len().div_ceil(8);
        let words = (HEADER_WORDS + key_words + entry.bytes.len().div_ceil(8))
            .next_multiple_of(RECORD_ALIGN_WORDS);
        if name.key.len() > MAX_KEY_BYTES || words > ring.segment_words / 8 {
            return;
        }
        if self.state.head + words as u64 > self.end() && !self.add_segment() {
            return;
        }
        let position = self.state.head;
        let at = ring.word_at(position);
        let shape = u64::from(epoch) << 32 | (entry.bytes.len() << 14 | name.key.len() << 2) as u64;
        ring.words[at].store(name.space, Relaxed);
        ring.words[at + 1].store(shape | entry.kind as u64, Relaxed);
        ring.words.store(at + HEADER_WORDS, name.key);
        ring.words.store(at + HEADER_WORDS + key_words, entry.bytes);
        ring.index.insert(name.hash, position, ring.tail.load(Relaxed));
        if name.space == BLOCK_SPACE && !ring.has_blocks() {
            ring.has_blocks.store(true, Relaxed);
        }
        let state = &mut *self.state;
        state.head += words as u64;
        state.records += 1;
        if let Some(records) = state.segments.back_mut() {
            *records += 1;
        }
        ring.index.grow_for(state.records);
    }

    /// The position past the last segment.
    fn end(&self) -> u64 {
        self.ring.tail.load(Relaxed) + (self.state.segments.len() * self.ring.segment_words) as u64
    }

    fn add_segment(&mut self) -> bool {
        self.shrink();
        let free = self.state.free_places.pop_if(|_| self.ring.has_room());
        let Some(place) = free.or_else(|| self.evict()) else { return false };
        self.state.head = self.end();
        self.ring.place(self.state.head).store(place, Relaxed);
        self.state.segments.push_back(0);
        self.resized();
        self.ring.index.sweep_if_due(self.state.head, self.ring.tail.load(Relaxed));
        true
    }

    fn shrink(&mut self) {
        while self.ring.memory.used() > self.ring.limit_bytes
            && let Some(place) = self.evict()
        {
            self.ring.words.release(place..place + self.ring.segment_words);
            self.state.free_places.push(place);
            self.resized();
        }
    }

    /// Drops the oldest segment, and returns its place.
    fn evict(&mut self) -> Option<usize> {
        self.state.records -= self.state.segments.pop_front()?;
        let oldest = self.ring.tail.fetch_add(self.ring.segment_words as u64, Release);
        fence(Release);
        self.state.head = self.state.head.max(self.ring.tail.load(Relaxed));
        Some(self.ring.word_at(oldest))
    }

    fn resized(&self) {
        let words = self.state.segments.len() * self.ring.segment_words;
        self.ring.charge.set(words * 8);
        self.ring.aging.store(self.ring.tail.load(Relaxed) + words as u64 / 4, Relaxed);
    }
}
