//! The log: one file for each generation, holding its writes in order.
//!
//! ```text
//! log    := header  padding  mark  padding  record*  zeros     the mark at 32, records from 64
//! mark   := synced length:u64  checksum:u32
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
use tarndb_sst::file::{FileId, envelope};

pub(crate) use reader::replay;
pub(crate) use writer::{LogFile, LogWriter};

const MARK_OFFSET: u64 = 32;
const MARK_BYTES: usize = 12;
const FIRST_RECORD_OFFSET: u64 = 64;

/// Writes that were committed together.
pub(crate) struct Record<'a> {
    /// When, if any of their families had a TTL, and otherwise 0.
    pub now: Timestamp,
    pub ops: &'a [u8],
}

fn encode_mark(id: FileId, synced_len: u64) -> Vec<u8> {
    let len = synced_len.to_le_bytes();
    [&len[..], &envelope::checksum(id.salt(MARK_OFFSET), &len).to_le_bytes()].concat()
}
