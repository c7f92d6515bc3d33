//! What a remote database promises beyond a local one: its name, its fence and its disk's size.

use std::cell::Cell;
use std::rc::Rc;

use tarndb::{Db, Result, Timestamp};
use tarndb_remote::DiskCache;
use tarndb_remote::sim::SimStore;

use super::link::DISK_BYTES;
use super::session::Unsettled;
use super::{Outcome, Run, Standing, loads};
use crate::dice::Dice;
use crate::history::{History, Op, Setup, Step};
use crate::model::{Journal, Model};
use crate::verdict::{Verdict, Violation, ensure};

/// What a successor may find of a remote database.
#[derive(Clone)]
pub(crate) struct Legacy {
    pub name: String,
    pub standing: Rc<Cell<Standing>>,
    journal: Journal,
    unsettled: Option<Unsettled>,
}

impl Run {
    /// A process with an empty disk and a way to `store`, where its database is if it has a `home`.
    pub fn linked(
        seed: u64,
        setup: Setup,
        now: Timestamp,
        store: &SimStore,
        home: Option<String>,
    ) -> Self {
        let mut run = Self::new(&History { seed, setup, steps: Vec::new() });
        run.journal = Journal::of(Model::default(), home.is_some());
        run.journal.model.now = now;
        run.machine.clock.set(now);
        run.machine.connect(store, home);
        run
    }

    pub fn is_open(&self) -> bool {
        self.session.is_some()
    }

    /// Whether it has lost its name, and must not open its folder again or go on with it.
    pub fn is_spent(&self) -> bool {
        self.machine.standing() != Standing::Writer && (!self.is_open() || self.unsettled.is_some())
    }

    /// What a successor may find if it comes now, or in the middle of `step`.
    pub fn legacy(&self, step: Option<&Step>) -> Option<Legacy> {
        let link = self.machine.link.as_ref().filter(|_| self.is_certain)?;
        let (name, standing) = (link.home.clone()?, link.standing.clone());
        let (mut journal, mut unsettled) = (self.journal.clone(), self.unsettled);
        let model = &mut journal.model;
        let mut ops: Vec<&Op> = Vec::new();
        match step {
            Some(Step::Write(all)) => ops.extend(all.iter().filter(|op| model.can_follow(op))),
            Some(Step::Load { ops: all, .. }) => {
                ops = loads::sorted(all, model);
                ops.retain(|op| model.try_write(&[op]).is_ok());
            }
            Some(&Step::Configure(slot, settings)) => {
                unsettled = Some(Unsettled::Configure(slot, settings))
            }
            Some(&Step::Drop(slot)) if model.families.contains_key(&slot) => {
                unsettled = Some(Unsettled::Drop(slot))
            }
            Some(Step::Pop { .. }) => return None,
            _ => {}
        }
        model.try_write(&ops).into_iter().for_each(|edit| journal.record_failed(edit));
        journal.lose_disk();
        Some(Legacy { name, standing, journal, unsettled })
    }

    /// Opens the name of `legacy` on this process's empty disk.
    pub fn succeed(&mut self, legacy: Legacy) -> Verdict {
        legacy.standing.set(Standing::Challenged);
        (self.journal, self.unsettled) = (legacy.journal, legacy.unsettled);
        self.open()?;
        self.inherit(&legacy.standing);
        Ok(())
    }

    /// Opens its old folder while `legacy` has the name. That succeeds it, or is refused and
    /// leaves it the writer.
    pub fn come_back(&mut self, legacy: Legacy) -> Verdict {
        self.shut()?;
        (self.journal, self.unsettled, self.is_certain) = (legacy.journal, legacy.unsettled, true);
        let refusals = self.tally.fenced_calls;
        while self.attempt(Self::try_open)?.is_none() {
            if self.tally.fenced_calls != refusals {
                return Ok(());
            }
            self.bury()?;
            self.machine.heal();
        }
        self.machine.link.iter_mut().for_each(|link| link.standing = Rc::default());
        self.inherit(&legacy.standing);
        self.tally.returns += 1;
        Ok(())
    }

    /// Books an opening that has gone on from what the last writer had published.
    fn inherit(&mut self, last_writer: &Cell<Standing>) {
        self.journal.promise_for_good();
        last_writer.set(Standing::Fenced { has_lost_writes: self.has_lost_writes });
        self.tally.takeovers += 1;
    }

    /// Makes a call after which all writes so far survive even the loss of a remote database's disk.
    pub(super) fn publish(&mut self, call: impl FnOnce(&Db) -> Result<()>) -> Outcome {
        let before = self.machine.standing();
        self.persist(call)?;
        self.journal.promise_for_good();
        let breach = match (before, self.machine.standing()) {
            (Standing::Fenced { .. }, _) => "a fenced writer has published",
            (_, Standing::Fenced { has_lost_writes: true }) => {
                "the successor lacks what was published"
            }
            _ => return Ok(()),
        };
        Err(Violation(breach.to_owned()).into())
    }

    pub(super) fn check_disk_use(&mut self) -> Verdict {
        let bytes = self.machine.take_peak_bytes().unwrap_or_default();
        ensure!(bytes <= DISK_BYTES, "the disk has held {bytes} bytes: {:?}", self.machine.files());
        self.tally.crowded_steps += u64::from(bytes > DISK_BYTES / 4 * 3);
        Ok(())
    }

    pub(super) fn spoil_cache(&mut self, seed: u64) -> Outcome {
        let (disk, mut dice) = (&self.machine.disk, Dice::seeded(seed));
        let mut files = self.machine.files();
        files.retain(|file| {
            file.file_name().is_some_and(|it| DiskCache::owns(&it.to_string_lossy()))
        });
        let odds = dice.pick(&[1, 4]);
        for file in &files {
            let mut bytes = disk.read_file(file)?;
            if bytes.is_empty() || !dice.one_in(odds) {
                continue;
            }
            // The start of a file says what its slots hold.
            let offset = dice.skewed(bytes.len() - 1);
            match dice.below(5) {
                0 => disk.delete(file)?,
                1 => disk.truncate(file, offset as u64)?,
                2 => disk.flip(file, offset as u64, 1 << dice.below(8))?,
                3 => disk.write_file(
                    file,
                    disk.read_file(&files[dice.below(files.len())]).unwrap_or(bytes),
                )?,
                _ => {
                    bytes[offset..].fill(0);
                    disk.write_file(file, bytes)?;
                }
            }
        }
        Ok(())
    }
}
