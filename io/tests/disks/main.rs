//! What every file system promises, and what only the real one does.

#![allow(clippy::unwrap_used)]

mod contract;
mod fixture;
mod real;
#[cfg(target_os = "linux")]
mod sandbox;
