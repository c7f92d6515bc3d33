//! Snapshots: every family's view of one moment, kept.

use std::collections::BTreeMap;
use std::fmt;

use std::sync::Arc;

use tarndb_io::{Error, ErrorKind, Result};
use tarndb_sst::key::KeyRange;

use super::Reader;
use crate::db::Core;
use crate::family::{FamilyId, FamilyState, KeyBounds, View, key_range};
use crate::memtable::Frozen;
use crate::write::Moment;
use crate::{Cursor, Db, Family, Value};

/// A family as it was at one moment.
#[derive(Clone)]
pub(crate) struct FrozenView {
    pub view: Arc<View>,
    /// How far the first memtable had come, if it was not sealed.
    pub active: Option<Frozen>,
    /// The moment, as the family's dead ranges count it, and whether it had any.
    pub moment: Moment,
    pub has_dead_ranges: bool,
}

impl Core {
    /// Writes are applied under the writer's lock, so a view that is taken under it sees each whole
    /// or not at all.
    #[inline]
    pub fn freeze(&self, family: &FamilyState) -> Result<FrozenView> {
        let frozen = self.writer.lock().freeze(family);
        self.check_open()?;
        frozen.ok_or_else(|| self.no_family(&family.name))
    }
}

/// All families of a database as they were at one moment, to read with [`Family::at`].
///
/// It keeps that moment's memtables in memory and its tables on disk until it, and all that was
/// made from it, is dropped. Values go on expiring in it.
#[derive(Clone)]
pub struct Snapshot {
    db: Db,
    families: Arc<BTreeMap<FamilyId, FrozenView>>,
}

impl Snapshot {
    pub(crate) fn new(db: &Db) -> Self {
        Self { db: db.clone(), families: Arc::new(db.core().writer.lock().freeze_all()) }
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Snapshot").field(&self.db).finish()
    }
}

/// A family as of a [`Snapshot`]. One that was created later is empty.
#[derive(Clone, Debug)]
pub struct FamilyAt {
    family: Family,
    snapshot: Snapshot,
}

impl FamilyAt {
    pub(crate) fn new(family: &Family, snapshot: &Snapshot) -> Self {
        Self { family: family.clone(), snapshot: snapshot.clone() }
    }

    fn frozen(&self) -> Result<Option<&FrozenView>> {
        if self.family.core().opening != self.snapshot.db.core().opening {
            let message = format!(
                "family {:?} and the snapshot are of different databases",
                self.family.name()
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        self.family.core().check_open()?;
        Ok(self.snapshot.families.get(&self.family.state().id))
    }

    fn reader(&self) -> Result<Option<Reader<'_>>> {
        Ok(self
            .frozen()?
            .map(|frozen| Reader::frozen(self.family.core(), self.family.state(), frozen)))
    }

    /// See [`Family::get`].
    pub fn get(&self, key: impl AsRef<[u8]>) -> Result<Option<Value>> {
        Value::read(|value| self.get_into(key, value))
    }

    /// See [`Family::get_into`].
    pub fn get_into(&self, key: impl AsRef<[u8]>, value: &mut Vec<u8>) -> Result<bool> {
        value.clear();
        self.reader()?.map_or(Ok(false), |reader| reader.read(key.as_ref(), value, Reader::get))
    }

    /// See [`Family::get_many`].
    pub fn get_many<K: AsRef<[u8]>>(&self, keys: &[K]) -> Result<Vec<Option<Value>>> {
        let Some(reader) = self.reader()? else { return Ok(vec![None; keys.len()]) };
        reader.get_many(&mut keys.iter().map(AsRef::as_ref))
    }

    /// See [`Family::cursor`].
    pub fn cursor(&self) -> Cursor {
        self.cursor_over(KeyRange::default())
    }

    /// See [`Family::range`].
    pub fn range(&self, range: impl KeyBounds) -> Cursor {
        self.cursor_over(key_range(&range))
    }

    /// See [`Family::prefix`].
    pub fn prefix(&self, prefix: impl AsRef<[u8]>) -> Cursor {
        self.cursor_over(KeyRange::prefixed(prefix.as_ref()))
    }

    fn cursor_over(&self, range: KeyRange) -> Cursor {
        let empty = || FrozenView {
            view: Arc::new(self.family.state().view.load().emptied()),
            active: None,
            moment: 0,
            has_dead_ranges: false,
        };
        Cursor::new(
            self.family.clone(),
            self.frozen().map(|frozen| frozen.cloned().unwrap_or_else(empty)),
            range,
        )
    }
}
