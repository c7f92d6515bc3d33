//! Savepoints and checkpoints of one database, and the databases that are made of them.

use std::rc::{Rc, Weak};

use tarndb::{Checkpoint, Db, Error, ErrorKind, Options, Result};
use tarndb_io::sim::{Crash, SimDisk};

use super::session::Session;
use super::{Machine, Outcome, Run};
use crate::history::Setup;
use crate::model::{Journal, Model};
use crate::verdict::Verdict;

/// A checkpoint that has been taken, and what it must hold.
pub(crate) struct Taken {
    pub checkpoint: Checkpoint,
    pub model: Model,
    pub is_remote: bool,
    disk: SimDisk,
    opening: Weak<()>,
}

impl Taken {
    /// Whether its database has been closed or has crashed.
    pub fn is_orphan(&self) -> bool {
        self.opening.strong_count() == 0 || self.disk.crashed().is_some()
    }

    pub fn faults(&self) -> u64 {
        self.disk.counters().faults
    }

    /// Whether its database has given cause for `error` since it had so many `faults`.
    pub fn explains(&self, error: &Error, faults: u64) -> bool {
        self.is_orphan()
            || self.faults() != faults && matches!(error.kind(), ErrorKind::Io | ErrorKind::NoSpace)
    }
}

/// Checks that the database which `make` puts on `disk` holds `model`, and expires as that does.
pub(crate) fn expect_copy(
    disk: SimDisk,
    setup: Setup,
    model: &Model,
    make: impl FnOnce(Options) -> Result<Db>,
) -> Verdict {
    let machine = Machine::unwatched(disk, u64::MAX);
    machine.clock.set(model.now);
    machine.disk.set_capacity(None);
    let ((options, budget), mut journal) =
        (machine.options(setup), Journal::of(model.clone(), false));
    let session = Session::of(make(options)?, budget, &journal)?;
    let ages = model.families.values().any(|family| family.is_stamped());
    for ms in [0, 20, 900].into_iter().filter(|&ms| ms == 0 || ages) {
        journal.model.now += ms;
        machine.clock.set(journal.model.now);
        session.read_all()??.explain(&mut journal, Crash::Kill, None)?;
    }
    // The flush of a close would take longer than all the rest.
    drop(machine.disk.kill());
    Ok(())
}

impl Run {
    pub(super) fn export(&mut self) -> Outcome {
        let mut savepoint = Vec::new();
        self.session()?.db.export_savepoint(&mut savepoint)?;
        let import = |options| {
            let db = Db::open("import", options)?;
            db.import_savepoint(&savepoint[..]).map(|_| db)
        };
        expect_copy(SimDisk::new(0), self.setup, &self.journal.model, import)
            .map_err(|violation| violation.context("the import"))?;
        self.tally.copies += 1;
        Ok(())
    }

    pub(super) fn copy(&mut self) -> Outcome {
        // It would write to the real disk.
        if self.setup.in_memory {
            return Ok(());
        }
        let (folder, checkpoint) =
            (format!("copy-{}", self.tally.steps), self.session()?.db.checkpoint()?);
        self.persist(|_| checkpoint.wait())?;
        self.check_disk_use()?;
        let written = checkpoint.write_to(&folder);
        let (disk, seed) = (self.machine.disk.clone(), self.tally.steps);
        let wreck = disk.crashed_copy(Crash::PowerLoss, seed);
        for file in disk.files().iter().filter(|file| file.starts_with(&folder)) {
            let _ = disk.delete(file);
        }
        self.machine.take_peak_bytes();
        written?;
        expect_copy(wreck, self.setup, &self.journal.model, |options| Db::open(&folder, options))
            .map_err(|violation| violation.context("the copy"))?;
        self.tally.copies += 1;
        Ok(())
    }

    pub fn take_checkpoint(&mut self) -> Verdict<Option<Taken>> {
        let Some(session) = self.session.as_ref().filter(|_| self.is_certain) else {
            return Ok(None);
        };
        Ok(Some(Taken {
            checkpoint: session.db.checkpoint()?,
            model: self.journal.model.clone(),
            is_remote: self.machine.home().is_some(),
            disk: self.machine.disk.clone(),
            opening: Rc::downgrade(&session.life),
        }))
    }

    /// Waits for a checkpoint of this opening, and says whether its flush has succeeded.
    pub fn wait_for(&mut self, taken: &Taken) -> Verdict<bool> {
        let waited = self.attempt(|run| {
            Ok(taken.checkpoint.wait().inspect_err(|_| run.journal.distrust_page_cache())?)
        })?;
        Ok(waited.is_some())
    }

    /// Goes on with the database that `restore` makes, which must hold `model`.
    pub fn start_from(
        &mut self,
        model: Model,
        restore: impl FnOnce(Options) -> Result<Db>,
    ) -> Outcome {
        self.journal = Journal::of(model, self.machine.home().is_some());
        let (options, budget) = self.machine.options(self.setup);
        let db = restore(options)?;
        // What fails from here on is no failure of the restore.
        self.attempt(|run| {
            let session = Session::of(db, budget, &run.journal)?;
            session.read_all()??.explain(&mut run.journal, Crash::Kill, None)?;
            run.session = Some(session);
            Ok(())
        })?;
        Ok(())
    }
}
