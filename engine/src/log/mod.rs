//! The log: one file for each generation, holding its writes in order.
//!
//! ```text
//! log    := header  padding  mark  place  padding  record*  zeros   mark at 32, records from 64
//! mark   := synced length:u64  checksum:u32
//! place  := generation:u64  checksum:u32                            for when the manifest is lost
//! record := checksum:u32  varint(length of ops)  varint(time)  ops
//! ```
//!
//! A checksum alone cannot tell a write that a crash cut short from one that has rotted since. So
//! after each sync the mark is moved up to what it covered. A bad record before the mark is damage;
//! one behind it is where the history ends. Checksums are salted with the file and offset, so that
//! neither zeros nor stale bytes pass for a record.

mod reader;
mod writer;

use tarndb_io::Timestamp;
use tarndb_sst::file::{FileId, FileKind, envelope, header};

pub(crate) use reader::{LogReader, replay};
pub(crate) use writer::{LogFile, LogWriter};

const MARK_OFFSET: u64 = 32;
const GENERATION_OFFSET: u64 = 44;
const NUMBER_BYTES: usize = 12;
pub(crate) const FIRST_RECORD_OFFSET: u64 = 64;

/// Writes that were committed together.
pub(crate) struct Record<'a> {
    /// When, if any of their families had a TTL, and otherwise 0.
    pub now: Timestamp,
    pub ops: &'a [u8],
}

fn encode_number(id: FileId, offset: u64, number: u64) -> Vec<u8> {
    let number = number.to_le_bytes();
    [&number[..], &envelope::checksum(id.salt(offset), &number).to_le_bytes()].concat()
}

/// All that comes before the first record.
pub(crate) fn encode_start(id: FileId, synced_len: u64, generation: u64) -> Vec<u8> {
    let mut start = header::encode(FileKind::Log, id);
    start.resize(MARK_OFFSET as usize, 0);
    start.extend(encode_number(id, MARK_OFFSET, synced_len));
    start.extend(encode_number(id, GENERATION_OFFSET, generation));
    start.resize(FIRST_RECORD_OFFSET as usize, 0);
    start
}
