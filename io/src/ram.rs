//! A file system in memory, for a database that has no disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use parking_lot::{Mutex, RwLock};

use crate::{
    Appender, Charge, DirLock, Error, FileSystem, LockMode, Memory, ReadFile, Result, WriteFile,
};

/// Files whose bytes are counted as memory. It serves one database, so nothing contends for a
/// folder, and there is nothing to sync.
pub struct RamDisk {
    files: Mutex<BTreeMap<PathBuf, Arc<RamFile>>>,
    memories: Vec<Memory>,
}

struct RamFile {
    path: PathBuf,
    bytes: RwLock<Vec<u8>>,
    charges: Vec<Charge>,
}

impl RamDisk {
    /// An empty one, whose files count in each of `memories`.
    pub fn new(memories: Vec<Memory>) -> Self {
        Self { files: Mutex::default(), memories }
    }

    fn find(&self, path: &Path) -> Result<Arc<RamFile>> {
        self.files.lock().get(path).cloned().ok_or_else(|| missing("open", path))
    }

    fn take(&self, action: &str, path: &Path) -> Result<Arc<RamFile>> {
        self.files.lock().remove(path).ok_or_else(|| missing(action, path))
    }
}

fn missing(action: &str, path: &Path) -> Error {
    Error::io(action, path, io::ErrorKind::NotFound.into())
}

impl FileSystem for RamDisk {
    fn create_dir(&self, _dir: &Path) -> Result<()> {
        Ok(())
    }

    fn list(&self, dir: &Path) -> Result<Vec<String>> {
        let files = self.files.lock();
        Ok(files
            .keys()
            .filter_map(|path| Some(path.strip_prefix(dir).ok()?.to_str()?.to_owned()))
            .collect())
    }

    fn lock(&self, _dir: &Path, _mode: LockMode) -> Result<DirLock> {
        Ok(Box::new(()))
    }

    fn create(&self, path: &Path) -> Result<Arc<dyn WriteFile>> {
        let charges = self.memories.iter().map(|memory| memory.charge(0)).collect();
        let file = Arc::new(RamFile { path: path.to_owned(), bytes: RwLock::default(), charges });
        self.files.lock().insert(path.to_owned(), file.clone());
        Ok(file)
    }

    fn reopen(&self, path: &Path) -> Result<Arc<dyn WriteFile>> {
        Ok(self.find(path)?)
    }

    fn open(&self, path: &Path) -> Result<Arc<dyn ReadFile>> {
        Ok(self.find(path)?)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let file = self.take("rename", from)?;
        self.files.lock().insert(to.to_owned(), file);
        Ok(())
    }

    fn remove(&self, path: &Path) -> Result<()> {
        self.take("remove", path).map(drop)
    }

    fn sync_dir(&self, _dir: &Path) -> Result<()> {
        Ok(())
    }
}

impl ReadFile for RamFile {
    fn size(&self) -> u64 {
        self.bytes.read().len() as u64
    }

    fn read_at(&self, offset: u64, buf: &mut [u8]) -> Result<()> {
        let bytes = self.bytes.read();
        let wanted = bytes.get(offset as usize..).and_then(|rest| rest.get(..buf.len()));
        buf.copy_from_slice(
            wanted
                .ok_or_else(|| Error::corruption(&self.path, offset, "the file ends too soon"))?,
        );
        Ok(())
    }
}

impl WriteFile for RamFile {
    fn write_at(&self, offset: u64, new: &[u8]) -> Result<()> {
        let (mut bytes, end) = (self.bytes.write(), offset as usize + new.len());
        if let Some(growth) = end.checked_sub(bytes.len()) {
            bytes.reserve_exact(growth);
            bytes.resize(end, 0);
            self.charges.iter().for_each(|charge| charge.set(end));
        }
        bytes[offset as usize..end].copy_from_slice(new);
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn appender(self: Arc<Self>, offset: u64) -> Box<dyn Appender> {
        Box::new(RamAppender { file: self, offset })
    }
}

struct RamAppender {
    file: Arc<RamFile>,
    offset: u64,
}

impl Appender for RamAppender {
    fn append(&mut self, parts: &[&[u8]]) -> Result<()> {
        for part in parts {
            self.file.write_at(self.offset, part)?;
            self.offset += part.len() as u64;
        }
        Ok(())
    }
}

impl fmt::Debug for RamDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RamDisk").finish_non_exhaustive()
    }
}
