//! A disk in memory that crashes and fails in every way a real one may, and replays from its seed.
//!
//! A [`SimDisk`] is the disk as one process sees it. A crash ends that process: the value, its
//! clones, handles and locks go dead, and a new `SimDisk` holds what survived.
//!
//! ```
//! use std::path::Path;
//! use tarndb_io::{FileSystem, sim::SimDisk};
//!
//! let disk = SimDisk::new(7);
//! disk.create_dir(Path::new("db"))?;
//! let file = disk.create(Path::new("db/log"))?;
//! file.write_at(0, b"kept")?;
//! file.sync()?;
//! disk.sync_dir(Path::new("db"))?;
//! file.write_at(4, b", perhaps")?;
//!
//! let survivor = disk.power_loss();
//! assert!(survivor.read_file("db/log")?.starts_with(b"kept"));
//! assert!(file.sync().is_err());
//! # Ok::<(), tarndb_io::Error>(())
//! ```

mod call;
mod content;
mod fault;
mod file_system;
mod folder;
mod handle;
mod state;
mod tamper;

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

pub use call::{Call, CallKind, Counters};
pub use content::SECTOR_BYTES;
pub use fault::{Crash, Effect, Fault};
use state::State;

/// A simulated [`FileSystem`](crate::FileSystem). Clones share one disk.
#[derive(Clone)]
pub struct SimDisk(Arc<Mutex<State>>);

impl SimDisk {
    /// An empty disk of unlimited size, whose every choice follows from `seed`.
    pub fn new(seed: u64) -> Self {
        Self::holding(State::new(seed))
    }

    fn holding(state: State) -> Self {
        Self(Arc::new(Mutex::new(state)))
    }

    /// Limits the total size of all files, or lifts the limit. A write that would pass it writes
    /// what fits and fails with `NoSpace`. Overwriting needs no space.
    pub fn set_capacity(&self, bytes: Option<u64>) {
        self.0.lock().capacity_bytes = bytes;
    }

    /// The total size of all files, with those that are removed but still open.
    pub fn used_bytes(&self) -> u64 {
        self.0.lock().used_bytes()
    }

    /// The number of I/O calls so far, which is also the index of the next.
    pub fn calls(&self) -> u64 {
        self.counters().calls
    }

    /// The work done since this process began.
    pub fn counters(&self) -> Counters {
        self.0.lock().counters
    }

    /// Arms `fault`, beside any others. It counts calls from now.
    pub fn inject(&self, fault: Fault) {
        self.0.lock().faults.push(fault);
    }

    /// Disarms all faults.
    pub fn clear_faults(&self) {
        self.0.lock().faults.clear();
    }

    /// Runs `hook` before every I/O call, on the caller's thread and with the disk unlocked.
    /// Calls that the hook makes on this disk run it again. A crash removes it.
    pub fn set_hook(&self, hook: impl Fn(&SimDisk, Call<'_>) + Send + Sync + 'static) {
        // The old hook may own handles, which lock the disk as they drop.
        let _old = self.0.lock().hook.replace(Arc::new(hook));
    }

    /// Removes the hook.
    pub fn clear_hook(&self) {
        let _old = self.0.lock().hook.take();
    }

    /// Ends the process, and returns the disk as the next one finds it. The page cache survives,
    /// and what was unsynced is still unsynced.
    #[must_use = "this value is dead, and the result is the disk"]
    pub fn kill(&self) -> Self {
        self.crash(Crash::Kill)
    }

    /// Cuts the power, and returns the disk as it is found afterwards.
    #[must_use = "this value is dead, and the result is the disk"]
    pub fn power_loss(&self) -> Self {
        self.crash(Crash::PowerLoss)
    }

    /// Crashes, and returns what survives. It has the same capacity, no faults, no hook and fresh
    /// counters. After an injected crash this gives the survivor of the worse of the two.
    #[must_use = "this value is dead, and the result is the disk"]
    pub fn crash(&self, crash: Crash) -> Self {
        let mut state = self.0.lock();
        state.crashed = state.crashed.max(Some(crash));
        let seed = state.rng.u64(..);
        let survivor = state.survivor(crash, seed);
        drop(state);
        self.clear_hook();
        Self::holding(survivor)
    }

    /// What would survive `crash` now, as an independent disk whose choices follow from `seed`.
    /// This disk goes on undisturbed. The two share the bytes of files that neither changes.
    #[must_use]
    pub fn crashed_copy(&self, crash: Crash, seed: u64) -> Self {
        Self::holding(self.0.lock().survivor(crash, seed))
    }

    /// How this process ended, if it has.
    pub fn crashed(&self) -> Option<Crash> {
        self.0.lock().crashed
    }
}

impl fmt::Debug for SimDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.0.lock();
        f.debug_struct("SimDisk")
            .field("calls", &state.counters.calls)
            .field("crashed", &state.crashed)
            .finish_non_exhaustive()
    }
}
