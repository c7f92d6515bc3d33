//! RocksDB through its fastest calls: pinned gets, one refreshed raw iterator, reused options.

mod checkpoints;
mod expiry;
mod ingest;
mod rescale;
mod tuning;

use std::mem;
use std::path::Path;

use anyhow::{Context, Result};
use rocksdb::{
    DB, DBRawIterator, DEFAULT_COLUMN_FAMILY_NAME, ReadOptions, WaitForCompactOptions, WriteBatch,
    WriteOptions,
};

use self::expiry::Expiry;
use super::{Client, Content, Direction, Durability, Engine, Setup, Visit};

pub struct Rocks {
    db: DB,
    setup: Setup,
    expiry: Option<Expiry>,
}

impl Engine for Rocks {
    fn open(dir: &Path, setup: &Setup) -> Result<Self> {
        let expiry = match setup.content {
            Content::Expiring { ttl_ms } => Some(Expiry::new(ttl_ms)),
            _ => None,
        };
        let options = tuning::options(setup, expiry.as_ref())?;
        // Opened by name, because the batched `MultiGet` needs a handle.
        let families = [(DEFAULT_COLUMN_FAMILY_NAME, options.clone())];
        Ok(Self { db: DB::open_cf_with_opts(&options, dir, families)?, setup: *setup, expiry })
    }

    fn client(&self) -> impl Client {
        let mut write = WriteOptions::default();
        write.disable_wal(self.setup.durability == Durability::None);
        write.set_sync(self.setup.durability == Durability::Sync);
        RocksClient {
            engine: self,
            read: ReadOptions::default(),
            write,
            batch: WriteBatch::default(),
            buffer: Vec::new(),
            iterator: None,
        }
    }

    fn settle(&self) -> Result<()> {
        self.db.flush()?;
        Ok(self.db.wait_for_compact(&WaitForCompactOptions::default())?)
    }
}

struct RocksClient<'a> {
    engine: &'a Rocks,
    read: ReadOptions,
    write: WriteOptions,
    batch: WriteBatch,
    buffer: Vec<u8>,
    iterator: Option<DBRawIterator<'a>>,
}

impl<'a> RocksClient<'a> {
    fn iterator(&mut self) -> &mut DBRawIterator<'a> {
        let engine = self.engine;
        self.iterator.get_or_insert_with(|| {
            // This bounds a scan, over tombstones too, and unlike a bound it changes with each seek.
            let prefixed = matches!(engine.setup.content, Content::Prefixed { .. });
            let mut options = ReadOptions::default();
            options.set_prefix_same_as_start(prefixed);
            engine.db.raw_iterator_opt(options)
        })
    }
}

impl Client for RocksClient<'_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let stored = match &self.engine.expiry {
            Some(expiry) => expiry.stamp(value, &mut self.buffer),
            None => value,
        };
        Ok(self.engine.db.put_opt(key, stored, &self.write)?)
    }

    fn delete(&mut self, key: &[u8]) -> Result<()> {
        Ok(self.engine.db.delete_opt(key, &self.write)?)
    }

    fn append(&mut self, key: &[u8], element: &[u8]) -> Result<()> {
        Ok(self.engine.db.merge_opt(key, element, &self.write)?)
    }

    fn stage(&mut self, key: &[u8], value: &[u8]) {
        self.batch.put(key, value);
    }

    fn commit(&mut self) -> Result<()> {
        // The crate takes a batch by value, so the next one is at least allocated only once.
        let next = WriteBatch::with_capacity_bytes(self.batch.size_in_bytes());
        Ok(self.engine.db.write_opt(mem::replace(&mut self.batch, next), &self.write)?)
    }

    fn get(&mut self, key: &[u8], read: impl FnOnce(Option<&[u8]>)) -> Result<()> {
        let stored = self.engine.db.get_pinned_opt(key, &self.read)?;
        read(match &self.engine.expiry {
            Some(expiry) => stored.as_deref().and_then(|stored| expiry.live(stored)),
            None => stored.as_deref(),
        });
        Ok(())
    }

    fn get_many(&mut self, keys: &[Vec<u8>], mut read: impl FnMut(Option<&[u8]>)) -> Result<()> {
        let db = &self.engine.db;
        let family = db.cf_handle(DEFAULT_COLUMN_FAMILY_NAME).context("no default family")?;
        for value in db.batched_multi_get_cf_opt(family, keys, false, &self.read) {
            read(value?.as_deref());
        }
        Ok(())
    }

    fn scan(&mut self, from: &[u8], limit: usize, visit: impl Visit) -> Result<()> {
        self.iterator().refresh()?;
        self.scan_unchanged(from, limit, visit)
    }

    fn scan_unchanged(&mut self, from: &[u8], limit: usize, visit: impl Visit) -> Result<()> {
        let iterator = self.iterator();
        iterator.seek(from);
        walk(iterator, DBRawIterator::next, limit, visit)
    }

    fn scan_all(&mut self, direction: Direction, visit: impl Visit) -> Result<()> {
        let mut options = ReadOptions::default();
        options.fill_cache(false);
        let mut iterator = self.engine.db.raw_iterator_opt(options);
        match direction {
            Direction::Forward => {
                iterator.seek_to_first();
                walk(&mut iterator, DBRawIterator::next, usize::MAX, visit)
            }
            Direction::Reverse => {
                iterator.seek_to_last();
                walk(&mut iterator, DBRawIterator::prev, usize::MAX, visit)
            }
        }
    }

    fn scan_prefix(
        &mut self,
        _: &[u8],
        hint: &[u8],
        limit: usize,
        visit: impl Visit,
    ) -> Result<()> {
        self.scan(hint, limit, visit)
    }

    /// Deletes key by key: each range tombstone in a memtable slows all later reads of it.
    fn clear_prefix(&mut self, prefix: &[u8]) -> Result<()> {
        let mut batch = WriteBatch::default();
        self.scan(prefix, usize::MAX, |key: &[u8], _: &[u8]| batch.delete(key))?;
        if !batch.is_empty() {
            self.engine.db.write_opt(batch, &self.write)?;
        }
        Ok(())
    }

    fn set_time(&mut self, now_ms: u64) {
        if let Some(expiry) = &self.engine.expiry {
            expiry.set_time(now_ms);
        }
    }
}

/// Takes no step after the last entry wanted, as that step could cross many tombstones.
fn walk<'a>(
    iterator: &mut DBRawIterator<'a>,
    step: impl Fn(&mut DBRawIterator<'a>),
    limit: usize,
    mut visit: impl Visit,
) -> Result<()> {
    for visited in 0..limit {
        if visited > 0 {
            step(iterator);
        }
        let Some((key, value)) = iterator.item() else { return Ok(iterator.status()?) };
        visit(key, value);
    }
    Ok(())
}
