//! What the topics share: a simulated machine, data, and short ways to look at a database.

mod checks;
#[cfg(target_os = "linux")]
mod child;
mod data;
mod sim;

pub use checks::*;
#[cfg(target_os = "linux")]
pub use child::in_own_process;
pub use data::*;
pub use sim::{PATH, START, Sim};

use tarndb::{Db, Durability, Family, FamilyOptions, Merge};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

pub const DURABILITIES: [Durability; 3] = [Durability::Sync, Durability::Process, Durability::None];
pub const LOGGED: [Durability; 2] = [Durability::Sync, Durability::Process];

/// The family called `name`, with whatever options it has.
pub fn family(db: &Db, name: &str) -> Family {
    db.family(name, FamilyOptions::default()).unwrap()
}

pub fn lists() -> FamilyOptions {
    FamilyOptions::default().merge(Merge::Append)
}

pub fn sums() -> FamilyOptions {
    FamilyOptions::default().merge(Merge::Add)
}

/// Flushes, and compacts as far as the engine will.
pub fn settle(db: &Db) {
    db.flush().unwrap();
    db.wait_idle().unwrap();
}

/// Runs `check` with the data where it is, then flushed, then compacted.
pub fn at_each_depth(db: &Db, mut check: impl FnMut()) {
    check();
    db.flush().unwrap();
    check();
    db.wait_idle().unwrap();
    check();
}
