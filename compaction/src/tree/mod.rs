//! The shape of a family's tables. A tree never changes; an edit makes a new one.

mod run;
mod values;

use std::sync::Arc;

pub use run::{Run, RunId, TableRef};
use tarndb_sst::file::StoredFile;
use tarndb_sst::key::{KeyRange, RangeSet};
pub use values::ValueFiles;

/// Tables that do not overlap, in order, with the large values that they refer to.
#[derive(Clone, Default)]
pub struct Tables {
    /// The tables.
    pub refs: Vec<TableRef>,
    /// At least the files that they refer to.
    pub values: ValueFiles,
}

/// Runs from newest to oldest. An entry hides those of its key in older runs.
#[derive(Clone, Default)]
pub struct Tree {
    runs: Vec<Arc<Run>>,
    values: ValueFiles,
    raw_bytes: u64,
}

impl Tree {
    /// A tree of the `runs` that are not empty, with those of `values` that they refer to.
    pub fn new(mut runs: Vec<Arc<Run>>, values: ValueFiles) -> Self {
        runs.retain(|run| !run.tables().is_empty());
        let values = values.used_by(runs.iter().flat_map(|run| run.tables()));
        let tables = runs.iter().flat_map(|run| run.tables());
        let raw_bytes =
            tables.map(|table| table.scaled(table.census().raw_bytes)).sum::<f64>() as u64;
        Self { runs, values, raw_bytes }
    }

    /// The runs, newest first.
    #[inline]
    pub fn runs(&self) -> &[Arc<Run>] {
        &self.runs
    }

    /// The bytes of its keys and entries before compression, without large values.
    #[inline]
    pub fn raw_bytes(&self) -> u64 {
        self.raw_bytes
    }

    /// Every table.
    pub fn tables(&self) -> impl Iterator<Item = &TableRef> {
        self.runs.iter().flat_map(|run| run.tables())
    }

    /// The files of large values.
    #[inline]
    pub fn values(&self) -> &ValueFiles {
        &self.values
    }

    /// Every file that the tree needs, some of them more than once.
    pub fn files(&self) -> impl Iterator<Item = &Arc<StoredFile>> {
        self.tables().map(|table| table.table.file()).chain(self.values.files())
    }

    /// From its first key or range tombstone to its last, unless it is empty.
    pub fn span(&self) -> Option<KeyRange> {
        self.tables().map(|table| table.range.clone()).reduce(|mut span, range| {
            span.extend(&range);
            span
        })
    }

    /// The part of the tree that lies within `bounds`.
    #[must_use]
    pub fn within(&self, bounds: &KeyRange) -> Self {
        let clip = |run: &Arc<Run>| {
            Run::new(
                run.id(),
                run.tables().iter().filter_map(|table| table.within(bounds)).collect(),
            )
        };
        Self::new(self.runs.iter().map(clip).collect(), self.values.clone())
    }

    /// One tree of `parts`, whose spans ascend and do not overlap. Their oldest runs become one,
    /// and so on upward.
    pub fn side_by_side(parts: &[Self]) -> Self {
        let depth = parts.iter().map(|part| part.runs.len()).max().unwrap_or_default();
        let run = |height: usize| {
            let runs = parts.iter().filter_map(|part| part.runs.iter().nth_back(height));
            Run::new(RunId(height as u64), runs.flat_map(|run| run.tables()).cloned().collect())
        };
        let values = parts.iter().fold(ValueFiles::default(), |all, part| all.and(&part.values));
        Self::new((0..depth).rev().map(run).collect(), values)
    }

    /// The tree with a newest run of `tables`, and without the tables that `deleted` covers.
    #[must_use]
    pub fn with_flush(&self, id: RunId, tables: Tables, deleted: &RangeSet) -> Self {
        let covered = |table: &TableRef| {
            deleted.find(&table.range.start).is_some_and(|by| by.covers(&table.range))
        };
        let older = self.runs.iter().map(|run| match run.tables().iter().any(covered) {
            true => Run::new(
                run.id(),
                run.tables().iter().filter(|table| !covered(table)).cloned().collect(),
            ),
            false => run.clone(),
        });
        let runs = [Run::new(id, tables.refs)].into_iter().chain(older).collect();
        Self::new(runs, self.values.and(&tables.values))
    }

    /// The tree in which the adjacent `runs` hold nothing in `ranges` but `tables`, which join
    /// the oldest of them. If a flush has deleted all those runs meanwhile, `tables` go too.
    #[must_use]
    pub fn with_merge(&self, runs: &[RunId], ranges: &RangeSet, tables: Tables) -> Self {
        let oldest = self.runs.iter().map(|run| run.id()).rfind(|id| runs.contains(id));
        let edited = self.runs.iter().map(|run| {
            if !runs.contains(&run.id()) {
                return run.clone();
            }
            let mut refs: Vec<_> =
                run.tables().iter().flat_map(|table| table.without(ranges)).collect();
            if oldest == Some(run.id()) {
                refs.extend_from_slice(&tables.refs);
                refs.sort_by(|a, b| a.range.start.cmp(&b.range.start));
            }
            Run::new(run.id(), refs)
        });
        Self::new(edited.collect(), self.values.and(&tables.values))
    }

    /// The tree in which the tables of `runs` within `ranges`, none of which overlap, have moved
    /// to the oldest of those runs.
    #[must_use]
    pub fn with_move(&self, runs: &[RunId], ranges: &RangeSet) -> Self {
        let tables =
            self.runs.iter().filter(|run| runs.contains(&run.id())).flat_map(|run| run.tables());
        let refs =
            tables.filter(|table| ranges.find(&table.range.start).is_some()).cloned().collect();
        self.with_merge(runs, ranges, Tables { refs, values: ValueFiles::default() })
    }
}
