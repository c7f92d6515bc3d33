//! What the manifest knows about a table without opening it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use tarndb_io::Timestamp;

use crate::Malformed;
use crate::entry::{Entry, Frames, Kind};
use crate::file::{Address, Extent, FileId};
use crate::key::{KeyHash, KeyRange};

/// Where a table is and what it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableInfo {
    /// Its file.
    pub file: FileId,
    /// Its outline there.
    pub outline: Extent,
    /// Where its indexes start. They, its filter and its outline lie behind its blocks.
    pub index_offset: u64,
    /// Its bytes on disk.
    pub bytes: u64,
    /// Covers its keys and its range tombstones.
    pub range: KeyRange,
    /// The newest generation of writes that went into it. Repair orders tables by it when the
    /// manifest is lost.
    pub generation: u64,
    /// What is in it.
    pub census: Census,
}

/// Counts of a table's contents, which steer compaction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Census {
    /// Entries of all kinds.
    pub entries: u64,
    /// Entries that are tombstones.
    pub deletes: u64,
    /// Entries that follow older ones instead of hiding them.
    pub operands: u64,
    /// Range tombstones.
    pub deleted_ranges: u64,
    /// The bytes of keys and entries before compression.
    pub raw_bytes: u64,
    /// From the oldest to the newest stamp.
    pub stamps: Option<RangeInclusive<Timestamp>>,
    /// Whether some value has no stamp.
    pub unstamped: bool,
    /// For each file of large values, the stored bytes that this table refers to.
    pub large_values: BTreeMap<FileId, u64>,
    /// How long values are.
    pub lengths: Lengths,
}

impl Census {
    /// Counts an entry, and returns the length of its value.
    #[inline]
    pub fn count(&mut self, key: &[u8], entry: Entry<'_>) -> Result<u64, Malformed> {
        self.entries += 1;
        self.raw_bytes += (key.len() + entry.bytes.len()) as u64;
        match entry.kind {
            Kind::Delete => self.deletes += 1,
            Kind::Value => self.unstamped = true,
            Kind::Frames | Kind::Operands => return self.count_frames(entry),
        }
        Ok(entry.bytes.len() as u64)
    }

    fn count_frames(&mut self, entry: Entry<'_>) -> Result<u64, Malformed> {
        self.operands += u64::from(entry.kind == Kind::Operands);
        let mut len: u64 = 0;
        for frame in Frames(entry.bytes) {
            let frame = frame?;
            match (frame.stamp, &mut self.stamps) {
                (Some(stamp), Some(all)) => *all = stamp.min(*all.start())..=stamp.max(*all.end()),
                (Some(stamp), all) => *all = Some(stamp..=stamp),
                (None, _) => self.unstamped = true,
            }
            let address = Address::of(frame)?;
            if let Some(address) = address {
                let bytes = self.large_values.entry(address.file).or_default();
                *bytes = bytes.saturating_add(address.extent.len);
            }
            len = len
                .saturating_add(address.map_or(frame.payload.len() as u64, |address| address.len));
        }
        Ok(len)
    }
}

/// An upper bound on the length of each key's value, tight for the few longest. It lets an append
/// prove that it stays under the limit without reading, also beside a giant list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lengths {
    longest: Vec<(KeyHash, u64)>,
    others: u64,
}

impl Lengths {
    const LISTED: usize = 8;

    /// The bounds of values of which nothing is known but that none is longer than `len`.
    pub fn at_most(len: u64) -> Self {
        Self { longest: Vec::new(), others: len }
    }

    /// Notes that the value of the key with `hash` is `len` bytes long.
    #[inline]
    pub fn note(&mut self, hash: KeyHash, len: u64) {
        if len > self.others {
            self.list(hash, len);
        }
    }

    fn list(&mut self, hash: KeyHash, len: u64) {
        match self.longest.iter_mut().find(|(listed, _)| *listed == hash) {
            Some((_, listed)) => *listed = len.max(*listed),
            None => self.longest.push((hash, len)),
        }
        self.longest.sort_unstable_by_key(|&(_, len)| std::cmp::Reverse(len));
        if self.longest.len() > Self::LISTED {
            self.others = self.longest.pop().map_or(0, |(_, len)| len).max(self.others);
        }
    }

    /// No value is longer than this.
    #[inline]
    pub fn bound(&self) -> u64 {
        self.longest.first().map_or(0, |&(_, len)| len).max(self.others)
    }

    /// No value of a key that is not [`listed`](Self::listed) is longer than this.
    #[inline]
    pub fn bound_of_others(&self) -> u64 {
        self.others
    }

    /// The keys with the longest values, and their lengths.
    pub fn listed(&self) -> &[(KeyHash, u64)] {
        &self.longest
    }

    /// The value of the key with `hash` is no longer than this.
    #[inline]
    pub fn bound_of(&self, hash: KeyHash) -> u64 {
        let listed = self.longest.iter().find(|(listed, _)| *listed == hash);
        listed.map_or(0, |&(_, len)| len).max(self.others)
    }
}
