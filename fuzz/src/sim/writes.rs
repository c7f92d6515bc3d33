//! Calls that change the database or promise that it will last.

use tarndb::{Batch, Budget, Db, Durability, Error, ErrorKind, Result};
use tarndb_compaction::plan::RUNS_TO_SLOW_WRITES;
use tarndb_io::sim::Crash;

use super::session::{Session, Unsettled, name};
use super::{Outcome, Run, Standing};
use crate::history::{Action, Job, Op, Source, Span};
use crate::verdict::Violation;

/// Makes one change through the methods that [`tarndb::Family`] and [`Batch`] both have.
macro_rules! change {
    ($action:expr, $now:expr, $target:expr $(, $family:expr)?) => {{
        let at = |offset: &i64| $now.saturating_add_signed(*offset);
        match $action {
            Action::Put(key, blob, None) => $target.put($($family,)? key, blob.bytes()),
            Action::Put(key, blob, Some(ms)) => $target.put_at($($family,)? key, blob.bytes(), at(ms)),
            Action::Merge(key, blob, None) => $target.merge($($family,)? key, blob.bytes()),
            Action::Merge(key, blob, Some(ms)) => {
                $target.merge_at($($family,)? key, blob.bytes(), at(ms))
            }
            Action::Delete(key) => $target.delete($($family,)? key),
            Action::DeleteSpan(Span::Prefix(prefix)) => $target.delete_prefix($($family,)? prefix),
            Action::DeleteSpan(Span::Range(range)) => {
                $target.delete_range($($family,)? range.clone())
            }
        }
    }};
}

impl Session {
    fn write(&self, ops: &[&Op], now: u64) -> Result<()> {
        if let [op] = ops {
            return change!(&op.action, now, self.families[&op.family]);
        }
        let mut batch = Batch::new();
        ops.iter().for_each(|op| change!(&op.action, now, batch, &self.families[&op.family]));
        self.db.write(&batch)
    }
}

/// Whether `error` is the refusal of a database in memory whose `budget` is indeed full.
pub(super) fn is_out_of_room(error: &Error, budget: &Budget) -> bool {
    const FULL_PERCENT: usize = 70;
    let usage = budget.usage();
    error.kind() == ErrorKind::NoSpace && usage.resident_tables * 100 >= usage.limit * FULL_PERCENT
}

impl Run {
    pub(super) fn write(&mut self, ops: &[Op]) -> Outcome {
        let ops: Vec<_> = ops.iter().filter(|op| self.journal.model.can_follow(op)).collect();
        if self.write_may_wait()? {
            self.resume()?;
        }
        let (now, faults) = (self.journal.model.now, self.machine.faults());
        let budget = self.session()?.budget.clone();
        let needs_room = self.setup.in_memory
            && ops.iter().any(|op| matches!(op.action, Action::Put(..) | Action::Merge(..)));
        match (self.session()?.write(&ops, now), self.journal.model.try_write(&ops)) {
            (Ok(()), Ok(_)) if ops.is_empty() => Ok(()),
            (Ok(()), Ok(edit)) => {
                self.journal.record(edit);
                self.check_wrecks()?;
                self.journal.forget_failed();
                self.faults_at_last_write = Some(faults);
                match self.setup.durability {
                    Durability::Sync => self.journal.promise(Crash::PowerLoss),
                    Durability::Process => self.journal.promise(Crash::Kill),
                    Durability::None => {}
                }
                Ok(())
            }
            (Ok(()), Err(reasons)) => {
                Err(Violation(format!("the write was not refused as {reasons:?}")).into())
            }
            (Err(error), Err(reasons)) if reasons.contains(&error.kind()) => Ok(()),
            (Err(error), _) if needs_room && is_out_of_room(&error, &budget) => {
                self.tally.full_budgets += 1;
                Ok(())
            }
            (Err(error), edit) => {
                edit.into_iter().for_each(|edit| self.journal.record_failed(edit));
                Err(error.into())
            }
        }
    }

    /// Whether a write might wait for the job that is held, which would be for ever.
    fn write_may_wait(&mut self) -> Outcome<bool> {
        let Some(job) = self.held.as_ref().map(|held| held.job) else { return Ok(false) };
        let is_sound =
            self.faults_at_last_write.is_some_and(|faults| self.machine.is_sound_since(faults));
        let stats = self.session()?.db.stats()?;
        let is_full = stats.memory.write_buffers > stats.memory.limit / 2;
        Ok(stats.families.iter().any(|family| family.runs >= RUNS_TO_SLOW_WRITES)
            || job == Job::Flush && (is_full || !is_sound))
    }

    pub(super) fn pop(&mut self, family: usize, count: usize) -> Outcome {
        for _ in 0..count {
            let Some(key) = self.first_key(family)? else { break };
            self.write(&[Op { family, action: Action::Delete(key) }])?;
        }
        Ok(())
    }

    /// Compacts a family, after which all that its filter rejects must be gone.
    pub(super) fn compact(&mut self, slot: usize) -> Outcome {
        let Some(family) = self.session()?.families.get(&slot).cloned() else { return Ok(()) };
        self.resume()?;
        self.persist(|_| family.compact())?;
        let model = &mut self.journal.model;
        let rejected = model.families.get_mut(&slot).map(|family| family.compact(model.now));
        let source = Source { family: slot, snapshot: None };
        rejected.iter().flatten().try_for_each(|key| self.get(source, key))
    }

    /// Makes a call after which all writes so far survive power loss.
    pub(super) fn persist(&mut self, call: impl FnOnce(&Db) -> Result<()>) -> Outcome {
        if self.held.as_ref().is_some_and(|held| held.job == Job::Flush) {
            self.resume()?;
        }
        call(&self.session()?.db).inspect_err(|_| self.journal.distrust_page_cache())?;
        self.check_wrecks()?;
        self.journal.promise(Crash::PowerLoss);
        self.journal.forget_failed();
        Ok(())
    }

    /// Creates, changes or drops a family. After a failure, which must have changed nothing that
    /// can be read, the disk heals and the change is made again.
    pub(super) fn change_family(&mut self, change: Unsettled) -> Outcome {
        if matches!(change, Unsettled::Drop(slot) if !self.session()?.families.contains_key(&slot))
        {
            return Ok(());
        }
        self.unsettled = Some(change);
        while self.attempt(|run| run.try_change(change))?.is_none() {
            if self.is_beyond_healing() {
                return Ok(());
            }
            self.machine.heal();
            self.attempt(Self::read_everything)?;
        }
        // The journal cannot undo the change, so a lost disk must not either.
        while self.machine.home().is_some()
            && self.attempt(|run| run.publish(Db::publish))?.is_none()
        {
            if self.is_beyond_healing() {
                return Ok(());
            }
            self.machine.heal();
        }
        self.unsettled = None;
        change.settle(&mut self.journal);
        Ok(())
    }

    fn is_beyond_healing(&self) -> bool {
        self.machine.needs_reopening() || self.machine.standing() != Standing::Writer
    }

    fn try_change(&mut self, change: Unsettled) -> Outcome {
        match change {
            Unsettled::Configure(slot, settings) => {
                let session = self.session()?;
                session.families.insert(slot, session.db.family(&name(slot), settings.options())?);
            }
            Unsettled::Drop(slot) => {
                self.persist(|db| db.drop_family(&name(slot)))?;
                let Some(family) = self.session()?.families.remove(&slot) else { return Ok(()) };
                let read = family.get("").map(drop).map_err(|error| error.kind());
                if read != Err(ErrorKind::NotFound) {
                    return Err(Violation(format!("a dropped family reads as {read:?}")).into());
                }
            }
        }
        Ok(())
    }
}
