//! Filters, which say that a table does not hold a key or prefix without reading it.
//!
//! A table's filter is cut into parts by hash, so that a probe needs no search and the cache can
//! hold as much of it as fits.

mod bloom;
mod fuse;
mod ranges;
mod sketch;

use serde::{Deserialize, Serialize};

use crate::Malformed;
use crate::key::KeyHash;
use bloom::Bloom;
use fuse::Fuse;
pub use ranges::RangeFilter;
pub use sketch::Sketch;

/// Which filter a table has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FilterKind {
    /// Quick to build and one cache line to probe: for tables that will soon be rewritten.
    Bloom,
    /// A quarter smaller: for tables that stay.
    Fuse,
}

impl FilterKind {
    /// The bytes of each part of a filter over `hashes`, in order.
    pub fn build(self, hashes: &mut [KeyHash]) -> Vec<Vec<u8>> {
        match self {
            Self::Bloom => Bloom::build(hashes),
            Self::Fuse => Fuse::build(hashes),
        }
    }
}

/// Which of `parts` parts answers for `hash`.
#[inline]
pub fn part_of(hash: KeyHash, parts: usize) -> usize {
    (((hash.0 >> 32) * parts as u64) >> 32) as usize
}

/// One part of a filter.
pub struct Filter(Shape);

enum Shape {
    Bloom(Bloom),
    Fuse(Fuse),
    /// No filter could be built.
    Open,
}

impl Filter {
    /// Reads one of the parts that [`FilterKind::build`] made.
    pub fn decode(kind: FilterKind, bytes: &[u8]) -> Result<Self, Malformed> {
        let shape = match kind {
            _ if bytes.is_empty() => Some(Shape::Open),
            FilterKind::Bloom => Bloom::decode(bytes).map(Shape::Bloom),
            FilterKind::Fuse => Fuse::decode(bytes).map(Shape::Fuse),
        };
        shape.map(Self).ok_or(Malformed("a filter has an impossible size"))
    }

    /// Starts fetching what a probe for `hash` reads.
    #[inline]
    pub fn prefetch(&self, hash: KeyHash) {
        if let Shape::Bloom(bloom) = &self.0 {
            bloom.prefetch(hash);
        }
    }

    /// False only if `hash` was not among those the filter was built of.
    #[inline]
    pub fn may_contain(&self, hash: KeyHash) -> bool {
        match &self.0 {
            Shape::Bloom(bloom) => bloom.may_contain(hash),
            Shape::Fuse(fuse) => fuse.may_contain(hash),
            Shape::Open => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters_keep_every_member_and_few_strangers() {
        let hash = |number: u32| KeyHash::of(&number.to_le_bytes());
        for kind in [FilterKind::Bloom, FilterKind::Fuse] {
            for count in [0, 1, 2, 100, 70_000] {
                let mut hashes: Vec<_> = (0..count).chain(0..count / 2).map(hash).collect();
                let parts: Vec<_> = kind
                    .build(&mut hashes)
                    .iter()
                    .map(|part| Filter::decode(kind, part).unwrap())
                    .collect();
                let passes = |&number: &u32| {
                    parts[part_of(hash(number), parts.len())].may_contain(hash(number))
                };
                assert!((0..count).all(|number| passes(&number)));
                let strangers = (count..count + 20_000).filter(passes).count();
                assert!(strangers < 200, "{kind:?} of {count} let {strangers} pass");
            }
        }
    }
}
