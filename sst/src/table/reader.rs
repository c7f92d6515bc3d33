//! Finds things in a table, reading as little of it as possible.

use std::sync::{Arc, OnceLock};

use tarndb_io::{Charge, Result};

use super::TableInfo;
use super::index::{Outline, SectionIndex};
use crate::Buffer;
use crate::block::Block;
use crate::cache::{Cache, Held, Slots};
use crate::entry::Entry;
use crate::file::{Extent, StoredFile};
use crate::filter::{Filter, RangeFilter, Sketch, part_of};
use crate::key::{Key, KeyHash, KeyRange, Prefix, RangeSet};

/// A full pool takes a filter part after about this many reads that the part would have saved.
const FILTER_ADMISSION: u64 = 16;
const INDEXES_PER_READ: usize = 32;

/// A table to read. Making one does no I/O.
pub struct Table {
    opened: OnceLock<Opened>,
    file: Arc<StoredFile>,
    info: TableInfo,
}

pub(super) struct Opened {
    pub outline: Outline,
    indexes: Slots<SectionIndex>,
    filters: Slots<Filter>,
    deleted_filter: RangeFilter,
    _charge: Charge,
}

/// A question to a table's filter, whose answer is on its way from memory.
pub struct Probe(Option<Held<Filter>>);

impl Probe {
    /// False only if the table surely lacks what was asked for.
    #[inline]
    pub fn may_contain(&self, hash: KeyHash) -> bool {
        self.0.as_ref().is_none_or(|filter| filter.may_contain(hash))
    }
}

impl Table {
    /// The table that `info` describes, in `file`.
    pub fn new(file: Arc<StoredFile>, info: TableInfo) -> Arc<Self> {
        Arc::new(Self { opened: OnceLock::new(), file, info })
    }

    /// What the manifest knows of it.
    #[inline]
    pub fn info(&self) -> &TableInfo {
        &self.info
    }

    /// Its file.
    #[inline]
    pub fn file(&self) -> &Arc<StoredFile> {
        &self.file
    }

    #[inline]
    pub(super) fn cache(&self) -> &Cache {
        self.file.folder().cache()
    }

    #[inline]
    pub(super) fn opened(&self) -> Result<&Opened> {
        self.opened.get().map_or_else(|| self.open(), Ok)
    }

    #[cold]
    fn open(&self) -> Result<&Opened> {
        let outline = self.file.read_with(self.info.outline, Outline::decode)?;
        let (sections, parts) = (outline.sections.len(), outline.filter_parts.len());
        let bytes = size_of::<Self>()
            + outline.separators.heap_bytes()
            + (sections + parts) * (size_of::<Extent>() + size_of::<usize>())
            + size_of_val(outline.deleted.ranges())
            + Sketch::HEAP_BYTES;
        let charge = self.cache().memory().charge(bytes);
        let (indexes, filters) = (Slots::new(sections), Slots::new(parts));
        let deleted = outline.deleted.ranges();
        let deleted_filter = RangeFilter::new(deleted, deleted.len());
        Ok(self.opened.get_or_init(|| Opened {
            outline,
            indexes,
            filters,
            deleted_filter,
            _charge: charge,
        }))
    }

    /// Its range tombstones.
    #[inline]
    pub fn deleted(&self) -> Result<&RangeSet> {
        Ok(&self.opened()?.outline.deleted)
    }

    /// The range tombstone that covers `key`.
    #[inline]
    pub fn deleted_around(&self, key: &[u8]) -> Result<Option<&KeyRange>> {
        let Opened { outline, deleted_filter, .. } = self.opened()?;
        Ok(deleted_filter.may_cover(key).then(|| outline.deleted.find(key)).flatten())
    }

    /// Its keys, roughly counted.
    pub fn sketch(&self) -> Result<&Sketch> {
        Ok(&self.opened()?.outline.sketch)
    }

    /// Whether its filter holds the prefixes of `rule`.
    #[inline]
    pub fn filters_by(&self, rule: Prefix) -> Result<bool> {
        Ok(self.opened()?.outline.prefix == Some(rule))
    }

    /// Keys that cut it into pieces of about equal size.
    pub fn cuts(&self) -> Result<impl ExactSizeIterator<Item = Key>> {
        let separators = &self.opened()?.outline.separators;
        Ok((0..separators.len()).map(|position| separators.key(position)))
    }

    /// About what share of its entries lies in `range`.
    pub fn share_in(&self, range: &KeyRange) -> Result<f64> {
        if !range.overlaps(&self.info.range) {
            return Ok(0.0);
        }
        let opened = self.opened()?;
        let sections = opened.outline.sections.len();
        if sections == 0 || range.covers(&self.info.range) {
            return Ok(1.0);
        }
        let place = |key: &[u8]| -> Result<f64> {
            let section = opened.outline.separators.rank(key);
            let index = self.index(opened, section, false)?;
            Ok(section as f64 + (index.block_of(key) as f64 + 0.5) / index.block_count() as f64)
        };
        let start = if range.start <= self.info.range.start { 0.0 } else { place(&range.start)? };
        let end = range
            .end()
            .filter(|_| self.info.range.outlasts(range))
            .map_or(Ok(sections as f64), place)?;
        Ok((end - start).max(0.0) / sections as f64)
    }

    /// Asks the filter about a key or prefix. A part that is not cached is not read: that would
    /// cost more than the block that it might save. See [`missed`](Self::missed).
    #[inline]
    pub fn probe(&self, hash: KeyHash) -> Result<Probe> {
        let opened = self.opened()?;
        let filter = opened.filters.get(part_of(hash, opened.outline.filter_parts.len()));
        if let Some(filter) = &filter {
            filter.prefetch(hash);
        }
        Ok(Probe(filter))
    }

    /// Learns that a read found nothing for `hash`, and fetches the filter part that would have
    /// said so. A table that has what it is asked for thus spends no memory on its filter.
    pub fn missed(&self, hash: KeyHash) -> Result<()> {
        let Opened { outline, filters, .. } = self.opened()?;
        let part = part_of(hash, outline.filter_parts.len());
        let bytes = outline.filter_parts[part].len as usize;
        let cache = self.cache();
        if filters.get(part).is_none()
            && (cache.pool_has_room(bytes) || cache.once_in(FILTER_ADMISSION))
        {
            filters.fill(cache, part, self.read_filter(part)?, bytes);
        }
        Ok(())
    }

    /// Like [`probe`](Self::probe), where a block costs more than the part that may save it.
    pub fn ask_filter(&self, hash: KeyHash) -> Result<bool> {
        let Opened { outline, filters, .. } = self.opened()?;
        let part = part_of(hash, outline.filter_parts.len());
        let filter = match filters.get(part) {
            Some(filter) => filter,
            None => {
                let bytes = outline.filter_parts[part].len as usize;
                filters.fill(self.cache(), part, self.read_filter(part)?, bytes)
            }
        };
        Ok(filter.may_contain(hash))
    }

    /// Reads one of the [parts](super::Layout::filter_parts) of the filter from the file.
    pub fn read_filter(&self, part: usize) -> Result<Filter> {
        let outline = &self.opened()?.outline;
        self.file.read_with(outline.filter_parts[part], |bytes| {
            Filter::decode(outline.filter_kind, bytes)
        })
    }

    /// The index of a section. One that had to be read is cached only if `keep` says so.
    #[inline]
    pub(super) fn index(
        &self,
        opened: &Opened,
        section: usize,
        keep: bool,
    ) -> Result<Held<SectionIndex>> {
        if let Some(index) = opened.indexes.get(section) {
            return Ok(index);
        }
        self.read_index(opened, section, keep)
    }

    fn read_index(
        &self,
        opened: &Opened,
        section: usize,
        keep: bool,
    ) -> Result<Held<SectionIndex>> {
        if keep {
            self.read_indexes_around(opened, section)?;
        }
        if let Some(index) = opened.indexes.get(section) {
            return Ok(index);
        }
        let index = self.file.read_with(opened.outline.sections[section], SectionIndex::decode)?;
        let bytes = index.heap_bytes();
        Ok(if keep {
            opened.indexes.fill(self.cache(), section, index, bytes)
        } else {
            Held::alone(index)
        })
    }

    /// While the pool has room, one read brings in the index of `section` and its neighbours.
    fn read_indexes_around(&self, opened: &Opened, section: usize) -> Result<()> {
        let first = section - section % INDEXES_PER_READ;
        let all = &opened.outline.sections[first..];
        let group = &all[..all.len().min(INDEXES_PER_READ)];
        let offset = group[0].offset;
        let whole = Extent { offset, len: group[group.len() - 1].end() - offset };
        if !self.cache().pool_has_room((whole.len as usize).saturating_mul(2)) {
            return Ok(());
        }
        let (mut sealed, mut bytes) = (Buffer::default(), Buffer::default());
        self.file.read_raw(whole, &mut sealed)?;
        for (section, extent) in
            (first..).zip(group).filter(|(at, _)| opened.indexes.get(*at).is_none())
        {
            let sealed =
                &sealed[(extent.offset - offset) as usize..(extent.end() - offset) as usize];
            // Damage to a neighbour is for the read that needs it to report.
            if self.file.unseal(extent.offset, sealed, &mut bytes).is_ok()
                && let Ok(index) = SectionIndex::decode(&bytes)
            {
                let bytes = index.heap_bytes();
                opened.indexes.fill(self.cache(), section, index, bytes);
            }
        }
        Ok(())
    }

    /// Fetches the indexes, and the filter if asked to, as far as the pool has room for them.
    pub fn warm(&self, with_filter: bool) -> Result<()> {
        let opened = self.opened()?;
        let Opened { outline, filters, .. } = opened;
        for (part, extent) in outline.filter_parts.iter().enumerate() {
            if with_filter && self.cache().pool_has_room(extent.len as usize) {
                filters.fill(self.cache(), part, self.read_filter(part)?, extent.len as usize);
            }
        }
        (0..outline.sections.len())
            .step_by(INDEXES_PER_READ)
            .try_for_each(|section| self.read_indexes_around(opened, section))
    }

    /// The only block that can hold `key`.
    #[inline]
    pub fn block_of(&self, key: &[u8]) -> Result<Option<Extent>> {
        let opened = self.opened()?;
        if opened.outline.sections.is_empty() {
            return Ok(None);
        }
        let index = self.index(opened, opened.outline.separators.rank(key), true)?;
        let block = index.block_of(key);
        Ok(Some(index.extent(block, block)))
    }

    /// Copies the block at `extent` into `out` if it is cached.
    #[inline]
    pub fn cached_block(&self, extent: Extent, out: &mut Buffer) -> bool {
        self.cache().block(self.file.id(), extent.offset, out)
    }

    /// The entry of `key` in `block`, which was read from `extent`.
    #[inline]
    pub fn search<'a>(
        &self,
        extent: Extent,
        block: &'a [u8],
        key: &[u8],
    ) -> Result<Option<Entry<'a>>> {
        let found = Block::new(block).and_then(|block| block.get(key));
        found.map_err(|what| self.file.damaged(extent.offset, what.0))
    }
}
