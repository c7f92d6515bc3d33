//! What a row does to an engine. Every engine runs the same code on the same choices.

mod expiring;
mod lists;
mod maps;
mod reads;
mod timers;
mod worker;
mod writes;
mod ycsb;

use serde::{Deserialize, Serialize};

pub(crate) use self::worker::{Inputs, Tally, Worker};
pub use self::ycsb::Ycsb;
use crate::data::Shape;
use crate::engines::{Content, Direction, Durability, Setup};

/// A pattern of operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Workload {
    /// Puts new keys in random order.
    FillRandom,
    /// Puts new keys in key order.
    FillSequential,
    /// Puts new keys in random order, 100 to a batch.
    FillBatches,
    /// Puts existing keys.
    Overwrite,
    /// Gets existing keys.
    Get,
    /// Gets keys that lie between the existing ones.
    GetAbsent,
    /// Gets existing keys, 256 to a call.
    GetMany,
    /// Seeks and reads ten entries.
    Seek,
    /// Reads everything.
    Scan(Direction),
    /// Puts a key, then seeks and reads ten entries.
    WriteAndScan,
    /// One of YCSB's core workloads.
    Ycsb(Ycsb),
    /// Overwrites, with a get after every fourth put, and times each call.
    Latency,
    /// Gets a key and puts it back changed.
    GetAndPut,
    /// Appends to the lists of a window, then reads and deletes each.
    Lists,
    /// Gets, puts, iterates, tests and clears small maps.
    Maps,
    /// Fires the first timer of a queue and adds a later one.
    Timers,
    /// Puts new keys as fast as old ones expire.
    Expiring,
}

/// What a database holds before a workload starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dataset {
    Empty,
    Records,
    Maps,
    Timers,
}

impl Workload {
    /// What the engine is told about its data.
    pub fn content(self) -> Content {
        match self {
            Self::Lists => Content::Lists,
            Self::Maps => Content::Prefixed { len: maps::PREFIX_LEN },
            Self::Timers => Content::Prefixed { len: timers::PREFIX_LEN },
            Self::Expiring => Content::Expiring { ttl_ms: expiring::TTL_MS },
            _ => Content::Plain,
        }
    }

    pub(crate) fn dataset(self) -> Dataset {
        match self {
            Self::FillRandom | Self::FillSequential | Self::FillBatches => Dataset::Empty,
            Self::Lists | Self::Expiring => Dataset::Empty,
            Self::Maps => Dataset::Maps,
            Self::Timers => Dataset::Timers,
            _ => Dataset::Records,
        }
    }

    pub(crate) fn writes(self) -> bool {
        use Workload::{Get, GetAbsent, GetMany, Scan, Seek};
        !matches!(self, Get | GetAbsent | GetMany | Seek | Scan(_) | Self::Ycsb(Ycsb::C))
    }
}

/// Everything that decides what a run does.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Spec {
    /// The operations.
    pub workload: Workload,
    /// The records.
    pub shape: Shape,
    /// Bytes for the engine's caches and write buffers.
    pub budget: usize,
    /// Operations, over all threads.
    pub ops: u64,
    /// Threads that issue them.
    pub threads: usize,
    /// What a write survives.
    pub durability: Durability,
    /// Whether the files start outside the page cache.
    pub cold: bool,
}

impl Spec {
    pub(crate) fn records(&self) -> u64 {
        self.shape.records(self.budget)
    }

    pub(crate) fn setup(&self) -> Setup {
        Setup {
            budget: self.budget,
            durability: self.durability,
            content: self.workload.content(),
            records: self.records(),
            record_len: self.shape.record_len(),
            writers: if self.workload.writes() { self.threads } else { 0 },
        }
    }
}
