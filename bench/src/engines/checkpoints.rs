//! What the Checkpoints table asks of an engine.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use super::{Engine, Setup};

/// Checkpoints that a store retains.
pub const RETAINED: usize = 3;

/// The first answer of a database that was just made.
pub struct FirstRead {
    pub value: Option<Vec<u8>>,
    pub at: Instant,
}

impl FirstRead {
    pub fn now(value: Option<Vec<u8>>) -> Self {
        Self { value, at: Instant::now() }
    }
}

/// An engine that takes incremental checkpoints and rescales from them.
pub trait Checkpoints: Engine {
    /// A checkpoint that is fixed, and not yet uploaded.
    type Taken: Send;
    type Store: Store<Self::Taken>;

    /// Does all that the writer must wait for. `scratch` is a path that does not exist.
    fn take(&self, scratch: &Path) -> Result<Self::Taken>;

    /// Writes a checkpoint under the folder `to`, as a host has it once its files are local.
    /// [`database_in`] it is a database.
    fn export(&self, to: &Path) -> Result<()>;

    /// Makes a database in `dir` of one range of an exported checkpoint, reads `key` and closes.
    fn split(
        source: &Path,
        range: &Range<Vec<u8>>,
        dir: &Path,
        setup: &Setup,
        key: &[u8],
    ) -> Result<FirstRead>;

    /// Makes a database in `dir` of exported checkpoints that do not overlap, reads `key` and closes.
    fn merge(sources: &[PathBuf], dir: &Path, setup: &Setup, key: &[u8]) -> Result<FirstRead>;
}

/// A folder that stands for durable storage.
pub trait Store<Taken>: Sized + Send {
    fn open(dir: &Path) -> Result<Self>;

    /// Durably stores what the folder lacks, drops all but the last [`RETAINED`] checkpoints, and
    /// returns the bytes written, metadata included.
    fn upload(&mut self, checkpoint: Taken) -> Result<u64>;

    /// Makes a closed database in `dir` of the last checkpoint.
    fn restore(&self, dir: &Path, setup: &Setup) -> Result<()>;
}

/// The database in an exported checkpoint.
pub fn database_in(exported: &Path) -> PathBuf {
    exported.join("db")
}
