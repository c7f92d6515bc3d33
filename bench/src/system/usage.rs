//! What this process has used, over all its threads.

use std::fs;

use rustix::time::{ClockId, clock_gettime};

pub fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// Counted as pages are dirtied, so writes through a mapping count too.
pub fn written_bytes() -> Option<u64> {
    field("/proc/self/io", "write_bytes:")
}

pub fn peak_rss_bytes() -> Option<u64> {
    Some(field("/proc/self/status", "VmHWM:")? << 10)
}

fn field(file: &str, name: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
