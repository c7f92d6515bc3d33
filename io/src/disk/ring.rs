//! Reads and read-ahead hints through io_uring, on one ring a thread.
//!
//! Invariants:
//! - No read is in flight or queued outside [`Ring::read_all`], so the kernel never writes to a
//!   buffer that has gone back to its owner. Hints may be, as they name no memory.
//! - At most [`READS_IN_FLIGHT`] reads and [`HINTS_IN_FLIGHT`] hints are unreaped, so neither
//!   queue can overflow.
//! - A ring that the kernel has refused once is dropped, and the thread does without.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::time::Duration;
use std::{io, process, thread};

use io_uring::types::Fd;
use io_uring::{IoUring, Probe, opcode};

use super::batch::Read;

const READS_IN_FLIGHT: usize = 128;
const HINTS_IN_FLIGHT: usize = 128;

/// The kernel holds back a submission's reads until it has prepared them all, while the device idles.
const READS_A_SUBMISSION: usize = 8;

/// The tag of a hint's completion. That of a read is its index in the batch.
const HINT: u64 = u64::MAX;

thread_local! {
    static RING: RefCell<Option<Ring>> = RefCell::new(Ring::new());
}

/// Whether this thread has a ring.
pub(super) fn is_available() -> bool {
    with_ring(|_| Ok(()))
}

/// Tries each read once and advances it by what arrived. False if the ring could not be used.
pub(super) fn read_all(reads: &mut [Read<'_>]) -> bool {
    with_ring(|ring| ring.read_all(reads))
}

/// Has a kernel thread read `ranges` into the page cache. False if the ring could not be used.
pub(super) fn will_need(file: &File, ranges: impl Iterator<Item = (u64, u64)>) -> bool {
    with_ring(|ring| ring.will_need(file, ranges))
}

fn with_ring(work: impl FnOnce(&mut Ring) -> io::Result<()>) -> bool {
    let run = |slot: &RefCell<Option<Ring>>| {
        let mut slot = slot.borrow_mut();
        // A forked child shares the queues with its parent and must not touch them.
        if slot.as_ref().is_some_and(|ring| ring.process != process::id()) {
            *slot = Ring::new();
        }
        if slot.as_mut().is_some_and(|ring| work(ring).is_err()) {
            *slot = None;
        }
        slot.is_some()
    };
    RING.try_with(run).unwrap_or(false)
}

struct Ring {
    uring: IoUring,
    unreaped_hints: usize,
    process: u32,
}

impl Ring {
    fn new() -> Option<Self> {
        let entries = (READS_IN_FLIGHT + HINTS_IN_FLIGHT) as u32;
        // The flag, from Linux 5.19, keeps completions from interrupting the thread.
        let uring: IoUring = IoUring::builder()
            .setup_coop_taskrun()
            .build(entries)
            .or_else(|_| IoUring::new(entries))
            .ok()?;
        let mut probe = Probe::new();
        uring.submitter().register_probe(&mut probe).ok()?;
        let capable =
            probe.is_supported(opcode::Read::CODE) && probe.is_supported(opcode::Fadvise::CODE);
        // A sandbox may allow making a ring and still forbid entering it.
        (capable && uring.submit().is_ok()).then(|| Self {
            uring,
            unreaped_hints: 0,
            process: process::id(),
        })
    }

    /// After an error the ring must be dropped, as it may hold reads that were never submitted.
    /// Nothing in here may panic or return while a read is in flight.
    fn read_all(&mut self, reads: &mut [Read<'_>]) -> io::Result<()> {
        let (mut next, mut unreaped) = (0, 0);
        while next < reads.len() || unreaped > 0 {
            let mut queue = self.uring.submission();
            while unreaped < READS_IN_FLIGHT
                && queue.len() < READS_A_SUBMISSION
                && let Some(read) = reads.get_mut(next)
            {
                let len = read.buf.len().min(i32::MAX as usize) as u32;
                let entry =
                    opcode::Read::new(Fd(read.reader.file.as_raw_fd()), read.buf.as_mut_ptr(), len);
                // SAFETY: the buffer and file are borrowed for this whole call, which does not
                // touch the buffer or end until the read is reaped or can never be submitted.
                if unsafe { queue.push(&entry.offset(read.offset).build().user_data(next as u64)) }
                    .is_err()
                {
                    break;
                }
                next += 1;
                unreaped += 1;
            }
            drop(queue);
            let wanted = if next == reads.len() {
                unreaped
            } else {
                usize::from(unreaped == READS_IN_FLIGHT)
            };
            match self.uring.submit_and_wait(wanted) {
                Err(cause) if cause.kind() != io::ErrorKind::Interrupted => {
                    self.outwait(reads, unreaped);
                    return Err(cause);
                }
                _ => unreaped -= self.reap(reads),
            }
        }
        Ok(())
    }

    /// Waits, without entering the ring, for those `unreaped` reads that the kernel has taken.
    #[cold]
    fn outwait(&mut self, reads: &mut [Read<'_>], unreaped: usize) {
        // Reads are queued behind any hints, so they are the last to be taken.
        let mut in_flight = unreaped.saturating_sub(self.uring.submission().len());
        while in_flight > 0 {
            // The kernel posts completions on the way out of any system call.
            thread::sleep(Duration::from_micros(100));
            in_flight -= self.reap(reads);
        }
    }

    /// Takes all completions, and returns how many were of reads.
    fn reap(&mut self, reads: &mut [Read<'_>]) -> usize {
        let mut count = 0;
        for completion in self.uring.completion() {
            if completion.user_data() == HINT {
                self.unreaped_hints -= 1;
            } else if let Some(read) = reads.get_mut(completion.user_data() as usize) {
                read.advance(usize::try_from(completion.result()).unwrap_or(0).min(read.buf.len()));
                count += 1;
            }
        }
        count
    }

    fn will_need(
        &mut self,
        file: &File,
        ranges: impl Iterator<Item = (u64, u64)>,
    ) -> io::Result<()> {
        self.reap(&mut []);
        let mut queue = self.uring.submission();
        // With this many outstanding the device is behind, and more hints would not help it.
        for (offset, len) in ranges.take(HINTS_IN_FLIGHT - self.unreaped_hints) {
            let entry =
                opcode::Fadvise::new(Fd(file.as_raw_fd()), len as _, libc::POSIX_FADV_WILLNEED);
            // SAFETY: a hint names no memory. If the descriptor is closed or reused before the
            // kernel looks it up, the hint fails or warms another file, and neither does harm.
            if unsafe { queue.push(&entry.offset(offset).build().user_data(HINT)) }.is_ok() {
                self.unreaped_hints += 1;
            }
        }
        drop(queue);
        self.uring.submit().map(drop)
    }
}
