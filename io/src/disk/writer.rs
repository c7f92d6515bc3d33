//! Files open for writing.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::appender::DiskAppender;
use super::os;
use crate::{Appender, Error, Result, WriteFile};

pub(super) struct Writer {
    pub(super) file: File,
    path: PathBuf,
}

impl Writer {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        // Truncating would change the old file under its open handles, mappings and hard links.
        let file = match File::create_new(path) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                fs::remove_file(path)?;
                File::create_new(path)
            }
            outcome => outcome,
        }?;
        Ok(Self { file, path: path.into() })
    }

    pub(super) fn reopen(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::options().read(true).write(true).open(path)?, path: path.into() })
    }
}

impl WriteFile for Writer {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file.write_all_at(bytes, offset).map_err(|cause| Error::io("write", &self.path, cause))
    }

    fn sync(&self) -> Result<()> {
        self.file.sync_data().map_err(|cause| Error::io("sync", &self.path, cause))
    }

    fn write_back(&self, offset: u64, len: u64) {
        os::write_back(&self.file, offset, len);
    }

    fn appender(self: Arc<Self>, offset: u64) -> Box<dyn Appender> {
        Box::new(DiskAppender::new(self, offset))
    }
}
