//! Turns a merge into new tables: the work of flushes and compactions.

mod large;
mod output;

use std::collections::BTreeSet;

use tarndb_io::Result;
use tarndb_sst::file::FileId;
use tarndb_sst::filter::FilterKind;
use tarndb_sst::key::{Direction, KeyRange, Prefix};
use tarndb_sst::table::{Access, TableSettings};

use crate::merge::{MergeCursor, Rules, RunCursor};
use crate::plan::{Plan, expired_share};
use crate::tree::{Tables, Tree};
pub use output::{Footer, OpenRun, Output};

const MIN_TABLE_BYTES: u64 = 4 << 10;
const MAX_TABLE_BYTES: u64 = 128 << 20;

/// With less budget than this for each key, Bloom filters would take over an eighth of it.
const BUDGET_BYTES_PER_BLOOM_KEY: f64 = 12.0;
/// The share of the budget that a family's index is meant to take at most.
const INDEX_SHARE: f64 = 0.3;

/// How large a family's tables get, before compression.
#[derive(Clone, Copy, Debug)]
pub struct TableSize {
    /// The bytes of keys and entries to aim for.
    pub raw_bytes: u64,
    /// The most entries: the filter is built from all of their hashes at once.
    pub max_entries: u64,
    /// Blocks are as small as they can be while their index fits in the budget.
    pub block_bytes: usize,
    /// The filter of the oldest run. A fuse filter is slower to build and to probe, so it is used
    /// once the memory that it saves matters.
    pub bottom_filter: FilterKind,
}

impl TableSize {
    /// Tables grow with the budget, and with the tree so that they stay few.
    pub fn new(budget_bytes: usize, tree: &Tree) -> Self {
        let tree_bytes = tree.raw_bytes() as f64;
        let raw_bytes = (budget_bytes as u64 / 2)
            .max(tree_bytes as u64 / 64)
            .clamp(MIN_TABLE_BYTES, MAX_TABLE_BYTES);
        let entries: f64 = tree.tables().map(|table| table.scaled(table.census().entries)).sum();
        let block_bytes = tree_bytes * TableSettings::INDEX_BYTES_PER_BLOCK as f64
            / (INDEX_SHARE * budget_bytes as f64);
        let is_tight = entries * BUDGET_BYTES_PER_BLOOM_KEY > budget_bytes as f64;
        Self {
            raw_bytes,
            max_entries: (budget_bytes as u64 / 256).clamp(1 << 17, 1 << 21),
            block_bytes: (block_bytes as usize)
                .clamp(TableSettings::MIN_BLOCK_BYTES, TableSettings::MAX_BLOCK_BYTES),
            bottom_filter: if is_tight { FilterKind::Fuse } else { FilterKind::Bloom },
        }
    }

    /// The same, with tables of no more than `raw_bytes`.
    #[must_use]
    pub fn at_most(self, raw_bytes: u64) -> Self {
        Self { raw_bytes: self.raw_bytes.min(raw_bytes.max(MIN_TABLE_BYTES)), ..self }
    }
}

/// All that a rewrite needs to know of its family.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    /// Goes into the files' footers, to say whose tables they hold.
    pub label: &'a [u8],
    /// What entries mean.
    pub rules: Rules<'a>,
    /// The prefix rule.
    pub prefix: Option<Prefix>,
    /// How large tables get.
    pub size: TableSize,
}

/// What sets one rewrite apart from another.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// Whether nothing is older than the input, so that tombstones can go.
    pub bottom: bool,
    /// Which filter the tables get.
    pub filter: FilterKind,
    /// The newest generation in the input.
    pub generation: u64,
    /// Files whose large values move to a new one.
    pub vacate: &'a BTreeSet<FileId>,
}

impl Target<'_> {
    fn settings(&self, recipe: &Recipe<'_>) -> TableSettings {
        TableSettings {
            block_bytes: recipe.size.block_bytes,
            filter: self.filter,
            prefix: recipe.prefix,
            generation: self.generation,
        }
    }
}

/// Merges what the runs of `plan` hold in `range`, which is one of its steps.
pub fn compact(
    mut output: Output,
    tree: &Tree,
    plan: &Plan,
    range: &KeyRange,
    recipe: &Recipe<'_>,
) -> Result<Tables> {
    let mut runs: Vec<_> = tree.runs().iter().filter(|run| plan.runs.contains(&run.id())).collect();
    // What has expired whole, with nothing beneath it to hide, need not even be read.
    while plan.bottom
        && let Some(oldest) = runs.last()
        && oldest.tables()[oldest.overlapping(range)]
            .iter()
            .all(|table| expired_share(table, recipe.rules.expiry) >= 1.0)
    {
        runs.pop();
    }
    let (mut deleted, mut generation) = (Vec::new(), 0);
    for table in runs.iter().flat_map(|run| &run.tables()[run.overlapping(range)]) {
        generation = generation.max(table.table.info().generation);
        if let Some(bounds) = table.range.intersection(range) {
            deleted.extend(table.table.deleted()?.within(&bounds));
        }
    }
    let sources = runs
        .iter()
        .filter_map(|run| RunCursor::new(run, range, Direction::Forward, Access::Direct));
    let input = MergeCursor::new(sources.collect(), range.clone(), Direction::Forward);
    let filter = if plan.bottom { recipe.size.bottom_filter } else { FilterKind::Bloom };
    let target = Target { bottom: plan.bottom, filter, generation, vacate: &plan.vacate };
    output.write_run(input, deleted.into(), recipe, &target)?;
    Ok(output.finish()?.pop().unwrap_or_default())
}
