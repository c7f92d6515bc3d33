//! A simulated machine, on which nothing happens unless a test makes it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tarndb::{Budget, Db, Durability, Env, Family, FamilyOptions, ManualClock, Options, Timestamp};
use tarndb_io::sim::{CallKind, Crash, SimDisk};

use super::MIB;

/// Where [`Sim::open`] keeps its database.
pub const PATH: &str = "db";
/// Where the clock starts.
pub const START: Timestamp = 1_700_000_000_000;

/// A disk, a clock and a budget without threads. The durability is `Process` unless changed.
#[derive(Clone)]
pub struct Sim {
    pub disk: SimDisk,
    pub clock: Arc<ManualClock>,
    pub budget: Budget,
    threads: usize,
    durability: Durability,
    env: Env,
}

impl Sim {
    pub fn new() -> Self {
        Self::seeded(1)
    }

    pub fn seeded(seed: u64) -> Self {
        let clock = Arc::new(ManualClock::new(START));
        Self {
            disk: SimDisk::new(seed),
            env: Env::default().with_clock(clock.clone()).with_seed(seed),
            clock,
            budget: Budget::with_threads(16 * MIB, 0),
            threads: 0,
            durability: Durability::Process,
        }
    }

    pub fn budget(self, bytes: usize) -> Self {
        Self { budget: Budget::with_threads(bytes, self.threads), ..self }
    }

    /// With real background threads.
    pub fn threaded(self) -> Self {
        let bytes = self.budget.usage().limit;
        Self { threads: 2, ..self }.budget(bytes)
    }

    pub fn durability(self, durability: Durability) -> Self {
        Self { durability, ..self }
    }

    pub fn options(&self) -> Options {
        let env = self.env.clone().with_fs(Arc::new(self.disk.clone()));
        Options::default().env(env).budget(self.budget.clone()).durability(self.durability)
    }

    pub fn try_open(&self) -> tarndb::Result<Db> {
        Db::open(PATH, self.options())
    }

    #[track_caller]
    pub fn open(&self) -> Db {
        self.try_open().unwrap()
    }

    /// The database, and its family "data".
    #[track_caller]
    pub fn open_with(&self, options: FamilyOptions) -> (Db, Family) {
        let db = self.open();
        let data = db.family("data", options).unwrap();
        (db, data)
    }

    #[track_caller]
    pub fn open_data(&self) -> (Db, Family) {
        self.open_with(FamilyOptions::default())
    }

    /// Closes `db`, and opens it without giving any options.
    #[track_caller]
    pub fn reopen(&self, db: &Db) -> (Db, Family) {
        db.close().unwrap();
        self.open_data()
    }

    /// The machine as the next process would find it after `crash`. This one goes on undisturbed.
    pub fn after(&self, crash: Crash, seed: u64) -> Self {
        Self { disk: self.disk.crashed_copy(crash, seed), ..self.clone() }
            .budget(self.budget.usage().limit)
    }

    pub fn killed(&self) -> Self {
        self.after(Crash::Kill, 0)
    }

    /// Several of the states that a power loss may leave.
    pub fn power_losses(&self) -> impl Iterator<Item = Self> {
        (0..8).map(|seed| self.after(Crash::PowerLoss, seed))
    }

    /// Lets time pass second by second, with the work that background threads would do in it.
    pub fn idle_for(&self, time: Duration) {
        for _ in 0..time.as_secs() {
            self.clock.advance(Duration::from_secs(1));
            self.budget.tick();
            self.run_due_work();
        }
    }

    /// Does the background work that is due while writes go on.
    pub fn run_due_work(&self) {
        assert!((0..100_000).any(|_| !self.budget.step(0)), "background work never ends");
    }

    /// Runs `action` just before the next call of `kind` on a file whose name ends with `suffix`.
    pub fn before(
        &self,
        kind: CallKind,
        suffix: &'static str,
        action: impl FnOnce() + Send + 'static,
    ) {
        let action = Mutex::new(Some(action));
        self.disk.set_hook(move |disk, call| {
            if call.kind == kind && call.path.to_string_lossy().ends_with(suffix) {
                disk.clear_hook();
                let action = action.lock().unwrap().take();
                action.into_iter().for_each(|action| action());
            }
        });
    }

    pub fn files(&self, suffix: &str) -> Vec<PathBuf> {
        let mut files = self.disk.files();
        files.retain(|path| path.to_string_lossy().ends_with(suffix));
        files
    }

    #[track_caller]
    pub fn only_file(&self, suffix: &str) -> PathBuf {
        let [file] = self.files(suffix).try_into().unwrap();
        file
    }

    /// Every file with its bytes.
    pub fn image(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let read = |path: PathBuf| (path.clone(), self.disk.read_file(path).unwrap());
        self.disk.files().into_iter().map(read).collect()
    }

    pub fn used_bytes(&self) -> usize {
        self.disk.used_bytes() as usize
    }
}
