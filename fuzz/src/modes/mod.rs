//! The ways of checking the engine. Each is a function of a seed.

mod damage;
pub(crate) mod histories;
mod kills;
mod threads;

use std::ops::Range;

use clap::ValueEnum;

use crate::history::Sharing;
use crate::verdict::{Verdict, Violation, catching};
use crate::{Tally, targets};

pub use kills::be_killed;

/// A way of checking the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Mode {
    /// Random histories against a model, with reopens, crashes and faults.
    Model,
    /// A kill and a power loss before every I/O call of a history that changes the disk.
    Crashes,
    /// An error, a full disk and a crash in the middle of every I/O call of a history in turn.
    Faults,
    /// Processes that save, restore, rescale and delete checkpoints in one store that fails.
    Checkpoints,
    /// The same with remote databases, which lose their disks and are taken over.
    Remote,
    /// A flipped bit, zeros or a cut at every offset of every file, and every file missing.
    Damage,
    /// A real process with several writing threads, killed at random on the real disk.
    Kills,
    /// Readers that race with writers, background work and a close.
    Threads,
    /// Random inputs to every fuzz target, without a fuzzer.
    Targets,
}

impl Mode {
    /// Checks one seed. A violation says how to replay it.
    pub fn check(self, seed: u64) -> Verdict<Tally> {
        let checked = catching(|| match self {
            Self::Model => histories::model(seed),
            Self::Crashes => histories::crashes(seed),
            Self::Faults => histories::faults(seed),
            Self::Checkpoints => histories::shared(seed, Sharing::Checkpoints),
            Self::Remote => histories::shared(seed, Sharing::Remote),
            Self::Damage => damage::damage(seed),
            Self::Kills => kills::kills(seed),
            Self::Threads => threads::threads(seed),
            Self::Targets => targets::check_random(seed),
        });
        checked.map(|tally| Tally { seeds: 1, ..tally }).map_err(|violation| {
            Violation(format!("seed {seed}: {violation:?}\nreplay: {}", self.command(seed)))
        })
    }

    /// Checks `seeds`, up to the first that fails.
    pub fn check_all(self, seeds: Range<u64>) -> Verdict<Tally> {
        let mut tally = Tally::default();
        for seed in seeds {
            tally += self.check(seed)?;
        }
        Ok(tally)
    }

    /// The command that checks `seed` alone.
    pub fn command(self, seed: u64) -> String {
        let mode = format!("{self:?}").to_lowercase();
        format!("cargo run -p tarndb-fuzz -- {mode} --seed {seed} --count 1")
    }
}
