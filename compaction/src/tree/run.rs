//! A run: tables side by side, each answering for a range of keys.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tarndb_io::Result;
use tarndb_sst::key::{KeyIndex, KeyRange, RangeSet, head};
use tarndb_sst::table::{Census, Table};

use crate::plan::RunSummary;

/// Tells a family's runs apart while the database is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunId(pub u64);

/// The part of a table that a tree uses. Clipping a table is an edit to its reference.
#[derive(Clone)]
pub struct TableRef {
    /// Keys and range tombstones outside this range do not count.
    pub range: KeyRange,
    /// The table.
    pub table: Arc<Table>,
    /// About how much of the table lies in the range.
    pub share: f64,
}

impl TableRef {
    /// All of `table`.
    pub fn whole(table: Arc<Table>) -> Self {
        Self { range: table.info().range.clone(), table, share: 1.0 }
    }

    /// What the whole table holds.
    #[inline]
    pub fn census(&self) -> &Census {
        &self.table.info().census
    }

    /// Whether part of the table is left out.
    pub fn is_clipped(&self) -> bool {
        self.range != self.table.info().range
    }

    /// The share of `amount`, which is the whole table's, that falls in the range.
    pub fn scaled(&self, amount: u64) -> f64 {
        amount as f64 * self.share
    }

    /// The range tombstone that covers `key`, which is in the range.
    #[inline]
    pub fn deleted_around(&self, key: &[u8]) -> Result<Option<KeyRange>> {
        if self.census().deleted_ranges == 0 {
            return Ok(None);
        }
        Ok(self.table.deleted_around(key)?.and_then(|deleted| deleted.intersection(&self.range)))
    }

    /// What lies within `bounds`. Its share is guessed from the keys, so that nothing is read.
    pub(super) fn within(&self, bounds: &KeyRange) -> Option<Self> {
        let range = self.range.intersection(bounds)?;
        let skip = self.range.shared_len();
        let place = |key: Option<&[u8]>| {
            key.map_or(u64::MAX, |key| head(key.get(skip..).unwrap_or_default()))
        };
        let width = |range: &KeyRange| {
            let end = range.end().filter(|end| end.starts_with(&self.range.start[..skip]));
            place(end).saturating_sub(place(Some(&range.start))) as f64 + 1.0
        };
        let share = self.share * (width(&range) / width(&self.range)).clamp(0.01, 1.0);
        Some(Self { range, table: self.table.clone(), share })
    }

    /// What is left outside `holes`.
    pub(super) fn without(&self, holes: &RangeSet) -> Vec<Self> {
        let piece = |range: KeyRange| {
            // The share only steers compaction, which reports a table that cannot be read.
            let share = (range != self.range).then(|| self.table.share_in(&range).ok()).flatten();
            Self { range, table: self.table.clone(), share: share.unwrap_or(self.share) }
        };
        holes.gaps(&self.range).into_iter().map(piece).collect()
    }
}

/// Tables in ascending order that do not overlap.
pub struct Run {
    /// Where each table but the first starts.
    starts: KeyIndex,
    tables: Vec<TableRef>,
    has_deleted_ranges: bool,
    id: RunId,
    pub(crate) summary: OnceLock<RunSummary>,
}

impl Run {
    /// A run of `tables`.
    pub fn new(id: RunId, tables: Vec<TableRef>) -> Arc<Self> {
        debug_assert!(tables.array_windows().all(|[a, b]| !a.range.ends_after(&b.range.start)));
        let starts: Vec<_> = tables.iter().skip(1).map(|table| &table.range.start).collect();
        Arc::new(Self {
            starts: KeyIndex::new(&starts),
            has_deleted_ranges: tables.iter().any(|table| table.census().deleted_ranges > 0),
            tables,
            id,
            summary: OnceLock::new(),
        })
    }

    /// Its identity, which edits keep.
    pub fn id(&self) -> RunId {
        self.id
    }

    /// Its tables.
    #[inline]
    pub fn tables(&self) -> &[TableRef] {
        &self.tables
    }

    /// Whether any of them has range tombstones.
    #[inline]
    pub fn has_deleted_ranges(&self) -> bool {
        self.has_deleted_ranges
    }

    /// The only table that can answer for `key`, in a run of a tree.
    #[inline]
    pub fn table_near(&self, key: &[u8]) -> &TableRef {
        &self.tables[self.starts.rank(key)]
    }

    /// The table that answers for `key`.
    #[inline]
    pub fn table_of(&self, key: &[u8]) -> Option<&TableRef> {
        self.tables.get(self.starts.rank(key)).filter(|table| table.range.contains(key))
    }

    /// How many tables end at or before `key`.
    #[inline]
    pub fn count_ended(&self, key: &[u8]) -> usize {
        let near = self.starts.rank(key);
        near + usize::from(self.tables.get(near).is_some_and(|table| !table.range.ends_after(key)))
    }

    /// How many tables start before `key`, where `None` is past all keys.
    #[inline]
    pub fn count_started(&self, key: Option<&[u8]>) -> usize {
        let Some(near) = key.map(|key| self.starts.rank(key)) else { return self.tables.len() };
        near + usize::from(
            self.tables.get(near).is_some_and(|table| table.range.starts_before(key)),
        )
    }

    /// The positions of the tables that overlap `range`.
    #[inline]
    pub fn overlapping(&self, range: &KeyRange) -> Range<usize> {
        let first = self.count_ended(&range.start);
        first..self.count_started(range.end()).max(first)
    }
}
