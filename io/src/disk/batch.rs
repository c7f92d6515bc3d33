//! Many reads at once.
//!
//! A ring gains nothing on bytes in the page cache, so a batch is read one call at a time for as
//! long as it finds them there. From the first miss on, the rest go to the device together.
//!
//! Only `read_at` decides that a read has failed. The faster ways fill what they can and leave the
//! rest to it, so short reads, errors and the end of a file are handled in one place.

use std::any::Any;
use std::mem;

use super::fill::is_addressable;
use super::reader::Reader;
use super::{os, ring};
use crate::{ReadFile, ReadRequest, Result};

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

    fn finish(&mut self) -> Result<()> {
        self.reader.read_at(self.offset, self.buf)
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
            let is_last = index + 1 == count;
            let cached = if is_last {
                None
            } else {
                os::read_cached(&read.reader.file, read.offset, read.buf)
            };
            let Some(len) = cached else {
                read.finish()?;
                continue;
            };
            read.advance(len);
        }
        if !read.buf.is_empty() {
            cold.push(read);
        }
    }
    if cold.len() > 1 && !(io_uring && ring::read_all(&mut cold)) {
        // Hints put the reads in flight together too, at two system calls each.
        cold.iter()
            .for_each(|read| os::will_need(&read.reader.file, read.offset, read.buf.len() as u64));
    }
    cold.iter_mut().try_for_each(Read::finish)
}
