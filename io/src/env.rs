//! The outside world as one value.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Clock, Disk, Error, ErrorKind, FileSystem, Result, SystemClock};

/// The file system, clock and randomness that a database runs on. The default is the real ones.
#[derive(Clone, Debug)]
pub struct Env {
    /// Where files live.
    pub fs: Arc<dyn FileSystem>,
    /// What stamps and expires entries.
    pub clock: Arc<dyn Clock>,
    seeded: Option<Arc<Mutex<fastrand::Rng>>>,
}

impl Default for Env {
    fn default() -> Self {
        Self { fs: Arc::new(Disk::default()), clock: Arc::new(SystemClock), seeded: None }
    }
}

impl Env {
    /// Uses `fs` for all files.
    #[must_use]
    pub fn with_fs(self, fs: Arc<dyn FileSystem>) -> Self {
        Self { fs, ..self }
    }

    /// Uses `clock` for all wall-clock time.
    #[must_use]
    pub fn with_clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// Draws random numbers from `seed`, for tests. Clones share one stream. Files are named by
    /// these numbers, so one seed must not be used twice on the same folder.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seeded: Some(Arc::new(Mutex::new(fastrand::Rng::with_seed(seed)))), ..self }
    }

    /// 128 random bits.
    pub fn random(&self) -> Result<u128> {
        if let Some(rng) = &self.seeded {
            return Ok(rng.lock().u128(..));
        }
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)
            .map_err(|cause| Error::new(ErrorKind::Io, format_args!("no randomness: {cause}")))?;
        Ok(u128::from_le_bytes(bytes))
    }
}
