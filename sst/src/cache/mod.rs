//! The cache: whatever memory the budget has left, in two priorities.
//!
//! Indexes and filters live in the pool, which gives way only when the ring of rows and
//! data blocks is empty, and never below its reserve. So no scan can push them out. A full cache
//! never fails a read; it only declines to keep the result.

mod pool;
mod ring;
mod ring_index;
mod rows;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use tarndb_io::{Counter, Memory};

use crate::Buffer;
use crate::entry::{Entry, Kind};
use crate::file::FileId;
use pool::Pool;
pub use pool::{Held, Slots};
use ring::{Name, Ring};
pub use rows::Rows;

/// A full ring takes one offer in this many. What is read often gets in all the same, and what is
/// read once mostly costs nothing.
const RING_ADMISSION: u64 = 4;

/// The cache of all databases that share a budget.
pub struct Cache {
    memory: Memory,
    limit_bytes: usize,
    pool_reserve_bytes: usize,
    /// The most that everything but the cache has taken, up to what it may take for long.
    others_peak_bytes: AtomicUsize,
    others_limit_bytes: usize,
    pool: Pool,
    /// Made on first use. `None` if the limit is too small or its address space was refused.
    ring: OnceLock<Option<Ring>>,
    spaces: AtomicU64,
    offers: Counter,
}

impl Cache {
    /// A cache that keeps `memory` under `limit_bytes` as far as it can, leaves indexes and filters
    /// `pool_reserve_bytes` whatever happens, and expects others to take up to `others_limit_bytes`.
    pub fn new(
        memory: Memory,
        limit_bytes: usize,
        pool_reserve_bytes: usize,
        others_limit_bytes: usize,
    ) -> Self {
        Self {
            memory,
            limit_bytes,
            pool_reserve_bytes,
            others_peak_bytes: AtomicUsize::new(0),
            others_limit_bytes,
            pool: Pool::default(),
            ring: OnceLock::new(),
            spaces: AtomicU64::new(1),
            offers: Counter::default(),
        }
    }

    /// The count that the cache shares with everything else in its budget.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The bytes of cached indexes and filters.
    pub fn pool_bytes(&self) -> usize {
        self.pool.bytes()
    }

    /// The bytes of cached rows and data blocks.
    pub fn ring_bytes(&self) -> usize {
        self.used_ring().map_or(0, Ring::bytes)
    }

    /// Gives memory back until the budget is kept. Whoever has just taken some calls this.
    pub fn trim(&self) {
        self.pool.shrink_to(self.pool_limit_bytes());
        if let Some(ring) = self.used_ring() {
            ring.trim();
        }
    }

    /// The pool is on the heap, whose freed memory the process may keep. So it does not grow into
    /// room that others are known to come back for.
    fn pool_limit_bytes(&self) -> usize {
        let others = self.memory.used().saturating_sub(self.pool_bytes() + self.ring_bytes());
        let lasting = others.min(self.others_limit_bytes);
        let peak = self.others_peak_bytes.fetch_max(lasting, Relaxed).max(others);
        let ring_floor = self.used_ring().map_or(0, Ring::index_bytes);
        self.limit_bytes.saturating_sub(peak + ring_floor).max(self.pool_reserve_bytes)
    }

    /// Whether `bytes` more fit in the pool without displacing anything there.
    pub(crate) fn pool_has_room(&self, bytes: usize) -> bool {
        self.pool_bytes() + bytes <= self.pool_limit_bytes()
    }

    /// True about once in `times` calls, in a way that replays.
    #[inline]
    pub(crate) fn once_in(&self, times: u64) -> bool {
        (self.offers.add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) * times < 1 << 32
    }

    #[inline]
    fn used_ring(&self) -> Option<&Ring> {
        self.ring.get()?.as_ref()
    }

    #[inline]
    fn ring(&self) -> Option<&Ring> {
        self.ring.get_or_init(|| Ring::new(&self.memory, self.limit_bytes)).as_ref()
    }

    /// Copies a cached data block into `out`.
    #[inline]
    pub(crate) fn block(&self, file: FileId, offset: u64, out: &mut Buffer) -> bool {
        let Some(ring) = self.used_ring().filter(|ring| ring.has_blocks()) else { return false };
        ring.get(Name::of_block(file, offset, &mut [0; 24]), 0, out.reset()).is_some()
    }

    /// Starts fetching a cached block from memory.
    #[inline]
    pub(crate) fn prefetch_block(&self, file: FileId, offset: u64) {
        if let Some(ring) = self.used_ring() {
            ring.prefetch_record(Name::of_block(file, offset, &mut [0; 24]).hash);
        }
    }

    /// Starts fetching where to find a cached block.
    #[inline]
    pub(crate) fn prefetch_place(&self, file: FileId, offset: u64) {
        if let Some(ring) = self.used_ring() {
            ring.prefetch(Name::of_block(file, offset, &mut [0; 24]).hash);
        }
    }

    /// Offers a data block. One that was `sought` may displace others; one that a long scan
    /// passed over takes only free room.
    #[inline]
    pub(crate) fn offer_block(&self, file: FileId, offset: u64, bytes: &[u8], sought: bool) {
        if let Some(ring) = self.ring()
            && (ring.has_room() || sought && self.once_in(RING_ADMISSION))
            && let Some(mut writer) = ring.try_write()
        {
            writer.insert(
                Name::of_block(file, offset, &mut [0; 24]),
                0,
                Entry { kind: Kind::Value, bytes },
            );
        }
    }
}
