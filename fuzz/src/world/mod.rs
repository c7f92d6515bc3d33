//! Plays a history on several processes that share a store.
//!
//! There is one thread. A process is interrupted by playing the next steps inside one of its
//! requests, so everything here is borrowed briefly, except the process that is at work.

mod audit;
mod checkpoints;
mod processes;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use fastrand::Rng;
use tarndb::{CheckpointId, Timestamp};
use tarndb_remote::sim::{Request, RequestKind, SimStore};

use crate::Tally;
use crate::history::{EPOCH, History, SLOTS, Setup, Shared, Sharing, Step, StoreMishap};
use crate::sim::{Legacy, Run, Taken, Watching};
use crate::verdict::{Verdict, Violation};
use checkpoints::{Errand, Stored};

pub(crate) struct World {
    history: History,
    sharing: Sharing,
    store: SimStore,
    /// One that is borrowed is at work or interrupted. None has begun before its first step.
    processes: [RefCell<Option<Run>>; SLOTS],
    next_step: Cell<usize>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    seeds: Rng,
    now: Timestamp,
    tally: Tally,
    /// The process that gets the next step.
    current: usize,
    /// The work that is under way, the innermost last.
    frames: Vec<Frame>,
    /// Each with the kind of request that it waits for, and how many of those are to pass.
    interrupts: Vec<(usize, Option<RequestKind>, usize)>,
    mishaps: Vec<(StoreMishap, Option<RequestKind>, usize)>,
    /// By slot, each with its process.
    taken: BTreeMap<usize, (usize, Rc<Taken>)>,
    stored: BTreeMap<CheckpointId, Stored>,
    /// Of all remote databases that there have been.
    names: Vec<String>,
    /// Unfinished work that has been released.
    releases: u64,
    /// Whether anything has happened that may leave objects for a collection.
    is_troubled: bool,
    has_store_changed: bool,
    /// What has gone wrong inside a request.
    violation: Option<Violation>,
}

struct Frame {
    process: usize,
    /// None while the process opens its database, when it cannot be succeeded.
    legacy: Option<Legacy>,
    errand: Errand,
}

impl World {
    /// Plays all of `history` and the closing checks.
    pub fn play(history: &History, sharing: Sharing) -> Verdict<Tally> {
        let state = State { seeds: Rng::with_seed(history.seed), now: EPOCH, ..State::default() };
        let world = Rc::new(Self {
            history: history.clone(),
            sharing,
            store: SimStore::new(),
            processes: Default::default(),
            next_step: Cell::new(0),
            state: RefCell::new(state),
        });
        let watcher = world.clone();
        let _watching = Watching::start(move |request| watcher.see(request));
        world.play_steps(usize::MAX)?;
        world.conclude().map_err(|violation| violation.context("the closing checks"))?;
        Ok(world.state.borrow().tally)
    }

    fn play_steps(&self, count: usize) -> Verdict {
        for _ in 0..count {
            let index = self.next_step.get();
            let Some(step) = self.history.steps.get(index) else { break };
            self.next_step.set(index + 1);
            let played = self.take(step);
            self.state.borrow_mut().violation.take().map_or(Ok(()), Err)?;
            played
                .and_then(|()| self.audit())
                .map_err(|violation| violation.context(format_args!("step {index}")))?;
        }
        Ok(())
    }

    fn take(&self, step: &Step) -> Verdict {
        let current = self.state.borrow().current;
        let mut processes = (0..SLOTS).map(|offset| (current + offset) % SLOTS);
        let Some(process) = processes.find(|&process| self.is_free(process)) else { return Ok(()) };
        match step {
            &Step::Advance { ms } => self.advance(ms),
            Step::Shared(shared) => self.take_shared(process, shared),
            _ => self.work(process, Some(step), Errand::Other, |run| run.play_step(step)),
        }
    }

    fn take_shared(&self, process: usize, step: &Shared) -> Verdict {
        self.state.borrow_mut().tally.steps += 1;
        match *step {
            Shared::Switch(process) => self.state.borrow_mut().current = process,
            Shared::Interrupt { on, after_requests, steps } => {
                self.state.borrow_mut().interrupts.push((steps, on, after_requests));
            }
            Shared::Arm { mishap, after_requests } => {
                self.state.borrow_mut().mishaps.push((mishap, None, after_requests));
            }
            Shared::Take(slot) => self.take_checkpoint(process, slot)?,
            Shared::Save { slot, label, series } => self.save(process, slot, label, series)?,
            Shared::Delete { label } => self.delete(process, label)?,
            Shared::KeepLast(count) => self.keep_last(process, count)?,
            Shared::Collect { releases } => self.collect(process, releases)?,
            Shared::Restore { ref labels, ref range, is_remote, setup, mishap } => {
                let mut run = self.spawn(setup, is_remote.then(|| self.new_name()));
                mishap.into_iter().for_each(|(it, calls)| run.machine.arm(it, None, calls));
                self.replace(process, || {
                    self.restore(&mut run, labels, range).map(|done| done.then_some(run))
                })?;
            }
            Shared::TakeOver(offset) => self.take_over(process, offset)?,
            Shared::Return => self.come_back(process)?,
            Shared::ReleaseDatabase(offset) => self.release_database(process, offset)?,
        }
        Ok(())
    }

    /// Time passes for all at once, and so not while any is in the middle of a call.
    fn advance(&self, ms: u64) -> Verdict {
        if !self.state.borrow().frames.is_empty() {
            return Ok(());
        }
        let (step, interrupts) =
            (Step::Advance { ms }, std::mem::take(&mut self.state.borrow_mut().interrupts));
        for process in (0..SLOTS).filter(|&process| self.processes[process].borrow().is_some()) {
            self.work(process, None, Errand::Other, |run| run.play_step(&step))?;
        }
        let mut state = self.state.borrow_mut();
        (state.now, state.interrupts) = (state.now + ms, interrupts);
        Ok(())
    }

    /// Comes before each request, and says what befalls it.
    fn see(&self, request: Request<'_>) -> Option<StoreMishap> {
        let steps = due(&mut self.state.borrow_mut().interrupts, request);
        let played = steps.map_or(Ok(()), |steps| self.interrupt(steps));
        let mut state = self.state.borrow_mut();
        let noted = played.and(state.note(request));
        state.violation = state.violation.take().or(noted.err());
        state.has_store_changed |= matches!(request.kind, RequestKind::Put | RequestKind::Delete);
        let mishap = due(&mut state.mishaps, request);
        state.is_troubled |= mishap.is_some();
        mishap
    }

    fn interrupt(&self, steps: usize) -> Verdict {
        let current = self.state.borrow().current;
        let played = self.audit().and_then(|()| self.play_steps(steps));
        let mut state = self.state.borrow_mut();
        state.tally.interruptions += 1;
        state.current = current;
        played
    }

    fn setup(&self) -> Setup {
        self.history.setup
    }
}

/// Counts `request` for all that are `armed`, and takes one whose turn it is.
fn due<T>(armed: &mut Vec<(T, Option<RequestKind>, usize)>, request: Request<'_>) -> Option<T> {
    let mut due = None;
    for (index, (_, on, requests_to_pass)) in armed.iter_mut().enumerate() {
        if on.is_none_or(|kind| kind == request.kind) {
            due = due.or((*requests_to_pass == 0).then_some(index));
            *requests_to_pass = requests_to_pass.saturating_sub(1);
        }
    }
    due.map(|index| armed.remove(index).0)
}
