//! The ways to write a range of keys.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

use tarndb_sst::key::KeyRange;

/// Any Rust range of keys: `"a".."m"`, `&start..=&end`, `key..`, `..`, or a pair of [`Bound`]s.
///
/// Unlike [`RangeBounds`], it needs no type annotation where the keys are references.
pub trait KeyBounds {
    /// The start and the end.
    fn bounds(&self) -> (Bound<&[u8]>, Bound<&[u8]>);
}

macro_rules! key_bounds {
    ($($range:ty),*) => {$(
        impl<K: AsRef<[u8]>> KeyBounds for $range {
            #[inline]
            fn bounds(&self) -> (Bound<&[u8]>, Bound<&[u8]>) {
                (self.start_bound().map(K::as_ref), self.end_bound().map(K::as_ref))
            }
        }
    )*};
}

key_bounds!(
    Range<K>,
    RangeInclusive<K>,
    RangeFrom<K>,
    RangeTo<K>,
    RangeToInclusive<K>,
    (Bound<K>, Bound<K>)
);

impl KeyBounds for RangeFull {
    fn bounds(&self) -> (Bound<&[u8]>, Bound<&[u8]>) {
        (Bound::Unbounded, Bound::Unbounded)
    }
}

#[inline]
pub(crate) fn key_range(range: &impl KeyBounds) -> KeyRange {
    let (start, end) = range.bounds();
    KeyRange::from_bounds(start, end)
}
