//! What stands in for `ring.rs` in a build without io_uring.

use std::fs::File;

use super::batch::Read;

pub(super) fn is_available() -> bool {
    false
}

pub(super) fn read_all(_reads: &mut [Read<'_>]) -> bool {
    false
}

pub(super) fn will_need(_file: &File, _ranges: impl Iterator<Item = (u64, u64)>) -> bool {
    false
}
