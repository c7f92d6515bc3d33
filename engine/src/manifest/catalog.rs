//! The database as the manifest has it, and the one way to change that.
//!
//! Whoever commits a new tree publishes it before letting go of the catalog, so the families'
//! views are the catalog's trees.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tarndb_compaction::tree::{Run, RunId, TableRef, Tree, ValueFiles};
use tarndb_io::{Error, ErrorKind, Result, Timestamp};
use tarndb_remote::{FarFile, Object};
use tarndb_sst::file::{Extent, FileId, FileKind, Folder, StoredFile};
use tarndb_sst::table::Table;

use super::format::{FamilyEntry, Home, LogEntry, Manifest, TableEntry};
use super::{Files, Image};
use crate::db::Core;
use crate::family::{Config, FamilyId, FamilyState, Settings};

/// Opens a file that lies in an object store.
pub(crate) type Reach<'a> = &'a dyn Fn(Object) -> Arc<FarFile>;

#[derive(Default)]
pub(crate) struct Catalog {
    home: Option<Home>,
    /// Counts the edits that have changed what an [`Image`] shows.
    version: u64,
    generation: u64,
    time: Timestamp,
    next_family: FamilyId,
    next_run: u64,
    families: Vec<Arc<FamilyState>>,
    logs: Vec<Log>,
    /// Every file that a manifest which a crash could leave names.
    listed: Files,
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
    /// See [`Home::is_published`].
    pub is_published: bool,
}

impl Catalog {
    /// Checks that the manifest's files are there, and builds its trees. No table is read.
    pub fn load(
        folder: &Arc<Folder>,
        manifest: &Manifest,
        reach: Option<Reach<'_>>,
    ) -> Result<Self> {
        let mut catalog = Self {
            home: manifest.home.clone(),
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
            let file = StoredFile::listed(
                folder,
                entry.kind(),
                entry.id,
                entry.size,
                entry.checksums.clone(),
            );
            match (entry.object(), reach) {
                (None, _) => file.verify_header()?,
                (Some(object), Some(reach)) => file.set_remote(reach(object)),
                (Some(_), None) => {
                    return Err(Manifest::damaged(folder, "it has no store for a file"));
                }
            }
            if entry.holds_values {
                values.insert(file.clone());
            }
            catalog.listed.insert(entry.id, file);
        }
        for &LogEntry { id, len } in &manifest.logs {
            let file = StoredFile::listed(folder, FileKind::Log, id, 0, Vec::new());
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

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn files(&self) -> &Files {
        &self.listed
    }

    pub fn image(&self, core: &Core) -> Image {
        core.image(self.generation, &self.families)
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
        let mut image = core.image(generation, &families);
        for (label, tree) in &mut image.families {
            if let Some(edited) = edit.trees.get(&label.id) {
                *tree = edited.clone();
            }
            if let Some((_, settings)) = edit.settings.filter(|(id, _)| *id == label.id) {
                label.settings = settings.clone();
            }
        }
        Manifest {
            home: self.home.clone().map(|home| Home { is_published: edit.is_published, ..home }),
            next_family: self.next_family,
            logs: logs.iter().map(|log| LogEntry { id: log.file.id(), len: log.len }).collect(),
            ..image.manifest()
        }
        .stage(&core.folder)?;

        let mut files = image.files();
        files.extend(logs.iter().map(|log| (log.file.id(), log.file.clone())));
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
        self.time = image.time;
        self.version += u64::from(edit.changes_image());
        let most_runs = image.families.iter().map(|(_, tree)| tree.runs().len()).max();
        core.buffers.set_most_runs(most_runs.unwrap_or_default());
        Ok(())
    }
}

impl Edit<'_> {
    fn changes_image(&self) -> bool {
        self.create.is_some()
            || self.drop.is_some()
            || self.settings.is_some()
            || !self.trees.is_empty()
    }
}

impl Core {
    /// Writes the manifest again if a failed edit may have reached the disk after all.
    pub fn settle_manifest(&self) -> Result<()> {
        if self.manifest_in_doubt.load(Acquire) {
            self.catalog.lock().commit(self, Edit::default())?;
        }
        Ok(())
    }

    /// The tables that `families` have now, which take in `generation` and no later one.
    pub fn image(&self, generation: u64, families: &[Arc<FamilyState>]) -> Image {
        let families = Image::trees_of(families);
        Image { identity: self.identity, generation, time: self.time.load(Relaxed), families }
    }
}
