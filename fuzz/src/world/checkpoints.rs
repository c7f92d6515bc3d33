//! Saving, deleting and restoring checkpoints, and the books on which of them must exist.

use std::rc::Rc;

use tarndb::{CheckpointId, Db, ErrorKind};
use tarndb_io::sim::Crash;
use tarndb_remote::sim::{Request, RequestKind};

use super::processes::store_of;
use super::{State, World};
use crate::history::Range;
use crate::model::Model;
use crate::sim::{FOLDER, Run, Standing, Stop, expect_copy};
use crate::verdict::{Verdict, Violation, ensure};

/// A save that has come as far as its commit.
#[derive(Clone)]
pub(super) struct Stored {
    pub model: Model,
    label: usize,
    series: usize,
    is_saved: bool,
    /// Whether anyone has set out to delete it.
    is_doomed: bool,
    pub is_deleted: bool,
}

impl Stored {
    pub fn must_exist(&self) -> bool {
        self.is_saved && !self.is_doomed
    }
}

/// What a process is making its requests for.
pub(super) enum Errand {
    Save(Stored),
    KeepLast(usize),
    Other,
}

impl State {
    /// Learns from `request` which checkpoint is about to come or go, before its caller knows.
    pub(super) fn note(&mut self, request: Request<'_>) -> Verdict {
        let record = request.path.strip_prefix("records/").and_then(|name| name.split_once('.'));
        let (Some((id, ending)), Some(frame)) = (record, self.frames.last()) else { return Ok(()) };
        let id: CheckpointId = id.parse()?;
        match (&frame.errand, request.kind, ending) {
            (Errand::Save(stored), RequestKind::Put, "checkpoint") => {
                self.stored.entry(id).or_insert_with(|| stored.clone());
            }
            (&Errand::KeepLast(count), RequestKind::Delete, "pin") => {
                let Some(series) = self.stored.get(&id).map(|it| it.series) else { return Ok(()) };
                let newer =
                    self.stored.range(id..).filter(|(_, it)| it.series == series).count() - 1;
                ensure!(newer >= count, "keep_last({count}) deletes {id}, with {newer} after it");
                self.stored.entry(id).and_modify(|stored| stored.is_doomed = true);
            }
            _ => {}
        }
        Ok(())
    }

    fn id_of(&self, label: usize) -> Option<CheckpointId> {
        self.stored.iter().find(|(_, stored)| stored.label == label).map(|(&id, _)| id)
    }
}

impl World {
    fn book(&self, id: CheckpointId, change: impl FnOnce(&mut Stored)) {
        self.state.borrow_mut().stored.entry(id).and_modify(change);
    }

    pub(super) fn take_checkpoint(&self, process: usize, slot: usize) -> Verdict {
        let taken = self.work(process, None, Errand::Other, Run::take_checkpoint)?;
        let _old =
            taken.map(|it| self.state.borrow_mut().taken.insert(slot, (process, Rc::new(it))));
        Ok(())
    }

    /// Any process saves a local database's checkpoint, so saves of one database overlap with each
    /// other and with its writes.
    pub(super) fn save(&self, process: usize, slot: usize, label: usize, series: usize) -> Verdict {
        let Some((owner, taken)) = self.state.borrow().taken.get(&slot).cloned() else {
            return Ok(());
        };
        let mut process = process;
        if self.is_free(owner) {
            let is_ready = self.work(owner, None, Errand::Other, |run| {
                process = if run.machine.home().is_some() { owner } else { process };
                Ok(!taken.is_orphan() && run.wait_for(&taken)?)
            })?;
            if !is_ready {
                return Ok(());
            }
        } else if taken.is_remote || taken.is_orphan() || !taken.checkpoint.is_ready() {
            return Ok(());
        }
        let model = taken.model.clone();
        let stored =
            Stored { model, label, series, is_saved: false, is_doomed: false, is_deleted: false };
        self.work(process, None, Errand::Save(stored), |run| {
            let (store, faults, releases) =
                (store_of(run)?, taken.faults(), self.state.borrow().releases);
            let is_fenced =
                taken.is_remote && matches!(run.machine.standing(), Standing::Fenced { .. });
            // A delete that comes between its commit and its return looks like a release.
            let is_released = || {
                let state = self.state.borrow();
                state.releases != releases
                    || state.id_of(label).is_some_and(|id| state.stored[&id].is_doomed)
            };
            let checkpoint = taken.checkpoint.clone().named(format!("series-{series}"));
            let saved = run.attempt(|_| match store.save(&checkpoint) {
                Err(error) if taken.explains(&error, faults) => Ok(None),
                Err(error) if error.kind() == ErrorKind::Fenced && is_released() => Ok(None),
                saved => Ok(Some(saved?)),
            })?;
            let Some(saved) = saved.flatten() else { return Ok(()) };
            ensure!(!is_fenced, "a fenced writer has saved a checkpoint");
            self.book(saved.id, |stored| stored.is_saved = true);
            run.tally.saves += 1;
            Ok(())
        })
    }

    pub(super) fn delete(&self, process: usize, label: usize) -> Verdict {
        let Some(id) = self.state.borrow().id_of(label) else { return Ok(()) };
        self.work(process, None, Errand::Other, |run| {
            let store = store_of(run)?;
            self.book(id, |stored| stored.is_doomed = true);
            let deleted = run.attempt(|_| match store.delete(id) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
                deleted => Ok(deleted.map(|()| true)?),
            })?;
            self.book(id, |stored| stored.is_deleted |= deleted == Some(true));
            Ok(())
        })
    }

    pub(super) fn keep_last(&self, process: usize, count: usize) -> Verdict {
        self.work(process, None, Errand::KeepLast(count), |run| {
            let store = store_of(run)?;
            let deleted = run.attempt(|_| Ok(store.keep_last(count)?))?.unwrap_or_default();
            deleted.into_iter().for_each(|id| self.book(id, |stored| stored.is_deleted = true));
            Ok(())
        })
    }

    pub(super) fn collect(&self, process: usize, releases: bool) -> Verdict {
        self.work(process, None, Errand::Other, |run| {
            let store = store_of(run)?;
            let collected = run.attempt(|_| Ok(store.collect()?))?.unwrap_or_default();
            for work in collected.unfinished.iter().filter(|_| releases) {
                self.state.borrow_mut().releases += 1;
                run.attempt(|_| match store.release(work.id) {
                    Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::Conflict) => {
                        Ok(())
                    }
                    released => Ok(released?),
                })?;
            }
            Ok(())
        })
    }

    /// Gives `run` the database of these saves, and says whether that has worked.
    pub(super) fn restore(&self, run: &mut Run, labels: &[usize], range: &Range) -> Verdict<bool> {
        let state = self.state.borrow();
        let ids: Vec<_> = labels.iter().filter_map(|&label| state.id_of(label)).collect();
        if ids.is_empty() {
            return Ok(false);
        }
        let models: Vec<_> = ids.iter().map(|id| &state.stored[id].model).collect();
        let (joined, releases) = (Model::join(&models, range, state.now), state.releases);
        let is_gone = ids.iter().any(|id| state.stored[id].is_deleted);
        let was_there = ids.iter().all(|id| state.stored[id].must_exist());
        drop(state);

        let store = store_of(run)?;
        let restore = |options| store.restore_range(&ids, range.clone(), FOLDER, options);
        let error = match run.start_from(joined.model.clone(), restore) {
            Ok(()) => {
                ensure!(!is_gone, "a deleted checkpoint was restored");
                ensure!(!joined.must_be_refused, "checkpoints that do not fit were joined");
                run.tally.restores += 1;
                run.tally.joins += u64::from(ids.len() > 1);
                return Ok(true);
            }
            Err(Stop::Violation(violation)) => {
                return Err(violation.context("the restored database"));
            }
            Err(Stop::Error(error)) => error,
        };
        let mut state = self.state.borrow_mut();
        let may_be_gone = !was_there || ids.iter().any(|id| !state.stored[id].must_exist());
        let is_explained = match error.kind() {
            ErrorKind::NotFound => may_be_gone,
            ErrorKind::Corruption => may_be_gone && state.releases != releases,
            ErrorKind::InvalidInput => joined.may_be_refused,
            _ => run.machine.explains(&error, 0),
        };
        state.is_troubled |= run.machine.disk.crashed().is_some();
        state.tally.errors += 1;
        drop(state);
        if !is_explained {
            return Err(Violation::from(error).context("the restore"));
        }
        self.check_remains(run, &joined.model).map(|()| false)
    }

    /// A restore that has failed leaves nothing, unless its disk kept it from clearing up. Then it
    /// leaves no database, or the whole of it.
    fn check_remains(&self, run: &Run, model: &Model) -> Verdict {
        let machine = &run.machine;
        let (files, disk) = (machine.files(), machine.disk.crashed_copy(Crash::PowerLoss, 0));
        let is_sound = machine.disk_faults() == 0 && machine.disk.crashed().is_none();
        ensure!(files.is_empty() || !is_sound, "a restore has failed and left {files:?}");
        if machine.home().is_some() || !disk.files().iter().any(|it| it.extension().is_none()) {
            return Ok(());
        }
        expect_copy(disk, self.setup(), model, |options| Db::open(FOLDER, options))
            .map_err(|violation| violation.context("what a failed restore has left"))
    }
}
