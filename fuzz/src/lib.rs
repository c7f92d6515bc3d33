//! Checks tarndb's promises: against a model on a simulated disk, on damaged files, in processes
//! that are killed, and under racing threads. `docs/fuzzing.md` describes each [`Mode`].

mod dice;
mod history;
mod ledger;
mod model;
mod modes;
mod shrink;
mod sim;
mod tally;
mod targets;
mod verdict;
mod world;

pub use modes::{Mode, be_killed};
pub use tally::Tally;
pub use targets::Target;
pub use verdict::{Verdict, Violation};
