//! Plans a family's next merge, and carries out its steps.

use std::collections::BTreeMap;
use std::sync::Arc;

use tarndb_compaction::plan::{Plan, Situation, Survey, choose};
use tarndb_compaction::rewrite::{Output, compact};
use tarndb_compaction::tree::{RunId, Tree};
use tarndb_io::Result;

use super::{warm, with_recipe};
use crate::db::Core;
use crate::family::FamilyState;
use crate::manifest::Edit;
use crate::remote::open_together;

impl Core {
    /// The merge that is due among the runs that are not `busy`. `births` has the family's read
    /// cost as it was when each run was first seen.
    pub(super) fn plan(
        &self,
        family: &FamilyState,
        idle: bool,
        forced: bool,
        busy: &[RunId],
        births: &mut BTreeMap<RunId, u64>,
    ) -> Result<Option<Plan>> {
        let (view, read_cost) = (family.view_of_tables(), family.read_cost.get());
        let ids = view.tree.runs().iter().map(|run| run.id());
        *births = ids.map(|id| (id, births.get(&id).copied().unwrap_or(read_cost))).collect();
        let situation = Situation {
            idle,
            forced,
            expiry: view.expiry(self),
            overdue: view.config.settings.aging.map_or(0, |aging| aging.overdue(self.now())),
            size: self.table_size(&view.tree),
            is_busy: &|id| busy.contains(&id),
            read_cost: &|id| births.get(&id).map_or(0, |birth| read_cost - birth),
        };
        if self.tier.is_some() {
            open_together(&view.tree)?;
        }
        let survey = Survey::of(&view.tree, &situation)?;
        choose(&survey).map(|choice| Plan::new(&view.tree, survey, &choice, &situation)).transpose()
    }

    /// Carries out one of the steps of `plan`, or with `None` its moves.
    pub(super) fn compact(
        &self,
        family: &FamilyState,
        plan: &Plan,
        step: Option<usize>,
    ) -> Result<()> {
        let Some(range) = step.map(|step| &plan.steps[step]) else {
            return self.edit_tree(family, |tree| tree.with_move(&plan.runs, &plan.moves));
        };
        let view = family.view_of_tables();
        let tables = with_recipe(self, family, &view, |recipe| {
            compact(Output::new(&self.folder), &view.tree, plan, range, &recipe)
        })?;
        warm(family, &tables, plan.bottom)?;
        self.edit_tree(family, |tree| {
            tree.with_merge(&plan.runs, &vec![range.clone()].into(), tables)
        })?;
        self.work.compactions.add(1);
        Ok(())
    }

    fn edit_tree(&self, family: &FamilyState, edit: impl FnOnce(&Tree) -> Tree) -> Result<()> {
        let mut catalog = self.catalog.lock();
        if catalog.has_family(family.id) {
            let tree = Arc::new(edit(&family.view.load().tree));
            catalog.commit(
                self,
                Edit { trees: [(family.id, tree.clone())].into(), ..Edit::default() },
            )?;
            family.edit_view(|view| view.tree = tree);
        }
        Ok(())
    }
}
