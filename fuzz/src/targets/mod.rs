//! The bodies of the fuzz targets. `fuzz/targets` hands them to libFuzzer.

mod files;
mod fixture;
mod pieces;

use crate::Tally;
use crate::dice::Dice;
use crate::history::{Scale, generate};
use crate::modes::histories::play;
use crate::verdict::{Verdict, catching};

/// Something that takes bytes from a fuzzer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The input is a block, and a compressed block.
    Block,
    /// The input is a part of each kind of filter, and the keys to build one of.
    Filter,
    /// The input edits a file of tables or large values in a database.
    Table,
    /// The input edits a log.
    Log,
    /// The input edits the manifest.
    Manifest,
    /// The input makes the choices of a history, which is played against the model.
    Operations,
}

impl Target {
    const ALL: [Self; 6] =
        [Self::Block, Self::Filter, Self::Table, Self::Log, Self::Manifest, Self::Operations];

    /// Runs one input.
    pub fn check(self, input: &[u8]) -> Verdict {
        match self {
            Self::Block => pieces::block(input),
            Self::Filter => pieces::filter(input),
            Self::Table => files::table(input),
            Self::Log => files::log(input),
            Self::Manifest => files::manifest(input),
            Self::Operations => {
                let history = generate(Dice::Given(input), Scale { steps: 200, ..Scale::SHORT });
                play(&history, |_| {}).map(drop)
            }
        }
    }

    /// Runs one input, and panics on a violation, which is how a fuzzer hears of it.
    pub fn fuzz(self, input: &[u8]) {
        if let Err(violation) = self.check(input) {
            panic!("{violation:?}");
        }
    }
}

pub(crate) fn check_random(seed: u64) -> Verdict<Tally> {
    let mut dice = Dice::seeded(seed);
    for target in Target::ALL {
        let len = dice.skewed(if target == Target::Operations { 2000 } else { 64 });
        let input = dice.bytes(8 + len);
        catching(|| target.check(&input))
            .map_err(|violation| violation.context(format_args!("{target:?}")))?;
    }
    Ok(Tally { inputs: Target::ALL.len() as u64, ..Tally::default() })
}
