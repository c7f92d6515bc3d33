//! Fetches what reads are likely to want into the disk cache, for as long as that evicts nothing:
//! all indexes and filters, and then blocks, youngest runs first.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tarndb_compaction::tree::{TableRef, Tree};
use tarndb_io::{PART_BYTES, ReadFile, Result};
use tarndb_remote::{Attempts, DiskCache, block_on};
use tarndb_sst::file::{Extent, StoredFile};

use super::far_file;
use crate::manifest::Image;

/// One step's requests. Reads that miss share the link with them.
const STEP_BYTES: u64 = 2 * PART_BYTES;
const STEP_REQUESTS: usize = 32;

#[derive(Default)]
pub(super) struct Warmer {
    queue: Mutex<VecDeque<(Weak<StoredFile>, Range<u64>)>>,
    /// The first moments after an opening belong to the first reads.
    is_allowed: AtomicBool,
}

fn range(extent: Extent) -> Range<u64> {
    extent.offset..extent.end()
}

/// The tables of all families, the newest run of each first.
fn tables(image: &Image) -> Vec<&TableRef> {
    let runs = image.families.iter().flat_map(|(_, tree)| tree.runs().iter().enumerate());
    let mut runs: Vec<_> = runs.collect();
    runs.sort_by_key(|(depth, _)| *depth);
    runs.into_iter().flat_map(|(_, run)| run.tables()).collect()
}

pub(super) fn prefer_indexes(image: &Image) {
    for table in image.families.iter().flat_map(|(_, tree)| tree.tables()) {
        far_file(table.table.file()).inspect(|far| far.prefer(range(table.table.info().indexes())));
    }
}

/// Opens all tables of `tree` in one round trip.
pub(crate) fn open_together(tree: &Tree) -> Result<()> {
    let mut attempts = Attempts::default();
    let open = |attempts: &mut Attempts| {
        tree.tables().for_each(|table| _ = attempts.attempt(|| table.table.sketch()));
    };
    open(&mut attempts);
    if attempts.wants_more() {
        block_on(attempts.fetch())?;
        open(&mut attempts);
    }
    Ok(())
}

impl Warmer {
    pub fn plan(&self, image: &Image) {
        prefer_indexes(image);
        let tables = tables(image);
        let indexes = tables.iter().map(|it| (it.table.file(), range(it.table.info().indexes())));
        // Much of a clipped table is dead, and compaction is about to fetch the rest.
        let whole = tables.iter().filter(|table| !table.is_clipped());
        let blocks = whole.map(|it| (it.table.file(), range(it.table.info().blocks())));
        let values = image.families.iter().flat_map(|(_, tree)| tree.values().files());
        let all = indexes.chain(blocks).chain(values.map(|file| (file, 0..file.size())));
        let remote = all.filter(|(file, _)| file.remote().is_some());
        *self.queue.lock() = remote.map(|(file, range)| (Arc::downgrade(file), range)).collect();
    }

    pub fn allow(&self) {
        self.is_allowed.store(true, Relaxed);
    }

    /// Fetches a little, and says whether there was anything to. What fails is not tried again.
    pub fn step(&self, cache: &DiskCache, disk_bytes: u64) -> Result<bool> {
        let mut queue = self.queue.lock();
        if queue.is_empty() || !self.is_allowed.load(Relaxed) {
            return Ok(false);
        }
        let (mut attempts, mut bytes, mut requests) = (Attempts::default(), 0, 0);
        let step_bytes = STEP_BYTES.min(disk_bytes / 16);
        while bytes < step_bytes
            && requests < STEP_REQUESTS
            && let Some((file, rest)) = queue.pop_front()
        {
            let Some(stored) = file.upgrade() else { continue };
            let next = rest.start..rest.end.min(rest.start + step_bytes - bytes);
            if next.end < rest.end {
                queue.push_front((file, next.end..rest.end));
            }
            if let Some(far) = far_file(&stored).filter(|far| !far.is_cached(next.clone())) {
                (bytes, requests) = (bytes + next.end - next.start, requests + 1);
                attempts.attempt(|| {
                    far.read_ahead(next.start, next.end - next.start);
                    Ok(())
                });
            }
        }
        // Some room stays for what reads turn out to want.
        if !cache.has_room(bytes + disk_bytes / 8) {
            queue.clear();
            return Ok(false);
        }
        block_on(attempts.fetch()).map(|()| true)
    }
}
