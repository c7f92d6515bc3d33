//! What is left of a run, as the input of a merge.

use std::cell::RefCell;
use std::slice;

use tarndb_compaction::merge::Source;
use tarndb_io::Result;
use tarndb_sst::Buffer;
use tarndb_sst::entry::{Entry, Frames};
use tarndb_sst::key::{KeyRange, RangeSet, successor};

use super::inventory::Inventory;
use super::walk::Walk;
use crate::manifest::TableEntry;

/// Goes forward only, and seeks by reading all that it passes.
pub(super) struct Remains<'a> {
    inventory: &'a Inventory,
    unvisited: slice::Iter<'a, TableEntry>,
    walk: Option<Walk<'a>>,
    /// The frames of the current entry whose payloads are sound.
    frames: Vec<u8>,
    deleted: RangeSet,
    lost: &'a RefCell<Vec<KeyRange>>,
}

impl<'a> Remains<'a> {
    /// The run of `tables`. Whatever it has lost is added to `lost` as it is passed.
    pub fn new(
        inventory: &'a Inventory,
        tables: &'a [TableEntry],
        lost: &'a RefCell<Vec<KeyRange>>,
    ) -> Self {
        let with_tombstones = tables.iter().filter(|table| table.info.census.deleted_ranges > 0);
        let walks = with_tombstones.filter_map(|table| start(inventory, table));
        let deleted: Vec<_> = walks.flat_map(|walk| walk.deleted.ranges().to_vec()).collect();
        let (unvisited, frames) = (tables.iter(), Vec::new());
        Self { inventory, unvisited, walk: None, frames, deleted: deleted.into(), lost }
    }

    /// A value that has lost all of its frames reads as none, rather than as an older one.
    fn keep_sound_frames(&mut self) {
        let Some((key, entry)) = self.walk.as_ref().map(Walk::current) else { return };
        self.frames.clear();
        for frame in Frames(if entry.kind.is_framed() { entry.bytes } else { &[] }).flatten() {
            if self.inventory.has_payload(frame, &mut Buffer::default()) {
                frame.write(&mut self.frames);
            } else {
                self.lost.borrow_mut().push(KeyRange::new(key, Some(&successor(key))));
            }
        }
    }
}

fn start<'a>(inventory: &'a Inventory, table: &TableEntry) -> Option<Walk<'a>> {
    Some(Walk::new(inventory.table(&table.info)?, table.range().clone(), &inventory.findings))
}

impl Source for Remains<'_> {
    fn seek(&mut self, key: Option<&[u8]>) -> Result<bool> {
        let mut found = self.walk.is_some() || self.advance()?;
        while found && key.is_none_or(|key| self.key() < key) {
            found = self.advance()?;
        }
        Ok(found)
    }

    fn advance(&mut self) -> Result<bool> {
        while !self.walk.as_mut().is_some_and(Walk::advance) {
            let mut lost = self.lost.borrow_mut();
            lost.extend(self.walk.take().into_iter().flat_map(|walk| walk.lost));
            let Some(table) = self.unvisited.next() else { return Ok(false) };
            self.walk = start(self.inventory, table);
            lost.extend(self.walk.is_none().then(|| table.range().clone()));
        }
        self.keep_sound_frames();
        Ok(true)
    }

    fn key(&self) -> &[u8] {
        self.walk.as_ref().map_or(&[], |walk| walk.current().0)
    }

    fn current(&self) -> (&[u8], Entry<'_>) {
        let (key, entry) = self.walk.as_ref().map(Walk::current).unwrap_or_default();
        (key, if entry.kind.is_framed() { Entry { bytes: &self.frames, ..entry } } else { entry })
    }

    fn has_deleted_ranges(&self) -> bool {
        !self.deleted.ranges().is_empty()
    }

    fn deleted_around(&self, key: &[u8]) -> Result<Option<KeyRange>> {
        Ok(self.deleted.find(key).cloned())
    }
}
