//! Writes one table into a file.

use std::mem::take;
use std::ops::Range;

use tarndb_io::{Charge, Error, ErrorKind, Result, Scratch};

use super::index::{Outline, SECTION_BLOCKS, SectionIndex};
use super::{Census, TableInfo};
use crate::block::BlockBuilder;
use crate::entry::Entry;
use crate::file::{FileWriter, to_bytes};
use crate::filter::{FilterKind, Sketch};
use crate::key::{
    Key, KeyHash, KeyIndex, KeyRange, Prefix, RangeSet, compare, separator, show, successor,
};

/// A section ends early if it grows past this, or if its separators pass a sixteenth of it.
const SECTION_BYTES: u64 = 1 << 20;

/// How a table is written.
#[derive(Clone, Copy, Debug)]
pub struct TableSettings {
    /// The size of its blocks before compression, at most [`MAX_BLOCK_BYTES`](Self::MAX_BLOCK_BYTES).
    pub block_bytes: usize,
    /// Which filter it gets.
    pub filter: FilterKind,
    /// The rule whose prefixes go into the filter.
    pub prefix: Option<Prefix>,
    /// See [`TableInfo::generation`].
    pub generation: u64,
}

impl TableSettings {
    /// A point read fetches, verifies and decompresses a whole block, so blocks are small.
    pub const MIN_BLOCK_BYTES: usize = 1 << 10;
    /// Larger ones are worth it only to keep the index in memory.
    pub const MAX_BLOCK_BYTES: usize = 8 << 10;
    /// About what the index takes of memory for each block.
    pub const INDEX_BYTES_PER_BLOCK: usize = 18;
}

/// Takes entries in ascending order. Every call must be given the same file.
pub struct TableWriter {
    settings: TableSettings,
    start: u64,
    block: BlockBuilder,
    /// The last key: in `block` unless that is empty, and then in `last_flushed_key`.
    last_key: Range<usize>,
    last_flushed_key: Vec<u8>,
    first_key: Key,
    /// The start of each block of the open section, by key and by offset.
    block_keys: Vec<Key>,
    block_key_bytes: usize,
    block_offsets: Vec<u64>,
    section_keys: Vec<Key>,
    /// The index of each finished section, and the bytes of its blocks.
    indexes: Vec<Vec<u8>>,
    index_bytes: usize,
    section_bytes: Vec<u64>,
    hashes: Scratch<KeyHash>,
    last_prefix: Option<KeyHash>,
    sketch: Sketch,
    census: Census,
    charge: Charge,
}

impl TableWriter {
    /// Starts a table at the end of `file`.
    pub fn new(file: &FileWriter, settings: TableSettings) -> Self {
        Self {
            settings,
            start: file.size(),
            block: BlockBuilder::default(),
            last_key: 0..0,
            last_flushed_key: Vec::new(),
            first_key: Key::new(),
            block_keys: Vec::new(),
            block_key_bytes: 0,
            block_offsets: Vec::new(),
            section_keys: Vec::new(),
            indexes: Vec::new(),
            index_bytes: 0,
            section_bytes: Vec::new(),
            hashes: Scratch::zeroed(file.folder().cache().memory(), 0),
            last_prefix: None,
            sketch: Sketch::default(),
            census: Census::default(),
            charge: file.folder().cache().memory().charge(0),
        }
    }

    /// What has been added.
    #[inline]
    pub fn census(&self) -> &Census {
        &self.census
    }

    /// Adds the entry of `key`, which must be above all earlier keys.
    #[inline]
    pub fn add(&mut self, file: &mut FileWriter, key: &[u8], entry: Entry<'_>) -> Result<()> {
        if self.census.entries > 0 && compare(self.last_key(), key).is_ge() {
            let (key, last) = (show(key), show(self.last_key()));
            return Err(Error::new(
                ErrorKind::Corruption,
                format!("key {key} cannot follow {last} in a table"),
            ));
        }
        // Cut where the block comes closest to its size, so a large entry gets one to itself.
        if self.block.size() > 0
            && self.block.size() + (key.len() + entry.bytes.len()) / 2 > self.settings.block_bytes
        {
            self.end_block(file)?;
        }
        if self.block.size() == 0 {
            self.start_block(file, key);
        }
        self.last_key = self.block.add(key, entry);

        let hash = KeyHash::of(key);
        self.hashes.push(hash);
        self.sketch.add(hash);
        let len = self.census.count(key, entry)?;
        self.census.lengths.note(hash, len);
        if let Some(prefix) = self.settings.prefix.and_then(|rule| rule.of(key)).map(KeyHash::of)
            && self.last_prefix.replace(prefix) != Some(prefix)
        {
            self.hashes.push(prefix);
        }
        Ok(())
    }

    #[inline]
    fn last_key(&self) -> &[u8] {
        if self.block.size() == 0 {
            &self.last_flushed_key
        } else {
            &self.block.bytes()[self.last_key.clone()]
        }
    }

    fn start_block(&mut self, file: &FileWriter, key: &[u8]) {
        if self.census.entries == 0 {
            self.first_key = Key::from_slice(key);
        }
        let separator = separator(&self.last_flushed_key, key);
        self.block_key_bytes += separator.len();
        self.block_keys.push(Key::from_slice(separator));
        self.block_offsets.push(file.size());
    }

    fn end_block(&mut self, file: &mut FileWriter) -> Result<()> {
        self.last_flushed_key.clear();
        self.last_flushed_key.extend_from_slice(&self.block.bytes()[self.last_key.clone()]);
        file.add(self.block.finish())?;
        self.block.clear();
        let full = self.block_keys.len() == SECTION_BLOCKS
            || file.size() - self.block_offsets[0] >= SECTION_BYTES
            || self.block_key_bytes as u64 >= SECTION_BYTES / 16;
        if full { self.end_section(file) } else { Ok(()) }
    }

    fn end_section(&mut self, file: &mut FileWriter) -> Result<()> {
        let Some(&offset) = self.block_offsets.first() else { return Ok(()) };
        // Every block starts within `SECTION_BYTES`.
        let starts = self.block_offsets.drain(..).map(|at| (at - offset) as u32).collect();
        let separators = KeyIndex::new(&self.block_keys[1..]);
        let index = SectionIndex { separators, offset, starts, len: file.size() - offset };
        self.section_bytes.push(index.len);
        self.index_bytes += self.indexes.push_mut(to_bytes(&index)?).capacity();
        self.section_keys.extend(self.block_keys.drain(..).take(1));
        self.block_key_bytes = 0;
        self.charge.set(self.index_bytes);
        file.folder().cache().trim();
        Ok(())
    }

    /// Ends the table with its range tombstones. It must have an entry or a tombstone.
    pub fn finish(mut self, file: &mut FileWriter, deleted: RangeSet) -> Result<TableInfo> {
        if self.block.size() > 0 {
            self.end_block(file)?;
        }
        self.end_section(file)?;
        let keys = (self.census.entries > 0).then(|| KeyRange {
            start: take(&mut self.first_key),
            end: Some(successor(&self.last_flushed_key)),
        });
        let mut covered = keys.iter().chain(deleted.ranges());
        let mut range = covered.next().cloned().unwrap_or_default();
        covered.for_each(|other| range.extend(other));
        self.census.deleted_ranges = deleted.ranges().len() as u64;

        let index_offset = file.size();
        let parts = self.settings.filter.build(&mut self.hashes);
        let outline = Outline {
            separators: KeyIndex::new(self.section_keys.get(1..).unwrap_or_default()),
            sections: self
                .indexes
                .iter()
                .map(|index| file.add_raw(index))
                .collect::<Result<_>>()?,
            section_bytes: self.section_bytes,
            filter_kind: self.settings.filter,
            filter_parts: parts.iter().map(|part| file.add_raw(part)).collect::<Result<_>>()?,
            prefix: self.settings.prefix,
            deleted,
            sketch: self.sketch,
        };
        let outline = file.add(&to_bytes(&outline)?)?;
        let (bytes, generation) = (file.size() - self.start, self.settings.generation);
        Ok(TableInfo {
            file: file.id(),
            outline,
            index_offset,
            bytes,
            range,
            generation,
            census: self.census,
        })
    }
}
