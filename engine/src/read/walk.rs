//! Finds the next key that has a value, and shares with other cursors where there are none.

use tarndb_compaction::merge::{Expiry, MergeCursor};
use tarndb_io::Result;
use tarndb_sst::Buffer;
use tarndb_sst::entry::Kind;
use tarndb_sst::key::{Direction, Key, KeyRange, successor};

use super::source::{Layer, layers};
use super::{BLOCK_COST, FrozenView, STEP_COST};
use crate::Family;

/// Steps are reported this many at a time.
const STEPS_PER_REPORT: u64 = 4096;
/// This many dead keys in a row are worth remembering, and worth asking whether others know more.
const LONG_CRAWL: u64 = 16;
/// This many are worth adding to a range that is remembered already.
const SHORT_CRAWL: u64 = 2;
/// More than there can be dead ranges.
const MAX_LEAPS: u32 = 1 << 12;

/// The gap just before a key, or after all keys.
type Gap = Option<Key>;

/// What a walk reads, which its cursor lends to each call.
#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    pub family: &'a Family,
    pub frozen: &'a FrozenView,
    pub expiry: Expiry,
}

pub(super) struct Walk {
    merge: MergeCursor<Layer>,
    /// The current value, unless its entry is a plain one.
    value: Buffer,
    is_plain: bool,
    steps: u64,
}

impl Walk {
    #[inline]
    pub fn new(ground: Ground<'_>, range: &KeyRange, direction: Direction) -> Result<Self> {
        let layers =
            layers(ground.frozen, range, direction, ground.family.core().budget.limit_bytes())?;
        let merge = MergeCursor::new(layers, range.clone(), direction);
        Ok(Self { merge, value: Buffer::default(), is_plain: false, steps: 0 })
    }

    /// The key and value that the last move found.
    #[inline]
    pub fn current(&self) -> (&[u8], &[u8]) {
        let (key, entry) = self.merge.current();
        (key, if self.is_plain { entry.bytes } else { &self.value })
    }

    /// Moves to the first key with a value beyond the gap before `key`.
    pub fn seek(&mut self, ground: Ground<'_>, key: Option<&[u8]>) -> Result<bool> {
        let runs =
            self.merge.sources().iter().filter(|layer| matches!(layer, Layer::Run(_))).count()
                as u64;
        if runs > 1 {
            let needless_runs = ground.frozen.view.tree.runs().len() as u64 - 1;
            ground.note_read_cost(BLOCK_COST * (runs - 1) / needless_runs);
        }
        let origin = self.merge.range().clamp(key).map(Key::from_slice);
        let leapt = ground.frozen.has_dead_ranges && self.leap(ground, origin.as_deref())?;
        if !leapt {
            self.merge.seek(origin.as_deref())?;
        }
        let found = self.merge.advance()?;
        if found && !self.has_value(ground)? {
            return self.crawl(ground, origin, leapt);
        }
        if let passes @ 1.. = self.merge.take_passes() {
            self.share(ground, origin, leapt, passes, found);
        }
        Ok(found)
    }

    /// Moves to the next key with a value.
    #[inline(always)]
    pub fn advance(&mut self, ground: Ground<'_>) -> Result<bool> {
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_PER_REPORT) && ground.frozen.view.tree.runs().len() > 1 {
            ground.note_read_cost(STEPS_PER_REPORT * STEP_COST);
        }
        Ok(self.merge.advance()?
            && (self.has_value(ground)? || self.crawl(ground, self.gap(), false)?))
    }

    #[inline(always)]
    fn has_value(&mut self, ground: Ground<'_>) -> Result<bool> {
        let (key, entry) = self.merge.current();
        self.is_plain = entry.kind == Kind::Value;
        if self.is_plain {
            return Ok(!ground.expiry.ends(None));
        }
        Ok(ground.frozen.view.rules(ground.expiry).value(key, entry, &mut self.value)?.is_some())
    }

    /// The gap by which the walk came to the current key.
    fn gap(&self) -> Gap {
        let (key, _) = self.merge.current();
        Some(if self.merge.direction() == Direction::Forward {
            Key::from_slice(key)
        } else {
            successor(key)
        })
    }

    /// Moves past the dead range that lies ahead of the gap before `key`, if one is known.
    fn leap(&mut self, ground: Ground<'_>, key: Option<&[u8]>) -> Result<bool> {
        let direction = self.merge.direction();
        let exit: Option<Gap> = ground
            .family
            .core()
            .with_dead_ranges(ground.family.state().id, |dead| {
                dead.ahead(key, direction, ground.frozen.moment)
                    .map(|range| direction.exit(range).map(Key::from_slice))
            })
            .flatten();
        exit.map_or(Ok(false), |exit| self.merge.seek(exit.as_deref()).map(|()| true))
    }

    /// Goes on from a dead key. There was no live one between `origin` and it.
    #[inline(never)]
    fn crawl(&mut self, ground: Ground<'_>, origin: Gap, leapt: bool) -> Result<bool> {
        let (mut skipped, mut leaps) = (0_u64, 0);
        let found = loop {
            skipped += 1;
            // The bound keeps leaps among keys that are out of order from going round in circles.
            if skipped.is_multiple_of(LONG_CRAWL)
                && ground.frozen.has_dead_ranges
                && leaps < MAX_LEAPS
            {
                leaps += u32::from(self.leap(ground, self.gap().as_deref())?);
            }
            if !self.merge.advance()? {
                break false;
            }
            if self.has_value(ground)? {
                break true;
            }
        };
        skipped += self.merge.take_passes();
        self.share(ground, origin, leapt, skipped, found);
        Ok(found)
    }

    /// Tells other cursors that nothing is alive from `origin` to where the walk stands, if it took
    /// enough steps over dead keys and range tombstones to get there.
    fn share(&self, ground: Ground<'_>, origin: Gap, leapt: bool, skipped: u64, found: bool) {
        let core = ground.family.core();
        core.work.keys_skipped.add(skipped);
        if skipped >= if leapt { SHORT_CRAWL } else { LONG_CRAWL } {
            let direction = self.merge.direction();
            let stop = if found {
                self.gap()
            } else {
                direction.exit(self.merge.range()).map(Key::from_slice)
            };
            if let (Some(start), end) =
                if direction == Direction::Forward { (origin, stop) } else { (stop, origin) }
            {
                core.with_dead_ranges(ground.family.state().id, |dead| {
                    dead.learn(KeyRange { start, end }, ground.frozen.moment)
                });
            }
        }
    }
}

impl Ground<'_> {
    fn note_read_cost(self, cost: u64) {
        self.family.state().note_read_cost(self.family.core(), cost);
    }
}
