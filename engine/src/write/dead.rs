//! Ranges of a family that cursors have found to hold no live key, so that the next can leap over
//! them. That makes the head of a queue cheap however many keys were deleted before it.
//!
//! Every put splits the range that it falls in. So a range that was dead in some view is dead in
//! all later ones, for as long as it is kept here.

use tarndb_io::{Charge, Memory};
use tarndb_sst::key::{Direction, Key, KeyRange, compare, successor};

const MAX_RANGES: usize = 2048;
const MAX_KEY_BYTES: usize = 1 << 10;
/// A range that helps no cursor for this many generations is forgotten: it slows every put a little.
const MAX_UNUSED_GENERATIONS: u8 = 4;

/// How many changes, to its keys or its options, a family had taken at some moment.
pub(crate) type Moment = u64;

struct Found {
    range: KeyRange,
    /// The moment from which no put has fallen in it.
    since: Moment,
    unused_generations: u8,
}

/// Ranges in ascending order that do not overlap.
#[derive(Default)]
struct Ranges(Vec<Found>);

pub(crate) struct DeadRanges {
    moment: Moment,
    dead: Ranges,
    /// Ranges that were found dead while puts went on. They are dead for sure once a cursor that
    /// began after they were noted finds them so too.
    suspected: Ranges,
    charge: Charge,
}

impl DeadRanges {
    pub fn new(memory: &Memory) -> Self {
        Self {
            moment: 0,
            dead: Ranges::default(),
            suspected: Ranges::default(),
            charge: memory.charge(0),
        }
    }

    #[inline]
    pub fn moment(&self) -> Moment {
        self.moment
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.dead.0.is_empty()
    }

    /// Takes note of a delete or a new TTL: what is dead in views from now on may be live in
    /// earlier ones, and under a longer TTL the other way round.
    #[inline]
    pub fn next_moment(&mut self) {
        self.moment += 1;
    }

    /// Takes note that `key` may have a value from now on.
    #[inline]
    pub fn revive(&mut self, key: &[u8]) {
        self.moment += 1;
        for ranges in [&mut self.dead, &mut self.suspected] {
            if !ranges.0.is_empty() {
                ranges.split_at(key);
            }
        }
    }

    /// Takes note that any key may have a value from now on.
    pub fn revive_all(&mut self) {
        self.moment += 1;
        (self.dead, self.suspected) = Default::default();
    }

    /// The dead range that a walk from the gap before `key` enters, in a view as of `moment`.
    pub fn ahead(
        &mut self,
        key: Option<&[u8]>,
        direction: Direction,
        moment: Moment,
    ) -> Option<&KeyRange> {
        let ranges = &mut self.dead.0;
        let found = match direction {
            Direction::Forward => {
                let started = ranges.partition_point(|found| {
                    key.is_some_and(|key| compare(&found.range.start, key).is_le())
                });
                ranges[..started]
                    .last_mut()
                    .filter(|found| key.is_some_and(|key| found.range.ends_after(key)))
            }
            Direction::Backward => {
                let started = ranges.partition_point(|found| found.range.starts_before(key));
                ranges[..started].last_mut().filter(|found| {
                    found.range.end().is_none_or(|end| key.is_some_and(|key| key <= end))
                })
            }
        };
        let found = found.filter(|found| found.since <= moment)?;
        found.unused_generations = 0;
        Some(&found.range)
    }

    /// Learns that `range` holds no live key in a view as of `moment`.
    pub fn learn(&mut self, range: KeyRange, moment: Moment) {
        let Some(range) = with_short_bounds(range) else { return };
        if moment == self.moment {
            self.dead.add(range, moment);
        } else {
            let touching = self.suspected.touching(&range);
            let watched = self.suspected.0.extract_if(touching, |found| found.since <= moment);
            watched
                .filter_map(|found| found.range.intersection(&range))
                .for_each(|range| self.dead.add(range, moment));
            self.suspected.add(range, self.moment);
        }
        self.charge
            .set((self.dead.0.capacity() + self.suspected.0.capacity()) * size_of::<Found>());
    }

    /// Ends a generation.
    pub fn age(&mut self) {
        self.suspected.0.clear();
        self.dead.0.retain_mut(|found| {
            found.unused_generations += 1;
            found.unused_generations <= MAX_UNUSED_GENERATIONS
        });
    }
}

/// The most of `range` that bounds of at most [`MAX_KEY_BYTES`] can name, if that is anything.
fn with_short_bounds(mut range: KeyRange) -> Option<KeyRange> {
    if range.start.len() > MAX_KEY_BYTES {
        range.start = KeyRange::prefixed(&range.start[..MAX_KEY_BYTES]).end?;
    }
    if let Some(end) = range.end.as_mut().filter(|end| end.len() > MAX_KEY_BYTES) {
        *end = Key::from_slice(&end[..MAX_KEY_BYTES]);
    }
    (!range.is_empty()).then_some(range)
}

impl Ranges {
    /// The positions of the ranges that overlap or adjoin `range`.
    fn touching(&self, range: &KeyRange) -> std::ops::Range<usize> {
        let before = self.0.partition_point(|found| {
            found.range.end().is_some_and(|end| compare(end, &range.start).is_lt())
        });
        let touches =
            |found: &&Found| range.end().is_none_or(|end| compare(&found.range.start, end).is_le());
        before..before + self.0[before..].iter().take_while(touches).count()
    }

    fn add(&mut self, range: KeyRange, since: Moment) {
        if self.0.len() >= MAX_RANGES {
            let mut is_kept = false;
            self.0.retain(|_| {
                is_kept = !is_kept;
                is_kept
            });
        }
        let touching = self.touching(&range);
        let mut joined = Found { range, since, unused_generations: 0 };
        for found in &self.0[touching.clone()] {
            joined.range.extend(&found.range);
            joined.since = joined.since.max(found.since);
        }
        self.0.splice(touching, [joined]);
    }

    fn split_at(&mut self, key: &[u8]) {
        let started = self.0.partition_point(|found| compare(&found.range.start, key).is_le());
        let Some(found) = self.0[..started].last().filter(|found| found.range.ends_after(key))
        else {
            return;
        };
        let is_crowded = self.0.len() >= MAX_RANGES / 2;
        let hole = match key.get(..MAX_KEY_BYTES) {
            Some(head) => KeyRange::prefixed(head),
            None => KeyRange::new(key, Some(&successor(key))),
        };
        let kept =
            found.range.around(&hole).into_iter().flatten().take(2 - usize::from(is_crowded));
        let (since, unused_generations) = (found.since, found.unused_generations);
        self.0.splice(
            started - 1..started,
            kept.map(|range| Found { range, since, unused_generations }),
        );
    }
}
