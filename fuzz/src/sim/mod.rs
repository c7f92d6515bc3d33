//! Plays a history on the engine and on the model, on a simulated machine.
//!
//! An error is allowed only from a call during which the disk failed or was full. So a history
//! also shows that the engine resumes by itself once the cause is gone.

mod copies;
mod hold;
mod link;
mod loads;
mod machine;
mod neighbour;
mod reads;
mod remote;
mod restart;
mod session;
mod writes;

use tarndb::{Db, Error, ErrorKind};
use tarndb_io::sim::{Crash, SimDisk};

use crate::Tally;
use crate::history::{History, Job, Setup, Step, Visit};
use crate::model::Journal;
use crate::verdict::{Verdict, Violation};
pub(crate) use copies::{Taken, expect_copy};
use hold::Held;
pub(crate) use link::{Standing, Watching};
pub(crate) use machine::{FOLDER, Machine};
use neighbour::Neighbour;
pub(crate) use remote::Legacy;
use session::{Session, Unsettled};

/// Why a step was cut short.
pub(crate) enum Stop {
    /// The engine gave an error, for which the disk may be to blame.
    Error(Error),
    Violation(Violation),
}

pub(crate) type Outcome<T = ()> = Result<T, Stop>;

pub(crate) struct Run {
    pub machine: Machine,
    pub tally: Tally,
    setup: Setup,
    journal: Journal,
    /// Comes before the session, whose close would wait for it.
    held: Option<Held>,
    session: Option<Session>,
    neighbour: Neighbour,
    unsettled: Option<Unsettled>,
    /// The worst crash since the database was last open.
    last_crash: Crash,
    /// Whether the model is known to be in the engine's state. If not, the history ends.
    is_certain: bool,
    /// Whether the last opening found less than had been written.
    has_lost_writes: bool,
    files_at_close: Option<usize>,
    /// [`Machine::faults`] at some earlier moments.
    faults_at_open: u64,
    faults_at_hold: u64,
    faults_at_last_write: Option<u64>,
}

impl Run {
    pub fn new(history: &History) -> Self {
        Self {
            machine: Machine::new(SimDisk::new(history.seed), history.seed),
            tally: Tally::default(),
            setup: history.setup,
            journal: Journal::default(),
            held: None,
            session: None,
            neighbour: Neighbour::new(!history.seed),
            unsettled: None,
            last_crash: Crash::Kill,
            is_certain: true,
            has_lost_writes: false,
            files_at_close: None,
            faults_at_open: 0,
            faults_at_hold: 0,
            faults_at_last_write: None,
        }
    }

    pub fn play(&mut self, steps: &[Step]) -> Verdict {
        for (index, step) in steps.iter().enumerate() {
            self.play_step(step)
                .map_err(|violation| violation.context(format_args!("step {index}")))?;
        }
        Ok(())
    }

    /// Checks all that the history has left, and that it is still there after a close.
    pub fn conclude(&mut self) -> Verdict {
        let restart = Step::Restart {
            crash: None,
            check_first: true,
            read_only_first: false,
            setup: self.setup,
        };
        self.play(&[
            Step::Heal,
            Step::ReadAll,
            Step::WaitIdle,
            Step::ReadAll,
            Step::Neighbour(Visit::ReadAll),
            restart,
            Step::ReadAll,
        ])
        .map_err(|violation| violation.context("the closing checks"))
    }

    /// Ends an opening that can do no more.
    pub fn bury(&mut self) -> Verdict {
        if let Some(crash) = self.machine.disk.crashed() {
            self.crash(crash);
        } else if self.session.is_some() && self.machine.needs_reopening() {
            self.attempt(Self::read_everything)?;
            self.close()?;
        }
        Ok(())
    }

    pub fn play_step(&mut self, step: &Step) -> Verdict {
        self.bury()?;
        // A mishap can be armed for the calls of an opening.
        if self.session.is_none() && !matches!(step, Step::Arm { .. }) {
            self.open()?;
        }
        if self.is_certain {
            self.tally.steps += 1;
            self.attempt(|run| run.take(step))?;
        }
        self.check_disk_use()
    }

    /// Runs `call`. Gives `None` if it failed with an error that the disk explains.
    pub fn attempt<T>(&mut self, call: impl FnOnce(&mut Self) -> Outcome<T>) -> Verdict<Option<T>> {
        let faults = self.machine.faults();
        let outcome = match call(self) {
            Ok(value) => Some(value),
            Err(Stop::Error(error)) if self.machine.explains(&error, faults) => {
                self.tally.fenced_calls += u64::from(error.kind() == ErrorKind::Fenced);
                None
            }
            Err(Stop::Error(error)) => return Err(error.into()),
            Err(Stop::Violation(violation)) => return Err(violation),
        };
        self.tally.errors += u64::from(outcome.is_none());
        self.check_wrecks().map(|()| outcome)
    }

    fn session(&mut self) -> Verdict<&mut Session> {
        self.session.as_mut().ok_or_else(|| Violation("the harness has no database".to_owned()))
    }

    fn take(&mut self, step: &Step) -> Outcome {
        match *step {
            Step::Write(ref ops) => self.write(ops)?,
            Step::Load { ref ops, finishes } => self.load(ops, finishes)?,
            Step::Export => self.export()?,
            Step::Copy => self.copy()?,
            Step::Publish if self.machine.home().is_some() => self.publish(Db::publish)?,
            Step::SpoilCache { seed } => self.spoil_cache(seed)?,
            Step::Publish | Step::Shared(_) => {}
            Step::Pop { family, count } => self.pop(family, count)?,
            Step::Get(source, ref key) => self.get(source, key)?,
            Step::GetMany(source, ref keys) => self.get_many(source, keys)?,
            Step::Scan { source, ref span, ref moves, keep } => {
                self.scan(source, span, moves, keep)?
            }
            Step::Move { cursor, ref moves } => self.move_cursor(cursor, moves)?,
            Step::Snapshot(slot) => self.snapshot(slot)?,
            Step::Release(slot) => {
                let session = self.session()?;
                drop((session.snapshots.remove(&slot), session.cursors.remove(&slot)));
            }
            Step::ReadEnds { snapshot } => self.read_ends(snapshot)?,
            Step::ReadAll => self.read_everything()?,
            Step::Configure(slot, settings) => {
                self.change_family(Unsettled::Configure(slot, settings))?;
            }
            Step::Drop(slot) => self.change_family(Unsettled::Drop(slot))?,
            Step::Sync => self.persist(Db::sync)?,
            Step::Flush => self.persist(Db::flush)?,
            Step::WaitIdle => self.wait_idle()?,
            Step::Compact(slot) => self.compact(slot)?,
            Step::Work(ref choices) => {
                let budget = &self.session()?.budget;
                choices.iter().for_each(|&choice| _ = budget.step(choice));
            }
            Step::Tick(count) => {
                let budget = &self.session()?.budget;
                (0..count).for_each(|_| budget.tick());
            }
            Step::Hold { job, after_calls } => self.hold(job, after_calls)?,
            Step::Resume => self.resume()?,
            Step::Neighbour(ref visit) => self.visit(visit)?,
            Step::Advance { ms } => {
                self.journal.model.now += ms;
                self.machine.clock.set(self.journal.model.now);
            }
            Step::Rewind { ms } => self.rewind(ms)?,
            Step::Restart { .. } if self.setup.in_memory => {}
            Step::Restart { crash, check_first, read_only_first, setup } => {
                self.attempt(Self::check_second_opener)?;
                match crash {
                    Some(crash) => self.crash(crash),
                    None => self.close()?,
                }
                self.setup = setup;
                let is_local = self.machine.home().is_none();
                if check_first && is_local {
                    self.audit()?;
                }
                if read_only_first && is_local {
                    self.open_read_only()?;
                }
            }
            Step::Arm { mishap, on, after_calls } => self.machine.arm(mishap, on, after_calls),
            Step::Fill { free_bytes } => self.machine.fill(free_bytes),
            Step::Heal => self.machine.heal(),
        }
        Ok(())
    }

    fn wait_idle(&mut self) -> Outcome {
        self.resume()?;
        let session = self.session()?;
        session.db.wait_idle()?;
        if session.snapshots.is_empty() && session.cursors.is_empty() && !session.has_checkpoints()
        {
            let listed = session.db.stats()?.files;
            self.check_files(listed)?;
        }
        Ok(())
    }

    fn hold(&mut self, job: Job, after_calls: usize) -> Outcome {
        self.resume()?;
        if job == Job::Compaction {
            self.persist(Db::flush)?;
        }
        let db = self.session()?.db.clone();
        self.faults_at_hold = self.machine.faults();
        self.held = Some(Held::start(job, after_calls, move || match job {
            Job::Flush => db.flush(),
            Job::Compaction => db.wait_idle(),
        }));
        Ok(())
    }

    fn resume(&mut self) -> Outcome {
        match self.held.take().map_or(Ok(()), Held::finish) {
            Err(error) if !self.machine.explains(&error, self.faults_at_hold) => {
                Err(Violation::from(error).into())
            }
            _ => Ok(()),
        }
    }

    fn visit(&mut self, visit: &Visit) -> Outcome {
        // It might wait for memory that the held job is about to free.
        if !matches!(visit, Visit::ReadAll) {
            self.resume()?;
        }
        let budget = self.session()?.budget.clone();
        Ok(self.neighbour.visit(visit, self.setup, &budget)?)
    }

    /// The engine's time stands still at the latest that it has seen. Making a cursor in a family
    /// with a TTL shows it the time.
    fn rewind(&mut self, ms: u64) -> Outcome {
        let model = &self.journal.model;
        let (now, aging) =
            (model.now, model.families.iter().find(|(_, family)| family.is_stamped()));
        if let Some((&slot, _)) = aging {
            drop(self.session()?.families[&slot].cursor());
            self.machine.clock.set(now - ms);
        }
        Ok(())
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Violation> for Stop {
    fn from(violation: Violation) -> Self {
        Self::Violation(violation)
    }
}
