//! fjall, tuned like RocksDB where it has the option.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{mem, thread};

use anyhow::{Result, bail};
use fjall::compaction::Leveled;
use fjall::config::{CompressionPolicy, HashRatioPolicy, PartitioningPolicy, PinningPolicy};
use fjall::{
    CompressionType, Database, Guard, Keyspace, KeyspaceCreateOptions, KvSeparationOptions,
    OwnedWriteBatch, PersistMode,
};

use super::{BACKGROUND_THREADS, Client, Direction, Durability, Engine, Setup, Visit};

/// How long fjall must look idle before it counts as idle.
const QUIET: Duration = Duration::from_millis(5);

pub struct Fjall {
    db: Database,
    keyspace: Keyspace,
    durability: Durability,
}

impl Engine for Fjall {
    fn open(dir: &Path, setup: &Setup) -> Result<Self> {
        // fjall's cache cannot borrow from its write buffers, so the split follows the workload.
        let cache = if setup.writers == 0 { setup.budget } else { setup.budget / 2 };
        let db = Database::builder(dir)
            .cache_size(cache as u64)
            .worker_threads(BACKGROUND_THREADS)
            .manual_journal_persist(true)
            .open()?;
        let keyspace = db.keyspace("bench", || keyspace_options(setup))?;
        Ok(Self { db, keyspace, durability: setup.durability })
    }

    fn client(&self) -> impl Client {
        FjallClient { engine: self, batch: self.db.batch() }
    }

    fn settle(&self) -> Result<()> {
        self.keyspace.rotate_memtable_and_wait()?;
        // fjall has no call that waits for compactions.
        loop {
            let completed = self.db.compactions_completed();
            thread::sleep(QUIET);
            let busy = self.db.active_compactions() + self.keyspace.sealed_memtable_count();
            if busy == 0 && self.db.compactions_completed() == completed {
                return Ok(());
            }
        }
    }
}

fn keyspace_options(setup: &Setup) -> KeyspaceCreateOptions {
    let memtable = setup.budget as u64 / 4;
    let partitioned = PartitioningPolicy::all(setup.needs_partitions());
    KeyspaceCreateOptions::default()
        .manual_journal_persist(true)
        .max_memtable_size(memtable)
        .compaction_strategy(Arc::new(Leveled::default().with_table_target_size(memtable)))
        .data_block_compression_policy(CompressionPolicy::all(CompressionType::Lz4))
        .data_block_hash_ratio_policy(HashRatioPolicy::all(1.33))
        // What fjall pins is not charged to its cache.
        .filter_block_pinning_policy(PinningPolicy::all(false))
        .index_block_pinning_policy(PinningPolicy::all(false))
        .filter_block_partitioning_policy(partitioned.clone())
        .index_block_partitioning_policy(partitioned)
        .with_kv_separation(setup.has_large_values().then(KvSeparationOptions::default))
}

struct FjallClient<'a> {
    engine: &'a Fjall,
    batch: OwnedWriteBatch,
}

impl FjallClient<'_> {
    /// fjall always writes a journal. Leaving it in its buffer is the nearest thing to having none.
    #[inline]
    fn persist(&self) -> Result<()> {
        let mode = match self.engine.durability {
            Durability::None => return Ok(()),
            Durability::Process => PersistMode::Buffer,
            Durability::Sync => PersistMode::SyncData,
        };
        Ok(self.engine.db.persist(mode)?)
    }
}

impl Client for FjallClient<'_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.engine.keyspace.insert(key, value)?;
        self.persist()
    }

    fn delete(&mut self, key: &[u8]) -> Result<()> {
        self.engine.keyspace.remove(key)?;
        self.persist()
    }

    fn append(&mut self, _: &[u8], _: &[u8]) -> Result<()> {
        bail!("fjall has no merge operator")
    }

    fn stage(&mut self, key: &[u8], value: &[u8]) {
        self.batch.insert(&self.engine.keyspace, key, value);
    }

    fn commit(&mut self) -> Result<()> {
        let next = OwnedWriteBatch::with_capacity(self.engine.db.clone(), self.batch.len());
        mem::replace(&mut self.batch, next).commit()?;
        self.persist()
    }

    fn get(&mut self, key: &[u8], read: impl FnOnce(Option<&[u8]>)) -> Result<()> {
        read(self.engine.keyspace.get(key)?.as_deref());
        Ok(())
    }

    fn scan(&mut self, from: &[u8], limit: usize, visit: impl Visit) -> Result<()> {
        walk(self.engine.keyspace.range(from..).take(limit), visit)
    }

    fn scan_all(&mut self, direction: Direction, visit: impl Visit) -> Result<()> {
        match direction {
            Direction::Forward => walk(self.engine.keyspace.iter(), visit),
            Direction::Reverse => walk(self.engine.keyspace.iter().rev(), visit),
        }
    }

    fn scan_prefix(
        &mut self,
        prefix: &[u8],
        hint: &[u8],
        limit: usize,
        visit: impl Visit,
    ) -> Result<()> {
        let (_, end) = fjall::util::prefix_to_range(prefix);
        let start = std::ops::Bound::Included(fjall::Slice::from(hint));
        walk(self.engine.keyspace.range((start, end)).take(limit), visit)
    }

    fn clear_prefix(&mut self, prefix: &[u8]) -> Result<()> {
        for entry in self.engine.keyspace.prefix(prefix) {
            self.batch.remove(&self.engine.keyspace, entry.key()?);
        }
        self.commit()
    }

    fn set_time(&mut self, _: u64) {}
}

fn walk(entries: impl Iterator<Item = Guard>, mut visit: impl Visit) -> Result<()> {
    for entry in entries {
        let (key, value) = entry.into_inner()?;
        visit(&key, &value);
    }
    Ok(())
}
