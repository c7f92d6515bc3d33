//! The disk's parallel read rate: random 4 KiB direct reads, 32 in flight on io_uring.

use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use io_uring::{IoUring, opcode, types};
use rustix::fs::{OFlags, fcntl_setfl};

const PAGE_LEN: usize = 4096;
const FILE_MIB: usize = 256;
const IN_FLIGHT: usize = 32;
const READS: usize = 50_000;

#[derive(Clone, Copy)]
#[repr(align(4096))]
struct Page([u8; PAGE_LEN]);

/// Reads a second, from a scratch file in `dir`.
#[expect(unsafe_code, reason = "io_uring has no safe way to submit a read")]
pub fn measure(dir: &Path) -> Result<f64> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut file = tempfile::tempfile_in(dir)?;
    let mut chunk = vec![0; 1 << 20];
    for _ in 0..FILE_MIB {
        rng.fill(&mut chunk);
        file.write_all(&chunk)?;
    }
    file.sync_all()?;
    fcntl_setfl(&file, OFlags::DIRECT)?;

    let mut ring = IoUring::new(IN_FLIGHT as u32)?;
    // Leaked, so that returning early cannot free a page that the kernel is still filling.
    let pages = vec![Page([0; PAGE_LEN]); IN_FLIGHT].leak();
    let mut free: Vec<usize> = (0..IN_FLIGHT).collect();
    let (start, mut completed) = (Instant::now(), 0);
    while completed < READS {
        for slot in free.drain(..) {
            let offset = rng.usize(..(FILE_MIB << 20) / PAGE_LEN) * PAGE_LEN;
            let page = pages[slot].0.as_mut_ptr();
            let read = opcode::Read::new(types::Fd(file.as_raw_fd()), page, PAGE_LEN as u32)
                .offset(offset as u64)
                .build()
                .user_data(slot as u64);
            // SAFETY: the page is never freed or read, and has no other read in flight. The kernel
            // holds its own reference to the file from submission on.
            unsafe { ring.submission().push(&read) }?;
        }
        ring.submit_and_wait(1)?;
        for done in ring.completion() {
            if done.result() < 0 {
                return Err(io::Error::from_raw_os_error(-done.result()).into());
            }
            free.push(done.user_data() as usize);
            completed += 1;
        }
    }
    Ok(completed as f64 / start.elapsed().as_secs_f64())
}
