//! Closing, crashing, and checking what the next opening finds.

use tarndb::{Db, ErrorKind};
use tarndb_io::sim::{Crash, SimDisk};

use super::machine::{FOLDER, Machine};
use super::session::{Found, Session};
use super::{Outcome, Run};
use crate::history::Setup;
use crate::verdict::{Verdict, ensure};

impl Run {
    /// Closes the database. If that fails it is no better than a kill.
    pub(super) fn close(&mut self) -> Verdict {
        let closed = self.attempt(|run| {
            run.resume()?;
            run.publish(Db::close)
        })?;
        let is_tidy = self.session.take().is_some_and(|session| !session.has_checkpoints())
            && self.machine.home().is_none();
        if closed.is_some() && is_tidy && self.machine.is_sound_since(self.faults_at_open) {
            self.files_at_close = Some(self.machine.files().len());
        }
        // The next opening has a new budget.
        self.neighbour.close().map_err(|violation| violation.context("the neighbour"))
    }

    /// Closes the database if it is open.
    pub fn shut(&mut self) -> Verdict {
        self.bury()?;
        if self.is_open() { self.close() } else { Ok(()) }
    }

    /// Ends the process without a word to the engine.
    pub fn crash(&mut self, crash: Crash) {
        self.last_crash = self.last_crash.max(self.machine.crash(crash));
        let _ = self.held.take().map(super::hold::Held::finish);
        self.session = None;
        self.neighbour.kill();
        self.machine.clock.set(self.journal.model.now);
        self.tally.crashes += 1;
    }

    /// Opens the database, as often as mishaps make it take.
    pub fn open(&mut self) -> Verdict {
        self.machine.clock.set(self.journal.model.now);
        while self.session.is_none() {
            match self.machine.disk.crashed() {
                Some(crash) => self.crash(crash),
                None if self.attempt(Self::try_open)?.is_none() => self.machine.heal(),
                None => {}
            }
        }
        Ok(())
    }

    pub(super) fn try_open(&mut self) -> Outcome {
        let (faults, files_at_close) = (self.machine.faults(), self.files_at_close.take());
        let setup = self.setup;
        self.machine.begin_opening();
        let opened = Session::open(&self.machine, setup, false, &self.journal, self.unsettled)
            .and_then(|session| Ok((session.read_all()?, session)));
        let (found, session) = opened?;
        let publishes = self.unsettled.is_some() && self.machine.home().is_some();
        if publishes {
            session.db.publish()?;
        }
        self.check_wrecks()?;
        let crash = std::mem::replace(&mut self.last_crash, Crash::Kill);
        let writes = self.journal.writes_at_risk();
        self.is_certain &= found?.explain(&mut self.journal, crash, self.unsettled.take())?;
        self.has_lost_writes = self.journal.writes_at_risk() < writes;
        if publishes {
            self.journal.promise_for_good();
        }
        (self.faults_at_open, self.faults_at_last_write) = (faults, None);
        if setup.early_jobs == 0 {
            let listed = session.db.stats()?.files;
            self.check_files(listed)?;
            check_closed_files(files_at_close, listed)?;
        }
        self.session = Some(session);
        Ok(())
    }

    /// Checks that the disk has no tables or values but the `listed` ones, unless a fault may have
    /// kept one from being removed.
    pub(super) fn check_files(&self, listed: usize) -> Verdict {
        if self.setup.in_memory {
            ensure!(self.machine.calls() == 0, "a database in memory has used the disk");
            return Ok(());
        }
        if self.machine.home().is_some() {
            return Ok(());
        }
        let mut files = self.machine.files();
        files.retain(|path| path.extension().is_some_and(|kind| kind != "log"));
        ensure!(
            files.len() == listed || !self.machine.is_sound_since(self.faults_at_open),
            "{listed} files are in use, and the disk has {files:?}"
        );
        Ok(())
    }

    /// Checks that a read-only opening finds what a crash may leave, and writes nothing.
    pub(super) fn open_read_only(&mut self) -> Outcome {
        self.machine.clock.set(self.journal.model.now);
        let disk = self.machine.disk.clone();
        let traces = || (disk.counters().writes, disk.counters().syncs, disk.files());
        let before = traces();
        let found =
            Session::open(&self.machine, self.setup, true, &self.journal, None)?.read_all()?;
        found?.explain(&mut self.journal.clone(), self.last_crash, None)?;
        Ok(unchanged(before == traces())?)
    }

    /// Runs [`tarndb::check`] on a copy of the disk, where no fault can pass for damage.
    pub(super) fn audit(&self) -> Verdict {
        let machine = Machine::new(self.machine.disk.crashed_copy(Crash::Kill, 0), u64::MAX);
        let problems = tarndb::check(FOLDER, machine.options(self.setup).0)?.problems;
        ensure!(problems.is_empty(), "a check finds {problems:?}");
        Ok(())
    }

    /// Recovers from every crash that could have come since the last check.
    pub(super) fn check_wrecks(&mut self) -> Verdict {
        for wreck in self.machine.take_wrecks() {
            let crash = wreck.crash.max(self.last_crash);
            let found = self.examine(wreck.disk, 0).map_err(Into::into).flatten();
            found.and_then(|found| self.may_leave(crash, &found)).map_err(|violation| {
                violation.context(format_args!("after {:?} at call {}", wreck.crash, wreck.call))
            })?;
            self.tally.crash_points += 1;
        }
        Ok(())
    }

    /// Opens a copy of the disk on a machine of its own, and reads all of it.
    pub fn examine(&self, disk: SimDisk, early_jobs: usize) -> tarndb::Result<Verdict<Found>> {
        let machine = Machine::new(disk, u64::MAX);
        machine.clock.set(self.journal.model.now);
        machine.disk.set_capacity(None);
        let setup = Setup { early_jobs, ..self.setup };
        let session = Session::open(&machine, setup, false, &self.journal, self.unsettled)?;
        let found = session.read_all();
        // The flush of a close would take longer than all the rest.
        drop(machine.disk.kill());
        found
    }

    /// Checks that `crash` may leave what was `found`.
    pub fn may_leave(&self, crash: Crash, found: &Found) -> Verdict {
        found.explain(&mut self.journal.clone(), crash, self.unsettled).map(drop)
    }

    pub(super) fn check_second_opener(&mut self) -> Outcome {
        match Db::open(FOLDER, self.machine.options(self.setup).0) {
            Err(error) if error.kind() == ErrorKind::Locked => Ok(()),
            Err(error) => Err(error.into()),
            Ok(_) => Err(crate::Violation("a second opener got in".to_owned()).into()),
        }
    }
}

fn check_closed_files(files_at_close: Option<usize>, listed: usize) -> Verdict {
    let manifests = 1;
    ensure!(
        files_at_close.is_none_or(|files| files == listed + manifests),
        "closing left {files_at_close:?} files, of which {listed} and the manifest are in use"
    );
    Ok(())
}

fn unchanged(is_unchanged: bool) -> Verdict {
    ensure!(is_unchanged, "a read-only opening changed the disk");
    Ok(())
}
