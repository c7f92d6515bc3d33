//! The real disk, on Unix.

mod appender;
mod batch;
mod fill;
mod folder;
mod mapping;
mod reader;
mod writer;

cfg_select! {
    target_os = "linux" => {
        mod linux;
        use linux as os;
    }
    _ => {
        mod portable;
        use portable as os;
    }
}

cfg_select! {
    all(
        feature = "io-uring",
        target_os = "linux",
        any(
            target_arch = "x86_64",
            target_arch = "aarch64",
            target_arch = "riscv64",
            target_arch = "loongarch64",
            target_arch = "powerpc64",
        ),
    ) => {
        mod ring;
    }
    _ => {
        mod no_ring;
        use no_ring as ring;
    }
}

use std::fs;
use std::path::Path;
use std::sync::Arc;

pub use appender::appended_size;
pub(crate) use fill::fill;
pub(crate) use folder::locked;

use crate::{DirLock, Error, FileSystem, LockMode, ReadFile, ReadRequest, Result, WriteFile, copy};
use reader::{MappedReader, Reader};
use writer::Writer;

/// The machine's file system.
///
/// ```
/// let disk = tarndb_io::Disk::default().io_uring(false);
/// assert!(!disk.uses_io_uring());
/// ```
#[derive(Clone, Debug)]
pub struct Disk {
    mapped_reads: bool,
    io_uring: bool,
}

impl Default for Disk {
    fn default() -> Self {
        Self { mapped_reads: false, io_uring: true }
    }
}

impl Disk {
    /// Reads files through memory mappings, which saves a system call a read. Off by default,
    /// because a device error or a file shortened while open then kills the process with SIGBUS.
    #[must_use]
    pub fn mapped_reads(self, mapped_reads: bool) -> Self {
        Self { mapped_reads, ..self }
    }

    /// Uses io_uring for batched reads and read-ahead where the system allows it. On by default.
    #[must_use]
    pub fn io_uring(self, io_uring: bool) -> Self {
        Self { io_uring, ..self }
    }

    /// Whether the calling thread's batched reads and read-ahead go through io_uring. They do not
    /// if it is switched off, if reads are mapped, or if the kernel or a sandbox refuses it.
    pub fn uses_io_uring(&self) -> bool {
        self.io_uring && !self.mapped_reads && ring::is_available()
    }
}

impl FileSystem for Disk {
    fn create_dir(&self, dir: &Path) -> Result<()> {
        folder::create(dir)
    }

    fn remove_dir(&self, dir: &Path) -> Result<()> {
        fs::remove_dir(dir).map_err(|cause| Error::io("remove", dir, cause))
    }

    fn list(&self, dir: &Path) -> Result<Vec<String>> {
        folder::list(dir).map_err(|cause| Error::io("list", dir, cause))
    }

    fn lock(&self, dir: &Path, mode: LockMode) -> Result<DirLock> {
        Ok(Box::new(folder::Lock::take(dir, mode)?))
    }

    fn create(&self, path: &Path) -> Result<Arc<dyn WriteFile>> {
        Ok(Arc::new(Writer::create(path).map_err(|cause| Error::io("create", path, cause))?))
    }

    fn reopen(&self, path: &Path) -> Result<Arc<dyn WriteFile>> {
        Ok(Arc::new(Writer::reopen(path).map_err(|cause| Error::io("open", path, cause))?))
    }

    fn link(&self, from: &Path, to: &Path) -> Result<()> {
        // Another device, and a file system without links, are both ordinary.
        fs::hard_link(from, to).or_else(|_| copy(&*self.open(from)?, &*self.create(to)?))
    }

    fn open(&self, path: &Path) -> Result<Arc<dyn ReadFile>> {
        let failed = |cause| Error::io("open", path, cause);
        if self.mapped_reads {
            Ok(Arc::new(MappedReader::open(path).map_err(failed)?))
        } else {
            Ok(Arc::new(Reader::open(path, self.io_uring).map_err(failed)?))
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        fs::rename(from, to)
            .map_err(|cause| Error::io(&format!("rename {} to", from.display()), to, cause))
    }

    fn remove(&self, path: &Path) -> Result<()> {
        fs::remove_file(path).map_err(|cause| Error::io("remove", path, cause))
    }

    fn sync_dir(&self, dir: &Path) -> Result<()> {
        folder::sync(dir)
    }

    fn read_many(&self, requests: &mut [ReadRequest<'_>]) -> Result<()> {
        batch::read_many(requests, self.io_uring)
    }
}
