//! RocksDB's checkpoints, uploaded as Flink does it: each table once, and the other files each time.

use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rocksdb::checkpoint::Checkpoint;

use super::{Rocks, rescale};
use crate::engines::Setup;
use crate::engines::checkpoints::{Checkpoints, FirstRead, RETAINED, Store, database_in};

impl Checkpoints for Rocks {
    type Taken = PathBuf;
    type Store = Folder;

    /// With no log, this flushes. Then it links the tables.
    fn take(&self, scratch: &Path) -> Result<PathBuf> {
        Checkpoint::new(&self.db)?.create_checkpoint(scratch)?;
        Ok(scratch.to_owned())
    }

    fn export(&self, to: &Path) -> Result<()> {
        self.take(&database_in(to)).map(drop)
    }

    fn split(
        source: &Path,
        range: &Range<Vec<u8>>,
        dir: &Path,
        setup: &Setup,
        key: &[u8],
    ) -> Result<FirstRead> {
        let db = rescale::clipped(source, range, dir, setup)?;
        Ok(FirstRead::now(db.get(key)?))
    }

    fn merge(sources: &[PathBuf], dir: &Path, setup: &Setup, key: &[u8]) -> Result<FirstRead> {
        let db = rescale::merged(sources, dir, setup)?;
        Ok(FirstRead::now(db.get(key)?))
    }
}

/// Whether the file never changes, so that checkpoints can share it.
pub fn is_shared(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "sst" || extension == "blob")
}

/// Holds the shared files, and a numbered folder for the other files of each checkpoint.
pub struct Folder {
    dir: PathBuf,
    uploads: u64,
    /// The stored files of each retained checkpoint, oldest first.
    retained: VecDeque<BTreeSet<PathBuf>>,
}

impl Folder {
    fn holds(&self, file: &Path) -> bool {
        self.retained.iter().any(|files| files.contains(file))
    }
}

impl Store<PathBuf> for Folder {
    fn open(dir: &Path) -> Result<Self> {
        fs::create_dir_all(dir)?;
        Ok(Self { dir: dir.to_owned(), uploads: 0, retained: VecDeque::new() })
    }

    fn upload(&mut self, checkpoint: PathBuf) -> Result<u64> {
        self.uploads += 1;
        let own = self.dir.join(self.uploads.to_string());
        fs::create_dir(&own)?;
        let (mut files, mut bytes) = (BTreeSet::new(), 0);
        for entry in fs::read_dir(&checkpoint)? {
            let entry = entry?;
            let to =
                if is_shared(&entry.path()) { &self.dir } else { &own }.join(entry.file_name());
            if !self.holds(&to) {
                bytes += fs::copy(entry.path(), &to)?;
                File::open(&to)?.sync_all()?;
            }
            files.insert(to);
        }
        fs::remove_dir_all(checkpoint)?;
        self.retained.push_back(files);
        if self.retained.len() > RETAINED {
            let oldest = self.retained.pop_front().unwrap_or_default();
            oldest.iter().filter(|file| !self.holds(file)).try_for_each(fs::remove_file)?;
        }
        Ok(bytes)
    }

    fn restore(&self, dir: &Path, _: &Setup) -> Result<()> {
        let files = self.retained.back().context("the store has no checkpoint")?;
        rescale::link(files.iter().cloned(), dir)
    }
}
