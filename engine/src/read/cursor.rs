//! Reads keys in order.

use std::fmt;

use tarndb_compaction::merge::Expiry;
use tarndb_io::{Error, Result};
use tarndb_remote::Attempts;
use tarndb_sst::key::{Direction, Key, KeyRange, successor};

use super::FrozenView;
use super::far::prepare_seek;
use super::walk::{Ground, Walk};
use crate::Family;

/// Walks the keys of a range, as they were when it was made.
///
/// It reads nothing until [`next`](Self::next) is called. While it lives it keeps that moment's
/// memtables and tables, like a [`Snapshot`](crate::Snapshot) of one family.
pub struct Cursor {
    /// Made by the first step.
    walk: Option<Walk>,
    frozen: Result<FrozenView>,
    range: KeyRange,
    direction: Direction,
    expiry: Expiry,
    next: Next,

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
            walk: None,
            expiry: frozen
                .as_ref()
                .map(|frozen| frozen.view.expiry(family.core()))
                .unwrap_or_default(),
            frozen,
            range,
            direction: Direction::Forward,
            next: Next::Start,

            family,
        }
    }

    /// The same keys in the opposite order, starting over from that end.
    #[must_use]
    pub fn rev(mut self) -> Self {
        let forward = self.direction == Direction::Forward;
        self.direction = if forward { Direction::Backward } else { Direction::Forward };
        (self.walk, self.next) = (None, Next::Start);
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
    pub fn next(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        match self.advance() {
            Ok(found) => Ok(self.walk.as_ref().filter(|_| found).map(Walk::current)),
            Err(error) => {
                self.next = Next::Fail(error.clone());
                Err(error)
            }
        }
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        self.family.core().check_open()?;
        let (Next::Advance, Some(walk), Ok(frozen)) = (&self.next, &mut self.walk, &self.frozen)
        else {
            return self.position();
        };
        walk.advance(Ground { family: &self.family, frozen, expiry: self.expiry })
    }

    #[inline(never)]
    fn position(&mut self) -> Result<bool> {
        let frozen = self.frozen.as_ref().map_err(Error::clone)?;
        let next = std::mem::replace(&mut self.next, Next::Advance);
        let gap = match &next {
            Next::Fail(error) => return Err(error.clone()),
            Next::Seek(key) => Some(&**key),
            Next::Start | Next::Advance => self.direction.entrance(&self.range),
        };
        let ground = Ground { family: &self.family, frozen, expiry: self.expiry };
        let mut seek = || {
            let walk = match &mut self.walk {
                Some(walk) => walk,
                none => none.insert(Walk::new(ground, &self.range, self.direction)?),
            };
            walk.seek(ground, gap)
        };
        if self.family.core().tier.is_some() {
            if let Some(outcome) = Attempts::default().attempt(&mut seek) {
                return outcome;
            }
            prepare_seek(&frozen.view, &self.range, self.direction, self.range.clamp(gap))?;
        }
        seek()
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
