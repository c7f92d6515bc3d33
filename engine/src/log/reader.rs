//! Reads logs back, up to where their history ends.

use std::path::PathBuf;
use std::sync::Arc;

use tarndb_io::{Error, ErrorKind, ReadFile, Result};
use tarndb_sst::file::{FileId, FileKind, Folder, envelope, header};
use tarndb_sst::varint;

use super::{FIRST_RECORD_OFFSET, MARK_BYTES, MARK_OFFSET, Record, encode_mark};
use crate::manifest::LogEntry;

const READ_BYTES: u64 = 1 << 20;
/// A checksum and two varints.
const MAX_RECORD_HEADER_BYTES: u64 = 24;

/// Applies the records of `logs` in order, up to the first that a crash has lost.
pub(crate) fn replay(
    folder: &Folder,
    logs: &[LogEntry],
    mut apply: impl FnMut(Record<'_>) -> Result<()>,
) -> Result<()> {
    // Where the history ended before its time, as the error that this is if later writes were synced.
    let mut gap: Option<Error> = None;
    for entry in logs {
        let mut log = LogReader::open(folder, entry.id)?;
        if let Some(gap) = &gap {
            if log.synced_len > FIRST_RECORD_OFFSET {
                return Err(gap.clone());
            }
            continue;
        }
        while entry.len.is_none_or(|len| log.offset < len) {
            let offset = log.offset;
            let Some(record) = log.next()? else { break };
            apply(record).map_err(|error| match error.kind() {
                ErrorKind::Corruption => Error::corruption(&log.path, offset, error),
                _ => error,
            })?;
        }
        let lost = || Error::corruption(&log.path, log.offset, "a record that was synced is lost");
        if log.offset < log.synced_len.min(entry.len.unwrap_or(u64::MAX)) {
            return Err(lost());
        }
        gap = entry.len.is_some_and(|len| log.offset < len).then(lost);
    }
    Ok(())
}

struct LogReader {
    id: FileId,
    path: PathBuf,
    file: Arc<dyn ReadFile>,
    synced_len: u64,
    /// Where the next record starts.
    offset: u64,
    window: Vec<u8>,
    window_offset: u64,
}

impl LogReader {
    fn open(folder: &Folder, id: FileId) -> Result<Self> {
        let path = folder.path_of(FileKind::Log, id);
        let file = header::open(folder, FileKind::Log, id)?;
        let mut mark = [0; MARK_BYTES];
        file.read_at(MARK_OFFSET, &mut mark)?;
        let synced_len = u64::from_le_bytes(mark.as_chunks().0[0]);
        // A sector is written whole or not at all, so no crash explains a bad mark.
        if encode_mark(id, synced_len) != mark {
            return Err(Error::corruption(
                &path,
                MARK_OFFSET,
                "the checksum of the synced length does not match",
            ));
        }
        if file.size() < FIRST_RECORD_OFFSET {
            return Err(Error::corruption(&path, file.size(), "the file ends within its header"));
        }
        Ok(Self {
            id,
            path,
            file,
            synced_len,
            offset: FIRST_RECORD_OFFSET,
            window: Vec::new(),
            window_offset: 0,
        })
    }

    /// The next `len` bytes, or as many as the file has.
    fn peek(&mut self, len: u64) -> Result<&[u8]> {
        let rest = self.file.size() - self.offset;
        let len = len.min(rest);
        if self.offset + len > self.window_offset + self.window.len() as u64 {
            self.window.resize(len.max(READ_BYTES).min(rest) as usize, 0);
            self.window_offset = self.offset;
            self.file.read_at(self.offset, &mut self.window)?;
        }
        Ok(&self.window
            [(self.offset.saturating_sub(self.window_offset) as usize).min(self.window.len())..]
            [..len as usize])
    }

    /// The next record, if it is whole.
    fn next(&mut self) -> Result<Option<Record<'_>>> {
        let rest = self.file.size() - self.offset;
        let Some((header_len, ops_len, now)) = parse_header(self.peek(MAX_RECORD_HEADER_BYTES)?)
        else {
            return Ok(None);
        };
        let Some(len) =
            ops_len.checked_add(header_len as u64).filter(|&len| ops_len > 0 && len <= rest)
        else {
            return Ok(None);
        };
        let salt = self.id.salt(self.offset);
        let (checksum, covered) = self.peek(len)?.split_at(4);
        if envelope::checksum(salt, covered).to_le_bytes() != checksum {
            return Ok(None);
        }
        let start = (self.offset - self.window_offset) as usize;
        self.offset += len;
        Ok(Some(Record { now, ops: &self.window[start + header_len..start + len as usize] }))
    }
}

/// The length of a record's header, that of its ops, and its time.
fn parse_header(bytes: &[u8]) -> Option<(usize, u64, u64)> {
    let mut rest = bytes.get(4..)?;
    let (ops_len, now) = (varint::take(&mut rest)?, varint::take(&mut rest)?);
    Some((bytes.len() - rest.len(), ops_len, now))
}
