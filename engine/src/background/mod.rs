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

use tarndb_compaction::rewrite::{Recipe, TableSize};
use tarndb_compaction::tree::Tables;
use tarndb_io::Result;
use tarndb_sst::file::to_bytes;

use crate::db::Core;
use crate::family::{FamilyState, View};
use crate::manifest::Label;

/// Calls `rewrite` with the recipe for tables of `family` as it is in `view`.
fn with_recipe<T>(
    core: &Core,
    family: &FamilyState,
    view: &View,
    rewrite: impl FnOnce(Recipe<'_>) -> Result<T>,
) -> Result<T> {
    let settings = &view.config.settings;
    let label =
        to_bytes(&Label { id: family.id, name: family.name.clone(), settings: settings.clone() })?;
    let size = TableSize::new(core.budget.limit_bytes(), &view.tree);
    rewrite(Recipe {
        label: &label,
        rules: view.rules(view.expiry(core)),
        prefix: settings.prefix,
        size,
    })
}

/// Readies new `tables` of a family that is being read, so that readers need not. Nothing is older
/// than the `bottom`, so its filter is wanted only if reads ask for absent keys, and waits for that.
fn warm(family: &FamilyState, tables: &Tables, bottom: bool) -> Result<()> {
    let mut refs = tables.refs.iter().filter(|_| family.is_read());
    refs.try_for_each(|table| table.table.warm(!bottom))
}
