//! Creating, listing, syncing and locking folders.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::{Error, ErrorKind, LockMode, Result};

pub(super) fn create(dir: &Path) -> Result<()> {
    if dir.is_dir() {
        // Whoever made it may have died before syncing. Its parent need not be ours to open.
        return open(&dir.join("..")).map_or(Ok(()), |parent| {
            parent
                .sync_all()
                .or_else(ignore_unsyncable)
                .map_err(|cause| Error::io("sync the parent of", dir, cause))
        });
    }
    let parent = dir.parent().filter(|parent| !parent.as_os_str().is_empty());
    if let Some(parent) = parent {
        create(parent)?;
    }
    match fs::create_dir(dir) {
        Err(cause) if !dir.is_dir() => Err(Error::io("create", dir, cause)),
        _ => sync(parent.unwrap_or(Path::new("."))),
    }
}

/// A mount point's parent may be on a read-only file system, which has nothing to sync.
fn ignore_unsyncable(cause: io::Error) -> io::Result<()> {
    match cause.kind() {
        io::ErrorKind::InvalidInput | io::ErrorKind::ReadOnlyFilesystem => Ok(()),
        _ => Err(cause),
    }
}

pub(super) fn list(dir: &Path) -> io::Result<Vec<String>> {
    let mut names = fs::read_dir(dir)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

pub(super) fn sync(dir: &Path) -> Result<()> {
    open(dir).and_then(|folder| folder.sync_all()).map_err(|cause| Error::io("sync", dir, cause))
}

fn open(dir: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_DIRECTORY).open(dir)
}

/// An `flock` on the folder itself. It belongs to the descriptor, so it also excludes other
/// openers in this process.
pub(super) struct Lock(File);

impl Lock {
    pub(super) fn take(dir: &Path, mode: LockMode) -> Result<Self> {
        let folder = open(dir).map_err(|cause| Error::io("lock", dir, cause))?;
        let outcome = match mode {
            LockMode::Shared => folder.try_lock_shared(),
            LockMode::Exclusive => folder.try_lock(),
        };
        match outcome {
            Ok(()) => Ok(Self(folder)),
            Err(TryLockError::WouldBlock) => Err(locked(dir)),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", dir, cause)),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec holds a copy of the descriptor.
        let _ = self.0.unlock();
    }
}

/// The error for a folder whose lock is taken.
pub(crate) fn locked(dir: &Path) -> Error {
    Error::new(
        ErrorKind::Locked,
        format_args!("{} is in use: another opener holds its lock", dir.display()),
    )
}
