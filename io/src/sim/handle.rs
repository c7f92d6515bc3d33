//! The calls on open files.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::state::{FileRef, State};
use super::{CallKind, Effect, SECTOR_BYTES, SimDisk};
use crate::disk::fill;
use crate::{Appender, Error, ReadFile, Result, WriteFile};

/// Files are held whole, so a stray offset must not be allowed to take the machine's memory.
const MAX_FILE_BYTES: u64 = 8 << 30;

pub(super) struct Handle {
    disk: SimDisk,
    file: FileRef,
    size: u64,
    path: PathBuf,
}

impl Handle {
    /// Makes the call that opens the file that `find` gives.
    pub(super) fn open(
        disk: &SimDisk,
        kind: CallKind,
        path: &Path,
        find: impl FnOnce(&mut State, Effect) -> io::Result<FileRef>,
    ) -> Result<Arc<Self>> {
        // This keeps a failing call from dropping the handle under the disk's lock.
        let mut _kept = None;
        disk.call(kind, path, |state, effect| {
            let file =
                find(state, effect).map_err(|cause| Error::io(kind.action(), path, cause))?;
            state.file(file).handles += 1;
            let counters = &mut state.counters;
            counters.open_handles += 1;
            counters.peak_open_handles = counters.peak_open_handles.max(counters.open_handles);
            let size = state.file(file).content.bytes().len() as u64;
            let handle = Arc::new(Self { disk: disk.clone(), file, size, path: path.into() });
            _kept = Some(Arc::clone(&handle));
            Ok(handle)
        })
    }

    /// Writes as much as `effect` and the free space allow. A partial write ends at a multiple
    /// of `unit` bytes in the file.
    fn write(
        &self,
        state: &mut State,
        effect: Effect,
        offset: u64,
        bytes: &[u8],
        unit: u64,
    ) -> Result<()> {
        let failed = |kind: io::ErrorKind| Err(Error::io("write", &self.path, kind.into()));
        let end = offset.saturating_add(bytes.len() as u64);
        if end > MAX_FILE_BYTES {
            return failed(io::ErrorKind::FileTooLarge);
        }
        let reached = match effect {
            Effect::None => offset,
            Effect::Partial => state.rng.u64(offset..=end) / unit * unit,
            Effect::Full => end,
        };
        let len = reached.min(self.room(state)).saturating_sub(offset) as usize;
        state.file(self.file).content.write(offset as usize, &bytes[..len]);
        state.counters.bytes_written += len as u64;
        if len < bytes.len() { failed(io::ErrorKind::StorageFull) } else { Ok(()) }
    }

    /// The size to which the file can grow.
    fn room(&self, state: &mut State) -> u64 {
        state.free_bytes().saturating_add(state.file(self.file).content.bytes().len() as u64)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut state = self.disk.0.lock();
        state.file(self.file).handles -= 1;
        state.counters.open_handles -= 1;
    }
}

impl ReadFile for Handle {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buf: &mut [u8]) -> Result<()> {
        self.disk.call(CallKind::Read, &self.path, |state, effect| {
            if effect != Effect::Full {
                return Ok(());
            }
            let bytes = state.folders[self.file.folder].file(self.file.inode).content.bytes();
            fill(&self.path, offset, buf, |offset, buf| {
                let rest = &bytes[offset.min(bytes.len() as u64) as usize..];
                let len = match (state.rng.u8(..16), rest.len().min(buf.len())) {
                    (0, _) => return Err(io::ErrorKind::Interrupted.into()),
                    (1..4, len @ 1..) => state.rng.usize(1..=len),
                    (_, len) => len,
                };
                buf[..len].copy_from_slice(&rest[..len]);
                state.counters.bytes_read += len as u64;
                Ok(len)
            })
        })
    }

    fn read_ahead(&self, _offset: u64, _len: u64) {
        self.disk.0.lock().counters.read_aheads += 1;
    }
}

impl WriteFile for Handle {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.disk.call(CallKind::Write, &self.path, |state, effect| {
            self.write(state, effect, offset, bytes, SECTOR_BYTES as u64)
        })
    }

    fn sync(&self) -> Result<()> {
        self.disk.call(CallKind::Sync, &self.path, |state, effect| {
            state.folders[self.file.folder]
                .file(self.file.inode)
                .content
                .sync(effect, &mut state.rng);
            Ok(())
        })
    }

    fn appender(self: Arc<Self>, offset: u64) -> Box<dyn Appender> {
        let window_bytes = [1, 1, 256, 4096][self.disk.0.lock().rng.usize(..4)];
        Box::new(SimAppender { handle: self, offset, window_bytes, record: Vec::new() })
    }
}

/// Like the real appenders, some extend the file with zeros a window at a time and some do not.
struct SimAppender {
    handle: Arc<Handle>,
    offset: u64,
    window_bytes: u64,
    record: Vec<u8>,
}

impl Appender for SimAppender {
    fn append(&mut self, parts: &[&[u8]]) -> Result<()> {
        self.record.clear();
        parts.iter().for_each(|part| self.record.extend_from_slice(part));
        let handle = &self.handle;
        handle.disk.call(CallKind::Write, &handle.path, |state, effect| {
            // A copy into a mapping can stop at any byte.
            handle.write(state, effect, self.offset, &self.record, 1)?;
            self.offset += self.record.len() as u64;
            let window_end = self.offset.next_multiple_of(self.window_bytes);
            if window_end <= handle.room(state) {
                state.file(handle.file).content.extend_to(window_end as usize);
            }
            Ok(())
        })
    }
}
