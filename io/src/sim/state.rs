//! All that a simulated disk holds.

use std::io;
use std::path::Path;

use fastrand::Rng;

use super::call::Hook;
use super::fault::Failure;
use super::folder::{File, Folder, Inode};
use super::{CallKind, Counters, Crash, Effect, Fault};

/// Where a file is, whatever happens to its name.
#[derive(Clone, Copy)]
pub(super) struct FileRef {
    pub(super) folder: usize,
    pub(super) inode: Inode,
}

pub(super) struct State {
    /// Folders are durable once created and are never removed, so an index names one for good.
    pub(super) folders: Vec<Folder>,
    pub(super) capacity_bytes: Option<u64>,
    pub(super) rng: Rng,
    pub(super) faults: Vec<Fault>,
    pub(super) hook: Option<Hook>,
    pub(super) counters: Counters,
    /// Once set, no call changes the folders.
    pub(super) crashed: Option<Crash>,
}

impl State {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            folders: Vec::new(),
            capacity_bytes: None,
            rng: Rng::with_seed(seed),
            faults: Vec::new(),
            hook: None,
            counters: Counters::default(),
            crashed: None,
        }
    }

    /// What the next process finds after `crash`, or after an earlier one that was worse.
    pub(super) fn survivor(&self, crash: Crash, seed: u64) -> Self {
        let mut survivor = Self { capacity_bytes: self.capacity_bytes, ..Self::new(seed) };
        let crash = self.crashed.map_or(crash, |earlier| earlier.max(crash));
        survivor.folders.extend(self.folders.iter().map(|folder| match crash {
            Crash::Kill => folder.after_kill(),
            Crash::PowerLoss => folder.after_power_loss(&mut survivor.rng),
        }));
        survivor
    }

    /// Shows a call to every fault, and returns how the first that strikes makes it fail.
    pub(super) fn strike(&mut self, kind: CallKind, path: &Path) -> Option<(Failure, Effect)> {
        let mut struck = None;
        for fault in &mut self.faults {
            // A crash happens once, so it must not be hidden by an error at the same call.
            if fault.strikes(kind, path)
                && (struck.is_none() || matches!(fault.failure, Failure::Crash(_)))
            {
                struck = Some((fault.failure, fault.effect));
            }
        }
        let (failure, effect) = struck?;
        self.counters.faults += 1;
        let any = [Effect::None, Effect::Partial, Effect::Full];
        Some((failure, effect.unwrap_or_else(|| any[self.rng.usize(..any.len())])))
    }

    pub(super) fn used_bytes(&self) -> u64 {
        self.folders.iter().map(Folder::used_bytes).sum()
    }

    pub(super) fn free_bytes(&self) -> u64 {
        self.capacity_bytes.map_or(u64::MAX, |capacity| capacity.saturating_sub(self.used_bytes()))
    }

    pub(super) fn create_dir(&mut self, dir: &Path) -> io::Result<()> {
        if dir.ancestors().any(|path| self.find_file(path).is_ok()) {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        for path in dir.ancestors() {
            if self.position(path).is_none() {
                self.folders.push(Folder::new(path.into()));
            }
        }
        Ok(())
    }

    pub(super) fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let files = self.folders[self.find_folder(dir)?].names();
        let folders = self.folders.iter().filter(|folder| folder.path.parent() == Some(dir));
        let folders = folders.filter_map(|folder| folder.path.file_name()?.to_str());
        let mut names: Vec<_> = files.chain(folders).map(String::from).collect();
        names.sort_unstable();
        Ok(names)
    }

    fn position(&self, dir: &Path) -> Option<usize> {
        self.folders.iter().position(|folder| *folder.path == *dir)
    }

    pub(super) fn find_folder(&self, dir: &Path) -> io::Result<usize> {
        self.position(dir).ok_or_else(|| match self.find_file(dir) {
            Ok(_) => io::ErrorKind::NotADirectory.into(),
            Err(_) => io::ErrorKind::NotFound.into(),
        })
    }

    /// The folder and name of a file that need not exist.
    pub(super) fn locate<'a>(&self, path: &'a Path) -> io::Result<(usize, &'a str)> {
        if self.position(path).is_some() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let name = path.file_name().and_then(|name| name.to_str());
        let (dir, name) = path.parent().zip(name).ok_or(io::ErrorKind::InvalidFilename)?;
        Ok((self.find_folder(dir)?, name))
    }

    pub(super) fn find_file(&self, path: &Path) -> io::Result<FileRef> {
        let (folder, name) = self.locate(path)?;
        Ok(FileRef { folder, inode: self.folders[folder].find(name)? })
    }

    pub(super) fn file(&mut self, file: FileRef) -> &mut File {
        self.folders[file.folder].file(file.inode)
    }
}
