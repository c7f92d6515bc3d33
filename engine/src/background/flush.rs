//! Writes a sealed generation as tables, and puts them in its place.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tarndb_compaction::merge::{MergeCursor, Rules};
use tarndb_compaction::rewrite::{Output, Recipe, Target};
use tarndb_compaction::tree::{Tables, Tree};
use tarndb_io::Result;
use tarndb_sst::cache::Rows;
use tarndb_sst::filter::FilterKind;
use tarndb_sst::key::{Direction, KeyRange, RangeSet};

use super::{warm, with_recipe};
use crate::db::Core;
use crate::family::FamilyState;
use crate::log::LogFile;
use crate::manifest::Edit;
use crate::memtable::{Frozen, MemtableSource};

/// The writes between two seals.
#[derive(Default)]
pub(crate) struct Generation {
    pub number: u64,
    /// Each family that was written, with its memtables, oldest first. Only recovery makes several.
    pub memtables: Vec<(Arc<FamilyState>, Vec<Frozen>)>,
    pub bytes: usize,
    /// Keeps the log open for syncs.
    pub log: Option<Arc<LogFile>>,
}

/// One family's part of a generation.
struct Portion {
    position: usize,
    ttl_ms: Option<u64>,
    bytes: usize,
}

impl Portion {
    /// A file stays until its last table goes, so a table must not keep a far larger one on the
    /// disk, nor one that expires sooner.
    fn shares_with(&self, smaller: &Self) -> bool {
        self.ttl_ms == smaller.ttl_ms && self.bytes <= (8 * smaller.bytes).max(64 << 10)
    }
}

impl Generation {
    /// One generation of all `parts`, oldest first.
    pub(super) fn joined<'a>(number: u64, parts: impl Iterator<Item = &'a Self>) -> Self {
        let (mut families, mut bytes) = (BTreeMap::new(), 0);
        for part in parts {
            bytes += part.bytes;
            for (family, memtables) in &part.memtables {
                families
                    .entry(family.id)
                    .or_insert((family.clone(), Vec::new()))
                    .1
                    .extend_from_slice(memtables);
            }
        }
        Self { number, memtables: families.into_values().collect(), bytes, log: None }
    }

    /// The same to the schedule, without holding anything.
    pub(super) fn emptied(&self) -> Self {
        Self { number: self.number, bytes: self.bytes, ..Self::default() }
    }

    /// The families in the order of writing, which puts those together that may share a file.
    fn portions(&self) -> Vec<Portion> {
        let portion =
            |(position, (family, memtables)): (_, &(Arc<FamilyState>, Vec<Frozen>))| Portion {
                position,
                ttl_ms: family.view.load().config.settings.aging.and_then(|aging| aging.ttl_ms),
                bytes: memtables.iter().map(|frozen| frozen.memtable().bytes()).sum(),
            };
        let mut portions: Vec<_> = self.memtables.iter().enumerate().map(portion).collect();
        portions.sort_by_key(|portion| (portion.ttl_ms, std::cmp::Reverse(portion.bytes)));
        portions
    }

    /// Writes a run for each family. `is_oldest` says that no other generation waits before it.
    pub(super) fn write(&self, core: &Core, is_oldest: bool) -> Result<Vec<Tables>> {
        let mut output = Output::new(&core.folder);
        let portions = self.portions();
        let mut first_in_file = None;
        for portion in &portions {
            if first_in_file.take_if(|first: &mut &Portion| !first.shares_with(portion)).is_some() {
                output.end_file()?;
            }
            first_in_file.get_or_insert(portion);
            let (family, memtables) = &self.memtables[portion.position];
            let view = family.view_of_tables();
            let live = memtables.iter().rev().filter(|_| view.check_live().is_ok());
            let sources = live.map(|memtable| MemtableSource::for_flush(memtable.clone()));
            let input =
                MergeCursor::new(sources.collect(), KeyRange::default(), Direction::Forward);
            core.budget.cache().trim();
            let bottom = is_oldest && view.tree.runs().is_empty();
            let target = Target {
                bottom,
                filter: FilterKind::Bloom,
                generation: self.number,
                vacate: &BTreeSet::new(),
            };
            with_recipe(core, family, &view, |recipe| {
                // A filter sees what compaction meets, not what was written a moment ago.
                let recipe = Recipe { rules: Rules { filter: None, ..recipe.rules }, ..recipe };
                output.write_run(input, deleted_ranges(memtables), &recipe, &target)
            })?;
        }
        let mut runs: Vec<_> = portions.iter().zip(output.finish()?).collect();
        runs.sort_by_key(|(portion, _)| portion.position);
        let runs: Vec<_> = runs.into_iter().map(|(_, tables)| tables).collect();
        self.memtables
            .iter()
            .zip(&runs)
            .try_for_each(|((family, _), tables)| warm(family, tables, false))?;
        Ok(runs)
    }

    /// Commits the `runs` that [`write`](Self::write) made, and takes the memtables out of view.
    pub(super) fn install(&self, core: &Core, runs: &[Tables]) -> Result<()> {
        let mut catalog = core.catalog.lock();
        let mut trees = BTreeMap::new();
        for ((family, memtables), tables) in self.memtables.iter().zip(runs) {
            if catalog.has_family(family.id) {
                let tree = family.view.load().tree.with_flush(
                    catalog.new_run_id(),
                    tables.clone(),
                    &deleted_ranges(memtables),
                );
                trees.insert(family.id, Arc::new(tree));
            }
        }
        catalog.commit(
            core,
            Edit { trees: trees.clone(), flushed: Some(self.number), ..Edit::default() },
        )?;
        for (family, memtables) in &self.memtables {
            let Some(tree) = trees.remove(&family.id) else { continue };
            let rows = next_rows(core, family, memtables, &tree);
            family.edit_view(|view| {
                view.memtables.retain(|kept| {
                    !memtables.iter().any(|flushed| Arc::ptr_eq(kept, flushed.memtable()))
                });
                (view.tree, view.rows) = (tree, rows);
            });
        }
        Ok(())
    }
}

fn deleted_ranges(memtables: &[Frozen]) -> RangeSet {
    memtables
        .iter()
        .flat_map(|memtable| memtable.deleted_ranges().ranges().to_vec())
        .collect::<Vec<_>>()
        .into()
}

/// Brings the cached rows up to date with `memtables`.
fn next_rows(core: &Core, family: &FamilyState, memtables: &[Frozen], tree: &Tree) -> Rows {
    let (cache, view) = (core.folder.cache(), family.view.load());
    if view.config.filter.is_some() || memtables.iter().any(Frozen::has_deleted_ranges) {
        return Rows::new(cache);
    }
    // A small family is likely to be read by key, unless it is being scanned instead.
    let is_promising = tree.raw_bytes() < core.budget.limit_bytes() as u64 / 2
        && !memtables.iter().any(Frozen::is_scanned);
    view.rows.refresh(cache, memtables.iter().flat_map(Frozen::rows), is_promising)
}
