//! A finished file, opened on demand and removed once nothing refers to it.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwapOption;
use tarndb_io::{Error, ErrorKind, ReadFile, ReadRequest, RemoteFile, Result};

use super::{Extent, FileId, FileKind, Folder, envelope, header};
use crate::{Buffer, Malformed};

type Handle = Arc<dyn ReadFile>;

/// An immutable file. Holding it keeps its bytes readable.
pub struct StoredFile {
    id: FileId,
    kind: FileKind,
    size: u64,
    /// Of each [`PART_BYTES`](tarndb_io::PART_BYTES) of it.
    checksums: Vec<u32>,
    folder: Arc<Folder>,
    /// Its copy in an object store, which serves all reads once there is one.
    remote: OnceLock<Arc<dyn RemoteFile>>,
    handle: ArcSwapOption<Handle>,
    /// Whether a manifest that a crash could bring back may name the file.
    listed: AtomicBool,
    /// Whether it is read whatever its header says.
    is_suspect: bool,
}

impl StoredFile {
    fn new(folder: &Arc<Folder>, kind: FileKind, id: FileId, size: u64) -> Self {
        Self {
            id,
            kind,
            size,
            checksums: Vec::new(),
            folder: folder.clone(),
            remote: OnceLock::new(),
            handle: ArcSwapOption::empty(),
            listed: AtomicBool::new(true),
            is_suspect: false,
        }
    }

    /// A file that the manifest lists.
    pub fn listed(
        folder: &Arc<Folder>,
        kind: FileKind,
        id: FileId,
        size: u64,
        checksums: Vec<u32>,
    ) -> Arc<Self> {
        let mut file = Self::new(folder, kind, id, size);
        file.checksums = checksums;
        Arc::new(file)
    }

    /// A file as it is found, to be read even if its header is damaged or its end is lost.
    pub fn suspect(folder: &Arc<Folder>, kind: FileKind, id: FileId) -> Result<Arc<Self>> {
        let size = folder.env().fs.open(&folder.path_of(kind, id))?.size();
        let mut file = Self::new(folder, kind, id, size);
        file.is_suspect = true;
        Ok(Arc::new(file))
    }

    /// Reads `remote` from now on. The local file stays until it is removed.
    pub fn set_remote(&self, remote: Arc<dyn RemoteFile>) {
        self.remote.get_or_init(|| remote);
        self.close();
    }

    /// Its copy in an object store.
    #[inline]
    pub fn remote(&self) -> Option<&Arc<dyn RemoteFile>> {
        self.remote.get()
    }

    /// The CRC-32 of each [`PART_BYTES`](tarndb_io::PART_BYTES) of it.
    pub fn checksums(&self) -> &[u32] {
        &self.checksums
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
        let place = self.remote().map_or_else(|| self.path(), |remote| remote.place(offset).into());
        Error::corruption(&place, offset, what)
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
        self.checked(offset, sealed, |sealed| envelope::open(sealed, self.id.salt(offset), out))
    }

    /// Applies `check` to the `sealed` bytes that were read from `offset`. If they fail and may
    /// have come from a cache, it is applied again to those of the store.
    #[inline]
    pub(super) fn checked(
        &self,
        offset: u64,
        sealed: &[u8],
        mut check: impl FnMut(&[u8]) -> Result<(), Malformed>,
    ) -> Result<()> {
        check(sealed).or_else(|what| self.check_again(offset, sealed.len(), what, &mut check))
    }

    #[cold]
    fn check_again(
        &self,
        offset: u64,
        len: usize,
        what: Malformed,
        check: &mut dyn FnMut(&[u8]) -> Result<(), Malformed>,
    ) -> Result<()> {
        let remote = self.remote().ok_or_else(|| self.damaged(offset, what.0))?;
        let mut sealed = vec![0; len];
        remote.distrust(offset, len as u64);
        remote.read_at(offset, &mut sealed)?;
        check(&sealed).map_err(|what| self.damaged(offset, what.0))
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
        decode: impl FnOnce(&[u8]) -> Result<T, Malformed>,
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
            bytes.try_into().map(u64::from_le_bytes).map_err(|_| Malformed("the footer is lost"))
        })?;
        self.read_with(Extent { offset, len: end.saturating_sub(offset) }, |bytes| {
            Ok(bytes.to_vec())
        })
    }

    /// Starts fetching bytes that will be read soon.
    pub fn read_ahead(&self, extent: Extent) {
        if let Some(remote) = self.remote() {
            remote.read_ahead(extent.offset, extent.len);
        } else if let Some(handle) = &*self.handle.load() {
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

    /// Opens the file, if it is not open, wherever it is.
    pub fn handle(self: &Arc<Self>) -> Result<Handle> {
        if let Some(handle) = &*self.handle.load() {
            return Ok(Handle::clone(handle));
        }
        let local = self.remote().is_none().then(|| self.open_local());
        // The file may have been sent, and removed here, in the meantime.
        match (self.remote(), local) {
            (None, Some(local)) => local,
            (Some(remote), _) => {
                self.handle.store(Some(Arc::new(remote.clone())));
                Ok(remote.clone())
            }
            (None, None) => unreachable!("a file stays remote"),
        }
    }

    fn open_local(self: &Arc<Self>) -> Result<Handle> {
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

    /// Removes the file from the local disk, if it is there.
    pub fn remove_local(&self) {
        if let Err(error) = self.folder.env().fs.remove(&self.path())
            && error.kind() != ErrorKind::NotFound
        {
            tracing::warn!(%error, "an unused file stays until the next open");
        }
    }

    pub(super) fn close(&self) {
        self.handle.store(None);
    }
}

impl Drop for StoredFile {
    fn drop(&mut self) {
        if !self.listed.load(Relaxed) {
            self.remove_local();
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
