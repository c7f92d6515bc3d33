//! Results, and how they compare with their targets. Serialized, a [`Report`] is the JSON output;
//! displayed, it is the Markdown.

mod checks;
mod markdown;
mod trials;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::checks::{Check, Target};
pub use self::trials::TrialReport;
use crate::engines::EngineKind;
use crate::rows::{Goal, Group, Row, Table};
use crate::runner::Sample;
use crate::workloads::Spec;

/// A table's results.
#[derive(Debug, Serialize)]
pub struct Report {
    /// Which table.
    pub table: Table,
    /// The engines, in column order.
    pub engines: Vec<EngineKind>,
    /// Runs of each row on each engine.
    pub runs: u32,
    /// Bytes for each engine's caches and write buffers.
    pub budget: usize,
    /// Random reads a second that the disk serves in parallel, if a row asked for it.
    pub disk_read_rate: Option<f64>,
    /// The rows that ran.
    pub rows: Vec<RowReport>,
    /// The means and extremes over those rows.
    pub summary: Vec<Check>,
}

impl Report {
    /// Compares the samples with the targets.
    pub fn judge(&mut self) {
        for row in &mut self.rows {
            row.checks = checks::of_row(row, self.disk_read_rate);
        }
        self.summary = checks::of_table(self);
    }

    /// What makes the results invalid: runs that failed, and digests that differ.
    pub fn failures(&self) -> Vec<String> {
        let mut failures = Vec::new();
        for row in &self.rows {
            failures.extend(row.errors.iter().map(|error| format!("{}: {error}", row.name)));
            if !row.digests_agree() {
                let digests = row.samples.iter().map(|(engine, samples)| {
                    let digests: Vec<_> = samples.iter().map(|sample| sample.digest).collect();
                    format!("{engine} {digests:x?}")
                });
                let digests = digests.collect::<Vec<_>>().join(", ");
                failures.push(format!("{}: the digests differ: {digests}", row.name));
            }
        }
        failures
    }
}

/// A row's results.
#[derive(Debug, Serialize)]
pub struct RowReport {
    name: String,
    group: Group,
    spec: Spec,
    page_cache: &'static str,
    samples: BTreeMap<EngineKind, Vec<Sample>>,
    errors: Vec<String>,
    checks: Vec<Check>,
    #[serde(skip)]
    goals: Vec<Goal>,
}

impl RowReport {
    /// A report with no runs yet.
    pub fn new(row: &Row, spec: Spec, page_cache: &'static str) -> Self {
        Self {
            name: row.name.clone(),
            group: row.group,
            spec,
            page_cache,
            samples: BTreeMap::new(),
            errors: Vec::new(),
            checks: Vec::new(),
            goals: row.goals.clone(),
        }
    }

    /// Adds the outcome of one run.
    pub fn record(&mut self, engine: EngineKind, outcome: anyhow::Result<Sample>) {
        match outcome {
            Ok(sample) => self.samples.entry(engine).or_default().push(sample),
            Err(error) => self.errors.push(format!("{engine} failed: {error:#}")),
        }
    }

    fn digests_agree(&self) -> bool {
        let mut digests = self.samples.values().flatten().map(|sample| sample.digest);
        let first = digests.next();
        digests.all(|digest| Some(digest) == first)
    }

    fn figure(&self, engine: EngineKind, metric: Metric) -> Option<Figure> {
        Figure::of(self.samples.get(&engine)?.iter().filter_map(metric.read).collect())
    }
}

/// Something that a sample tells, in the unit that it is printed in.
#[derive(Clone, Copy)]
struct Metric {
    label: &'static str,
    read: fn(&Sample) -> Option<f64>,
}

impl Metric {
    const TIME: Self = Self { label: "ns an operation", read: |s| Some(s.ns_per_op()) };
    const RATE: Self = Self { label: "reads a second", read: |s| Some(1e9 / s.ns_per_op()) };
    const CPU: Self = Self { label: "CPU seconds", read: |s| Some(s.cpu_seconds) };
    const MEMORY: Self = Self { label: "peak MiB", read: |s| s.peak_rss_bytes.map(mib) };
    const WRITTEN: Self = Self { label: "MiB written", read: |s| s.written_bytes.map(mib) };
    const DISK: Self = Self { label: "MiB on disk", read: |s| Some(mib(s.disk_bytes)) };
    const GROWTH: Self = Self { label: "growth on disk", read: |s| s.disk_growth };
    const WRITE_TAIL: Self = Self { label: "write p99.9, µs", read: |s| s.write_p999_ns.map(us) };
    const READ_TAIL: Self = Self { label: "read p99.9, µs", read: |s| s.read_p999_ns.map(us) };
}

pub(crate) fn mib(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

fn us(ns: u64) -> f64 {
    ns as f64 / 1e3
}

/// A metric over an engine's runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Figure {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Figure {
    pub fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        let (min, max) = (*values.first()?, *values.last()?);
        let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        Some(Self { median, min, max })
    }
}
