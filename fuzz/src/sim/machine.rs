//! The simulated machine, which outlives its processes and watches their every I/O call.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tarndb::{Budget, Env, Error, ErrorKind, ManualClock, Options};
use tarndb_io::sim::{Call, CallKind, Crash, Fault, SimDisk};
use tarndb_remote::sim::SimStore;

use super::hold;
use super::link::{DISK_BYTES, Link, Standing};
use crate::history::{EPOCH, Mishap, Setup};

/// The database's folder.
pub(crate) const FOLDER: &str = "db";

pub(crate) struct Machine {
    pub disk: SimDisk,
    pub clock: Arc<ManualClock>,
    pub folder: String,
    pub link: Option<Link>,
    env: Env,
    watch: Arc<Mutex<Watch>>,
    is_full: bool,
    /// Faults that struck earlier processes.
    past_faults: u64,
}

#[derive(Default)]
struct Watch {
    calls: u64,
    /// The most that the disk has held, if that is being measured.
    peak_bytes: Option<u64>,
    has_failed_folder_sync: bool,
    /// Each with the kind of call that it waits for, and how many of those are to pass.
    armed: Vec<(Mishap, Option<CallKind>, u64)>,
    /// What a crash before each call would have left, if that is being collected.
    wrecks: Option<Vec<Wreck>>,
}

/// The disk as a crash would have left it.
pub(super) struct Wreck {
    pub disk: SimDisk,
    pub crash: Crash,
    pub call: u64,
}

impl Machine {
    pub fn new(disk: SimDisk, seed: u64) -> Self {
        let machine = Self::unwatched(disk, seed);
        machine.watch_disk();
        machine
    }

    /// One on whose disk no call is counted, failed or held.
    pub fn unwatched(disk: SimDisk, seed: u64) -> Self {
        let clock = Arc::new(ManualClock::new(EPOCH));
        let env = Env::default().with_clock(clock.clone()).with_seed(seed);
        let (folder, watch) = (FOLDER.to_owned(), Arc::default());
        Self { disk, clock, folder, link: None, env, watch, is_full: false, past_faults: 0 }
    }

    /// Gives it a way to `store`, where its database lives if it has a `home`.
    pub fn connect(&mut self, store: &SimStore, home: Option<String>) {
        self.watch.lock().peak_bytes = home.as_ref().map(|_| 0);
        self.link = Some(Link::new(store, &self.disk, &self.env, home));
    }

    /// The name of its database in the store, if that is remote.
    pub fn home(&self) -> Option<&str> {
        self.link.as_ref()?.home.as_deref()
    }

    pub fn standing(&self) -> Standing {
        self.link.as_ref().map_or(Standing::Writer, |link| link.standing.get())
    }

    /// The most that a remote database's disk has held since the last call. A disk that has
    /// failed gives nothing, as it may have kept what was to be removed.
    pub fn take_peak_bytes(&self) -> Option<u64> {
        let peak_bytes = self.watch.lock().peak_bytes.as_mut().map(std::mem::take)?;
        (self.disk_faults() == 0).then(|| peak_bytes.max(self.disk.used_bytes()))
    }

    /// The files of the database.
    pub fn files(&self) -> Vec<PathBuf> {
        self.disk.files().into_iter().filter(|path| path.starts_with(&self.folder)).collect()
    }

    fn watch_disk(&self) {
        let watch = self.watch.clone();
        self.disk.set_hook(move |disk, call| {
            hold::pass(call);
            watch.lock().see(disk, call);
        });
    }

    /// The options for an opening, and their budget.
    pub fn options(&self, setup: Setup) -> (Options, Budget) {
        let budget = Budget::with_threads(setup.budget_bytes, 0);
        let options = Options::default()
            .env(self.env.clone().with_fs(Arc::new(self.disk.clone())))
            .budget(budget.clone())
            .durability(setup.durability)
            .max_open_files(setup.max_open_files);
        match self.link.as_ref().zip(self.home()) {
            Some((link, home)) => (options.remote(link.store.clone(), home, DISK_BYTES), budget),
            None => (options, budget),
        }
    }

    /// Ends the process, and returns how: a mishap may have ended it in a worse way.
    pub fn crash(&mut self, crash: Crash) -> Crash {
        let crash = self.disk.crashed().map_or(crash, |earlier| earlier.max(crash));
        self.past_faults = self.disk_faults();
        self.disk = self.disk.crash(crash);
        self.watch_disk();
        self.link.iter_mut().for_each(|link| link.renew(&self.disk, &self.env));
        crash
    }

    pub fn arm(&self, mishap: Mishap, on: Option<CallKind>, after_calls: u64) {
        self.watch.lock().armed.push((mishap, on, after_calls));
    }

    pub fn fill(&mut self, free_bytes: u64) {
        self.disk.set_capacity(Some(self.disk.used_bytes() + free_bytes));
        self.is_full = true;
    }

    pub fn heal(&mut self) {
        self.link.iter().for_each(Link::heal);
        self.disk.clear_faults();
        self.disk.set_capacity(None);
        self.past_faults += u64::from(std::mem::take(&mut self.is_full));
    }

    /// Whether this opening can write no more: the process has ended, or a sync of the folder has
    /// failed, which the engine must never retry into a success.
    pub fn needs_reopening(&self) -> bool {
        self.disk.crashed().is_some() || self.watch.lock().has_failed_folder_sync
    }

    pub fn begin_opening(&self) {
        self.watch.lock().has_failed_folder_sync = false;
    }

    pub fn calls(&self) -> u64 {
        self.watch.lock().calls
    }

    /// A count that moves when calls have failed.
    pub fn faults(&self) -> u64 {
        self.disk_faults() + self.link.as_ref().map_or(0, Link::faults)
    }

    /// The same, without requests to the store.
    pub fn disk_faults(&self) -> u64 {
        self.past_faults + self.disk.counters().faults
    }

    /// Whether no call can have failed since [`faults`](Self::faults) gave `faults`.
    pub fn is_sound_since(&self, faults: u64) -> bool {
        self.faults() == faults && !self.is_full && !self.needs_reopening()
    }

    /// Whether the disk has given cause for `error` since then.
    pub fn explains(&self, error: &Error, faults: u64) -> bool {
        match error.kind() {
            ErrorKind::NoSpace => !self.is_sound_since(faults),
            ErrorKind::Io => self.faults() != faults || self.needs_reopening(),
            ErrorKind::Fenced => self.standing() != Standing::Writer,
            _ => false,
        }
    }

    pub fn collect_wrecks(&self) {
        self.watch.lock().wrecks = Some(Vec::new());
    }

    pub(super) fn take_wrecks(&self) -> Vec<Wreck> {
        self.watch.lock().wrecks.as_mut().map(std::mem::take).unwrap_or_default()
    }
}

impl Watch {
    fn see(&mut self, disk: &SimDisk, call: Call<'_>) {
        // A call that changes nothing leaves the same wrecks as the next one.
        let changes =
            !matches!(call.kind, CallKind::Read | CallKind::Open | CallKind::List | CallKind::Lock);
        if let Some(wrecks) = self.wrecks.as_mut().filter(|_| changes) {
            wrecks.extend([Crash::Kill, Crash::PowerLoss].map(|crash| Wreck {
                disk: disk.crashed_copy(crash, self.calls),
                crash,
                call: self.calls,
            }));
        }
        self.calls += 1;
        self.peak_bytes = self.peak_bytes.map(|peak| peak.max(disk.used_bytes()));
        self.armed.retain_mut(|(mishap, on, calls_to_pass)| {
            if on.is_some_and(|kind| kind != call.kind) {
                return true;
            }
            if let Some(fewer) = calls_to_pass.checked_sub(1) {
                *calls_to_pass = fewer;
                return true;
            }
            self.has_failed_folder_sync |= call.kind == CallKind::SyncDir
                && matches!(mishap, Mishap::Once(ErrorKind::Io) | Mishap::Lasting(ErrorKind::Io));
            disk.inject(match *mishap {
                Mishap::Once(kind) => Fault::error(kind),
                Mishap::Lasting(kind) => Fault::error(kind).on(call.kind).forever(),
                Mishap::Crash(crash) => Fault::crash(crash),
            });
            false
        });
    }
}
