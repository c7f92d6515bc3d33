//! Reads keys in order.

use std::fmt;

use tarndb_compaction::merge::{Expiry, MergeCursor};
use tarndb_io::{Error, Result};
use tarndb_sst::Buffer;
use tarndb_sst::entry::Kind;
use tarndb_sst::key::{Direction, Key, KeyRange, successor};

use super::FrozenView;
use super::source::{Layer, layers};
use crate::Family;

/// What one more run costs a seek and a step, in the bytes that compaction rewrites in that time.
const SEEK_COST: u64 = 2048;
const STEP_COST: u64 = 8;
/// Steps are reported this many at a time.
const STEPS_PER_REPORT: u64 = 4096;

/// Walks the keys of a range, as they were when it was made.
///
/// It reads nothing until [`next`](Self::next) is called. While it lives it keeps that moment's
/// memtables and tables, like a [`Snapshot`](crate::Snapshot) of one family.
pub struct Cursor {
    /// Made by the first step.
    merge: Option<MergeCursor<Layer>>,
    frozen: Result<FrozenView>,
    range: KeyRange,
    direction: Direction,
    expiry: Expiry,
    next: Next,
    value: Buffer,
    steps: u64,
    family: Family,
}

/// What the next step does.
enum Next {
    Start,
    Seek(Key),
    Advance,
    Fail(Error),
}

impl Cursor {
    #[inline]
    pub(crate) fn new(family: Family, frozen: Result<FrozenView>, range: KeyRange) -> Self {
        Self {
            merge: None,
            expiry: frozen
                .as_ref()
                .map(|frozen| frozen.view.expiry(family.core()))
                .unwrap_or_default(),
            frozen,
            range,
            direction: Direction::Forward,
            next: Next::Start,
            value: Buffer::default(),
            steps: 0,
            family,
        }
    }

    /// The same keys in the opposite order, starting over from that end.
    #[must_use]
    pub fn rev(mut self) -> Self {
        let forward = self.direction == Direction::Forward;
        self.direction = if forward { Direction::Backward } else { Direction::Forward };
        (self.merge, self.next) = (None, Next::Start);
        self
    }

    /// Makes the next key `key`, or the first that comes after it in the cursor's order. It may go
    /// either way, and stays within the range.
    pub fn seek(&mut self, key: impl AsRef<[u8]>) {
        self.next = Next::Seek(match self.direction {
            Direction::Forward => Key::from_slice(key.as_ref()),
            Direction::Backward => successor(key.as_ref()),
        });
    }

    /// The next key and its value, lent until the cursor moves again; `None` only at the end.
    /// After an error, every call fails until there is a [`seek`](Self::seek).
    #[expect(clippy::should_implement_trait, reason = "an iterator cannot lend")]
    #[inline]
    pub fn next(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        match self.advance() {
            Ok(None) => Ok(None),
            Ok(Some(kind)) => Ok(self.merge.as_ref().map(|merge| {
                let (key, entry) = merge.current();
                (key, if kind == Kind::Value { entry.bytes } else { &self.value })
            })),
            Err(error) => {
                self.next = Next::Fail(error.clone());
                Err(error)
            }
        }
    }

    /// Moves to the next key that has a value. That is in `self.value` unless its kind is `Value`.
    #[inline]
    fn advance(&mut self) -> Result<Option<Kind>> {
        self.family.core().check_open()?;
        if !matches!(self.next, Next::Advance) {
            self.position()?;
        }
        let (Some(merge), Ok(frozen)) = (&mut self.merge, &self.frozen) else { return Ok(None) };
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_PER_REPORT) && frozen.view.tree.runs().len() > 1 {
            self.family.state().note_read_cost(self.family.core(), STEPS_PER_REPORT * STEP_COST);
        }
        while merge.advance()? {
            let (key, entry) = merge.current();
            let is_plain = entry.kind == Kind::Value && !self.expiry.ends(None);
            if is_plain
                || frozen.view.rules(self.expiry).value(key, entry, &mut self.value)?.is_some()
            {
                return Ok(Some(entry.kind));
            }
            self.family.core().work.keys_skipped.add(1);
        }
        Ok(None)
    }

    fn position(&mut self) -> Result<()> {
        let frozen = self.frozen.as_ref().map_err(Error::clone)?;
        let gap = match &self.next {
            Next::Fail(error) => return Err(error.clone()),
            Next::Seek(key) => Some(&**key),
            Next::Start | Next::Advance => self.direction.entrance(&self.range),
        };
        let merge = match &mut self.merge {
            Some(merge) => merge,
            none => none.insert(MergeCursor::new(
                layers(frozen, &self.range, self.direction)?,
                self.range.clone(),
                self.direction,
            )),
        };
        let runs =
            merge.sources().iter().filter(|layer| matches!(layer, Layer::Run(_))).count() as u64;
        if runs > 1 {
            let needless_runs = frozen.view.tree.runs().len() as u64 - 1;
            self.family
                .state()
                .note_read_cost(self.family.core(), SEEK_COST * (runs - 1) / needless_runs);
        }
        merge.seek(gap)?;
        self.next = Next::Advance;
        Ok(())
    }
}

impl fmt::Debug for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cursor")
            .field(&self.family.name())
            .field(&self.range)
            .field(&self.direction)
            .finish()
    }
}
