//! Measures a tree: what each run would cost to rewrite, and how much of it all is garbage.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tarndb_io::{Result, Timestamp};
use tarndb_sst::file::FileId;
use tarndb_sst::filter::Sketch;
use tarndb_sst::key::KeyRange;

use super::steps::clusters;
use crate::merge::Expiry;
use crate::rewrite::TableSize;
use crate::tree::{Run, RunId, TableRef, Tree};

/// Of a table's range tombstones, about this many are measured and stand for the rest.
const SAMPLED_RANGES: usize = 32;
/// A file of large values is vacated once this share of it is garbage: while writes go on, and after.
const BUSY_VALUE_GARBAGE: f64 = 0.6;
const IDLE_VALUE_GARBAGE: f64 = 0.3;
/// A file's header and footer, which are not garbage.
const FILE_OVERHEAD_BYTES: f64 = 64.0;
/// About how many addresses of large values a block holds.
const BLOCK_ENTRIES: f64 = 32.0;
const MAX_SMALL_VALUE_FILES: usize = 16;

/// What the tree alone does not tell.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// Whether writes have paused, so that tidying up holds nobody back and lasts.
    pub idle: bool,
    /// Whether the user has asked for everything to be rewritten.
    pub forced: bool,
    /// What has expired.
    pub expiry: Expiry,
    /// Stamps before this should have left the disk by now.
    pub overdue: Timestamp,
    /// How large tables get.
    pub size: TableSize,
    /// Whether a compaction has a run.
    pub is_busy: &'a dyn Fn(RunId) -> bool,
    /// What a run has cost readers so far, in the bytes that compaction rewrites in that time.
    pub read_cost: &'a dyn Fn(RunId) -> u64,
}

/// The numbers that the policy goes by.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The runs that are newer than any that is being compacted, newest first.
    pub runs: Vec<RunSurvey>,
    /// How many runs the tree has in all.
    pub run_count: usize,
    /// The share of all entries that a merge of all runs would drop.
    pub garbage: f64,
    /// Whether most bytes are large values, which a merge frees without rewriting the others.
    pub mostly_large: bool,
    /// Whether half of the bytes are, so that few dead entries may hide much of the space.
    pub half_large: bool,
    /// The share of the large values that newer runs hide, if they hit only the longest.
    pub large_garbage_bound: f64,
    /// Whether some expired data is overdue.
    pub overdue: bool,
    /// Files of large values that are worth emptying.
    pub vacate: BTreeSet<FileId>,
    /// See [`Situation::forced`].
    pub forced: bool,
    /// See [`Situation::idle`].
    pub idle: bool,
}

/// The numbers of one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunSurvey {
    /// Its bytes before compression.
    pub bytes: f64,
    /// The bytes that a merge of it and all newer runs would rewrite.
    pub merge_bytes: f64,
    /// The share of it that has expired.
    pub expired: f64,
    /// Whether any of its tables has keys that no longer count.
    pub is_clipped: bool,
    /// See [`Situation::read_cost`].
    pub read_cost: f64,
}

/// What takes reads to find out about a run, and so is kept with it.
pub(crate) struct RunSummary {
    keys: Sketch,
    /// The entries of older runs that its range tombstones hide.
    hidden: f64,
}

impl Survey {
    /// Measures `tree`, which opens its tables.
    pub fn of(tree: &Tree, situation: &Situation<'_>) -> Result<Self> {
        let runs = tree.runs();
        let free = runs.iter().take_while(|run| !(situation.is_busy)(run.id())).count();
        let mut survey = Self { run_count: runs.len(), idle: situation.idle, ..Self::default() };
        survey.runs = (1..=free).map(|count| RunSurvey::of(&runs[..count], situation)).collect();
        if free == runs.len() {
            let stored = |table: &TableRef| table.scaled(table.table.info().bytes);
            let large: u64 = tree.values().files().map(|file| file.size()).sum();
            survey.forced = situation.forced && free > 0;
            survey.garbage = garbage(tree)?;
            let tables: f64 = tree.tables().map(stored).sum();
            survey.mostly_large = large as f64 > 4.0 * tables;
            survey.half_large = large as f64 > tables;
            survey.large_garbage_bound = most_hidden_bytes(tree) / (large as f64).max(1.0);
            survey.overdue = tree.tables().any(|table| {
                stamps(table, situation.expiry)
                    .is_some_and(|(oldest, _)| oldest < situation.overdue)
            });
            survey.vacate = worth_vacating(tree, situation);
        }
        Ok(survey)
    }
}

impl RunSurvey {
    /// Measures the last of `runs`.
    fn of(runs: &[Arc<Run>], situation: &Situation<'_>) -> Self {
        let run = &runs[runs.len() - 1];
        let bytes = raw_bytes(run.tables());
        let expired = run
            .tables()
            .iter()
            .map(|table| raw_bytes([table]) * expired_share(table, situation.expiry));
        let overlapping = clusters(runs).into_iter().filter(|cluster| cluster.tables.len() > 1);
        Self {
            bytes,
            merge_bytes: overlapping.map(|cluster| raw_bytes(cluster.tables)).sum(),
            expired: expired.sum::<f64>() / bytes.max(1.0),
            is_clipped: run.tables().iter().any(TableRef::is_clipped),
            read_cost: (situation.read_cost)(run.id()) as f64,
        }
    }
}

/// The bytes that rewriting `tables` handles, counting some for each entry however short.
pub(super) fn raw_bytes<'a>(tables: impl IntoIterator<Item = &'a TableRef>) -> f64 {
    let bytes = |table: &TableRef| {
        let census = table.census();
        table.scaled(census.raw_bytes)
            + 8.0 * (table.scaled(census.entries) + table.scaled(census.deleted_ranges))
    };
    tables.into_iter().map(bytes).sum()
}

/// The oldest and newest stamp in a table.
fn stamps(table: &TableRef, expiry: Expiry) -> Option<(Timestamp, Timestamp)> {
    let census = table.census();
    let stamped = census.stamps.iter().flat_map(|stamps| [*stamps.start(), *stamps.end()]);
    let all = stamped.chain(census.unstamped.then_some(expiry.unstamped));
    all.clone().min().zip(all.max())
}

/// About how much of a table has expired. It is 1 only if all has, and 0 only if nothing has.
pub(crate) fn expired_share(table: &TableRef, expiry: Expiry) -> f64 {
    match stamps(table, expiry) {
        Some((_, newest)) if newest < expiry.horizon => 1.0,
        Some((oldest, newest)) if oldest < expiry.horizon => {
            ((expiry.horizon - oldest) as f64 / ((newest - oldest) as f64 + 1.0)).min(0.99)
        }
        _ => 0.0,
    }
}

fn garbage(tree: &Tree) -> Result<f64> {
    let (mut keys, mut hidden) = (Sketch::default(), 0.0);
    for (position, run) in tree.runs().iter().enumerate() {
        let summary = match run.summary.get() {
            Some(summary) => summary,
            None => {
                let summary = summarize(run, &tree.runs()[position + 1..])?;
                run.summary.get_or_init(|| summary)
            }
        };
        keys.unite(&summary.keys);
        hidden += summary.hidden;
    }
    let sum = |count: fn(&TableRef) -> u64| {
        tree.tables().map(|table| table.scaled(count(table))).sum::<f64>()
    };
    let entries = sum(|table| table.census().entries);
    let unclipped: f64 = tree.tables().map(|table| table.census().entries as f64).sum();
    let ranges = sum(|table| table.census().deleted_ranges);
    // Operands add to their key instead of replacing it. One run has no key twice.
    let distinct = if tree.runs().len() > 1 {
        keys.count() + sum(|table| table.census().operands)
    } else {
        entries
    };
    let live = distinct.min(entries) - sum(|table| table.census().deletes) - hidden;
    Ok(if unclipped + ranges > 0.0 { 1.0 - live.max(0.0) / (unclipped + ranges) } else { 0.0 })
}

/// Counts of entries say little where a few of them have nearly all the bytes.
fn most_hidden_bytes(tree: &Tree) -> f64 {
    let (mut hiders, mut bytes) = (0.0, 0.0);
    for run in tree.runs() {
        let censuses = || run.tables().iter().map(TableRef::census);
        let with_large = censuses().filter(|census| !census.large_values.is_empty());
        let longest = with_large.map(|census| census.lengths.bound()).max().unwrap_or_default();
        bytes += hiders * longest as f64;
        hiders += censuses()
            .map(|census| census.entries.saturating_sub(census.operands) as f64)
            .sum::<f64>();
        // A range that lies within one block measures as hiding nothing.
        hiders +=
            censuses().map(|census| census.deleted_ranges as f64).sum::<f64>() * BLOCK_ENTRIES;
        hiders += run.summary.get().map_or(0.0, |summary| summary.hidden);
    }
    bytes
}

fn summarize(run: &Run, older: &[Arc<Run>]) -> Result<RunSummary> {
    let mut summary = RunSummary { keys: Sketch::default(), hidden: 0.0 };
    for table in run.tables() {
        summary.keys.unite(table.table.sketch()?);
        let stride = (table.census().deleted_ranges as usize / SAMPLED_RANGES).max(1);
        for range in table.table.deleted()?.within(&table.range).step_by(stride) {
            summary.hidden += entries_in(older, &range)? * stride as f64;
        }
    }
    Ok(summary)
}

fn entries_in(runs: &[Arc<Run>], range: &KeyRange) -> Result<f64> {
    let mut entries = 0.0;
    for table in runs.iter().flat_map(|run| &run.tables()[run.overlapping(range)]) {
        if let Some(range) = range.intersection(&table.range) {
            entries += table.table.share_in(&range)? * table.census().entries as f64;
        }
    }
    Ok(entries)
}

fn worth_vacating(tree: &Tree, situation: &Situation<'_>) -> BTreeSet<FileId> {
    let mut live: BTreeMap<FileId, f64> = BTreeMap::new();
    for table in tree.tables() {
        for (&file, &bytes) in &table.census().large_values {
            *live.entry(file).or_insert(FILE_OVERHEAD_BYTES) += table.scaled(bytes);
        }
    }
    let most_garbage = if situation.idle { IDLE_VALUE_GARBAGE } else { BUSY_VALUE_GARBAGE };
    let files = || tree.values().files();
    let is_small = |size: u64| size < situation.size.raw_bytes / 64;
    // Each step of a merge may leave a small file, so there must be more of them than tables.
    let crowded = files().filter(|file| is_small(file.size())).count()
        > MAX_SMALL_VALUE_FILES + tree.tables().count();
    let worth = files().filter(|file| {
        let live = live.get(&file.id()).copied().unwrap_or_default();
        live < (1.0 - most_garbage) * file.size() as f64 || crowded && is_small(file.size())
    });
    worth.map(|file| file.id()).collect()
}
