//! Writes what is left of a database as a new one: a run for each family, a log, and last of all
//! the manifest. Until that is in place, a failure removes the rest again.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, absolute};
use std::sync::Arc;

use tarndb_compaction::merge::{Expiry, MergeCursor, Operator, Rules};
use tarndb_compaction::rewrite::{Output, Recipe, TableSize, Target};
use tarndb_compaction::tree::{Run, RunId, TableRef, Tree, ValueFiles};
use tarndb_io::{Counter, DirLock, Error, ErrorKind, LockMode, Result};
use tarndb_sst::file::{FileKind, Folder, to_bytes};
use tarndb_sst::key::{Direction, KeyRange, RangeSet};

use super::audit::audit;
use super::inventory::Inventory;
use super::source::Remains;
use super::{FamilyRepair, RepairReport, logs};
use crate::db::{folder_at, hold};
use crate::family::{FamilyId, Settings};
use crate::log::LogWriter;
use crate::manifest::{FamilyEntry, Image, Label, LogEntry, Manifest};
use crate::write::{Action, Op, Ops};
use crate::{Db, Durability, Options};

/// A family of the new database.
struct Saved {
    label: Label,
    tree: Tree,
    logged_changes: u64,
    lost: Vec<KeyRange>,
}

type Families = BTreeMap<FamilyId, Saved>;

pub(super) fn rebuild(
    inventory: &Inventory,
    out: &Path,
    options: &Options,
) -> Result<RepairReport> {
    let folder = folder_at(out, options, &inventory.budget)?;
    let hold = claim(&folder, inventory.folder.path())?;
    let check = audit(inventory)?;
    let mut families = Families::new();
    for family in &inventory.manifest.families {
        families.insert(family.label.id, save_tables(inventory, family, &folder)?);
    }
    let log = save_logs(inventory, &mut families, &folder)?;
    publish(inventory, &families, &log, &folder)?;
    drop((log, hold));
    // Opening moves the log into tables, and shows that the result is a database.
    Db::open(out, options.clone().budget(inventory.budget.clone()).read_only(false))?.close()?;

    let mut families: Vec<_> = families.into_values().map(Saved::report).collect();
    families.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(RepairReport { check, lost_manifest: inventory.lost_manifest, families })
}

/// Takes the folder for the new database, if that harms nothing.
fn claim(folder: &Folder, original: &Path) -> Result<DirLock> {
    let (fs, out) = (&folder.env().fs, folder.path());
    let refusal = |why: &str| {
        Error::new(ErrorKind::InvalidInput, format!("cannot repair into {}: {why}", out.display()))
    };
    let whole = |path| absolute(path).map_err(|cause| Error::io("find", path, cause));
    if whole(out)?.strip_prefix(whole(original)?).is_ok_and(|rest| !rest.starts_with("..")) {
        return Err(refusal("that would change the original"));
    }
    fs.create_dir(out)?;
    let hold = hold(folder, LockMode::Exclusive)?;
    if fs.list(out)?.is_empty() { Ok(hold) } else { Err(refusal("it is not empty")) }
}

/// Merges the runs of `family` as a compaction would that knows neither the time nor user code.
fn save_tables(inventory: &Inventory, family: &FamilyEntry, folder: &Arc<Folder>) -> Result<Saved> {
    let (settings, lost) = (&family.label.settings, RefCell::default());
    let runs = family.runs.iter().map(|run| Remains::new(inventory, run, &lost));
    let input = MergeCursor::new(runs.collect(), KeyRange::default(), Direction::Forward);
    let mut values = ValueFiles::default();
    let files = inventory.files.values().filter(|file| file.kind() == FileKind::Values);
    files.for_each(|file| values.insert(file.clone()));
    let tables = family.runs.iter().flatten().filter_map(|table| inventory.table(&table.info));
    let runs = tables.map(|table| Run::new(RunId(0), vec![TableRef::whole(table)]));
    let original = Tree::new(runs.collect(), ValueFiles::default());
    let size = TableSize::new(inventory.budget.limit_bytes(), &original);
    let recipe = Recipe {
        label: &to_bytes(&family.label)?,
        rules: Rules {
            operator: settings.operator.as_ref(),
            custom: None,
            filter: None,
            expiry: Expiry::default(),
            max_value_len: settings.max_value_len,
            values: &values,
        },
        prefix: settings.prefix,
        size,
    };
    let target = Target {
        bottom: true,
        filter: size.bottom_filter,
        generation: inventory.manifest.generation,
        vacate: &values.files().map(|file| file.id()).collect(),
    };
    let mut output = Output::new(folder);
    output.write_run(input, RangeSet::default(), &recipe, &target)?;
    let tables = output.finish()?.pop().unwrap_or_default();
    let tree = Tree::new(vec![Run::new(RunId(0), tables.refs)], tables.values);
    Ok(Saved { label: family.label.clone(), tree, logged_changes: 0, lost: lost.take() })
}

/// Copies the sound records of all logs into one.
fn save_logs(
    inventory: &Inventory,
    families: &mut Families,
    folder: &Arc<Folder>,
) -> Result<LogWriter> {
    let generation = inventory.manifest.generation + 1;
    let mut log = LogWriter::create(folder, Durability::Process, generation)?;
    let mut kept = Vec::new();
    let outcome = logs::read(inventory, |generation, now, ops| {
        kept.clear();
        for op in ops.iter() {
            if inventory.lost_manifest {
                if generation.is_some_and(|generation| is_in_tables(inventory, generation, op)) {
                    continue;
                }
                adopt(inventory, families, op);
            }
            // The log may hold changes to a family that was dropped since.
            if let Some(family) = families.get_mut(&op.family) {
                family.logged_changes += 1;
                op.encode(&mut kept);
            }
        }
        if kept.is_empty() { Ok(()) } else { log.append(now, &kept) }
    })?;
    if outcome.has_losses || inventory.lost_manifest {
        families.values_mut().for_each(|family| family.lost.push(KeyRange::default()));
    }
    log.file().sync(log.len(), &Counter::default())?;
    Ok(log)
}

/// Whether `op` has been flushed. A crash can leave a log beside its tables, and an operand must
/// not count twice.
fn is_in_tables(inventory: &Inventory, generation: u64, op: Op<'_>) -> bool {
    let families = inventory.manifest.families.iter().filter(|family| family.label.id == op.family);
    let mut infos =
        families.flat_map(|family| family.runs.iter().flatten()).map(|table| &table.info);
    generation <= inventory.manifest.generation
        && infos.any(|info| info.generation >= generation && info.range.contains(op.key))
}

/// Finds a home for `op` when only the lost manifest knew its family's name or operator. Operands
/// are then kept as a list, which loses none of their bytes.
fn adopt(inventory: &Inventory, families: &mut Families, op: Op<'_>) {
    let family = families.entry(op.family).or_insert_with(|| {
        let known = &inventory.manifest.families;
        let mut name = format!("unnamed-{}", op.family.0);
        while known.iter().any(|family| family.label.name == name) {
            name.push('_');
        }
        let label = Label { id: op.family, name, settings: Settings::default() };
        Saved { label, tree: Tree::default(), logged_changes: 0, lost: Vec::new() }
    });
    if matches!(op.action, Action::Merge(..)) {
        family.label.settings.operator.get_or_insert(Operator::Append);
    }
}

fn publish(
    inventory: &Inventory,
    families: &Families,
    log: &LogWriter,
    folder: &Folder,
) -> Result<()> {
    let Manifest { generation, time, next_family, .. } = inventory.manifest;
    let families =
        families.values().map(|saved| (saved.label.clone(), Arc::new(saved.tree.clone())));
    let image =
        Image { identity: folder.env().random()?, generation, time, families: families.collect() };
    let (lists, files, log) = (image.manifest(), image.files(), log.file().stored());
    let logs = vec![LogEntry { id: log.id(), len: None }];
    Manifest { next_family: next_family.max(lists.next_family), logs, ..lists }.stage(folder)?;
    files.values().chain([log]).for_each(|file| file.set_listed(true));
    Manifest::publish(folder)
}

impl Saved {
    fn report(self) -> FamilyRepair {
        FamilyRepair {
            name: self.label.name,
            keys: self.tree.tables().map(|table| table.census().entries).sum(),
            logged_changes: self.logged_changes,
            suspect: RangeSet::from(self.lost).ranges().to_vec(),
        }
    }
}
