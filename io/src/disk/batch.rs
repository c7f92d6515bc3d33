//! Many reads at once.
//!
//! A ring gains nothing on bytes in the page cache, so a batch is read one call at a time for as
//! long as it finds them there. From the first miss on, the rest go to the device together.
//!
//! Only `read_at` decides that a read has failed. The faster ways fill what they can and leave the
//! rest to it, so short reads, errors and the end of a file are handled in one place.

use std::any::Any;
use std::cell::Cell;
use std::mem;

use super::fill::is_addressable;
use super::reader::Reader;
use super::{os, ring};
use crate::{ReadFile, ReadRequest, Result};

/// Asking the page cache costs about 8% more than a plain read. After this many reads without a
/// miss, a batch is unlikely to hold two, so only one read in [`SAMPLE_INTERVAL`] still asks.
const WARM_STREAK: u64 = 256;
const SAMPLE_INTERVAL: u64 = 8;

/// Below this many reads, hints followed by plain reads finish sooner than a ring does.
const MIN_RING_READS: usize = 32;

thread_local! {
    /// This thread's batched reads since the last one known to have missed the page cache.
    static STREAK: Cell<u64> = const { Cell::new(0) };
}

/// What is left to do of one request. Its range is addressable.
pub(super) struct Read<'a> {
    pub(super) reader: &'a Reader,
    pub(super) offset: u64,
    pub(super) buf: &'a mut [u8],
}

impl Read<'_> {
    /// Records that the first `len` bytes are filled.
    pub(super) fn advance(&mut self, len: usize) {
        self.offset += len as u64;
        self.buf = &mut mem::take(&mut self.buf)[len..];
    }

    /// Reads what needs no wait for the device, or everything if it does not pay to ask.
    fn start(&mut self) -> Result<()> {
        let streak = STREAK.replace(STREAK.get() + 1);
        if (streak < WARM_STREAK || streak.is_multiple_of(SAMPLE_INTERVAL))
            && let Some(len) = os::read_cached(&self.reader.file, self.offset, self.buf)
        {
            self.advance(len);
            return Ok(());
        }
        self.finish()
    }

    fn finish(&mut self) -> Result<()> {
        self.reader.read_at(self.offset, mem::take(&mut self.buf))
    }
}

pub(super) fn read_many(requests: &mut [ReadRequest<'_>], io_uring: bool) -> Result<()> {
    let mut cold = Vec::new();
    let count = requests.len();
    for (index, request) in requests.iter_mut().enumerate() {
        let (file, offset, buf) = (request.file, request.offset, &mut *request.buf);
        let Some(reader) =
            (file as &dyn Any).downcast_ref().filter(|_| is_addressable(offset, buf.len()))
        else {
            file.read_at(offset, buf)?;
            continue;
        };
        let mut read = Read { reader, offset, buf };
        if cold.is_empty() {
            // The last read has no others to overlap with.
            if index + 1 == count { read.finish()? } else { read.start()? }
        }
        if !read.buf.is_empty() {
            STREAK.set(0);
            cold.push(read);
        }
    }
    let is_read = io_uring && cold.len() >= MIN_RING_READS && ring::read_all(&mut cold);
    if !is_read && cold.len() > 1 {
        // Hints put the reads in flight together too, at two system calls each.
        cold.iter()
            .for_each(|read| os::will_need(&read.reader.file, read.offset, read.buf.len() as u64));
    }
    cold.iter_mut().try_for_each(Read::finish)
}
