//! The lines of the two tables: what each compares, and its target.

use serde::Serialize;

use super::Tables::{Local, Remote};
use super::{Link, Measure, Pace, Tables, Trial};
use crate::engines::EngineKind::{self, Rocksdb, Tarndb};
use crate::report::Target::{self, AtLeast, AtMost};

const MAX_PAUSE_US: f64 = 1000.0;

/// What tarndb's figure is held against, with a name for it.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Against {
    /// The same measure of another trial, which must read the same.
    Trial(&'static str, Trial),
    /// A constant.
    Bound(&'static str, f64),
}

/// One ratio. Lines with the same trial share its runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Line {
    /// Selects it on the command line.
    pub row: &'static str,
    /// The trial being judged.
    pub trial: Trial,
    /// What it is judged by.
    pub measure: Measure,
    /// What it is compared with.
    pub against: Against,
    /// Absent from a line that only explains another.
    pub target: Option<Target>,
}

impl Line {
    /// The trials that it needs.
    pub fn trials(&self) -> impl Iterator<Item = Trial> + use<> {
        let other = match self.against {
            Against::Trial(_, trial) => Some(trial),
            Against::Bound(..) => None,
        };
        [self.trial].into_iter().chain(other)
    }
}

/// The Checkpoints table.
pub fn checkpoint_lines(pace: Pace) -> Vec<Line> {
    let line = |row, trial: &dyn Fn(EngineKind) -> Trial, measure, target| {
        let against = Against::Trial("rocksdb", trial(Rocksdb));
        Line { row, trial: trial(Tarndb), measure, against, target }
    };
    let steady = &|engine| Trial::Steady(engine, pace);
    let longest = line("pause", steady, Measure::LongestPauseUs, Some(AtLeast(50.0)));
    vec![
        line("pause", steady, Measure::MedianPauseUs, Some(AtLeast(50.0))),
        longest,
        Line {
            against: Against::Bound("1 ms", MAX_PAUSE_US),
            target: Some(AtMost(1.0)),
            ..longest
        },
        line("upload", steady, Measure::UploadedMib, Some(AtMost(0.5))),
        line("upload", steady, Measure::SettledUploadedMib, None),
        line("upload", steady, Measure::IntervalSeconds, None),
        line("rescale-out", &Trial::Split, Measure::FirstReadMs, Some(AtLeast(10.0))),
        line("rescale-in", &Trial::Merge, Measure::FirstReadMs, Some(AtLeast(10.0))),
    ]
}

/// The Far table, with `ops` operations in each cached row.
pub fn far_lines(link: Link, ops: u64) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut row = |row, local, trial: &dyn Fn(Tables) -> Trial, measure, target| {
        let against = Against::Trial(local, trial(Local));
        let line = Line { row, trial: trial(Remote), measure, against, target: Some(target) };
        lines.extend([line, Line { measure: Measure::Requests, target: None, ..line }]);
    };
    row("restore", "downloading", &Trial::Restore, Measure::FirstReadMs, AtLeast(50.0));
    row("rescale", "downloading", &Trial::RestorePart, Measure::FirstReadMs, AtLeast(50.0));
    let gets = |tables| Trial::CachedGets(tables, ops);
    let updates = |tables| Trial::CachedUpdates(tables, ops);
    row("cached-get", "local", &gets, Measure::OperationNs, AtLeast(0.9));
    row("cached-get-put", "local", &updates, Measure::OperationNs, AtLeast(0.9));
    lines.push(Line {
        row: "cold-get-many",
        trial: Trial::ColdGetMany,
        measure: Measure::KeyUs,
        against: Against::Trial("the median of a sample of single gets", Trial::ColdGets),
        target: Some(AtLeast(50.0)),
    });
    lines.push(Line {
        row: "cold-scan",
        trial: Trial::ColdScan,
        measure: Measure::ScanMbPerSecond,
        against: Against::Bound("the link", link.bytes_per_second / 1e6),
        target: Some(AtLeast(0.8)),
    });
    lines
}
