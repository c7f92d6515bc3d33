//! The interface that all of tarndb's file I/O goes through.
//!
//! What a crash keeps: a file's bytes once [`WriteFile::sync`] has returned, and a folder's
//! entries (creations, renames, removals) once [`FileSystem::sync_dir`] has. Of everything else,
//! any part may survive.

use std::any::Any;
use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

use crate::Result;

/// Immutable files are checksummed as a whole, and sent to object stores, in parts of this size.
pub const PART_BYTES: u64 = 4 << 20;

/// Who else may hold a folder's lock at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockMode {
    /// Other shared holders.
    Shared,
    /// Nobody.
    Exclusive,
}

/// Holds a folder's lock until it is dropped or the process ends.
pub type DirLock = Box<dyn Any + Send + Sync>;

/// Folders and files. Every error names its path, and a missing path is `NotFound`.
pub trait FileSystem: Debug + Send + Sync {
    /// Creates `dir` and its parents where they are missing, durably.
    fn create_dir(&self, dir: &Path) -> Result<()>;

    /// Removes `dir`, which is empty.
    fn remove_dir(&self, _dir: &Path) -> Result<()> {
        Ok(())
    }

    /// The names in `dir`, sorted.
    fn list(&self, dir: &Path) -> Result<Vec<String>>;

    /// Locks `dir` without changing it, or fails with `Locked`, also within one process.
    fn lock(&self, dir: &Path, mode: LockMode) -> Result<DirLock>;

    /// Creates an empty file, in place of any that has the name.
    fn create(&self, path: &Path) -> Result<Arc<dyn WriteFile>>;

    /// Opens a file that is there, to write over or to sync.
    fn reopen(&self, path: &Path) -> Result<Arc<dyn WriteFile>>;

    /// Gives the synced, immutable file at `from` the new name `to` as well. Where it cannot have
    /// two names, `to` is a synced copy.
    fn link(&self, from: &Path, to: &Path) -> Result<()> {
        copy(&*self.open(from)?, &*self.create(to)?)
    }

    /// Opens a file whose size no longer changes.
    fn open(&self, path: &Path) -> Result<Arc<dyn ReadFile>>;

    /// Renames a file within its folder, atomically replacing `to`.
    fn rename(&self, from: &Path, to: &Path) -> Result<()>;

    /// Removes a file. Open handles to it keep working.
    fn remove(&self, path: &Path) -> Result<()>;

    /// Makes the entries of `dir` durable.
    fn sync_dir(&self, dir: &Path) -> Result<()>;

    /// Does all the reads, at once where the system can. Fails as [`ReadFile::read_at`] does.
    fn read_many(&self, requests: &mut [ReadRequest<'_>]) -> Result<()> {
        requests.iter_mut().try_for_each(|read| read.file.read_at(read.offset, read.buf))
    }
}

/// Writes all of `from` to `to`, and syncs that.
pub fn copy(from: &dyn ReadFile, to: &dyn WriteFile) -> Result<()> {
    let mut bytes = Vec::new();
    for offset in (0..from.size()).step_by(PART_BYTES as usize) {
        bytes.resize((from.size() - offset).min(PART_BYTES) as usize, 0);
        from.read_at(offset, &mut bytes)?;
        to.write_at(offset, &bytes)?;
        to.write_back(offset, bytes.len() as u64);
    }
    to.sync()
}

/// One read of [`FileSystem::read_many`].
pub struct ReadRequest<'a> {
    /// The file to read.
    pub file: &'a dyn ReadFile,
    /// Where in it to start.
    pub offset: u64,
    /// What to fill.
    pub buf: &'a mut [u8],
}

/// A file open for reading.
pub trait ReadFile: Any + Send + Sync {
    /// Its size in bytes when it was opened.
    fn size(&self) -> u64;

    /// Fills `buf` from `offset`. A file that ends first is `Corruption`.
    fn read_at(&self, offset: u64, buf: &mut [u8]) -> Result<()>;

    /// Starts fetching bytes that will be read soon, without waiting for them.
    fn read_ahead(&self, _offset: u64, _len: u64) {}
}

/// A file that lies in an object store, behind a cache that verifies nothing itself.
pub trait RemoteFile: ReadFile {
    /// Where the byte at `offset` is kept, for a message.
    fn place(&self, offset: u64) -> String;

    /// How much all long scans together may fetch ahead, without evicting it again unread.
    fn read_ahead_bytes(&self) -> u64;

    /// Drops these bytes from the cache, as they have failed their checksum.
    fn distrust(&self, offset: u64, len: u64);
}

/// A file open for writing. What a call has written survives the death of the process.
pub trait WriteFile: Send + Sync {
    /// Writes all of `bytes` at `offset`. A failure may leave any part of them written.
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()>;

    /// Makes all that was written durable. After a failure the unsynced bytes may be lost for
    /// good, whatever later calls report.
    fn sync(&self) -> Result<()>;

    /// Starts writing a range back to the device, so that a later sync has less to wait for.
    fn write_back(&self, _offset: u64, _len: u64) {}

    /// The fastest safe way to add many small records from `offset` on. It may extend the file
    /// with zeros past the last record.
    fn appender(self: Arc<Self>, offset: u64) -> Box<dyn Appender>;
}

/// Adds records to the end of a [`WriteFile`], whose `sync` covers them.
pub trait Appender: Send {
    /// Writes `parts`, one after the other. After a failure the appender must not be used again.
    fn append(&mut self, parts: &[&[u8]]) -> Result<()>;
}
