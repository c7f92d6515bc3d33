//! Appends to a log, and syncs it.

use std::sync::Arc;

use parking_lot::Mutex;
use tarndb_io::{Appender, Counter, Result, Timestamp, WriteFile};
use tarndb_sst::file::{FileKind, Folder, StoredFile, envelope};
use tarndb_sst::varint;

use super::{FIRST_RECORD_OFFSET, MARK_OFFSET, encode_number, encode_start};
use crate::Durability;

/// A log that is synced at every write is filled with zeros this far ahead, in growing steps. A
/// sync of blocks that the file already has need not wait for the file system's journal.
const ZEROS_AHEAD_BYTES: std::ops::Range<u64> = 8 << 10..256 << 10;
const MAX_UNMARKED_BYTES: u64 = 4 << 10;
const MAX_KEPT_RECORD_BYTES: usize = 1 << 20;

/// A log as those who sync it see it.
pub(crate) struct LogFile {
    file: Arc<dyn WriteFile>,
    stored: Arc<StoredFile>,
    /// How much is durable. Once a sync has failed, the system may have dropped the rest for good,
    /// so the failure stays.
    synced_len: Mutex<Result<u64>>,
}

impl LogFile {
    pub fn stored(&self) -> &Arc<StoredFile> {
        &self.stored
    }

    /// Makes the first `len` bytes durable. All older logs must be so already.
    pub fn sync(&self, len: u64, syncs: &Counter) -> Result<()> {
        let mut synced_len = self.synced_len.lock();
        if synced_len.clone()? >= len {
            return Ok(());
        }
        syncs.add(1);
        *synced_len = self.file.sync().map(|()| len);
        synced_len.clone()?;
        // The next sync carries the mark to disk. Without it the writes are just as safe.
        let mark = encode_number(self.stored.id(), MARK_OFFSET, len);
        if let Err(error) = self.file.write_at(MARK_OFFSET, &mark) {
            tracing::warn!(%error, "the log's mark stays behind");
        }
        Ok(())
    }

    /// Like [`sync`](Self::sync), where no other may follow soon. Until the mark is durable, damage
    /// to what this covers would pass for a torn tail, so if that is much the mark is synced too.
    pub fn sync_with_mark(&self, len: u64, syncs: &Counter) -> Result<()> {
        let before = self.synced_len.lock().clone()?;
        self.sync(len, syncs)?;
        if len.saturating_sub(before) > MAX_UNMARKED_BYTES {
            let mut synced_len = self.synced_len.lock();
            synced_len.clone()?;
            syncs.add(1);
            self.file.sync().inspect_err(|error| *synced_len = Err(error.clone()))?;
        }
        Ok(())
    }
}

pub(crate) struct LogWriter {
    log: Arc<LogFile>,
    sink: Sink,
    len: u64,
    last_record_offset: u64,
    record: Vec<u8>,
}

enum Sink {
    Appender(Box<dyn Appender>),
    /// Positional writes over zeros, which reach to here.
    Zeroed(u64),
}

impl LogWriter {
    /// Makes an empty log, which is removed again unless a manifest comes to list it.
    pub fn create(folder: &Arc<Folder>, durability: Durability, generation: u64) -> Result<Self> {
        let id = folder.new_id()?;
        let stored = StoredFile::listed(folder, FileKind::Log, id, 0, Vec::new());
        stored.set_listed(false);
        let file = folder.env().fs.create(&stored.path())?;
        file.write_at(0, &encode_start(id, FIRST_RECORD_OFFSET, generation))?;
        file.sync()?;
        let len = FIRST_RECORD_OFFSET;
        let sink = if durability == Durability::Sync {
            Sink::Zeroed(len)
        } else {
            Sink::Appender(file.clone().appender(len))
        };
        let log = Arc::new(LogFile { file, stored, synced_len: Mutex::new(Ok(len)) });
        Ok(Self { log, sink, len, last_record_offset: len, record: Vec::new() })
    }

    pub fn file(&self) -> &Arc<LogFile> {
        &self.log
    }

    /// Where the last whole record ends.
    #[inline]
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Adds a record. After a failure the log must not be added to again.
    #[inline]
    pub fn append(&mut self, now: Timestamp, ops: &[u8]) -> Result<()> {
        let record = &mut self.record;
        record.clear();
        record.extend_from_slice(&[0; 4]);
        varint::put(record, ops.len() as u64);
        varint::put(record, now);
        record.extend_from_slice(ops);
        let checksum = envelope::checksum(self.log.stored.id().salt(self.len), &record[4..]);
        record[..4].copy_from_slice(&checksum.to_le_bytes());
        let end = self.len + record.len() as u64;
        match &mut self.sink {
            Sink::Appender(appender) => appender.append(&[record])?,
            Sink::Zeroed(zeroed) => {
                if end > *zeroed && (record.len() as u64) < ZEROS_AHEAD_BYTES.start {
                    *zeroed = (end + end.clamp(ZEROS_AHEAD_BYTES.start, ZEROS_AHEAD_BYTES.end))
                        .next_multiple_of(4096);
                    record.resize((*zeroed - self.len) as usize, 0);
                }
                self.log.file.write_at(self.len, record)?;
            }
        }
        if record.capacity() > MAX_KEPT_RECORD_BYTES {
            *record = Vec::new();
        }
        (self.last_record_offset, self.len) = (self.len, end);
        Ok(())
    }

    /// Leaves the last record out of the length. The log must not be added to again.
    pub fn disown_last_record(&mut self) {
        self.len = self.last_record_offset;
    }
}
