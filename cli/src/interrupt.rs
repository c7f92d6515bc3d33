//! Turns Ctrl-C into a failure, so that a command takes back what it has done.

use std::io::{self, Read, Write};
use std::process;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use tarndb::Transfer;

use crate::output::tell;

/// What a shell reports of a command that Ctrl-C has ended.
pub const STATUS: u8 = 130;

static TRANSFER: LazyLock<Transfer> = LazyLock::new(Transfer::default);

/// From now on Ctrl-C cancels the returned transfer, and fails every [`Interruptible`].
pub fn catch() -> Result<Transfer> {
    let handler = || {
        if has_come() {
            process::exit(STATUS.into());
        }
        TRANSFER.cancel();
        tell("tarndb: cancelling; Ctrl-C again quits without clearing up");
    };
    ctrlc::set_handler(handler).context("cannot catch Ctrl-C")?;
    Ok(TRANSFER.clone())
}

pub fn has_come() -> bool {
    TRANSFER.check().is_err()
}

/// A reader or writer that fails after Ctrl-C.
pub struct Interruptible<T>(pub T);

fn check() -> io::Result<()> {
    // Not `ErrorKind::Interrupted`, which callers take as a reason to try again.
    TRANSFER.check().map_err(io::Error::other)
}

impl<T: Read> Read for Interruptible<T> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        check().and_then(|()| self.0.read(buf))
    }
}

impl<T: Write> Write for Interruptible<T> {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        check().and_then(|()| self.0.write(buf))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
