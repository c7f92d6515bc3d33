//! Sorted keys, laid out so that a search compares integers.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Key, compare, head, is_whole, shared_len, strip};

/// The bytes of a key that its head holds.
const HEAD_BYTES: usize = 7;

/// Sorted keys, each split into the prefix that all share, a [`head`], and a tail. A search
/// reads tails only where heads tie.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KeyIndex {
    heads: SmallVec<[u64; KeyIndex::INLINE_KEYS]>,
    prefix: SmallVec<[u8; 32]>,
    /// Where each tail ends in `tails`. Empty if no key has a tail.
    tail_ends: Box<[usize]>,
    tails: Box<[u8]>,
}

impl KeyIndex {
    /// The heads of this many keys lie in the index itself, and come from memory along with it.
    pub const INLINE_KEYS: usize = 64;

    /// Indexes `keys`, which ascend.
    pub fn new<K: AsRef<[u8]>>(keys: &[K]) -> Self {
        let (Some(first), Some(last)) = (keys.first(), keys.last()) else { return Self::default() };
        let prefix = &first.as_ref()[..shared_len(first.as_ref(), last.as_ref())];
        let rests = || keys.iter().map(|key| key.as_ref().get(prefix.len()..).unwrap_or_default());
        let mut tails = Vec::new();
        let mut tail_ends = Vec::with_capacity(keys.len());
        for rest in rests() {
            tails.extend_from_slice(rest.get(HEAD_BYTES..).unwrap_or_default());
            tail_ends.push(tails.len());
        }
        if tails.is_empty() {
            tail_ends.clear();
        }
        Self {
            heads: rests().map(head).collect(),
            prefix: SmallVec::from_slice(prefix),
            tail_ends: tail_ends.into(),
            tails: tails.into(),
        }
    }

    /// How many keys there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    /// Whether there are no keys.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    /// Whether an index that was decoded can be searched.
    pub fn is_sound(&self) -> bool {
        self.heads.is_sorted() && (self.tail_ends.is_empty() || self.tail_ends.len() == self.len())
    }

    /// The memory that the index takes.
    pub fn heap_bytes(&self) -> usize {
        let heads = if self.heads.spilled() { self.heads.capacity() } else { 0 };
        self.prefix.len() + 8 * (heads + self.tail_ends.len()) + self.tails.len()
    }

    /// How many of the keys are at most `key`.
    #[inline]
    pub fn rank(&self, key: &[u8]) -> usize {
        if self.is_empty() {
            return 0;
        }
        let rest = match strip(key, &self.prefix) {
            Ok(rest) => rest,
            Err(Ordering::Less) => return 0,
            Err(_) => return self.len(),
        };
        let wanted = head(rest);
        let end = self.heads.partition_point(|&head| head <= wanted);
        if self.heads[..end].last() != Some(&wanted) || is_whole(wanted) {
            return end;
        }
        self.rank_among_ties(wanted, end, &rest[HEAD_BYTES..])
    }

    fn rank_among_ties(&self, wanted: u64, mut end: usize, tail: &[u8]) -> usize {
        let mut start = self.heads[..end].partition_point(|&head| head < wanted);
        while start < end {
            let middle = start.midpoint(end);
            if compare(self.tail(middle), tail).is_le() {
                start = middle + 1;
            } else {
                end = middle;
            }
        }
        end
    }

    /// The key at `position`.
    pub fn key(&self, position: usize) -> Key {
        let head = self.heads[position].to_be_bytes();
        let head = &head[..usize::from(head[7]).min(HEAD_BYTES)];
        [&self.prefix, head, self.tail(position)].concat().into()
    }

    fn tail(&self, position: usize) -> &[u8] {
        let Some(&end) = self.tail_ends.get(position) else { return &[] };
        let start = position.checked_sub(1).map_or(0, |before| self.tail_ends[before]);
        self.tails.get(start..end).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_agree_with_a_plain_search() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let shared = vec![1; rng.usize(..12)];
            let mut key = |from: usize| {
                let rest = (0..rng.usize(..14)).map(|_| [0, 0, 0, 1, 255][rng.usize(..5)]);
                shared[from.min(shared.len())..].iter().copied().chain(rest).collect::<Vec<u8>>()
            };
            let mut keys: Vec<_> = (0..40).map(|_| key(0)).collect();
            keys.sort();
            keys.dedup();
            let index = KeyIndex::new(&keys);
            for probe in (0..60).map(|round| key(round % 3)).chain(keys.clone()) {
                assert_eq!(index.rank(&probe), keys.partition_point(|key| *key <= probe));
            }
            assert!(keys.iter().enumerate().all(|(position, key)| *index.key(position) == **key));
        }
    }
}
