//! Sorted keys that go straight into tables, and join the history as one write.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use tarndb_compaction::merge::Expiry;
use tarndb_compaction::rewrite::{OpenRun, Output, Recipe, TableSize, Target};
use tarndb_compaction::tree::Tables;
use tarndb_io::{Error, ErrorKind, Result, Timestamp};
use tarndb_sst::cache::Rows;
use tarndb_sst::entry::{Entry, Frame, Kind};
use tarndb_sst::file::{FileId, to_bytes};
use tarndb_sst::filter::FilterKind;
use tarndb_sst::key::{RangeSet, compare, show};

use super::limits::{check_lengths, check_meaning};
use super::{Action, Op};
use crate::db::Core;
use crate::family::{FamilyId, FamilyState, View};
use crate::manifest::Edit;
use crate::{Db, Family};

static NO_FILES: BTreeSet<FileId> = BTreeSet::new();

/// Writes keys in ascending order straight into tables, past the log and the memtables.
///
/// Nothing is visible until [`finish`](Self::finish), which acts like one batch of puts that is
/// synced. Dropping it unfinished leaves no trace.
///
/// ```
/// # use tarndb::{Db, FamilyOptions, Options};
/// # let db = Db::in_memory(Options::default())?;
/// let users = db.family("users", FamilyOptions::default())?;
/// let mut load = db.bulk_load();
/// load.put(&users, "ada", "admin")?;
/// load.put(&users, "bob", "guest")?;
/// load.finish()?;
/// assert_eq!(users.get("bob")?.as_deref(), Some(&b"guest"[..]));
/// # Ok::<(), tarndb::Error>(())
/// ```
pub struct BulkLoad {
    open: BTreeMap<FamilyId, Loader>,
    written: Vec<(Arc<FamilyState>, Tables)>,
    /// Set once a write to a file has failed.
    failure: Option<Error>,
    frame: Vec<u8>,
    db: Db,
}

/// The run of one family.
struct Loader {
    family: Arc<FamilyState>,
    plan: Plan,
    output: Output,
    run: OpenRun,
    last_key: Option<Vec<u8>>,
}

struct Plan {
    view: View,
    label: Vec<u8>,
    size: TableSize,
    target: Target<'static>,
}

impl Plan {
    fn recipe(&self) -> Recipe<'_> {
        self.view.recipe(&self.label, Expiry::default(), self.size)
    }
}

impl Loader {
    fn new(core: &Core, family: &Arc<FamilyState>) -> Result<Self> {
        core.check_writable()?;
        let mut view = family.view.load().emptied();
        view.check_live()?;
        Arc::make_mut(&mut view.config).filter = None;
        let generation = core.writer.lock().generation();
        let plan = Plan {
            label: to_bytes(&family.label(&view))?,
            size: core.table_size(&family.view.load().tree),
            target: Target {
                bottom: false,
                filter: FilterKind::Bloom,
                generation,
                vacate: &NO_FILES,
            },
            view,
        };
        let output = Output::new(&core.folder);
        let run = output.begin_run(RangeSet::default(), &plan.recipe(), &plan.target);
        Ok(Self { family: family.clone(), plan, output, run, last_key: None })
    }

    fn finish(mut self) -> Result<(Arc<FamilyState>, Tables)> {
        self.output.end_run(self.run, &self.plan.recipe(), &self.plan.target)?;
        Ok((self.family, self.output.finish()?.pop().unwrap_or_default()))
    }
}

impl BulkLoad {
    pub(crate) fn new(db: &Db) -> Self {
        Self {
            open: BTreeMap::new(),
            written: Vec::new(),
            failure: None,
            frame: Vec::new(),
            db: db.clone(),
        }
    }

    /// Sets the value of `key`, which must be above all earlier keys of its family in this load. A
    /// key that is refused changes nothing, and the load can go on.
    pub fn put(
        &mut self,
        family: &Family,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
    ) -> Result<()> {
        self.put_stamped(family, key.as_ref(), value.as_ref(), None)
    }

    /// Like [`put`](Self::put), in a family with a TTL, which then counts from `written_at`.
    pub fn put_at(
        &mut self,
        family: &Family,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
        written_at: Timestamp,
    ) -> Result<()> {
        self.put_stamped(family, key.as_ref(), value.as_ref(), Some(written_at))
    }

    fn put_stamped(
        &mut self,
        family: &Family,
        key: &[u8],
        value: &[u8],
        stamp: Option<Timestamp>,
    ) -> Result<()> {
        let op = Op { family: family.state().id, key, action: Action::Put(value, stamp) };
        let settings = &self.loader(family)?.plan.view.config.settings;
        check_lengths(family.name(), op, settings.max_value_len)?;
        check_meaning(family.name(), op, settings)?;
        if settings.aging.is_none() {
            return self.add(family, key, Entry { kind: Kind::Value, bytes: value });
        }
        let mut frame = std::mem::take(&mut self.frame);
        frame.clear();
        Frame { stamp: stamp.or_else(|| Some(family.core().now())), ..Frame::plain(value) }
            .write(&mut frame);
        let added = self.add(family, key, Entry { kind: Kind::Frames, bytes: &frame });
        self.frame = frame;
        added
    }

    fn loader(&mut self, family: &Family) -> Result<&mut Loader> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if family.core().opening != self.db.core().opening {
            let message =
                format!("family {:?} and the load are of different databases", family.name());
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(match self.open.entry(family.state().id) {
            std::collections::btree_map::Entry::Occupied(open) => open.into_mut(),
            std::collections::btree_map::Entry::Vacant(vacant) => {
                vacant.insert(Loader::new(family.core(), family.state())?)
            }
        })
    }

    /// Adds a complete entry that is known to fit the family.
    pub(crate) fn add(&mut self, family: &Family, key: &[u8], entry: Entry<'_>) -> Result<()> {
        let Loader { plan, output, run, last_key, .. } = self.loader(family)?;
        if let Some(last) = last_key.as_ref().filter(|last| compare(last, key).is_ge()) {
            let (name, key, last) = (family.name(), show(key), show(last));
            let message =
                format!("family {name:?}: keys must ascend, but {key} comes after {last}");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        key.clone_into(last_key.get_or_insert_default());
        let added = output.add(run, key, entry, &plan.recipe(), &plan.target);
        added.inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// Finishes the files of all families so far, none of which may get another key.
    pub(crate) fn end_families(&mut self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        for loader in std::mem::take(&mut self.open).into_values() {
            self.written.push(loader.finish()?);
        }
        Ok(())
    }

    /// Makes all keys visible at once, and durable together with every write before.
    pub fn finish(mut self) -> Result<()> {
        self.end_families()?;
        let core = self.db.core();
        // Most of what is to be flushed first need not hold up other writers.
        core.flush()?;
        let _gate = core.load_gate.lock();
        core.ask_for_attention();
        loop {
            let mut writer = core.exclude_writes();
            core.check_writable()?;
            let generation = writer.seal(core);
            if core.oldest_unflushed().is_none() {
                return self.install(core, &mut writer);
            }
            drop(writer);
            core.wait_flushed(generation)?;
        }
    }

    /// With no memtable anywhere, the newest run is the newest write.
    fn install(&self, core: &Core, writer: &mut super::Writer) -> Result<()> {
        let (mut catalog, mut trees) = (core.catalog.lock(), BTreeMap::new());
        for (family, tables) in &self.written {
            if !catalog.has_family(family.id) {
                return Err(core.no_family(&family.name));
            }
            let tree = family.view.load().tree.with_flush(
                catalog.new_run_id(),
                tables.clone(),
                &RangeSet::default(),
            );
            trees.insert(family.id, Arc::new(tree));
        }
        catalog.commit(core, Edit { trees: trees.clone(), ..Edit::default() })?;
        for (family, _) in &self.written {
            let (tree, rows) = (trees[&family.id].clone(), Rows::new(core.folder.cache()));
            family.edit_view(|view| (view.tree, view.rows) = (tree, rows));
            writer.slot(family.id).into_iter().for_each(|slot| slot.forget_keys());
            core.reconsider(family.id);
        }
        Ok(())
    }
}

impl fmt::Debug for BulkLoad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BulkLoad").field(&self.db).finish()
    }
}
