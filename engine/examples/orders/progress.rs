//! Shows what the job is doing. It does not use tarndb.

use std::fmt::Display;
use std::sync::LazyLock;
use std::time::Instant;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::Result;

/// Moving a bar reads the clock, which is too dear for each order.
const ORDERS_PER_STEP: usize = 10_000;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a line above the bars.
pub fn say(line: impl Display) {
    BARS.suspend(|| println!("{line}"));
}

pub fn clear() {
    _ = BARS.clear();
}

/// Runs `work`, and says how long it took.
pub fn timed<T>(what: String, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let result = work()?;
    say(format!("   {what} in {:.2} s.", start.elapsed().as_secs_f64()));
    Ok(result)
}

/// Shows on a terminal how many of `orders` have been taken.
pub fn with_bar<T>(
    name: &'static str,
    orders: impl Iterator<Item = T>,
) -> Result<impl Iterator<Item = T>> {
    let style =
        ProgressStyle::with_template("   {msg} {wide_bar} {human_pos} of {human_len} orders")?;
    let bar = BARS.add(ProgressBar::new(orders.size_hint().0 as u64));
    let bar = bar.with_style(style).with_message(name).with_finish(ProgressFinish::AndClear);
    Ok(orders.enumerate().map(move |(done, order)| {
        if done.is_multiple_of(ORDERS_PER_STEP) {
            bar.set_position(done as u64);
        }
        order
    }))
}
