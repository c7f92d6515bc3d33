//! The engine's memtable under shuttle: `cargo test --manifest-path fuzz/schedules/Cargo.toml`.

#![cfg(test)]

#[allow(dead_code, reason = "not every type needs every method")]
mod atomic;
mod bursts;
mod races;

#[allow(dead_code, unused_imports, reason = "the rest of the engine is not here to use it all")]
mod copied {
    include!(concat!(env!("OUT_DIR"), "/mod.rs"));
}

/// What the copies find in place of `tarndb_io`.
mod io {
    pub use tarndb_io::*;

    pub use crate::copied::words::Words;
}

use tarndb_io::{Error, ErrorKind, Result};
