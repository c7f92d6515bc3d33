//! Changes that are applied as one.

use std::fmt;

use tarndb_io::{Error, ErrorKind, Result, Timestamp};
use tarndb_sst::key::KeyRange;

use super::limits::check_lengths;
use super::op::{Action, Encoded, Op};
use crate::db::Core;
use crate::family::{KeyBounds, key_range};
use crate::{Family, MAX_VALUE_LEN};

/// Changes to any families of one database, which [`Db::write`](crate::Db::write) applies in order
/// and all at once. If one of them is refused, the write reports that and changes nothing.
#[derive(Clone, Default)]
pub struct Batch {
    bytes: Vec<u8>,
    count: usize,
    /// The opening of the database whose families it changes.
    db: Option<u64>,
    refusal: Option<Error>,
}

impl Batch {
    /// A batch without changes.
    pub fn new() -> Self {
        Self::default()
    }

    /// See [`Family::put`].
    #[inline]
    pub fn put(&mut self, family: &Family, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.add(family, key.as_ref(), Action::Put(value.as_ref(), None));
    }

    /// See [`Family::put_at`].
    pub fn put_at(
        &mut self,
        family: &Family,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
        written_at: Timestamp,
    ) {
        self.add(family, key.as_ref(), Action::Put(value.as_ref(), Some(written_at)));
    }

    /// See [`Family::merge`].
    #[inline]
    pub fn merge(&mut self, family: &Family, key: impl AsRef<[u8]>, operand: impl AsRef<[u8]>) {
        self.add(family, key.as_ref(), Action::Merge(operand.as_ref(), None));
    }

    /// See [`Family::merge_at`].
    pub fn merge_at(
        &mut self,
        family: &Family,
        key: impl AsRef<[u8]>,
        operand: impl AsRef<[u8]>,
        written_at: Timestamp,
    ) {
        self.add(family, key.as_ref(), Action::Merge(operand.as_ref(), Some(written_at)));
    }

    /// See [`Family::delete`].
    #[inline]
    pub fn delete(&mut self, family: &Family, key: impl AsRef<[u8]>) {
        self.add(family, key.as_ref(), Action::Delete);
    }

    /// See [`Family::delete_range`].
    pub fn delete_range(&mut self, family: &Family, range: impl KeyBounds) {
        let range = key_range(&range);
        self.add(family, &range.start, Action::DeleteRange(range.end()));
    }

    /// See [`Family::delete_prefix`].
    pub fn delete_prefix(&mut self, family: &Family, prefix: impl AsRef<[u8]>) {
        let range = KeyRange::prefixed(prefix.as_ref());
        self.add(family, &range.start, Action::DeleteRange(range.end()));
    }

    /// How many changes it has.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The bytes that its changes take.
    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Removes all changes, and keeps the memory for the next ones.
    pub fn clear(&mut self) {
        self.bytes.clear();
        (self.count, self.db, self.refusal) = (0, None, None);
    }

    fn add(&mut self, family: &Family, key: &[u8], action: Action<'_>) {
        let op = Op { family: family.state().id, key, action };
        self.count += 1;
        let checked = match *self.db.get_or_insert(family.core().opening) == family.core().opening {
            true => check_lengths(family.name(), op, MAX_VALUE_LEN),
            false => Err(other_database()),
        };
        match checked {
            Ok(()) => op.encode(&mut self.bytes),
            Err(refusal) => _ = self.refusal.get_or_insert(refusal),
        }
    }

    /// The changes, if they are fit for `core`.
    pub(super) fn ops(&self, core: &Core) -> Result<Encoded<'_>> {
        match &self.refusal {
            Some(refusal) => Err(refusal.clone()),
            None if self.db.is_some_and(|db| db != core.opening) => Err(other_database()),
            None => Ok(Encoded { bytes: &self.bytes, count: self.count }),
        }
    }
}

fn other_database() -> Error {
    Error::new(
        ErrorKind::InvalidInput,
        "the batch changes a family of another database, or of an earlier opening",
    )
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("len", &self.count).finish_non_exhaustive()
    }
}
