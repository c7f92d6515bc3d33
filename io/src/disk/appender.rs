//! Adding small records to a file without a system call for each.
//!
//! Records are copied into a shared mapping, which the page cache keeps when the process dies. A
//! store that finds no room on the disk raises SIGBUS, so only a [`Window`] of reserved space is
//! ever mapped. Where none can be had, records go by positional writes, which report errors.

use std::sync::Arc;

use super::mapping::Window;
use super::os;
use super::writer::Writer;
use crate::{Appender, Result, WriteFile};

/// Windows grow with the file between these sizes, so that a short log stays small.
const MIN_WINDOW_BYTES: u64 = 64 << 10;
const MAX_WINDOW_BYTES: u64 = 1 << 20;

/// From this size on, a system call costs less than faulting in a record's pages.
const HUGE_RECORD_BYTES: usize = 16 << 10;

/// The most that a file takes once an [`Appender`] has written up to `end`.
pub fn appended_size(end: u64) -> u64 {
    end.next_multiple_of(end.clamp(MIN_WINDOW_BYTES, MAX_WINDOW_BYTES).next_power_of_two())
}

pub(super) struct DiskAppender {
    writer: Arc<Writer>,
    offset: u64,
    window: Option<Window>,
    /// No window is mapped for a record that starts before this offset.
    map_from: u64,
    /// Joins a record's parts for a positional write.
    joined: Vec<u8>,
}

impl DiskAppender {
    pub(super) fn new(writer: Arc<Writer>, offset: u64) -> Self {
        let map_from = if os::reserves_space(&writer.file) { 0 } else { u64::MAX };
        Self { writer, offset, window: None, map_from, joined: Vec::new() }
    }

    /// Copies what fits of `bytes` into the window, and returns the rest.
    #[inline]
    fn copy<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let len = self.window.as_mut().map_or(0, |window| window.write(self.offset, bytes));
        self.offset += len as u64;
        &bytes[len..]
    }

    /// Writes `first` and then `others`, for which the window has no room.
    #[inline(never)]
    fn append_past_window(&mut self, first: &[u8], others: &[&[u8]]) -> Result<()> {
        self.window = None;
        let len = first.len() + others.iter().map(|part| part.len()).sum::<usize>();
        let mut parts = [first].into_iter().chain(others.iter().copied());
        if len < HUGE_RECORD_BYTES && self.map_window(len as u64) {
            parts.for_each(|part| _ = self.copy(part));
            return Ok(());
        }
        parts.try_for_each(|part| self.join(part))?;
        self.write_joined()
    }

    /// Tries to map at least the next `len` bytes.
    fn map_window(&mut self, len: u64) -> bool {
        if self.offset < self.map_from {
            return false;
        }
        let end = appended_size(self.offset + len);
        self.window =
            Window::reserve(&self.writer.file, self.offset, (end - self.offset) as usize).ok();
        // A disk without room for a window may have room for records, and more room later.
        self.map_from = end;
        self.window.is_some()
    }

    fn join(&mut self, part: &[u8]) -> Result<()> {
        if self.joined.len() + part.len() > HUGE_RECORD_BYTES {
            self.write_joined()?;
        }
        if part.len() > HUGE_RECORD_BYTES {
            self.writer.write_at(self.offset, part)?;
            self.offset += part.len() as u64;
        } else {
            self.joined.extend_from_slice(part);
        }
        Ok(())
    }

    fn write_joined(&mut self) -> Result<()> {
        self.writer.write_at(self.offset, &self.joined)?;
        self.offset += self.joined.len() as u64;
        self.joined.clear();
        Ok(())
    }
}

impl Appender for DiskAppender {
    fn append(&mut self, parts: &[&[u8]]) -> Result<()> {
        for (index, part) in parts.iter().enumerate() {
            let rest = self.copy(part);
            if !rest.is_empty() {
                return self.append_past_window(rest, &parts[index + 1..]);
            }
        }
        Ok(())
    }
}
