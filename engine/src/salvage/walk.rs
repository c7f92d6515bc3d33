//! Visits the sound entries of one table, and says which keys the rest could have held.
//!
//! Blocks whose index or outline is lost are still there, back to back. They are *carved* out:
//! an envelope ends at the first place where the checksum of all before it stands.

use std::sync::Arc;

use tarndb_io::Result;
use tarndb_sst::block::{Block, Place};
use tarndb_sst::entry::{Entry, Frames};
use tarndb_sst::file::{Address, Extent, StoredFile, envelope};
use tarndb_sst::key::{KeyRange, RangeSet, compare, successor};
use tarndb_sst::table::{Blocks, Section, Table};
use tarndb_sst::{Buffer, Malformed};

use super::findings::Findings;

const FIRST_CARVING_BYTES: u64 = 4 << 10;

pub(super) struct Walk<'a> {
    table: Arc<Table>,
    findings: &'a Findings,
    wanted: KeyRange,
    /// What is still to be read, the nearest last.
    ahead: Vec<Part>,
    block: Buffer,
    /// The entries of `block` from the current one on, the nearest last.
    places: Vec<Place>,
    entries_found: u64,
    /// The table's range tombstones, as far as they are wanted and known.
    pub deleted: RangeSet,
    /// Where entries or range tombstones may have been lost so far.
    pub lost: Vec<KeyRange>,
}

enum Part {
    Section(Section),
    Block(Blocks),
    Unindexed(Blocks),
}

impl<'a> Walk<'a> {
    /// Starts before the first of the `wanted` keys.
    pub fn new(table: Arc<Table>, wanted: KeyRange, findings: &'a Findings) -> Self {
        let info = table.info();
        let outline = findings.visit(table.file(), info.outline, || {
            Ok((table.layout()?.sections, table.deleted()?.within(&wanted).collect::<Vec<_>>()))
        });
        let has_lost_tombstones = outline.is_none() && info.census.deleted_ranges > 0;
        let (ahead, deleted) = match outline {
            Some((sections, deleted)) => {
                (sections.into_iter().rev().map(Part::Section).collect(), deleted.into())
            }
            None => {
                let len = info.outline.offset.saturating_sub(info.offset());
                let extent = Extent { offset: info.offset(), len };
                let whole = Blocks { extent, range: info.range.clone() };
                (vec![Part::Unindexed(whole)], RangeSet::default())
            }
        };
        let lost = has_lost_tombstones.then(|| wanted.clone()).into_iter().collect();
        let (block, places) = Default::default();
        Self { table, findings, wanted, ahead, block, places, entries_found: 0, deleted, lost }
    }

    /// Moves to the next entry, and says whether there was one.
    pub fn advance(&mut self) -> bool {
        self.places.pop();
        while self.places.is_empty() {
            let Some(part) = self.ahead.pop() else { return false };
            self.enter(part);
            self.entries_found += self.places.len() as u64;
            self.places.retain(|place| self.wanted.contains(place.key(&self.block)));
            self.places.reverse();
        }
        true
    }

    /// The key and entry that [`advance`](Self::advance) found.
    pub fn current(&self) -> (&[u8], Entry<'_>) {
        let place = self.places.last().copied().unwrap_or_default();
        (place.key(&self.block), place.entry(&self.block))
    }

    fn enter(&mut self, part: Part) {
        let (Part::Section(Section { blocks, .. }) | Part::Block(blocks) | Part::Unindexed(blocks)) =
            &part;
        if !blocks.range.overlaps(&self.wanted) {
            return;
        }
        match part {
            Part::Section(section) => self.enter_section(section),
            Part::Block(block) => self.enter_block(&block),
            Part::Unindexed(blocks) => self.carve_block(blocks),
        }
    }

    fn enter_section(&mut self, section: Section) {
        let (table, file) = (&self.table, self.table.file());
        file.read_ahead(section.blocks.extent);
        match self.findings.visit(file, section.index, || table.blocks_of(&section)) {
            Some(blocks) => self.ahead.extend(blocks.into_iter().rev().map(Part::Block)),
            None => self.ahead.push(Part::Unindexed(section.blocks)),
        }
    }

    fn enter_block(&mut self, Blocks { extent, range }: &Blocks) {
        let file = self.table.file();
        let read = self.findings.visit(file, *extent, || {
            file.read(*extent, &mut self.block)?;
            find_entries(&self.block, range, &mut self.places)
                .map_err(|what| file.damaged(extent.offset, what.0))
        });
        if read.is_none() {
            self.lost.extend(range.intersection(&self.wanted));
        }
    }

    /// Reads the first envelope of `blocks`, and leaves the rest ahead.
    fn carve_block(&mut self, mut blocks: Blocks) {
        // Behind the last block come indexes and filters, whose damage costs no entry.
        if blocks.extent.len == 0 || self.entries_found == self.table.info().census.entries {
            return;
        }
        if !carve(self.table.file(), &mut blocks.extent, &mut self.block, self.findings) {
            self.lost.extend(blocks.range.intersection(&self.wanted));
            return;
        }
        // Only the checksum has led here, so this may be sound and still no block.
        if find_entries(&self.block, &blocks.range, &mut self.places).is_ok()
            && let Some(last) = self.places.last()
        {
            blocks.range.start = successor(last.key(&self.block));
        }
        self.ahead.push(Part::Unindexed(blocks));
    }
}

/// Fills `places`, which is empty, if all entries of `bytes` are sound and ascend within `range`.
fn find_entries(bytes: &[u8], range: &KeyRange, places: &mut Vec<Place>) -> Result<(), Malformed> {
    let block = Block::new(bytes)?;
    let found = (0..block.count()).try_for_each(|position| {
        let place = block.place(position)?;
        let (key, entry) = (place.key(bytes), place.entry(bytes));
        if places.last().is_some_and(|before| compare(before.key(bytes), key).is_ge()) {
            return Err(Malformed("a block's keys are out of order"));
        }
        if !range.contains(key) {
            return Err(Malformed("a key lies outside the bounds of its block"));
        }
        if entry.kind.is_framed() {
            Frames(entry.bytes).try_for_each(|frame| Address::of(frame?).map(drop))?;
        }
        places.push(place);
        Ok(())
    });
    found.inspect_err(|_| places.clear())
}

/// Takes the first envelope off `rest` and opens it into `out`. If there is none, nothing tells
/// where the next starts, so all of `rest` is reported as one problem.
pub(super) fn carve(
    file: &Arc<StoredFile>,
    rest: &mut Extent,
    out: &mut Buffer,
    findings: &Findings,
) -> bool {
    let Extent { offset, len: whole } = *rest;
    let present = whole.min(file.size().saturating_sub(offset));
    let (mut window, mut sealed) = (FIRST_CARVING_BYTES.min(present), Buffer::default());
    let found = loop {
        if let Err(error) = file.read_raw(Extent { offset, len: window }, &mut sealed) {
            break Err(error);
        }
        match envelope::measure(&sealed, file.id().salt(offset)) {
            Some(len) => break file.unseal(offset, &sealed[..len], out).map(|()| len as u64),
            None if window < present => window = present.min(2 * window),
            None => break Err(file.damaged(offset, "the checksum does not match")),
        }
    };
    let len = found.as_ref().map_or(whole, |len| *len);
    *rest = Extent { offset: offset + len, len: whole - len };
    findings.visit(file, Extent { offset, len }, || found).is_some()
}
