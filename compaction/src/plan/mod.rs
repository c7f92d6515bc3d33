//! What to compact next: a [`Survey`] measures a tree, the policy [chooses](choose) runs from
//! those numbers alone, and a [`Plan`] cuts their merge into steps.

mod policy;
mod steps;
mod survey;

pub use policy::{Choice, RUNS_TO_SLOW_WRITES, RUNS_TO_STOP_WRITES, choose};
pub use steps::Plan;
pub(crate) use survey::{RunSummary, expired_share};
pub use survey::{RunSurvey, Situation, Survey};
