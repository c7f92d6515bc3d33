//! Processes begin, work, succeed each other and end.

use tarndb::{CheckpointStore, ErrorKind};
use tarndb_io::sim::Crash;

use super::{Errand, Frame, World};
use crate::history::{SLOTS, Setup, Sharing, Step};
use crate::sim::{Legacy, Run, Standing};
use crate::verdict::{Verdict, Violation};

pub(super) fn store_of(run: &Run) -> Verdict<CheckpointStore> {
    let store = run.machine.link.as_ref().map(|link| link.store.clone());
    store.ok_or_else(|| Violation("the harness has no store".to_owned()))
}

impl World {
    pub(super) fn is_free(&self, process: usize) -> bool {
        self.processes[process].try_borrow_mut().is_ok()
    }

    pub(super) fn new_name(&self) -> String {
        let names = &mut self.state.borrow_mut().names;
        names.push_mut(format!("database-{}", names.len())).clone()
    }

    pub(super) fn spawn(&self, setup: Setup, home: Option<String>) -> Run {
        let mut state = self.state.borrow_mut();
        Run::linked(state.seeds.u64(..), setup, state.now, &self.store, home)
    }

    fn framed<T>(&self, frame: Frame, work: impl FnOnce() -> T) -> T {
        self.state.borrow_mut().frames.push(frame);
        let outcome = work();
        self.state.borrow_mut().frames.pop();
        outcome
    }

    /// Has a process that is free do `work`, which may be `step`, with its database open.
    pub(super) fn work<T>(
        &self,
        process: usize,
        step: Option<&Step>,
        errand: Errand,
        work: impl FnOnce(&mut Run) -> Verdict<T>,
    ) -> Verdict<T> {
        let mut slot = self.processes[process].borrow_mut();
        let run = self.framed(Frame { process, legacy: None, errand: Errand::Other }, || {
            slot.iter_mut().try_for_each(Run::bury)?;
            self.retire(slot.take_if(|run| run.is_spent()))?;
            let home = || (self.sharing == Sharing::Remote).then(|| self.new_name());
            let run = slot.get_or_insert_with(|| self.spawn(self.setup(), home()));
            if !run.is_open() {
                run.open()?;
            }
            Ok::<_, Violation>(run)
        });
        let outcome = run.and_then(|run| {
            // An opening may have been its last act.
            let may_be_interrupted =
                !self.state.borrow().interrupts.is_empty() && !run.machine.needs_reopening();
            let legacy = may_be_interrupted.then(|| run.legacy(step)).flatten();
            self.framed(Frame { process, legacy, errand }, || work(run))
        });
        outcome.map_err(|violation| violation.context(format_args!("process {process}")))
    }

    /// Closes a process's database, and counts what it has done.
    pub(super) fn retire(&self, run: Option<Run>) -> Verdict {
        let Some(mut run) = run else { return Ok(()) };
        run.shut()?;
        let mut state = self.state.borrow_mut();
        state.is_troubled |= run.tally.crashes > 0 || run.machine.disk.crashed().is_some();
        state.tally += run.tally;
        state.tally.store_faults += run.machine.faults() - run.machine.disk_faults();
        Ok(())
    }

    /// Puts in the place of a process the one that `make` gives, if any.
    pub(super) fn replace(
        &self,
        process: usize,
        make: impl FnOnce() -> Verdict<Option<Run>>,
    ) -> Verdict {
        let mut slot = self.processes[process].borrow_mut();
        self.framed(Frame { process, legacy: None, errand: Errand::Other }, || {
            make()?.map_or(Ok(()), |run| self.retire(slot.replace(run)))
        })
    }

    /// That of a process which is the writer of a remote database.
    fn legacy_of(&self, process: usize) -> Option<Legacy> {
        let legacy = match self.processes[process].try_borrow() {
            Ok(run) => run.as_ref()?.legacy(None),
            Err(_) => {
                self.state.borrow().frames.iter().rfind(|it| it.process == process)?.legacy.clone()
            }
        };
        legacy.filter(|legacy| legacy.standing.get() == Standing::Writer)
    }

    pub(super) fn take_over(&self, process: usize, offset: Option<usize>) -> Verdict {
        let interrupted = self.state.borrow().frames.last().map(|frame| frame.process);
        let old =
            offset.map(|offset| (process + offset) % SLOTS).or(interrupted).unwrap_or(process);
        let Some(legacy) = self.legacy_of(old) else { return Ok(()) };
        if old == process {
            let mut slot = self.processes[process].borrow_mut();
            slot.iter_mut().filter(|run| run.is_open()).for_each(|run| run.crash(Crash::Kill));
        }
        // The legacy would not hold what the old writer does while its successor is interrupted.
        let _still = (old != process).then(|| self.processes[old].try_borrow_mut());
        self.replace(process, || {
            let mut run = self.spawn(self.setup(), Some(legacy.name.clone()));
            run.succeed(legacy).map_err(|violation| violation.context("the successor"))?;
            Ok(Some(run))
        })
    }

    pub(super) fn come_back(&self, process: usize) -> Verdict {
        let mut slot = self.processes[process].borrow_mut();
        let Some(run) = slot.as_mut().filter(|run| run.machine.standing() != Standing::Writer)
        else {
            return Ok(());
        };
        let others = (0..SLOTS).filter(|&other| other != process);
        let mut legacies = others.filter_map(|other| Some((other, self.legacy_of(other)?)));
        let Some((other, legacy)) = legacies.find(|(_, it)| Some(&*it.name) == run.machine.home())
        else {
            return Ok(());
        };
        let _still = self.processes[other].try_borrow_mut();
        self.framed(Frame { process, legacy: None, errand: Errand::Other }, || {
            run.come_back(legacy)
        })
        .map_err(|violation| violation.context("the returning writer"))
    }

    pub(super) fn release_database(&self, process: usize, offset: usize) -> Verdict {
        self.work(process, None, Errand::Other, |run| {
            let legacy = if offset == 0 {
                run.legacy(None)
            } else {
                self.legacy_of((process + offset) % SLOTS)
            };
            let Some(legacy) = legacy.filter(|it| it.standing.get() == Standing::Writer) else {
                return Ok(());
            };
            legacy.standing.set(Standing::Challenged);
            let store = store_of(run)?;
            let released = run.attempt(|_| match store.release_database(&legacy.name) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                released => Ok(released?),
            })?;
            if released.is_some() {
                legacy.standing.set(Standing::Fenced { has_lost_writes: false });
            }
            Ok(())
        })
    }
}
