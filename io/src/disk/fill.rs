//! Turning reads that may come back short into one that does not.

use std::io;
use std::path::Path;

use crate::{Error, Result};

/// Fills `buf` from `offset` of the file at `path`, by as many calls of `read_some` as it takes.
#[inline]
pub(crate) fn fill(
    path: &Path,
    mut offset: u64,
    mut buf: &mut [u8],
    mut read_some: impl FnMut(u64, &mut [u8]) -> io::Result<usize>,
) -> Result<()> {
    if !is_addressable(offset, buf.len()) {
        return Err(ends_early(path, offset, buf.len()));
    }
    while !buf.is_empty() {
        match read_some(offset, buf) {
            Ok(0) => return Err(ends_early(path, offset, buf.len())),
            Ok(len) => {
                offset += len as u64;
                buf = &mut buf[len..];
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(Error::io(&format!("read offset {offset} of"), path, cause)),
        }
    }
    Ok(())
}

/// Whether a file could hold the range. The kernel takes offsets as signed, and some calls take
/// -1 for the file's cursor, so a damaged offset must not reach it.
#[inline]
pub(super) fn is_addressable(offset: u64, len: usize) -> bool {
    offset.saturating_add(len as u64) <= i64::MAX as u64
}

#[cold]
fn ends_early(path: &Path, offset: u64, missing: usize) -> Error {
    Error::corruption(
        path,
        offset,
        format_args!("the file ends where {missing} more bytes should be"),
    )
}
