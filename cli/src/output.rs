//! Results go to standard output; messages and progress go to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::text::Harmless;

const BUFFER_BYTES: usize = 64 << 10;

/// The [`progress`] of a known number of bytes.
pub const BYTES_BAR: &str = "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left";

pub type Out = BufWriter<StdoutLock<'static>>;

/// Lends buffered standard output to `write`, and reports a failure to write any of it.
pub fn print(write: impl FnOnce(&mut Out) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
    let written = write(&mut out).and_then(|()| Ok(out.flush()?));
    written.map_err(|error| match error.is::<io::Error>() {
        true => error.context("cannot write the output"),
        false => error,
    })
}

/// Whether the reader has left, as `head` does once it has enough.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Says something to the user, if there still is one.
pub fn tell(message: impl Display) {
    _ = writeln!(io::stderr(), "{}", Harmless(message));
}

/// Shows on a terminal only, and is gone once it is dropped.
pub fn progress(template: &str, len: Option<u64>) -> Result<ProgressBar> {
    let bar = len.map_or_else(ProgressBar::no_length, ProgressBar::new);
    let bar = bar.with_style(ProgressStyle::with_template(template)?);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    Ok(bar.with_finish(ProgressFinish::AndClear))
}

/// "1 key", or "1,000 keys".
pub fn count(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", indicatif::HumanCount(number), if number == 1 { one } else { many })
}
