//! Cuts a merge into steps: ranges of keys that are merged and committed each on its own.
//!
//! So a merge needs little spare disk, uses every background thread, lets flushes in between, and
//! can stop anywhere. Tables that overlap no other are moved instead of rewritten.

use std::collections::BTreeSet;
use std::sync::Arc;

use tarndb_io::Result;
use tarndb_sst::file::FileId;
use tarndb_sst::key::{Key, KeyRange, RangeSet};

use super::survey::raw_bytes;
use super::{Choice, Situation, Survey, expired_share};
use crate::rewrite::TableSize;
use crate::tree::{Run, RunId, TableRef, Tree};

/// A table this many times smaller than the usual size is joined with small neighbours.
const SMALL_TABLE_DIVISOR: f64 = 8.0;
const CUTS_PER_TABLE: usize = 64;

/// A merge of adjacent runs into the oldest of them.
#[derive(Debug)]
pub struct Plan {
    /// The runs, newest first.
    pub runs: Vec<RunId>,
    /// Whether the last of them is the tree's oldest.
    pub bottom: bool,
    /// Where tables only move.
    pub moves: RangeSet,
    /// Where they are rewritten.
    pub steps: Vec<KeyRange>,
    /// Files of large values to empty on the way.
    pub vacate: BTreeSet<FileId>,
}

/// Tables that overlap each other, in a chain, and no others.
pub(super) struct Cluster<'a> {
    pub range: KeyRange,
    pub tables: Vec<&'a TableRef>,
}

pub(super) fn clusters(runs: &[Arc<Run>]) -> Vec<Cluster<'_>> {
    let mut tables: Vec<_> = runs.iter().flat_map(|run| run.tables()).collect();
    tables.sort_by(|a, b| a.range.start.cmp(&b.range.start));
    let mut clusters: Vec<_> = tables
        .iter()
        .map(|&table| Cluster { range: table.range.clone(), tables: vec![table] })
        .collect();
    clusters.dedup_by(|next, kept| kept.range.ends_after(&next.range.start) && kept.absorb(next));
    clusters
}

impl Plan {
    /// Plans the merge that was chosen from `survey`.
    pub fn new(
        tree: &Tree,
        survey: Survey,
        choice: &Choice,
        situation: &Situation<'_>,
    ) -> Result<Self> {
        let runs = &tree.runs()[choice.runs.clone()];
        let bottom = choice.runs.end == tree.runs().len();
        let has_garbage = |table: &TableRef| {
            let census = table.census();
            survey.forced
                || bottom && census.deletes + census.deleted_ranges > 0
                || table.is_clipped()
                || expired_share(table, situation.expiry) > 0.0
                || census.large_values.keys().any(|file| survey.vacate.contains(file))
        };
        let is_small = |cluster: &Cluster<'_>| {
            cluster.tables.iter().all(|&table| {
                raw_bytes([table]) * SMALL_TABLE_DIVISOR < situation.size.raw_bytes as f64
            })
        };
        let mut clusters: Vec<_> =
            clusters(runs).into_iter().map(|cluster| (is_small(&cluster), cluster)).collect();
        clusters.dedup_by(|(small, next), (kept_small, kept)| {
            *small && *kept_small && kept.absorb(next)
        });

        let (mut moves, mut steps) = (Vec::new(), Vec::new());
        for (_, cluster) in clusters {
            match cluster.tables[..] {
                [table] if !(choice.thorough && has_garbage(table)) => moves.push(cluster.range),
                _ => cluster.cut(situation.size, &mut steps)?,
            }
        }
        let runs = runs.iter().map(|run| run.id()).collect();
        Ok(Self { runs, bottom, moves: moves.into(), steps, vacate: survey.vacate })
    }
}

impl Cluster<'_> {
    fn absorb(&mut self, other: &mut Self) -> bool {
        self.range.extend(&other.range);
        self.tables.append(&mut other.tables);
        true
    }

    /// Adds steps of equal size, each of about one table.
    fn cut(&self, size: TableSize, steps: &mut Vec<KeyRange>) -> Result<()> {
        let mut cuts: Vec<(Key, f64)> = Vec::new();
        for &table in &self.tables {
            let by_entries = 1.25 * table.scaled(table.census().entries) / size.max_entries as f64;
            let weight = by_entries.max(raw_bytes([table]) / size.raw_bytes as f64);
            let all = table.table.cuts()?;
            let stride = (all.len() / CUTS_PER_TABLE).max(1);
            let inside = all.step_by(stride).filter(|cut| table.range.contains(cut));
            let starts: Vec<_> = [table.range.start.clone()].into_iter().chain(inside).collect();
            let each = weight / starts.len() as f64;
            cuts.extend(starts.into_iter().map(|start| (start, each)));
        }
        cuts.sort_by(|a, b| a.0.cmp(&b.0));
        let total: f64 = cuts.iter().map(|(_, weight)| weight).sum();
        let step_weight = total / total.ceil().max(1.0);
        let (mut start, mut taken) = (self.range.start.clone(), 0.0);
        for (cut, weight) in cuts {
            if taken >= step_weight && cut > start {
                steps.push(KeyRange {
                    start: std::mem::replace(&mut start, cut.clone()),
                    end: Some(cut),
                });
                taken = 0.0;
            }
            taken += weight;
        }
        steps.push(KeyRange { start, end: self.range.end.clone() });
        Ok(())
    }
}
