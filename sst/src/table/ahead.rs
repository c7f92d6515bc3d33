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
const MAX_AHEAD_BYTES: u64 = 8 << 20;
const AHEAD_PER_BYTE_READ: u64 = 4;

#[derive(Default)]
pub(super) struct Ahead {
    /// What has been read since the last seek, also of earlier tables.
    pub read_bytes: u64,
    /// The next hint is due when this much has been read.
    due_bytes: u64,
    /// Counts it among the folder's long scans, once it is one.
    membership: Option<Arc<()>>,
    /// Whether the indexes of the table, and of its follower, have been asked for.
    has_indexes: [bool; 2],
    /// The table that the scan goes on to.
    pub follower: Option<Arc<Table>>,
}

impl Ahead {
    pub fn restart(&mut self, read_bytes: u64) {
        (self.read_bytes, self.due_bytes) = (read_bytes, LONG_SCAN_BYTES);
    }

    /// Takes note that `window` of `table` is about to be read. All scans share `room_bytes`.
    pub fn note(&mut self, table: &Table, window: Extent, direction: Direction, room_bytes: u64) {
        self.read_bytes += window.len;
        if self.read_bytes < self.due_bytes {
            return;
        }
        let membership =
            self.membership.get_or_insert_with(|| table.file().folder().scans().clone());
        let share = room_bytes / (Arc::strong_count(membership) as u64 - 1);
        let ahead = (AHEAD_PER_BYTE_READ * self.read_bytes)
            .clamp(MIN_AHEAD_BYTES, MAX_AHEAD_BYTES)
            .min(share);
        self.due_bytes = self.read_bytes + ahead / 8;
        let blocks = table.info().blocks();
        let passed = match direction {
            Direction::Forward => window.offset.saturating_sub(blocks.offset),
            Direction::Backward => blocks.end().saturating_sub(window.end()),
        };
        let mut ask_for_indexes = |which: usize, table: &Table| {
            if !std::mem::replace(&mut self.has_indexes[which], true) {
                table.file().read_ahead(table.info().indexes());
            }
        };
        if self.read_bytes > MIN_AHEAD_BYTES {
            ask_for_indexes(0, table);
        }
        let left = hint(table, direction, passed, ahead);
        if let Some(follower) = self.follower.as_ref().filter(|_| left > 0) {
            ask_for_indexes(1, follower);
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

    file.read_ahead(Extent { offset: blocks.offset.saturating_add(skipped), len });
    bytes - len
}
