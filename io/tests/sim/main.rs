//! The ways in which the simulated disk crashes and fails.

#![allow(clippy::unwrap_used)]

mod crashes;
mod faults;
mod harness;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use tarndb_io::sim::SimDisk;
use tarndb_io::{FileSystem, WriteFile};

const FILE: &str = "db/f";

fn path(path: &str) -> &Path {
    Path::new(path)
}

/// A disk on which [`FILE`] durably holds `bytes`.
fn disk_with(seed: u64, bytes: &[u8]) -> (SimDisk, Arc<dyn WriteFile>) {
    let disk = SimDisk::new(seed);
    disk.create_dir(path("db")).unwrap();
    let file = disk.create(path(FILE)).unwrap();
    file.write_at(0, bytes).unwrap();
    file.sync().unwrap();
    disk.sync_dir(path("db")).unwrap();
    (disk, file)
}

/// All that `run` gives over many seeds.
fn outcomes<T: Ord>(run: impl FnMut(u64) -> T) -> BTreeSet<T> {
    (0..1000).map(run).collect()
}
