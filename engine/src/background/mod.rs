//! Work behind the writer's back: flushes and compactions, in short jobs on a shared pool.
//!
//! A job that fails, or panics, changes nothing. It is tried again a little later, or at once if
//! someone waits for it, who is told if it fails again.

mod compact;
mod flush;
mod jobs;
mod pool;
mod schedule;
mod waits;

pub(crate) use flush::Generation;
pub(crate) use pool::Pool;
pub(crate) use schedule::Schedule;

use tarndb_compaction::merge::Expiry;
use tarndb_compaction::rewrite::{Recipe, TableSize};
use tarndb_compaction::tree::{Tables, Tree};
use tarndb_io::Result;
use tarndb_sst::file::to_bytes;

use crate::db::Core;
use crate::family::{FamilyState, View};

/// Calls `rewrite` with the recipe for tables of `family` as it is in `view`.
fn with_recipe<T>(
    core: &Core,
    family: &FamilyState,
    view: &View,
    rewrite: impl FnOnce(Recipe<'_>) -> Result<T>,
) -> Result<T> {
    rewrite(view.recipe(
        &to_bytes(&family.label(view))?,
        view.expiry(core),
        core.table_size(&view.tree),
    ))
}

impl Core {
    pub fn table_size(&self, tree: &Tree) -> TableSize {
        let size = TableSize::new(self.budget.limit_bytes(), tree);
        self.tier.as_ref().map_or(size, |tier| size.at_most(tier.max_table_bytes()))
    }
}

impl View {
    pub fn recipe<'a>(&'a self, label: &'a [u8], expiry: Expiry, size: TableSize) -> Recipe<'a> {
        Recipe { label, rules: self.rules(expiry), prefix: self.config.settings.prefix, size }
    }
}

/// Readies new `tables` of a family that is being read, so that readers need not. Nothing is older
/// than the `bottom`, so its filter is wanted only if reads ask for absent keys, and waits for that.
fn warm(family: &FamilyState, tables: &Tables, bottom: bool) -> Result<()> {
    let mut refs = tables.refs.iter().filter(|_| family.is_read());
    refs.try_for_each(|table| table.table.warm(!bottom))
}
