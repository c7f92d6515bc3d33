//! Reads logs back, up to where their history ends.

use std::path::PathBuf;
use std::sync::Arc;

use tarndb_io::{Error, ErrorKind, ReadFile, Result};
use tarndb_sst::file::{FileId, FileKind, Folder, envelope, header};
use tarndb_sst::varint;

use super::{
    FIRST_RECORD_OFFSET, GENERATION_OFFSET, MARK_OFFSET, NUMBER_BYTES, Record, encode_number,
};
use crate::manifest::LogEntry;
use crate::write::Encoded;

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
        let mut log =
            LogReader::new(folder, entry.id, header::open(folder, FileKind::Log, entry.id)?)?;
        let synced_len = log.synced_len()?;
        if let Some(gap) = &gap {
            if synced_len > FIRST_RECORD_OFFSET {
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
        if log.offset < synced_len.min(entry.len.unwrap_or(u64::MAX)) {
            return Err(lost());
        }
        gap = entry.len.is_some_and(|len| log.offset < len).then(lost);
    }
    Ok(())
}

pub(crate) struct LogReader {
    id: FileId,
    pub path: PathBuf,
    pub file: Arc<dyn ReadFile>,
    /// Where the next record starts.
    pub offset: u64,
    window: Vec<u8>,
    window_offset: u64,
}

impl LogReader {
    /// Starts at the first record of `file`, whose header is the caller's to check.
    pub fn new(folder: &Folder, id: FileId, file: Arc<dyn ReadFile>) -> Result<Self> {
        let path = folder.path_of(FileKind::Log, id);
        if file.size() < FIRST_RECORD_OFFSET {
            return Err(Error::corruption(&path, file.size(), "the file ends within its header"));
        }
        let offset = FIRST_RECORD_OFFSET;
        Ok(Self { id, path, file, offset, window: Vec::new(), window_offset: 0 })
    }

    pub fn synced_len(&self) -> Result<u64> {
        self.number_at(MARK_OFFSET, "synced length")
    }

    pub fn generation(&self) -> Result<u64> {
        self.number_at(GENERATION_OFFSET, "generation")
    }

    fn number_at(&self, offset: u64, name: &str) -> Result<u64> {
        let mut bytes = [0; NUMBER_BYTES];
        self.file.read_at(offset, &mut bytes)?;
        let number = u64::from_le_bytes(bytes.as_chunks().0[0]);
        // A sector is written whole or not at all, so no crash explains a bad one.
        if encode_number(self.id, offset, number) != bytes {
            let what = format!("the checksum of the {name} does not match");
            return Err(Error::corruption(&self.path, offset, what));
        }
        Ok(number)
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

    /// The length of the next record's header, its whole length and its time, if it fits the file.
    fn claim(&mut self) -> Result<Option<(usize, u64, u64)>> {
        let rest = self.file.size() - self.offset;
        let header = parse_header(self.peek(MAX_RECORD_HEADER_BYTES)?);
        Ok(header.and_then(|(header_len, ops_len, now)| {
            let len = ops_len.checked_add(header_len as u64)?;
            (ops_len > 0 && len <= rest).then_some((header_len, len, now))
        }))
    }

    /// Moves from a bad record to the next whole one, and says whether there is one.
    pub fn resume(&mut self) -> Result<bool> {
        for offset in self.offset + 1..self.file.size() {
            self.offset = offset;
            // Decoding rejects a false start at once, where a checksum covers all that it claims.
            if let Some((header_len, len, _)) = self.claim()?
                && Encoded::parse(&self.peek(len)?[header_len..]).is_ok()
                && self.next()?.is_some()
            {
                self.offset = offset;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The next record, if it is whole.
    pub fn next(&mut self) -> Result<Option<Record<'_>>> {
        let Some((header_len, len, now)) = self.claim()? else { return Ok(None) };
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
