//! Picks the source whose key comes next, by comparing integers.
//!
//! Each source is ranked by the [`head`] of its key, taken after a prefix that the leading key has.
//! A key without that prefix can only be further on, so it is ranked [`FAR`] and not looked at
//! again until it leads. The prefix grows when heads tie, and is dropped when all are far.

use smallvec::SmallVec;
use tarndb_sst::key::{Direction, Key, compare, head, is_whole, shared_len};

use super::Source;

const ENDED: u64 = u64::MAX;
const FAR: u64 = u64::MAX - 1;
const GREATEST_HEAD: u64 = !0xff | 8;
/// The shared bytes that heads keep, so that the prefix stays good for a while.
const CONTEXT_BYTES: usize = 3;

pub(super) struct Heads {
    ranks: SmallVec<[u64; 8]>,
    prefix: Key,
    direction: Direction,
}

impl Heads {
    #[inline]
    pub fn new(sources: usize, direction: Direction) -> Self {
        Self { ranks: SmallVec::from_elem(ENDED, sources), prefix: Key::new(), direction }
    }

    /// Allows sources to move back. All must then be [`set`](Self::set) anew.
    #[inline]
    pub fn reset(&mut self) {
        self.prefix.clear();
    }

    /// Notes that `source` has moved on to `key`, or to its end.
    #[inline]
    pub fn set(&mut self, source: usize, key: Option<&[u8]>) {
        let skip = self.prefix.len();
        self.ranks[source] = match key {
            None => ENDED,
            Some(key) if skip > 0 && shared_len(key, &self.prefix) < skip => FAR,
            Some(key) if self.direction == Direction::Forward => head(&key[skip..]),
            Some(key) => GREATEST_HEAD - head(&key[skip..]),
        };
    }

    #[inline]
    pub fn has_ended(&self, source: usize) -> bool {
        self.ranks[source] == ENDED
    }

    /// Whether `other` is at the same key as the `leader`.
    #[inline]
    pub fn is_level(&self, leader: usize, other: usize) -> bool {
        self.ranks[leader] == self.ranks[other]
    }

    /// The newest source at the next key, and whether older ones are at that key too.
    #[inline]
    pub fn leader(&mut self, sources: &[impl Source]) -> Option<(usize, bool)> {
        loop {
            let (mut leader, mut best, mut second) = (0, ENDED, ENDED);
            for (source, &rank) in self.ranks.iter().enumerate() {
                leader = std::hint::select_unpredictable(rank < best, source, leader);
                second = second.min(best.max(rank));
                best = best.min(rank);
            }
            match best {
                ENDED => return None,
                FAR => self.rank_after(Key::new(), sources),
                _ if best < second => return Some((leader, false)),
                _ if self.tie_is_real(leader, sources) => return Some((leader, true)),
                _ => {}
            }
        }
    }

    /// Whether all that tie with `leader` have its key. If not, they are ranked by later bytes.
    fn tie_is_real(&mut self, leader: usize, sources: &[impl Source]) -> bool {
        let key = sources[leader].key();
        if is_whole(head(&key[self.prefix.len()..])) {
            return true;
        }
        let tied = (leader + 1..sources.len()).filter(|&other| self.is_level(leader, other));
        let differing =
            tied.map(|other| sources[other].key()).filter(|other| compare(key, other).is_ne());
        let Some(shared) = differing.map(|other| shared_len(key, other)).min() else { return true };
        self.rank_after(Key::from_slice(&key[..shared - CONTEXT_BYTES]), sources);
        false
    }

    fn rank_after(&mut self, prefix: Key, sources: &[impl Source]) {
        self.prefix = prefix;
        for (position, source) in sources.iter().enumerate() {
            if !self.has_ended(position) {
                self.set(position, Some(source.key()));
            }
        }
    }
}
