//! Keys: their hash, their order, and ranges, prefixes and indexes of them.

mod index;
mod prefix;
mod range;

use std::cmp::Ordering;

pub use index::KeyIndex;
pub use prefix::Prefix;
pub use range::{KeyRange, RangeSet};

/// An owned key, off the heap unless it is long.
pub type Key = smallvec::SmallVec<[u8; 40]>;

/// The one hash of a key, which serves the memtable, the cache and every filter. Filters store
/// it, so it is part of the file format.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    bytemuck::Pod,
    bytemuck::Zeroable,
)]
#[repr(transparent)]
pub struct KeyHash(pub u64);

impl KeyHash {
    /// Hashes a whole key, or the prefix of one.
    #[inline]
    pub fn of(key: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(key))
    }
}

/// The direction in which keys are visited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Ascending.
    Forward,
    /// Descending.
    Backward,
}

impl Direction {
    /// The position after `position`. Below zero it wraps, to out of any range.
    #[inline]
    pub fn after(self, position: usize) -> usize {
        position.wrapping_add_signed(if self == Self::Forward { 1 } else { -1 })
    }

    /// The key just after the gap by which a walk enters `range`. `None` is past all keys.
    #[inline]
    pub fn entrance(self, range: &KeyRange) -> Option<&[u8]> {
        if self == Self::Forward { Some(&range.start) } else { range.end() }
    }

    /// Whether a walk that is at `key` has yet to leave `range`.
    #[inline]
    pub fn is_before_exit(self, key: &[u8], range: &KeyRange) -> bool {
        match self {
            Self::Forward => range.ends_after(key),
            Self::Backward => range.start.is_empty() || compare(&range.start, key).is_le(),
        }
    }

    /// The key just after the gap by which a walk leaves `range`.
    #[inline]
    pub fn exit(self, range: &KeyRange) -> Option<&[u8]> {
        if self == Self::Forward { range.end() } else { Some(&range.start) }
    }
}

/// The first seven bytes of `key` and then its length, up to eight, as one integer.
///
/// Different heads order as their keys do. Equal heads mean equal keys if [`is_whole`] says so.
#[inline]
pub fn head(key: &[u8]) -> u64 {
    match key.first_chunk::<8>() {
        Some(chunk) => u64::from_be_bytes(*chunk) & !0xff | 8,
        None => key
            .iter()
            .zip((1..8).rev())
            .fold(key.len() as u64, |head, (&byte, place)| head | u64::from(byte) << (8 * place)),
    }
}

/// Whether `head` holds all of its key.
#[inline]
pub fn is_whole(head: u64) -> bool {
    head & 0xff < 8
}

/// How many leading bytes `a` and `b` share.
#[inline]
pub fn shared_len(a: &[u8], b: &[u8]) -> usize {
    let mut len = 0;
    for (x, y) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*x) ^ u64::from_le_bytes(*y);
        if difference != 0 {
            return len + difference.trailing_zeros() as usize / 8;
        }
        len += 8;
    }
    len + a[len..].iter().zip(&b[len..]).take_while(|(x, y)| x == y).count()
}

/// Orders keys bytewise. For keys of ordinary length this beats a call to `memcmp`.
#[inline]
pub fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let shared = shared_len(a, b);
    a.get(shared).cmp(&b.get(shared))
}

/// What follows `prefix` in `key`, or else how `key` compares with all keys that have that prefix.
#[inline]
pub fn strip<'a>(key: &'a [u8], prefix: &[u8]) -> Result<&'a [u8], Ordering> {
    let shared = if prefix.is_empty() { 0 } else { shared_len(key, prefix) };
    match prefix.get(shared) {
        None => Ok(&key[shared..]),
        differing => Err(key.get(shared).cmp(&differing)),
    }
}

/// The key right after `key`.
pub fn successor(key: &[u8]) -> Key {
    let mut next = Key::from_slice(key);
    next.push(0);
    next
}

/// The shortest key that is above `before` and not above `after`.
pub fn separator<'a>(before: &[u8], after: &'a [u8]) -> &'a [u8] {
    &after[..after.len().min(shared_len(before, after) + 1)]
}

/// `key` for a message: escaped, and cut short if it is long.
pub fn show(key: &[u8]) -> String {
    const SHOWN_BYTES: usize = 64;
    let more = if key.len() > SHOWN_BYTES { "..." } else { "" };
    format!("\"{}\"{more}", key[..key.len().min(SHOWN_BYTES)].escape_ascii())
}
