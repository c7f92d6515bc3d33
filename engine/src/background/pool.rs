//! The threads that do the background work of all databases in a budget.
//!
//! There is one signal: a count that goes up whenever anything changes that someone may be waiting
//! for. Workers and waiters read it, look at the world, and sleep only if it has not moved since.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tarndb_io::{Error, ErrorKind, Result};

use super::jobs::Urgency;
use crate::db::Core;

const TICK: Duration = Duration::from_secs(1);

pub(crate) struct Pool {
    threads: usize,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    members: Vec<Weak<Core>>,
    changes: u64,
    /// Databases take turns at being asked first.
    turn: usize,
    started_threads: usize,
    next_tick: Instant,
    is_stopped: bool,
}

impl Pool {
    pub fn new(threads: usize) -> Arc<Self> {
        let state = State {
            members: Vec::new(),
            changes: 0,
            turn: 0,
            started_threads: 0,
            next_tick: Instant::now() + TICK,
            is_stopped: false,
        };
        Arc::new(Self { threads, state: Mutex::new(state), changed: Condvar::new() })
    }

    /// Takes on the work of `core`.
    pub fn join(self: &Arc<Self>, core: &Arc<Core>) -> Result<()> {
        let mut state = self.state.lock();
        while state.started_threads < self.threads {
            let pool = self.clone();
            spawn("tarndb", move || pool.work())?;
            state.started_threads += 1;
        }
        // Transfers mostly wait, and must not keep other databases' flushes from the threads.
        if core.tier.is_some() && self.threads > 0 {
            let (pool, core) = (self.clone(), Arc::downgrade(core));
            spawn("tarndb-transfer", move || pool.transfer(&core))?;
        }
        state.members.push(Arc::downgrade(core));
        drop(state);
        self.wake();
        Ok(())
    }

    pub fn leave(&self, core: &Core) {
        self.state.lock().members.retain(|member| !std::ptr::eq(member.as_ptr(), core));
        self.wake();
    }

    pub fn members(&self) -> Vec<Arc<Core>> {
        self.state.lock().members.iter().filter_map(Weak::upgrade).collect()
    }

    /// Says that something has changed.
    pub fn wake(&self) {
        self.state.lock().changes += 1;
        self.changed.notify_all();
    }

    /// Ends the threads.
    pub fn stop(&self) {
        self.state.lock().is_stopped = true;
        self.wake();
    }

    fn changes(&self) -> u64 {
        self.state.lock().changes
    }

    fn sleep(&self, seen: u64, until: Instant) {
        let mut state = self.state.lock();
        self.changed.wait_while_until(&mut state, |state| state.changes == seen, until);
    }

    fn work(&self) {
        loop {
            let mut state = self.state.lock();
            if state.is_stopped {
                return;
            }
            let (seen, now) = (state.changes, Instant::now());
            let is_tick_due = now >= state.next_tick;
            if is_tick_due {
                state.next_tick = now + TICK;
            }
            let next_tick = state.next_tick;
            drop(state);
            if is_tick_due {
                self.tick();
            }
            if !self.step(0) {
                self.sleep(seen, next_tick);
            }
        }
    }

    fn transfer(&self, core: &Weak<Core>) {
        loop {
            let seen = self.changes();
            let open = core.upgrade().filter(|core| core.check_open().is_ok());
            match open.map(|core| core.run_transfer()) {
                None => return,
                Some(true) => {}
                Some(false) => self.sleep(seen, Instant::now() + TICK),
            }
        }
    }

    pub fn has_threads(&self) -> bool {
        self.threads > 0
    }

    pub fn tick(&self) {
        self.members().iter().for_each(|member| member.tick());
    }

    /// Runs one job, if any is due. With `choice` 0, flushes go first.
    pub fn step(&self, choice: usize) -> bool {
        let mut members = self.members();
        let turn = {
            let mut state = self.state.lock();
            state.turn = state.turn.wrapping_add(1);
            state.turn % members.len().max(1)
        };
        members.rotate_left(turn);
        let mut urgencies = Urgency::ALL;
        urgencies.rotate_left(choice % Urgency::ALL.len());
        let run_job = || {
            urgencies
                .into_iter()
                .any(|urgency| members.iter().any(|member| member.run_job(urgency)))
        };
        let transfer = || self.threads == 0 && members.iter().any(|member| member.run_transfer());
        #[expect(clippy::if_same_then_else, reason = "the order decides which of them runs")]
        if (choice / Urgency::ALL.len()).is_multiple_of(2) {
            run_job() || transfer()
        } else {
            transfer() || run_job()
        }
    }

    /// Waits until `is_done`. A pool without threads borrows the caller's.
    pub fn wait_until(&self, mut is_done: impl FnMut() -> Result<bool>) -> Result<()> {
        loop {
            let seen = self.changes();
            if is_done()? {
                return Ok(());
            }
            if self.threads > 0 || !self.step(0) {
                self.sleep(seen, Instant::now() + TICK);
            }
        }
    }

    /// Leaves the threads at most `time` to end the need for a pause.
    pub fn pause(&self, time: Duration, is_needed: impl Fn() -> bool) {
        let until = Instant::now() + time;
        while self.threads > 0 && Instant::now() < until {
            let seen = self.changes();
            if !is_needed() {
                return;
            }
            self.sleep(seen, until);
        }
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let spawned = std::thread::Builder::new().name(name.to_owned()).spawn(work);
    spawned.map(drop).map_err(|cause| {
        Error::new(ErrorKind::Io, format!("cannot start a background thread: {cause}"))
    })
}
