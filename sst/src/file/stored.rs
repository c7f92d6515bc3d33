//! A finished file, opened on demand and removed once nothing refers to it.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arc_swap::ArcSwapOption;
use tarndb_io::{Error, ErrorKind, ReadFile, ReadRequest, Result};

use super::{Extent, FileId, FileKind, Folder, envelope, header};
use crate::Buffer;

type Handle = Arc<dyn ReadFile>;

/// An immutable file. Holding it keeps its bytes readable.
pub struct StoredFile {
    id: FileId,
    kind: FileKind,
    size: u64,
    folder: Arc<Folder>,
    handle: ArcSwapOption<Handle>,
    /// Whether a manifest that a crash could bring back may name the file.
    listed: AtomicBool,
    /// Whether it is read whatever its header says.
    is_suspect: bool,
}

impl StoredFile {
    /// A file that the manifest lists.
    pub fn listed(folder: &Arc<Folder>, kind: FileKind, id: FileId, size: u64) -> Arc<Self> {
        let (handle, listed) = (ArcSwapOption::empty(), AtomicBool::new(true));
        Arc::new(Self { id, kind, size, folder: folder.clone(), handle, listed, is_suspect: false })
    }

    /// A file as it is found, to be read even if its header is damaged or its end is lost.
    pub fn suspect(folder: &Arc<Folder>, kind: FileKind, id: FileId) -> Result<Arc<Self>> {
        let size = folder.env().fs.open(&folder.path_of(kind, id))?.size();
        let (handle, listed) = (ArcSwapOption::empty(), AtomicBool::new(true));
        let folder = folder.clone();
        Ok(Arc::new(Self { id, kind, size, folder, handle, listed, is_suspect: true }))
    }

    /// Says whether the file must outlive its last reference.
    pub fn set_listed(&self, listed: bool) {
        self.listed.store(listed, Relaxed);
    }

    /// Its identity.
    #[inline]
    pub fn id(&self) -> FileId {
        self.id
    }

    /// What it holds.
    pub fn kind(&self) -> FileKind {
        self.kind
    }

    /// Its bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Its folder.
    #[inline]
    pub fn folder(&self) -> &Arc<Folder> {
        &self.folder
    }

    /// Where it is.
    pub fn path(&self) -> PathBuf {
        self.folder.path_of(self.kind, self.id)
    }

    /// The error for damage at `offset`.
    #[cold]
    pub fn damaged(&self, offset: u64, what: impl Display) -> Error {
        Error::corruption(&self.path(), offset, what)
    }

    /// Reads the bytes of `extent` as they are stored.
    #[inline]
    pub fn read_raw(self: &Arc<Self>, extent: Extent, out: &mut Buffer) -> Result<()> {
        let buf = self.room_for(extent, out)?;
        match &*self.handle.load() {
            Some(handle) => handle.read_at(extent.offset, buf),
            None => self.handle()?.read_at(extent.offset, buf),
        }
    }

    /// Opens the envelope that was read from `offset`.
    #[inline]
    pub fn unseal(&self, offset: u64, sealed: &[u8], out: &mut Buffer) -> Result<()> {
        envelope::open(sealed, self.id.salt(offset), out)
            .map_err(|what| self.damaged(offset, what.0))
    }

    /// Reads and opens the envelope at `extent`.
    #[inline]
    pub fn read(self: &Arc<Self>, extent: Extent, out: &mut Buffer) -> Result<()> {
        let mut sealed = Buffer::default();
        self.read_raw(extent, &mut sealed)?;
        self.unseal(extent.offset, &sealed, out)
    }

    /// Reads the envelope at `extent` and decodes what it holds.
    pub fn read_with<T>(
        self: &Arc<Self>,
        extent: Extent,
        decode: impl FnOnce(&[u8]) -> Result<T, crate::Malformed>,
    ) -> Result<T> {
        let mut bytes = Buffer::default();
        self.read(extent, &mut bytes)?;
        decode(&bytes).map_err(|what| self.damaged(extent.offset, what.0))
    }

    /// What [`FileWriter::finish`](super::FileWriter::finish) put at the end of the file.
    pub fn footer(self: &Arc<Self>) -> Result<Vec<u8>> {
        const LEN: u64 = 8 + envelope::OVERHEAD as u64;
        let end = self.size.saturating_sub(LEN);
        let offset = self.read_with(Extent { offset: end, len: LEN }, |bytes| {
            bytes
                .try_into()
                .map(u64::from_le_bytes)
                .map_err(|_| crate::Malformed("the footer is lost"))
        })?;
        self.read_with(Extent { offset, len: end.saturating_sub(offset) }, |bytes| {
            Ok(bytes.to_vec())
        })
    }

    /// Starts fetching bytes that will be read soon.
    pub fn read_ahead(&self, extent: Extent) {
        if let Some(handle) = &*self.handle.load() {
            handle.read_ahead(extent.offset, extent.len);
        }
    }

    /// Checks that the file is there, whole and the right one.
    pub fn verify_header(self: &Arc<Self>) -> Result<()> {
        self.handle().map(drop)
    }

    #[inline]
    fn room_for<'a>(&self, extent: Extent, out: &'a mut Buffer) -> Result<&'a mut [u8]> {
        if extent.end() > self.size {
            return Err(self.damaged(extent.offset, "a piece reaches past the end of the file"));
        }
        self.folder.traffic().reads.add(1);
        self.folder.traffic().bytes_read.add(extent.len);
        Ok(out.reuse(extent.len as usize))
    }

    fn handle(self: &Arc<Self>) -> Result<Handle> {
        if let Some(handle) = &*self.handle.load() {
            return Ok(Handle::clone(handle));
        }
        let handle = match self.is_suspect {
            true => self.folder.env().fs.open(&self.path())?,
            false => header::open(&self.folder, self.kind, self.id)?,
        };
        if handle.size() != self.size {
            let what = format!("the file has {} bytes instead of {}", handle.size(), self.size);
            return Err(self.damaged(handle.size().min(self.size), what));
        }
        if self.handle.swap(Some(Arc::new(handle.clone()))).is_none() {
            self.folder.opened(self);
        }
        Ok(handle)
    }

    pub(super) fn close(&self) {
        self.handle.store(None);
    }
}

impl Drop for StoredFile {
    fn drop(&mut self) {
        if !self.listed.load(Relaxed)
            && let Err(error) = self.folder.env().fs.remove(&self.path())
            && error.kind() != ErrorKind::NotFound
        {
            tracing::warn!(%error, "an unused file stays until the next open");
        }
    }
}

/// Reads the stored bytes of many extents of one folder's files, at once where the system can.
pub fn read_all(pieces: &[(&Arc<StoredFile>, Extent)]) -> Result<Vec<Buffer>> {
    let Some((first, _)) = pieces.first() else { return Ok(Vec::new()) };
    // A read keeps its file open, so no more go together than files may be.
    let most = first.folder.max_open_files();
    if pieces.len() > most {
        let mut buffers = Vec::with_capacity(pieces.len());
        for some in pieces.chunks(most) {
            buffers.extend(read_all(some)?);
        }
        return Ok(buffers);
    }
    let handles = pieces.iter().map(|(file, _)| file.handle()).collect::<Result<Vec<_>>>()?;
    let mut buffers: Vec<Buffer> = pieces.iter().map(|_| Buffer::default()).collect();
    let mut requests = Vec::with_capacity(pieces.len());
    for (((file, extent), handle), out) in pieces.iter().zip(&handles).zip(&mut buffers) {
        requests.push(ReadRequest {
            file: &**handle,
            offset: extent.offset,
            buf: file.room_for(*extent, out)?,
        });
    }
    first.folder.env().fs.read_many(&mut requests)?;
    Ok(buffers)
}
