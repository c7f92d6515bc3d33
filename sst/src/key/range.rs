//! Half-open ranges of keys, and sets of them.

use std::fmt;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::{Key, compare, shared_len, show, successor};

/// The keys from `start` up to, and without, `end`. The default is all keys.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyRange {
    /// The first key.
    pub start: Key,
    /// The first key past the range, if there is one.
    pub end: Option<Key>,
}

impl KeyRange {
    /// The keys from `start` up to `end`.
    #[inline]
    pub fn new(start: &[u8], end: Option<&[u8]>) -> Self {
        Self { start: Key::from_slice(start), end: end.map(Key::from_slice) }
    }

    /// The keys from `start` to `end`.
    #[inline]
    pub fn from_bounds(start: Bound<&[u8]>, end: Bound<&[u8]>) -> Self {
        let start = match start {
            Bound::Included(key) => Key::from_slice(key),
            Bound::Excluded(key) => successor(key),
            Bound::Unbounded => Key::new(),
        };
        let end = match end {
            Bound::Included(key) => Some(successor(key)),
            Bound::Excluded(key) => Some(Key::from_slice(key)),
            Bound::Unbounded => None,
        };
        Self { start, end }
    }

    /// The keys that start with `prefix`.
    #[inline]
    pub fn prefixed(prefix: &[u8]) -> Self {
        let end = prefix.iter().rposition(|&byte| byte < 0xff).map(|last| {
            let mut end = Key::from_slice(&prefix[..=last]);
            end[last] += 1;
            end
        });
        Self { start: Key::from_slice(prefix), end }
    }

    /// The first key past the range, if there is one.
    #[inline]
    pub fn end(&self) -> Option<&[u8]> {
        self.end.as_deref()
    }

    /// Whether `key` comes before the end.
    #[inline]
    pub fn ends_after(&self, key: &[u8]) -> bool {
        self.end().is_none_or(|end| compare(key, end).is_lt())
    }

    /// Whether the start comes before `end`, where `None` is past all keys.
    #[inline]
    pub fn starts_before(&self, end: Option<&[u8]>) -> bool {
        end.is_none_or(|end| compare(&self.start, end).is_lt())
    }

    /// Whether `key` is in the range.
    #[inline]
    pub fn contains(&self, key: &[u8]) -> bool {
        compare(&self.start, key).is_le() && self.ends_after(key)
    }

    /// The key from the start to the end that is nearest to `key`, where `None` is past all keys.
    #[inline]
    pub fn clamp<'a>(&'a self, key: Option<&'a [u8]>) -> Option<&'a [u8]> {
        match key {
            Some(key) if compare(key, &self.start).is_lt() => Some(&self.start),
            Some(key) if self.ends_after(key) => Some(key),
            _ => self.end(),
        }
    }

    /// The length of the longest prefix that all keys in the range have.
    pub fn shared_len(&self) -> usize {
        let shared = self.end().map_or(0, |end| shared_len(&self.start, end));
        // An end right after all keys that have one more byte of the start rules out any other byte.
        let next = self.start.get(shared).and_then(|byte| byte.checked_add(1));
        let shared = match self.end() {
            Some(end) if next.is_some_and(|next| end[shared..] == [next]) => shared + 1,
            Some(_) => return shared,
            None => 0,
        };
        shared + self.start[shared..].iter().take_while(|&&byte| byte == u8::MAX).count()
    }

    /// Whether no key is in the range.
    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.ends_after(&self.start)
    }

    /// Whether two ranges that are not empty share a key.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        self.ends_after(&other.start) && other.ends_after(&self.start)
    }

    /// Whether this range goes on past the end of `other`.
    pub fn outlasts(&self, other: &Self) -> bool {
        other.end().is_some_and(|end| self.ends_after(end))
    }

    /// Whether every key of `other` is in this range.
    pub fn covers(&self, other: &Self) -> bool {
        self.start <= other.start && !other.outlasts(self)
    }

    /// The keys in both ranges, if there are any.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let end = if self.outlasts(other) { other.end() } else { self.end() };
        Some(Self::new((&self.start).max(&other.start), end)).filter(|range| !range.is_empty())
    }

    /// Grows the range until it covers `other` too.
    pub fn extend(&mut self, other: &Self) {
        if other.start < self.start {
            self.start.clone_from(&other.start);
        }
        if other.outlasts(self) {
            self.end.clone_from(&other.end);
        }
    }

    /// What is left of the range below and above `hole`.
    pub fn around(&self, hole: &Self) -> [Option<Self>; 2] {
        let below = self.intersection(&Self::new(&[], Some(&hole.start)));
        [below, hole.end().and_then(|end| self.intersection(&Self::new(end, None)))]
    }
}

impl fmt::Debug for KeyRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", show(&self.start), self.end().map(show).unwrap_or_default())
    }
}

/// Ranges in ascending order that neither overlap nor touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<KeyRange>")]
pub struct RangeSet(Vec<KeyRange>);

impl RangeSet {
    /// All the ranges.
    pub fn ranges(&self) -> &[KeyRange] {
        &self.0
    }

    /// The range that holds `key`.
    #[inline]
    pub fn find(&self, key: &[u8]) -> Option<&KeyRange> {
        let started = self.0.partition_point(|range| compare(&range.start, key).is_le());
        self.0[..started].last().filter(|range| range.ends_after(key))
    }

    /// The parts of the ranges that lie within `bounds`.
    pub fn within(&self, bounds: &KeyRange) -> impl Iterator<Item = KeyRange> {
        let ended = self.0.partition_point(|range| !range.ends_after(&bounds.start));
        self.0[ended..].iter().map_while(move |range| range.intersection(bounds))
    }

    /// The parts of `bounds` that lie within none of the ranges.
    pub fn gaps(&self, bounds: &KeyRange) -> Vec<KeyRange> {
        let (mut gaps, mut rest) = (Vec::new(), Some(bounds.clone()));
        for hole in self.within(bounds) {
            let [below, above] = rest.map(|rest| rest.around(&hole)).unwrap_or_default();
            gaps.extend(below);
            rest = above;
        }
        gaps.extend(rest);
        gaps
    }
}

impl From<Vec<KeyRange>> for RangeSet {
    fn from(mut ranges: Vec<KeyRange>) -> Self {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_unstable_by(|a, b| a.start.cmp(&b.start));
        ranges.dedup_by(|next, kept| {
            let joins = kept.end().is_none_or(|end| *next.start <= *end);
            if joins {
                kept.extend(next);
            }
            joins
        });
        Self(ranges)
    }
}
