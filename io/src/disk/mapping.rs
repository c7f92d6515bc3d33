//! Files mapped into memory.

#![allow(unsafe_code)]

use std::fs::File;
use std::{io, ptr};

use memmap2::{Mmap, MmapOptions, MmapRaw};

use super::os;

/// Maps all of a file that no longer changes.
pub(super) fn map_unchanging(file: &File) -> io::Result<Mmap> {
    // SAFETY: `FileSystem::open` is for files that no longer change, and `create` replaces a file
    // instead of truncating it. Whoever opts into mapped reads vouches for other processes.
    unsafe { Mmap::map(file) }
}

/// A writable range of a file whose space is allocated and whose pages are present.
pub(super) struct Window {
    map: MmapRaw,
    start: u64,
}

impl Window {
    /// Maps `len` bytes from `start`, of a file for which [`os::reserves_space`] holds.
    pub(super) fn reserve(file: &File, start: u64, len: usize) -> io::Result<Self> {
        os::reserve(file, start, len as u64)?;
        let map = MmapOptions::new().offset(start).len(len).map_raw(file)?;
        os::prefault(&map)?;
        Ok(Self { map, start })
    }

    /// Writes as much of `bytes` at the file's `offset` as lies in the window, and says how much.
    #[inline]
    pub(super) fn write(&mut self, offset: u64, bytes: &[u8]) -> usize {
        let at = offset.wrapping_sub(self.start).min(self.map.len() as u64) as usize;
        let len = bytes.len().min(self.map.len() - at);
        // SAFETY: `at + len` is within the mapping. No reference into it is ever made, so `bytes`
        // is elsewhere, and the kernel may read or write the same pages meanwhile.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.map.as_mut_ptr().add(at), len) };
        len
    }
}
