//! The calls on paths.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::handle::Handle;
use super::state::FileRef;
use super::{CallKind, Effect, SimDisk};
use crate::disk::locked;
use crate::{DirLock, Error, FileSystem, LockMode, ReadFile, Result, WriteFile};

impl FileSystem for SimDisk {
    fn create_dir(&self, dir: &Path) -> Result<()> {
        self.atomic_call(CallKind::CreateDir, dir, |state| state.create_dir(dir))
    }

    fn list(&self, dir: &Path) -> Result<Vec<String>> {
        self.call(CallKind::List, dir, |state, _| {
            state.list(dir).map_err(|cause| Error::io("list", dir, cause))
        })
    }

    fn lock(&self, dir: &Path, mode: LockMode) -> Result<DirLock> {
        // Taken outside the call, so that one that fails after taking effect releases it again.
        let mut lock = None;
        self.call(CallKind::Lock, dir, |state, _| {
            let index = state.find_folder(dir).map_err(|cause| Error::io("lock", dir, cause))?;
            let folder = &mut state.folders[index];
            match mode {
                _ if folder.is_locked_exclusively => return Err(locked(dir)),
                LockMode::Exclusive if folder.shared_locks > 0 => return Err(locked(dir)),
                LockMode::Exclusive => folder.is_locked_exclusively = true,
                LockMode::Shared => folder.shared_locks += 1,
            }
            lock = Some(Lock { disk: self.clone(), folder: index, mode });
            Ok(())
        })?;
        Ok(Box::new(lock))
    }

    fn create(&self, path: &Path) -> Result<Arc<dyn WriteFile>> {
        Ok(Handle::open(self, CallKind::Create, path, |state, effect| {
            let (folder, name) = state.locate(path)?;
            if effect != Effect::Full {
                return Err(io::ErrorKind::Interrupted.into());
            }
            Ok(FileRef { folder, inode: state.folders[folder].create(name) })
        })?)
    }

    fn reopen(&self, path: &Path) -> Result<Arc<dyn WriteFile>> {
        Ok(Handle::open(self, CallKind::Open, path, |state, _| state.find_file(path))?)
    }

    fn open(&self, path: &Path) -> Result<Arc<dyn ReadFile>> {
        Ok(Handle::open(self, CallKind::Open, path, |state, _| state.find_file(path))?)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let renamed = self.atomic_call(CallKind::Rename, to, |state| {
            let ((folder, from), (to_folder, to)) = (state.locate(from)?, state.locate(to)?);
            if folder != to_folder {
                return Err(io::ErrorKind::CrossesDevices.into());
            }
            state.folders[folder].rename(from, to)
        });
        renamed.map_err(|error| error.context(from.display()))
    }

    fn remove(&self, path: &Path) -> Result<()> {
        self.atomic_call(CallKind::Remove, path, |state| {
            let (folder, name) = state.locate(path)?;
            state.folders[folder].remove(name)
        })
    }

    fn sync_dir(&self, dir: &Path) -> Result<()> {
        self.atomic_call(CallKind::SyncDir, dir, |state| {
            let folder = state.find_folder(dir)?;
            state.folders[folder].sync();
            Ok(())
        })
    }
}

struct Lock {
    disk: SimDisk,
    folder: usize,
    mode: LockMode,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let folder = &mut self.disk.0.lock().folders[self.folder];
        match self.mode {
            LockMode::Exclusive => folder.is_locked_exclusively = false,
            LockMode::Shared => folder.shared_locks -= 1,
        }
    }
}
