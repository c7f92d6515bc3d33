//! Runs the same workloads on tarndb and its peers and compares them. `docs/benchmarks.md` has the
//! method.
//!
//! [`rows`] says what is measured, [`workloads`] does it to one of the [`engines`] with keys and
//! values from [`data`], [`runner`] gives each run its own process and folder, and [`report`]
//! judges the results. [`trials`] has the tables on checkpoints and remote state.

pub mod data;
pub mod engines;
pub mod report;
pub mod rows;
pub mod runner;
mod system;
pub mod trials;
pub mod workloads;
