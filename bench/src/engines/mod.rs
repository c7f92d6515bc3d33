//! The engines under test, behind one statically dispatched interface. Each adapter picks its
//! engine's fastest calls for what a method asks.

pub(crate) mod btree;
pub(crate) mod checkpoints;
#[cfg(feature = "fjall")]
pub(crate) mod fjall;
#[cfg(feature = "rocksdb")]
pub(crate) mod rocks;
pub(crate) mod tarn;

use std::fmt;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// Threads that each engine may use for flushes and compactions.
pub const BACKGROUND_THREADS: usize = 2;

/// Names an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    /// The engine being judged.
    Tarndb,
    /// The peer that targets refer to.
    Rocksdb,
    /// A second peer.
    Fjall,
    /// A `BTreeMap` in memory, as a reference for digests.
    Btree,
}

impl EngineKind {
    /// tarndb and the peers that this build includes.
    pub fn built() -> Vec<Self> {
        let peers =
            [(Self::Rocksdb, cfg!(feature = "rocksdb")), (Self::Fjall, cfg!(feature = "fjall"))];
        let peers = peers.into_iter().filter_map(|(peer, built)| built.then_some(peer));
        [Self::Tarndb].into_iter().chain(peers).collect()
    }

    /// Whether the engine has the features that `content` needs.
    pub fn supports(self, content: Content) -> bool {
        self != Self::Fjall || !matches!(content, Content::Lists | Content::Expiring { .. })
    }
}

impl fmt::Display for EngineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What a write that returned survives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Durability {
    /// Nothing, until it is flushed.
    None,
    /// A crash of the process.
    Process,
    /// Power loss.
    Sync,
}

/// What a database holds, as far as a user would tell the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Keys with values.
    Plain,
    /// Values built by appending.
    Lists,
    /// Keys that are scanned by prefix.
    Prefixed {
        /// Bytes in a prefix.
        len: usize,
    },
    /// Values that expire.
    Expiring {
        /// How long a value lives.
        ttl_ms: u64,
    },
}

/// What every engine is told when it opens.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(all(feature = "rocksdb", feature = "fjall")), allow(dead_code))]
pub(crate) struct Setup {
    /// Bytes for caches and write buffers together.
    pub budget: usize,
    pub durability: Durability,
    pub content: Content,
    // Only the peers are tuned by the rest; tarndb runs on its defaults.
    pub records: u64,
    pub record_len: usize,
    pub writers: usize,
}

#[cfg(any(feature = "rocksdb", feature = "fjall"))]
impl Setup {
    /// Values from this length on are better kept apart from their keys.
    const LARGE_VALUE_LEN: usize = 4096;

    fn has_large_values(&self) -> bool {
        self.record_len > Self::LARGE_VALUE_LEN
    }

    /// Whether indexes and filters would crowd the cache unless they are loaded in parts.
    fn needs_partitions(&self) -> bool {
        let filters = self.records * 10 / 8;
        let indexes = self.records * self.record_len.min(Self::LARGE_VALUE_LEN) as u64 / 200;
        !self.has_large_values() && filters + indexes > self.budget as u64 / 2
    }
}

/// The order of a full scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    /// Ascending keys.
    Forward,
    /// Descending keys.
    Reverse,
}

/// Receives the entries of a scan.
pub(crate) trait Visit: FnMut(&[u8], &[u8]) {}

impl<F: FnMut(&[u8], &[u8])> Visit for F {}

/// An open database with one family.
pub(crate) trait Engine: Sized + Sync {
    fn open(dir: &Path, setup: &Setup) -> Result<Self>;

    fn client(&self) -> impl Client;

    /// Flushes, then waits until the engine wants no more background work. Never forces compaction.
    fn settle(&self) -> Result<()>;

    fn close(self) -> Result<()> {
        Ok(())
    }
}

/// One thread's access to an engine, with whatever is worth reusing between calls.
pub(crate) trait Client {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()>;

    fn delete(&mut self, key: &[u8]) -> Result<()>;

    /// Needs [`Content::Lists`].
    fn append(&mut self, key: &[u8], element: &[u8]) -> Result<()>;

    /// Adds a put to the batch that [`Client::commit`] writes.
    fn stage(&mut self, key: &[u8], value: &[u8]);

    fn commit(&mut self) -> Result<()>;

    fn get(&mut self, key: &[u8], read: impl FnOnce(Option<&[u8]>)) -> Result<()>;

    fn get_many(&mut self, keys: &[Vec<u8>], mut read: impl FnMut(Option<&[u8]>)) -> Result<()> {
        keys.iter().try_for_each(|key| self.get(key, &mut read))
    }

    /// Visits up to `limit` entries, starting at `from`. Sees every earlier write.
    fn scan(&mut self, from: &[u8], limit: usize, visit: impl Visit) -> Result<()>;

    /// [`Client::scan`] for a database that nobody writes to, so that one cursor serves all calls.
    fn scan_unchanged(&mut self, from: &[u8], limit: usize, visit: impl Visit) -> Result<()> {
        self.scan(from, limit, visit)
    }

    fn scan_all(&mut self, direction: Direction, visit: impl Visit) -> Result<()>;

    /// Visits the first `limit` entries under `prefix`. `hint` starts with `prefix`, and no live key
    /// under `prefix` sorts before it. Needs [`Content::Prefixed`].
    fn scan_prefix(
        &mut self,
        prefix: &[u8],
        hint: &[u8],
        limit: usize,
        visit: impl Visit,
    ) -> Result<()>;

    /// Deletes every key under `prefix`. Needs [`Content::Prefixed`].
    fn clear_prefix(&mut self, prefix: &[u8]) -> Result<()>;

    /// Moves the clock by which [`Content::Expiring`] values expire.
    fn set_time(&mut self, now_ms: u64);
}
