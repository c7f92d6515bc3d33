//! The two levels of a table's index. Both are stored as postcard records.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Malformed;
use crate::file::{Extent, from_bytes};
use crate::filter::{FilterKind, Sketch};
use crate::key::{KeyIndex, Prefix, RangeSet};

pub(super) const SECTION_BLOCKS: usize = KeyIndex::INLINE_KEYS;

/// The top level, and all else that a reader needs before it can find anything.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Outline {
    /// Where each section but the first starts.
    pub separators: KeyIndex,
    /// Each section's [`SectionIndex`]. They lie back to back.
    pub sections: Vec<Extent>,
    /// The stored bytes of each section's blocks.
    pub section_bytes: Vec<u64>,
    pub filter_kind: FilterKind,
    pub filter_parts: Vec<Extent>,
    /// The rule whose prefixes are in the filter.
    pub prefix: Option<Prefix>,
    /// They hide older tables' keys, never this table's own.
    pub deleted: RangeSet,
    pub sketch: Sketch,
}

impl Outline {
    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let outline: Self = from_bytes(bytes)?;
        let sound = outline.separators.is_sound()
            && outline.separators.len() == outline.sections.len().saturating_sub(1)
            && outline.section_bytes.len() == outline.sections.len()
            && outline.sections.array_windows().all(|[a, b]| a.end() == b.offset)
            && !outline.filter_parts.is_empty();
        sound.then_some(outline).ok_or(Malformed("a table's outline contradicts itself"))
    }
}

/// Finds the blocks of one section, which lie back to back.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SectionIndex {
    /// Where each block but the first starts.
    pub separators: KeyIndex,
    pub offset: u64,
    /// Where each block starts, counted from `offset`.
    pub starts: SmallVec<[u32; SECTION_BLOCKS]>,
    /// Where the last ends. A list of tiny elements may take it past 4 GiB.
    pub len: u64,
}

impl SectionIndex {
    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let index: Self = from_bytes(bytes)?;
        let sound = index.separators.is_sound()
            && index.starts.len() == index.separators.len() + 1
            && index.starts.is_sorted()
            && index.starts.last().is_some_and(|&last| u64::from(last) <= index.len)
            && index.offset.checked_add(index.len).is_some();
        sound.then_some(index).ok_or(Malformed("a table's index contradicts itself"))
    }

    pub fn heap_bytes(&self) -> usize {
        self.separators.heap_bytes()
    }

    #[inline]
    pub fn block_count(&self) -> usize {
        self.starts.len()
    }

    /// The only block that can hold `key`.
    #[inline]
    pub fn block_of(&self, key: &[u8]) -> usize {
        self.separators.rank(key)
    }

    /// Where the blocks from `first` to `last` lie.
    #[inline]
    pub fn extent(&self, first: usize, last: usize) -> Extent {
        let start = u64::from(self.starts[first]);
        let end = self.starts.get(last + 1).map_or(self.len, |&next| next.into());
        Extent { offset: self.offset + start, len: end - start }
    }
}
