//! What stands in for `linux.rs` on other systems: no hints, and no mapped writes.

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::MmapRaw;

pub(super) fn open_for_random_reads(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub(super) fn read_cached(_file: &File, _offset: u64, _buf: &mut [u8]) -> Option<usize> {
    None
}

pub(super) fn will_need(_file: &File, _offset: u64, _len: u64) {}

pub(super) fn write_back(_file: &File, _offset: u64, _len: u64) {}

pub(super) fn reserves_space(_file: &File) -> bool {
    false
}

pub(super) fn reserve(_file: &File, _offset: u64, _len: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn prefault(_map: &MmapRaw) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
