//! Fetches ahead of a scan of tables that lie in an object store.
//!
//! A request takes as long as megabytes do, so many must be on their way at once, also across the
//! end of a table. They cost money and cache, so how far it goes grows with how far the scan has.

use std::sync::Arc;

use super::Table;
use crate::file::Extent;
use crate::key::Direction;

/// A scan that has read less than this is a short one.
const LONG_SCAN_BYTES: u64 = 24 << 10;
const MIN_AHEAD_BYTES: u64 = 256 << 10;
const AHEAD_PER_BYTE_READ: u64 = 4;

#[derive(Default)]
pub(super) struct Ahead {
    /// What has been read since the last seek, also of earlier tables.
    pub read_bytes: u64,
    /// The next hint is due when this much has been read.
    due_bytes: u64,
    /// The table that the scan goes on to.
    pub follower: Option<Arc<Table>>,
}

impl Ahead {
    pub fn restart(&mut self, read_bytes: u64) {
        (self.read_bytes, self.due_bytes) = (read_bytes, LONG_SCAN_BYTES);
    }

    /// Takes note that `window` of `table` is about to be read. At most `most_bytes` are fetched.
    pub fn note(&mut self, table: &Table, window: Extent, direction: Direction, most_bytes: u64) {
        self.read_bytes += window.len;
        if self.read_bytes < self.due_bytes {
            return;
        }
        let ahead = (AHEAD_PER_BYTE_READ * self.read_bytes).max(MIN_AHEAD_BYTES).min(most_bytes);
        self.due_bytes = self.read_bytes + ahead / 8;
        let blocks = table.info().blocks();
        let passed = match direction {
            Direction::Forward => window.offset.saturating_sub(blocks.offset),
            Direction::Backward => blocks.end().saturating_sub(window.end()),
        };
        let left = hint(table, direction, passed, ahead);
        if let Some(follower) = self.follower.as_ref().filter(|_| left > 0) {
            hint(follower, direction, 0, left);
        }
    }
}

/// Asks for `bytes` of blocks after the `passed` ones, and returns how many the table is short of.
fn hint(table: &Table, direction: Direction, passed: u64, bytes: u64) -> u64 {
    let (blocks, file) = (table.info().blocks(), table.file());
    let rest = blocks.len.saturating_sub(passed);
    let len = bytes.min(rest);
    let skipped = if direction == Direction::Forward { passed } else { rest - len };
    if bytes > MIN_AHEAD_BYTES || passed == 0 {
        file.read_ahead(table.info().indexes());
    }
    file.read_ahead(Extent { offset: blocks.offset.saturating_add(skipped), len });
    bytes - len
}
