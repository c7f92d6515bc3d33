//! The database as the manifest has it, and the one way to change that.
//!
//! Whoever commits a new tree publishes it before letting go of the catalog, so the families'
//! views are the catalog's trees.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use tarndb_compaction::tree::{Run, RunId, TableRef, Tree, ValueFiles};
use tarndb_io::{Error, ErrorKind, Result, Timestamp};
use tarndb_sst::file::{Extent, FileId, FileKind, Folder, StoredFile};
use tarndb_sst::table::Table;

use super::format::{FamilyEntry, FileEntry, Label, LogEntry, Manifest, Place, TableEntry};
use crate::db::Core;
use crate::family::{Config, FamilyId, FamilyState, Settings};

#[derive(Default)]
pub(crate) struct Catalog {
    generation: u64,
    time: Timestamp,
    next_family: FamilyId,
    next_run: u64,
    families: Vec<Arc<FamilyState>>,
    logs: Vec<Log>,
    /// Every file that a manifest which a crash could leave names.
    listed: BTreeMap<FileId, Arc<StoredFile>>,
    is_closed: bool,
}

#[derive(Clone)]
struct Log {
    generation: u64,
    file: Arc<StoredFile>,
    len: Option<u64>,
}

/// A change to the catalog.
#[derive(Default)]
pub(crate) struct Edit<'a> {
    pub create: Option<Arc<FamilyState>>,
    pub drop: Option<FamilyId>,
    pub settings: Option<(FamilyId, &'a Settings)>,
    pub trees: BTreeMap<FamilyId, Arc<Tree>>,
    /// The generation that these trees take in, so that its log goes.
    pub flushed: Option<u64>,
    /// A generation's new log, and the length of the one before it.
    pub log: Option<(u64, Arc<StoredFile>, Option<u64>)>,
}

impl Catalog {
    /// Checks that the manifest's files are there, and builds its trees. No table is read.
    pub fn load(folder: &Arc<Folder>, manifest: &Manifest) -> Result<Self> {
        let mut catalog = Self {
            generation: manifest.generation,
            time: manifest.time,
            next_family: manifest.next_family,
            ..Self::default()
        };
        let ids: Vec<_> = manifest
            .families
            .iter()
            .map(|family| family.label.id)
            .chain([manifest.next_family])
            .collect();
        if !ids.is_sorted_by(|a, b| a < b) || manifest.generation > u64::MAX / 2 {
            return Err(Manifest::damaged(folder, "its numbers contradict each other"));
        }
        let mut values = ValueFiles::default();
        for entry in &manifest.files {
            let kind = if entry.holds_values { FileKind::Values } else { FileKind::Tables };
            let file = StoredFile::listed(folder, kind, entry.id, entry.size);
            file.verify_header()?;
            if entry.holds_values {
                values.insert(file.clone());
            }
            catalog.listed.insert(entry.id, file);
        }
        for &LogEntry { id, len } in &manifest.logs {
            let file = StoredFile::listed(folder, FileKind::Log, id, 0);
            catalog.listed.insert(id, file.clone());
            catalog.logs.push(Log { generation: manifest.generation + 1, file, len });
        }
        let mut tables = BTreeMap::new();
        for FamilyEntry { label, runs } in &manifest.families {
            let runs: Option<_> =
                runs.iter().map(|run| catalog.load_run(run, &mut tables)).collect();
            let runs = runs
                .ok_or_else(|| Manifest::damaged(folder, "its tables overlap or have no file"))?;
            let config = Arc::new(Config { settings: label.settings.clone(), ..Config::default() });
            let tree = Arc::new(Tree::new(runs, values.clone()));
            catalog.families.push(FamilyState::new(
                label.id,
                &label.name,
                config,
                tree,
                folder.cache(),
            ));
        }
        Ok(catalog)
    }

    /// Clipped pieces of one table share it through `tables`.
    fn load_run(
        &mut self,
        entries: &[TableEntry],
        tables: &mut BTreeMap<(FileId, Extent), Arc<Table>>,
    ) -> Option<Arc<Run>> {
        let mut refs: Vec<TableRef> = Vec::new();
        for TableEntry { info, clip } in entries {
            let file = self.listed.get(&info.file)?;
            let table = tables
                .entry((info.file, info.outline))
                .or_insert_with(|| Table::new(file.clone(), info.clone()));
            let (range, share) = clip.clone().unwrap_or((info.range.clone(), 1.0));
            if range.is_empty()
                || refs.last().is_some_and(|before| before.range.ends_after(&range.start))
            {
                return None;
            }
            refs.push(TableRef { range, table: table.clone(), share });
        }
        Some(Run::new(self.new_run_id(), refs))
    }

    pub fn families(&self) -> &[Arc<FamilyState>] {
        &self.families
    }

    pub fn has_family(&self, id: FamilyId) -> bool {
        self.families.binary_search_by_key(&id, |family| family.id).is_ok()
    }

    pub fn new_family_id(&mut self) -> Result<FamilyId> {
        let next = self
            .next_family
            .0
            .checked_add(1)
            .ok_or_else(|| Error::new(ErrorKind::TooLarge, "no family ids are left"))?;
        Ok(std::mem::replace(&mut self.next_family, FamilyId(next)))
    }

    pub fn new_run_id(&mut self) -> RunId {
        self.next_run += 1;
        RunId(self.next_run)
    }

    /// The lists of a manifest that holds `families` and no log, and the files that they name.
    pub fn describe(
        families: &[Arc<FamilyState>],
    ) -> (Manifest, BTreeMap<FileId, Arc<StoredFile>>) {
        describe(families, &[], &Edit::default())
    }

    /// Lets go of all files, which are removed unless they are to `stay`.
    pub fn close(&mut self, stay: bool) {
        self.listed.values().for_each(|file| file.set_listed(stay));
        *self = Self { is_closed: true, ..Self::default() };
    }

    /// Stores the database's time if that has moved on, so that what has expired stays so.
    pub fn keep_time(&mut self, core: &Core) -> Result<()> {
        if core.time.load(Relaxed) > self.time {
            self.commit(core, Edit::default())
        } else {
            Ok(())
        }
    }

    /// Makes `edit` durable. If that fails, nothing has changed.
    pub fn commit(&mut self, core: &Core, edit: Edit<'_>) -> Result<()> {
        if self.is_closed {
            return Err(core.closed_error());
        }
        let kept = self.families.iter().filter(|family| Some(family.id) != edit.drop);
        let families: Vec<_> = kept.chain(&edit.create).cloned().collect();
        let generation = edit.flushed.unwrap_or(self.generation);
        let mut logs: Vec<_> =
            self.logs.iter().filter(|log| log.generation > generation).cloned().collect();
        if let Some((generation, file, previous_len)) = &edit.log {
            if let Some(previous) = logs.last_mut() {
                previous.len = previous.len.or(*previous_len);
            }
            logs.push(Log { generation: *generation, file: file.clone(), len: None });
        }
        let (manifest, files) = describe(&families, &logs, &edit);
        let most_runs = manifest.families.iter().map(|family| family.runs.len()).max();
        let time = core.time.load(Relaxed);
        Manifest { generation, time, next_family: self.next_family, ..manifest }
            .stage(&core.folder)?;

        files.values().for_each(|file| file.set_listed(true));
        self.listed.extend(files.clone());
        let published = Manifest::publish(&core.folder);
        core.manifest_in_doubt.store(published.is_err(), Release);
        published.inspect_err(|_| core.ask_for_attention())?;
        self.listed
            .values()
            .filter(|file| !files.contains_key(&file.id()))
            .for_each(|file| file.set_listed(false));
        (self.generation, self.families, self.logs, self.listed) =
            (generation, families, logs, files);
        self.time = time;
        core.buffers.set_most_runs(most_runs.unwrap_or_default());
        Ok(())
    }
}

/// The lists of a manifest, and the files that they name.
fn describe(
    families: &[Arc<FamilyState>],
    logs: &[Log],
    edit: &Edit<'_>,
) -> (Manifest, BTreeMap<FileId, Arc<StoredFile>>) {
    let (mut manifest, mut files) = (Manifest::default(), BTreeMap::new());
    for family in families {
        let view = family.view.load();
        let tree = edit.trees.get(&family.id).unwrap_or(&view.tree);
        let settings = edit
            .settings
            .filter(|(id, _)| *id == family.id)
            .map_or(&view.config.settings, |(_, settings)| settings);
        let entry = |table: &TableRef| TableEntry {
            info: table.table.info().clone(),
            clip: table.is_clipped().then(|| (table.range.clone(), table.share)),
        };
        manifest.families.push(FamilyEntry {
            label: Label { id: family.id, name: family.name.clone(), settings: settings.clone() },
            runs: tree.runs().iter().map(|run| run.tables().iter().map(entry).collect()).collect(),
        });
        files.extend(tree.files().map(|file| (file.id(), file.clone())));
    }
    let entry = |file: &Arc<StoredFile>| FileEntry {
        id: file.id(),
        size: file.size(),
        holds_values: file.kind() == FileKind::Values,
        place: Place::Local,
    };
    manifest.files = files.values().map(entry).collect();
    manifest.logs = logs.iter().map(|log| LogEntry { id: log.file.id(), len: log.len }).collect();
    files.extend(logs.iter().map(|log| (log.file.id(), log.file.clone())));
    (manifest, files)
}
