//! Where the pieces of a table lie, for those who must visit each one and get past the bad ones.

use tarndb_io::Result;

use super::index::SectionIndex;
use super::{Table, TableInfo};
use crate::file::Extent;
use crate::key::{KeyIndex, KeyRange, Prefix};

/// One or more blocks.
#[derive(Clone, Debug)]
pub struct Blocks {
    /// Where they lie, back to back.
    pub extent: Extent,
    /// The keys that a read looks for in them.
    pub range: KeyRange,
}

/// The blocks under one index.
#[derive(Clone, Debug)]
pub struct Section {
    /// All of them.
    pub blocks: Blocks,
    /// Where the index lies.
    pub index: Extent,
}

/// What a table's outline says of its other pieces.
#[derive(Clone, Debug)]
pub struct Layout {
    /// In ascending order.
    pub sections: Vec<Section>,
    /// Where each part of the filter lies.
    pub filter_parts: Vec<Extent>,
    /// The rule whose prefixes are in the filter.
    pub prefix: Option<Prefix>,
}

impl TableInfo {
    /// Where the table starts in its file.
    pub fn offset(&self) -> u64 {
        self.outline.end().saturating_sub(self.bytes)
    }

    /// Where its blocks lie.
    pub fn blocks(&self) -> Extent {
        Extent { offset: self.offset(), len: self.index_offset.saturating_sub(self.offset()) }
    }

    /// Where its indexes, its filter and its outline lie.
    pub fn indexes(&self) -> Extent {
        Extent {
            offset: self.index_offset,
            len: self.outline.end().saturating_sub(self.index_offset),
        }
    }
}

impl Table {
    /// Reads the outline.
    pub fn layout(&self) -> Result<Layout> {
        let outline = &self.opened()?.outline;
        let mut offset = self.info().offset();
        let ranges = cut(&self.info().range, &outline.separators);
        let sections = outline.sections.iter().zip(&outline.section_bytes).zip(ranges).map(
            |((&index, &len), range)| {
                let extent = Extent { offset, len };
                offset = extent.end();
                Section { blocks: Blocks { extent, range }, index }
            },
        );
        let (filter_parts, prefix) = (outline.filter_parts.clone(), outline.prefix);
        Ok(Layout { sections: sections.collect(), filter_parts, prefix })
    }

    /// Reads the index of `section`, and returns its blocks one by one.
    pub fn blocks_of(&self, section: &Section) -> Result<Vec<Blocks>> {
        let index = self.file().read_with(section.index, SectionIndex::decode)?;
        let ranges = cut(&section.blocks.range, &index.separators).enumerate();
        Ok(ranges.map(|(at, range)| Blocks { extent: index.extent(at, at), range }).collect())
    }
}

/// The parts of `whole` between `separators`. One that lies outside it is empty.
fn cut(whole: &KeyRange, separators: &KeyIndex) -> impl Iterator<Item = KeyRange> {
    (0..=separators.len()).map(|at| {
        let start = at.checked_sub(1).map(|before| separators.key(before)).unwrap_or_default();
        let part = KeyRange { start, end: (at < separators.len()).then(|| separators.key(at)) };
        part.intersection(whole).unwrap_or_else(|| KeyRange::new(&[], Some(&[])))
    })
}
