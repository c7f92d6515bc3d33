//! What the engine promises, checked through its public interface.
//!
//! It is one binary, so that it links once. `cargo test -p tarndb --test behaviour ttl` runs a topic.

#![allow(clippy::unwrap_used)]

mod api;
mod faults;
mod resources;
mod state;
mod support;
