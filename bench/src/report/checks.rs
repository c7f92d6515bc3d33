//! Turns medians into ratios, and ratios into verdicts.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Figure, Metric, Report, RowReport, mib};
use crate::engines::EngineKind::{self, Fjall, Rocksdb, Tarndb};
use crate::rows::{Goal, Group, MEAN_TARGET, memory_allowance};

/// The range that a ratio should lie in.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Higher is better.
    AtLeast(f64),
    /// Lower is better.
    AtMost(f64),
}

/// A ratio beside its target.
#[derive(Debug, Serialize)]
pub struct Check {
    pub(super) measure: String,
    pub(super) figures: BTreeMap<EngineKind, Figure>,
    /// Absent when an engine that it compares did not run.
    pub(super) ratio: Option<f64>,
    pub(super) target: Option<Target>,
    pub(super) met: Option<bool>,
}

impl Check {
    pub(super) fn new(
        measure: impl Into<String>,
        ratio: Option<f64>,
        target: Option<Target>,
    ) -> Self {
        let met = ratio.zip(target).map(|(ratio, target)| match target {
            Target::AtLeast(bound) => ratio >= bound,
            Target::AtMost(bound) => ratio <= bound,
        });
        Self { measure: measure.into(), figures: BTreeMap::new(), ratio, target, met }
    }
}

pub fn of_row(row: &RowReport, disk_read_rate: Option<f64>) -> Vec<Check> {
    let own = |metric| Some(row.figure(Tarndb, metric)?.median);
    let at_most = |metric, bound| (metric, share(row, metric, Rocksdb), Target::AtMost(bound));
    let check = |goal: &Goal| {
        let (metric, ratio, target) = match *goal {
            Goal::Speed(times) => (Metric::TIME, speed_up(row, Rocksdb), Target::AtLeast(times)),
            Goal::WriteTail(bound) => at_most(Metric::WRITE_TAIL, bound),
            Goal::ReadTail(bound) => at_most(Metric::READ_TAIL, bound),
            Goal::Written(bound) => at_most(Metric::WRITTEN, bound),
            Goal::DiskSize(bound) => at_most(Metric::DISK, bound),
            Goal::DiskGrowth(bound) => (Metric::GROWTH, own(Metric::GROWTH), Target::AtMost(bound)),
            Goal::DiskRate(bound) => {
                let ratio = own(Metric::RATE).zip(disk_read_rate).map(|(own, disk)| own / disk);
                (Metric::RATE, ratio, Target::AtLeast(bound))
            }
        };
        let figure = |&engine| Some((engine, row.figure(engine, metric)?));
        let figures = row.samples.keys().filter_map(figure).collect();
        Check { figures, ..Check::new(metric.label, ratio, Some(target)) }
    };
    row.goals.iter().map(check).collect()
}

pub fn of_table(report: &Report) -> Vec<Check> {
    let speed_ups = |group, peer| {
        let rows = report.rows.iter().filter(move |row| row.group == group && is_raced(row));
        rows.filter_map(move |row| speed_up(row, peer))
    };
    let mean = |group, peer| geometric_mean(speed_ups(group, peer));
    let table = |peer| geometric_mean(speed_ups(Group::Main, peer).chain(mean(Group::Ycsb, peer)));
    let target = Some(Target::AtLeast(MEAN_TARGET));
    let mut checks = vec![
        Check::new("Geometric mean", table(Rocksdb), target),
        Check::new("Geometric mean of YCSB", mean(Group::Ycsb, Rocksdb), target),
        Check::new("Geometric mean on other data", mean(Group::Variant, Rocksdb), target),
        Check::new("Geometric mean against fjall", table(Fjall), None),
    ];

    let raced = report.rows.iter().filter(|row| row.group != Group::Device && is_raced(row));
    let raced = raced.filter_map(|row| Some((&row.name, speed_up(row, Rocksdb)?)));
    if let Some((name, ratio)) = raced.min_by(|a, b| a.1.total_cmp(&b.1)) {
        let floor = Target::AtLeast(report.table.floor());
        checks.push(Check::new(format!("Slowest row ({name})"), Some(ratio), Some(floor)));
    }

    let peaks = report.rows.iter();
    let peaks = peaks.filter_map(|row| Some((&row.name, row.figure(Tarndb, Metric::MEMORY)?.max)));
    if let Some((name, peak)) = peaks.max_by(|a, b| a.1.total_cmp(&b.1)) {
        let allowed = mib(memory_allowance(report.budget));
        let measure = format!("Peak memory ({name}: {peak:.0} MiB) over budget + 10% + 16 MiB");
        checks.push(Check::new(measure, Some(peak / allowed), Some(Target::AtMost(1.0))));
    }
    checks.retain(|check| check.ratio.is_some());
    checks
}

fn is_raced(row: &RowReport) -> bool {
    row.goals.iter().any(|goal| matches!(goal, Goal::Speed(_)))
}

/// tarndb's median over `peer`'s. A row whose reads differ has no ratios.
fn share(row: &RowReport, metric: Metric, peer: EngineKind) -> Option<f64> {
    let ratio = row.figure(Tarndb, metric)?.median / row.figure(peer, metric)?.median;
    (row.digests_agree() && ratio.is_finite()).then_some(ratio)
}

fn speed_up(row: &RowReport, peer: EngineKind) -> Option<f64> {
    share(row, Metric::TIME, peer).map(f64::recip)
}

fn geometric_mean(ratios: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        ratios.fold((0.0, 0.0), |(sum, count), ratio| (sum + ratio.ln(), count + 1.0));
    (count > 0.0).then(|| f64::exp(sum / count))
}
