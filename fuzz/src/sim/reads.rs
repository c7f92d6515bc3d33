//! Reads, each compared with the model.

use std::ops::Bound::Unbounded;

use tarndb::{Cursor, Family, FamilyAt};

use super::session::Moment;
use super::{Outcome, Run};
use crate::history::{Key, Move, SLOTS, Source, Span};
use crate::model::{CursorModel, FamilyModel};
use crate::verdict::{Violation, same_value, show};

pub(super) struct CheckedCursor {
    cursor: Cursor,
    model: CursorModel,
}

/// A family as it is, or as of a snapshot.
struct Reader {
    family: Family,
    at: Option<FamilyAt>,
    model: FamilyModel,
}

/// Calls a method that [`Family`] and [`FamilyAt`] both have.
macro_rules! read {
    ($reader:expr, $($call:tt)+) => {
        match &$reader.at {
            Some(at) => at.$($call)+,
            None => $reader.family.$($call)+,
        }
    };
}

impl CheckedCursor {
    fn go(mut self, moves: &[Move]) -> Outcome<Self> {
        for step in moves {
            match step {
                Move::Reverse => {
                    self.cursor = self.cursor.rev();
                    self.model.reverse();
                }
                Move::Seek(key) => {
                    self.cursor.seek(key);
                    self.model.seek(key);
                }
                Move::Next(count) => {
                    for _ in 0..*count {
                        if self.next()?.is_none() {
                            break;
                        }
                    }
                }
            }
        }
        Ok(self)
    }

    fn next(&mut self) -> Outcome<Option<Key>> {
        let found = self.cursor.next()?;
        match (found, self.model.next(found.map(|(key, _)| key))) {
            (None, None) => Ok(None),
            (Some((key, value)), Some((expected, due))) if *key == *expected => {
                same_value(key, Some(value), Some(&due))?;
                Ok(Some(expected))
            }
            (found, expected) => {
                let (found, expected) =
                    (found.map(|(key, _)| show(key)), expected.map(|(key, _)| key));
                let found = found.as_deref().unwrap_or("the end");
                Err(Violation(format!("a cursor came to {found} instead of {expected:?}")).into())
            }
        }
    }
}

impl Run {
    fn reader(&self, source: Source) -> Option<Reader> {
        let session = self.session.as_ref()?;
        let latest = session.families.get(&source.family).cloned();
        let Some(moment) = source.snapshot.and_then(|slot| session.snapshots.get(&slot)) else {
            let model = self.journal.model.families.get(&source.family)?.clone();
            return Some(Reader { family: latest?, at: None, model });
        };
        let then = moment.families.get(&source.family).cloned();
        let (family, model) = then.or(latest.map(|family| (family, FamilyModel::default())))?;
        Some(Reader { at: Some(family.at(&moment.snapshot)), family, model })
    }

    fn cursor(&self, source: Source, span: &Span) -> Option<CheckedCursor> {
        let reader = self.reader(source)?;
        let cursor = match span {
            Span::Range((Unbounded, Unbounded)) => read!(reader, cursor()),
            Span::Range(range) => read!(reader, range(range.clone())),
            Span::Prefix(prefix) => read!(reader, prefix(prefix)),
        };
        let model = CursorModel::new(reader.model, self.journal.model.now, span.clone());
        Some(CheckedCursor { cursor, model })
    }

    pub(super) fn get(&self, source: Source, key: &Key) -> Outcome {
        let Some(reader) = self.reader(source) else { return Ok(()) };
        let value = read!(reader, get(key))?;
        let expected = reader.model.expected(key, self.journal.model.now, value.is_some());
        Ok(same_value(key, value.as_deref(), expected.as_deref())?)
    }

    pub(super) fn get_many(&self, source: Source, keys: &[Key]) -> Outcome {
        let Some(reader) = self.reader(source) else { return Ok(()) };
        let values = read!(reader, get_many(keys))?;
        if values.len() != keys.len() {
            return Err(Violation(format!("get_many gave {} values", values.len())).into());
        }
        for (key, value) in keys.iter().zip(values) {
            let expected = reader.model.expected(key, self.journal.model.now, value.is_some());
            same_value(key, value.as_deref(), expected.as_deref())?;
        }
        Ok(())
    }

    pub(super) fn scan(
        &mut self,
        source: Source,
        span: &Span,
        moves: &[Move],
        keep: Option<usize>,
    ) -> Outcome {
        let Some(cursor) = self.cursor(source, span) else { return Ok(()) };
        let cursor = cursor.go(moves)?;
        self.session()?.cursors.extend(keep.map(|slot| (slot, cursor)));
        Ok(())
    }

    pub(super) fn move_cursor(&mut self, slot: usize, moves: &[Move]) -> Outcome {
        let cursors = &mut self.session()?.cursors;
        if let Some(cursor) = cursors.remove(&slot) {
            cursors.insert(slot, cursor.go(moves)?);
        }
        Ok(())
    }

    pub(super) fn first_key(&self, family: usize) -> Outcome<Option<Key>> {
        let source = Source { family, snapshot: None };
        self.cursor(source, &Span::Range((Unbounded, Unbounded)))
            .map_or(Ok(None), |mut all| all.next())
    }

    /// Reads every key of every family, by a scan in each direction and by itself.
    pub(super) fn read_everything(&mut self) -> Outcome {
        let there_and_back = [Move::Next(usize::MAX), Move::Reverse, Move::Next(usize::MAX)];
        for (family, model) in self.journal.model.families.clone() {
            let source = Source { family, snapshot: None };
            self.scan(source, &Span::Range((Unbounded, Unbounded)), &there_and_back, None)?;
            model.entries.keys().try_for_each(|key| self.get(source, key))?;
        }
        Ok(())
    }

    /// Scans both ends of every family as it is, and then as of a snapshot, which must not go by
    /// what the first scans have taught the engine.
    pub(super) fn read_ends(&mut self, snapshot: usize) -> Outcome {
        let ends = [Move::Next(60), Move::Reverse, Move::Next(60)];
        for family in 0..SLOTS {
            for snapshot in [None, Some(snapshot), None] {
                let all = Span::Range((Unbounded, Unbounded));
                self.scan(Source { family, snapshot }, &all, &ends, None)?;
            }
        }
        Ok(())
    }

    pub(super) fn snapshot(&mut self, slot: usize) -> Outcome {
        let models = self.journal.model.families.clone();
        let session = self.session()?;
        let handles = session.families.values().cloned();
        let families =
            handles.zip(models).map(|(family, (slot, model))| (slot, (family, model))).collect();
        session.snapshots.insert(slot, Moment { snapshot: session.db.snapshot(), families });
        Ok(())
    }
}
