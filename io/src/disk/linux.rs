//! The system calls that only Linux has. `portable.rs` has the same functions for other systems.

use std::fs::{File, OpenOptions};
use std::io::{self, IoSliceMut};
use std::num::NonZeroU64;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use memmap2::MmapRaw;
use rustix::fs::{Advice, FallocateFlags};
use rustix::io::{Errno, ReadWriteFlags};

/// Opens a file for small reads at random places.
pub(super) fn open_for_random_reads(path: &Path) -> io::Result<File> {
    // Only the file's owner may skip the access-time check that every read otherwise makes.
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NOATIME).open(path).or_else(
        |cause| {
            if cause.kind() == io::ErrorKind::PermissionDenied {
                File::open(path)
            } else {
                Err(cause)
            }
        },
    )?;
    let _ = rustix::fs::fadvise(&file, 0, None, Advice::Random);
    Ok(file)
}

/// Reads what the page cache has at `offset`. `None` means that the file system cannot tell.
#[inline]
pub(super) fn read_cached(file: &File, offset: u64, buf: &mut [u8]) -> Option<usize> {
    match rustix::io::preadv2(file, &mut [IoSliceMut::new(buf)], offset, ReadWriteFlags::NOWAIT) {
        Ok(len) => Some(len),
        Err(Errno::AGAIN) => Some(0),
        Err(_) => None,
    }
}

/// Starts reading a range into the page cache.
pub(super) fn will_need(file: &File, offset: u64, len: u64) {
    if let Some(len) = NonZeroU64::new(len) {
        let _ = rustix::fs::fadvise(file, offset, Some(len), Advice::WillNeed);
    }
}

/// Starts writing a range to the device.
#[allow(unsafe_code)]
pub(super) fn write_back(file: &File, offset: u64, len: u64) {
    // To the kernel a length of zero means the rest of the file.
    if let (Ok(offset), Ok(len @ 1..)) = (offset.try_into(), len.try_into()) {
        // SAFETY: the call takes no memory, and the descriptor is open. Without a flag to wait it
        // does not consume a write error, which the next sync therefore still reports.
        unsafe {
            libc::sync_file_range(file.as_raw_fd(), offset, len, libc::SYNC_FILE_RANGE_WRITE)
        };
    }
}

/// Whether a write to a range that [`reserve`] took can never need more space. On a copy-on-write
/// file system it can, so only those known to overwrite in place count.
pub(super) fn reserves_space(file: &File) -> bool {
    const EXT4: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const TMPFS: u32 = 0x0102_1994;
    rustix::fs::fstatfs(file).is_ok_and(|system| matches!(system.f_type as u32, EXT4 | XFS | TMPFS))
}

/// Allocates a range, extending the file with zeros if it is shorter.
pub(super) fn reserve(file: &File, offset: u64, len: u64) -> io::Result<()> {
    Ok(rustix::io::retry_on_intr(|| {
        rustix::fs::fallocate(file, FallocateFlags::empty(), offset, len)
    })?)
}

/// Takes all of a mapping's write faults now, where a failure is an error and not a signal.
pub(super) fn prefault(map: &MmapRaw) -> io::Result<()> {
    match map.advise(memmap2::Advice::PopulateWrite) {
        // Kernels before 5.14 lack the call. The reserved space still rules out a full disk.
        Err(cause) if cause.kind() == io::ErrorKind::InvalidInput => Ok(()),
        outcome => outcome,
    }
}
