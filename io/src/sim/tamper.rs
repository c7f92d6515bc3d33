//! Looking at files and damaging them from outside the process.
//!
//! None of this is an I/O call: it is not counted, runs no hook and meets no fault or capacity.
//! A change is durable at once, and so is the rest of the file that it touches.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::SimDisk;
use super::content::Content;
use super::state::State;
use crate::{Error, Result};

impl SimDisk {
    /// The paths of all files in all folders, sorted.
    pub fn files(&self) -> Vec<PathBuf> {
        let state = self.0.lock();
        let mut paths: Vec<_> = state
            .folders
            .iter()
            .flat_map(|folder| folder.names().map(|name| folder.path.join(name)))
            .collect();
        paths.sort_unstable();
        paths
    }

    /// The bytes of a file, as a read would see them.
    pub fn read_file(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        self.tamper("read", path.as_ref(), |state, path| {
            let file = state.find_file(path)?;
            Ok(state.file(file).content.bytes().to_vec())
        })
    }

    /// Makes `bytes` the whole of a file, also for its open handles. A missing file is created
    /// with its folders, and its folder is synced.
    pub fn write_file(&self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> Result<()> {
        self.tamper("write", path.as_ref(), |state, path| {
            if state.find_file(path).is_err() {
                state.create_dir(path.parent().unwrap_or(path))?;
                let (folder, name) = state.locate(path)?;
                state.folders[folder].create(name);
                state.folders[folder].sync();
            }
            let file = state.find_file(path)?;
            state.file(file).content = Content::synced(Arc::new(bytes.into()));
            Ok(())
        })
    }

    /// Replaces the bytes at `offset`, which must lie within the file.
    pub fn overwrite(&self, path: impl AsRef<Path>, offset: u64, bytes: &[u8]) -> Result<()> {
        self.edit(path.as_ref(), |file| {
            file.get_mut(offset as usize..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
            Some(())
        })
    }

    /// Inverts the bits of `mask` in the byte at `offset`.
    pub fn flip(&self, path: impl AsRef<Path>, offset: u64, mask: u8) -> Result<()> {
        self.edit(path.as_ref(), |file| file.get_mut(offset as usize).map(|byte| *byte ^= mask))
    }

    /// Shortens a file to `len` bytes, of which it must have at least as many.
    pub fn truncate(&self, path: impl AsRef<Path>, len: u64) -> Result<()> {
        self.edit(path.as_ref(), |file| {
            (len <= file.len() as u64).then(|| file.truncate(len as usize))
        })
    }

    /// Removes a file and syncs its folder.
    pub fn delete(&self, path: impl AsRef<Path>) -> Result<()> {
        self.tamper("remove", path.as_ref(), |state, path| {
            let (folder, name) = state.locate(path)?;
            state.folders[folder].remove(name)?;
            state.folders[folder].sync();
            Ok(())
        })
    }

    /// Applies `change`, which gives `None` if it reaches past the end of the file.
    fn edit(&self, path: &Path, change: impl FnOnce(&mut Vec<u8>) -> Option<()>) -> Result<()> {
        self.tamper("change", path, |state, path| {
            let file = state.find_file(path)?;
            let content = &mut state.file(file).content;
            let mut bytes = content.bytes().to_vec();
            change(&mut bytes).ok_or(io::ErrorKind::UnexpectedEof)?;
            *content = Content::synced(Arc::new(bytes));
            Ok(())
        })
    }

    fn tamper<T>(
        &self,
        action: &str,
        path: &Path,
        work: impl FnOnce(&mut State, &Path) -> io::Result<T>,
    ) -> Result<T> {
        work(&mut self.0.lock(), path).map_err(|cause| Error::io(action, path, cause))
    }
}
