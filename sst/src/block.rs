//! A block: a few sorted entries, searched where they lie.
//!
//! ```text
//! block := entry*  start:u16*  count:u16
//! entry := varint(key length << 2 | kind)  key  bytes
//! ```
//!
//! An entry ends where the next starts. Keys are whole: compression takes out what they share,
//! and a cursor can lend them without a copy. Only the last entry may reach past 64 KiB.

use std::ops::Range;

use crate::entry::{Entry, Kind};
use crate::key::compare;
use crate::{Malformed, varint};

const MALFORMED: Malformed = Malformed("a block's entries do not fit it");

/// Collects entries into a block.
#[derive(Debug, Default)]
pub struct BlockBuilder {
    bytes: Vec<u8>,
    starts: Vec<[u8; 2]>,
}

impl BlockBuilder {
    /// The bytes of the entries so far.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Adds an entry to a block that is still under 64 KiB. Returns where the key lies in
    /// [`bytes`](Self::bytes).
    #[inline]
    pub fn add(&mut self, key: &[u8], entry: Entry<'_>) -> Range<usize> {
        debug_assert!(self.size() < usize::from(u16::MAX));
        self.starts.push((self.size() as u16).to_le_bytes());
        varint::put(&mut self.bytes, (key.len() as u64) << 2 | entry.kind as u64);
        let key_start = self.size();
        self.bytes.extend_from_slice(key);
        self.bytes.extend_from_slice(entry.bytes);
        key_start..key_start + key.len()
    }

    /// What has been built so far.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Completes the block.
    pub fn finish(&mut self) -> &[u8] {
        self.bytes.extend_from_slice(self.starts.as_flattened());
        self.bytes.extend_from_slice(&(self.starts.len() as u16).to_le_bytes());
        &self.bytes
    }

    /// Starts the next block.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.starts.clear();
    }
}

/// Where an entry lies in its block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    kind: Kind,
    key_start: usize,
    key_end: usize,
    end: usize,
}

impl Place {
    /// The key, given the block's bytes.
    #[inline]
    pub fn key(self, block: &[u8]) -> &[u8] {
        &block[self.key_start..self.key_end]
    }

    /// The entry, given the block's bytes.
    #[inline]
    pub fn entry(self, block: &[u8]) -> Entry<'_> {
        Entry { kind: self.kind, bytes: &block[self.key_end..self.end] }
    }
}

/// A block to read.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    entries: &'a [u8],
    starts: &'a [[u8; 2]],
}

impl<'a> Block<'a> {
    /// Reads `bytes` as a block, which holds at least one entry.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let (rest, count) = bytes.split_last_chunk().ok_or(MALFORMED)?;
        let count = usize::from(u16::from_le_bytes(*count));
        let size = rest.len().checked_sub(2 * count).filter(|_| count > 0).ok_or(MALFORMED)?;
        let (entries, starts) = rest.split_at(size);
        Ok(Self { entries, starts: starts.as_chunks().0 })
    }

    /// How many entries there are.
    #[inline]
    pub fn count(self) -> usize {
        self.starts.len()
    }

    /// Finds the entry at `position`.
    #[inline(always)]
    pub fn place(self, position: usize) -> Result<Place, Malformed> {
        let start_of =
            |position| self.starts.get(position).map(|&start| u16::from_le_bytes(start).into());
        let end = start_of(position + 1).unwrap_or(self.entries.len());
        let mut rest =
            self.entries.get(start_of(position).ok_or(MALFORMED)?..end).ok_or(MALFORMED)?;
        let header = varint::take(&mut rest).ok_or(MALFORMED)?;
        let key_start = end - rest.len();
        varint::take_bytes(&mut rest, header >> 2).ok_or(MALFORMED)?;
        Ok(Place { kind: Kind::from_bits(header), key_start, key_end: end - rest.len(), end })
    }

    /// How many entries come before `key`.
    #[inline]
    pub fn count_before(self, key: &[u8]) -> Result<usize, Malformed> {
        let (mut start, mut end) = (0, self.count());
        while start < end {
            let middle = start.midpoint(end);
            let before = compare(self.place(middle)?.key(self.entries), key).is_lt();
            (start, end) =
                std::hint::select_unpredictable(before, (middle + 1, end), (start, middle));
        }
        Ok(start)
    }

    /// The entry of `key`.
    #[inline]
    pub fn get(self, key: &[u8]) -> Result<Option<Entry<'a>>, Malformed> {
        let position = self.count_before(key)?;
        if position == self.count() {
            return Ok(None);
        }
        let place = self.place(position)?;
        Ok((place.key(self.entries) == key).then(|| place.entry(self.entries)))
    }
}
