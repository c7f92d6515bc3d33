//! The results of the Checkpoints or the Far table.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::markdown::{ABSENT, Cells, number, strings, verdict, with_spread, write_table};
use super::{Check, Figure, Target};
use crate::engines::BACKGROUND_THREADS;
use crate::trials::{Against, Line, Measure, Reading, Scale, Trial};

/// Serialized, it is the JSON output; displayed, it is the Markdown.
#[derive(Debug, Serialize)]
pub struct TrialReport {
    table: &'static str,
    scale: Scale,
    conditions: String,
    runs: u32,
    trials: Vec<Runs>,
    lines: Vec<Judged>,
}

#[derive(Debug, Serialize)]
struct Runs {
    trial: Trial,
    samples: Vec<Reading>,
    errors: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Judged {
    line: Line,
    own: Option<Figure>,
    other: Option<Figure>,
    check: Check,
}

impl TrialReport {
    /// A report with no runs yet. `conditions` is a sentence on what `scale` does not say.
    pub fn new(table: &'static str, scale: Scale, conditions: String, runs: u32) -> Self {
        Self { table, scale, conditions, runs, trials: Vec::new(), lines: Vec::new() }
    }

    /// Whether `trial` has run.
    pub fn has(&self, trial: Trial) -> bool {
        self.trials.iter().any(|runs| runs.trial == trial)
    }

    /// Adds the outcome of one run.
    pub fn record(&mut self, trial: Trial, outcome: anyhow::Result<Reading>) {
        if !self.has(trial) {
            self.trials.push(Runs { trial, samples: Vec::new(), errors: Vec::new() });
        }
        let Some(runs) = self.trials.iter_mut().find(|runs| runs.trial == trial) else { return };
        match outcome {
            Ok(reading) => runs.samples.push(reading),
            Err(error) => runs.errors.push(format!("{} failed: {error:#}", trial.name())),
        }
    }

    /// Adds a line whose trials have run.
    pub fn judge(&mut self, line: Line) {
        let own = self.figure(line.trial, line.measure);
        let other = match line.against {
            Against::Trial(_, trial) => self.figure(trial, line.measure),
            Against::Bound(_, bound) => Figure::of(vec![bound]),
        };
        let share = own.zip(other).map(|(own, other)| own.median / other.median);
        let is_speed_up = matches!(line.target, Some(Target::AtLeast(_)))
            && line.measure != Measure::ScanMbPerSecond;
        let ratio = share.map(|share| if is_speed_up { share.recip() } else { share });
        let ratio = ratio.filter(|ratio| ratio.is_finite() && self.digests_agree(&line));
        let check = Check::new(line.measure.label(), ratio, line.target);
        self.lines.push(Judged { line, own, other, check });
    }

    /// What makes the results invalid: runs that failed, and digests that differ.
    pub fn failures(&self) -> Vec<String> {
        let differing = self.lines.iter().filter(|judged| !self.digests_agree(&judged.line));
        let differing = differing.map(|Judged { line, .. }| {
            format!("{}: the digests differ: {:x?}", line.row, self.digests(line))
        });
        let errors = self.trials.iter().flat_map(|runs| runs.errors.clone());
        let mut failures: Vec<_> = errors.chain(differing).collect();
        failures.dedup();
        failures
    }

    fn samples(&self, trial: Trial) -> impl Iterator<Item = &Reading> {
        self.trials.iter().filter(move |runs| runs.trial == trial).flat_map(|runs| &runs.samples)
    }

    fn digests(&self, line: &Line) -> Vec<u64> {
        line.trials().flat_map(|trial| self.samples(trial)).map(|sample| sample.digest).collect()
    }

    fn digests_agree(&self, line: &Line) -> bool {
        self.digests(line).windows(2).all(|pair| pair[0] == pair[1])
    }

    fn figure(&self, trial: Trial, measure: Measure) -> Option<Figure> {
        Figure::of(self.samples(trial).filter_map(|it| it.figures.get(&measure).copied()).collect())
    }

    fn targets(&self) -> Cells {
        let heading =
            ["Row", "Measure", "tarndb", "Other", "Other is", "Ratio", "Target", "Result"];
        let mut table = vec![strings(heading)];
        for Judged { line, own, other, check } in &self.lines {
            let (Against::Trial(name, _) | Against::Bound(name, _)) = line.against;
            let [own, other] =
                [own, other].map(|it| it.as_ref().map_or(ABSENT.into(), with_spread));
            let mut cells = strings([line.row, &check.measure, &own, &other, name]);
            cells.extend(verdict(check));
            table.push(cells);
        }
        table
    }

    fn costs(&self) -> Cells {
        let mut measures =
            vec![Measure::CpuSeconds, Measure::PeakMib, Measure::Requests, Measure::FetchedMib];
        measures.retain(|&it| self.trials.iter().any(|runs| self.figure(runs.trial, it).is_some()));
        let mut table = vec![strings(["Process"])];
        table[0].extend(measures.iter().map(|measure| measure.label().to_owned()));
        for &Runs { trial, .. } in &self.trials {
            let figures = measures.iter().map(|&measure| self.figure(trial, measure));
            let medians = figures.map(|it| it.map_or(ABSENT.into(), |it| number(it.median)));
            table.push([trial.name()].into_iter().chain(medians).collect());
        }
        table
    }
}

impl Display for TrialReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Scale { records, keys, value_len, budget } = self.scale;
        writeln!(f, "### {} table\n", self.table)?;
        writeln!(f, "{records} keys ({keys:?}) with values of {value_len} B, no log.")?;
        writeln!(f, "{}", self.conditions)?;
        writeln!(
            f,
            "Budget {} MiB, {BACKGROUND_THREADS} background threads, median of {} ± half the range.",
            budget >> 20,
            self.runs,
        )?;
        [self.targets(), self.costs()].iter().try_for_each(|table| write_table(f, table))
    }
}
