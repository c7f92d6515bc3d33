//! One file of the disk cache: slots of equal size, and a directory of what they hold.
//!
//! ```text
//! segment := entry*  padding  slot*
//! entry   := file:u64  piece:u32          a file of 0 is none
//! ```
//!
//! Nothing here is synced or checksummed. Whatever is read through the cache carries a checksum that
//! is salted with its file and offset, so a slot that is stale or damaged only causes a miss.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use tarndb_io::{FileSystem, PART_BYTES, ReadFile, Result, WriteFile};

const ENTRY_BYTES: usize = 12;
/// A point read fetches one piece, so they are small: as small as a bounded index allows.
const MIN_PIECE_BYTES: u64 = 16 << 10;
const MAX_SLOTS: u64 = 1 << 20;
/// The cache gives space back, and takes it again, in this many steps.
pub(super) const SEGMENTS: usize = 32;

/// How a cache of some size is laid out.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub piece_bytes: u64,
    pub slots: usize,
}

impl Geometry {
    /// For files that are read without a cache.
    pub const NONE: Self = Self { piece_bytes: MIN_PIECE_BYTES, slots: 0 };

    pub fn new(limit_bytes: u64) -> Self {
        let piece_bytes =
            (limit_bytes / MAX_SLOTS).next_power_of_two().clamp(MIN_PIECE_BYTES, PART_BYTES / 4);
        let slots =
            (limit_bytes / SEGMENTS as u64 / piece_bytes).clamp(1, MAX_SLOTS / SEGMENTS as u64);
        Self { piece_bytes, slots: slots as usize }
    }

    pub fn name(self, segment: usize) -> String {
        format!("{}x{}-{segment}.cache", self.slots, self.piece_bytes)
    }

    pub fn offset(self, slot: usize) -> u64 {
        (self.slots * ENTRY_BYTES).next_multiple_of(self.alignment()) as u64
            + slot as u64 * self.piece_bytes
    }

    /// Aligned writes let the page cache take large pages, which are quicker to read.
    fn alignment(self) -> usize {
        (self.slots.next_power_of_two() * self.piece_bytes as usize / 128).clamp(4 << 10, 1 << 20)
    }

    pub fn segment_bytes(self) -> u64 {
        self.offset(self.slots)
    }
}

/// Which piece of which file a slot holds.
pub(super) type Entry = (u64, u32);

pub(super) struct Segment {
    pub reader: Arc<dyn ReadFile>,
    writer: Arc<dyn WriteFile>,
    geometry: Geometry,
    /// For each slot, how many turns of the clock its piece has earned.
    pub heat: Box<[AtomicU8]>,
}

impl Segment {
    pub fn create(fs: &dyn FileSystem, path: &Path, geometry: Geometry) -> Result<Self> {
        let writer = fs.create(path)?;
        writer.write_at(geometry.segment_bytes() - 1, &[0])?;
        Ok(Self::new(fs.open(path)?, writer, geometry))
    }

    /// Opens a segment that an earlier process has left, unless it is cut short.
    pub fn open(
        fs: &dyn FileSystem,
        path: &Path,
        geometry: Geometry,
    ) -> Result<(Self, Vec<Entry>)> {
        let (reader, mut entries) = (fs.open(path)?, vec![[0; ENTRY_BYTES]; geometry.slots]);
        reader.read_at(geometry.segment_bytes() - 1, &mut [0])?;
        reader.read_at(0, entries.as_flattened_mut())?;
        let decode = |entry: &[u8; ENTRY_BYTES]| {
            (u64::from_le_bytes(entry.as_chunks().0[0]), u32::from_le_bytes(entry.as_chunks().0[2]))
        };
        Ok((Self::new(reader, fs.reopen(path)?, geometry), entries.iter().map(decode).collect()))
    }

    fn new(reader: Arc<dyn ReadFile>, writer: Arc<dyn WriteFile>, geometry: Geometry) -> Self {
        let heat = (0..geometry.slots).map(|_| AtomicU8::new(0)).collect();
        Self { reader, writer, geometry, heat }
    }

    /// Fills the slots from `slot` on with `bytes`, which are the pieces from `first` on.
    pub fn write(&self, slot: usize, (file, first): Entry, bytes: &[u8]) -> Result<()> {
        self.writer.write_at(self.geometry.offset(slot), bytes)?;
        let pieces = (first..).take(bytes.len().div_ceil(self.geometry.piece_bytes as usize));
        let entries =
            pieces.flat_map(|piece| file.to_le_bytes().into_iter().chain(piece.to_le_bytes()));
        self.writer.write_at((slot * ENTRY_BYTES) as u64, &entries.collect::<Vec<_>>())
    }
}
