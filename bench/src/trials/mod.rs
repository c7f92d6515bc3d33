//! The Checkpoints and Far tables. A row of theirs is no loop of operations, but a comparison of two
//! trials: tarndb with RocksDB, or one way of using tarndb with another.

mod cached;
mod far;
mod job;
mod lines;
mod records;
mod relay;
mod rescale;
mod runner;
mod steady;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::far::Location;
pub use self::job::Job;
pub use self::lines::{Against, Line, checkpoint_lines, far_lines};
pub use self::relay::Link;
pub use self::runner::Runner;
use crate::data::{KeyShape, Shape};
use crate::engines::{Content, Durability, EngineKind, Setup};

/// The databases that a rescale makes of one, or one of.
const PARTS: u64 = 4;

/// The state that trials work on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scale {
    /// Keys in the state.
    pub records: u64,
    /// What they look like.
    pub keys: KeyShape,
    /// Bytes in a value.
    pub value_len: usize,
    /// Bytes for each database's caches and write buffers.
    pub budget: usize,
}

impl Scale {
    fn shape(&self, state: f64) -> Shape {
        Shape { keys: self.keys, value_len: self.value_len, state, ..Shape::MAIN }
    }

    fn setup(&self) -> Setup {
        Setup {
            budget: self.budget,
            durability: Durability::None,
            content: Content::Plain,
            records: self.records,
            record_len: self.shape(1.0).record_len(),
            writers: 1,
        }
    }
}

/// How a writer and its checkpoints take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pace {
    /// Checkpoints that come first and are not counted.
    pub lead_in: u32,
    /// Checkpoints that are counted.
    pub checkpoints: u32,
    /// Puts between two checkpoints.
    pub puts: u64,
    /// The time that those puts are spread over.
    pub interval: Duration,
}

/// Where a database that comes from a store keeps its tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tables {
    /// In the store, behind a disk cache.
    Remote,
    /// On the local disk, after a download.
    Local,
}

/// What one process does and measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trial {
    /// Overwrites, with checkpoints that another thread uploads.
    Steady(EngineKind, Pace),
    /// Makes four databases of one local checkpoint.
    Split(EngineKind),
    /// Makes one database of four local checkpoints.
    Merge(EngineKind),
    /// Restores a far checkpoint.
    Restore(Tables),
    /// Restores a quarter of a far checkpoint.
    RestorePart(Tables),
    /// This many gets, with all tables on the disk or in its cache.
    CachedGets(Tables, u64),
    /// This many gets, each with a put.
    CachedUpdates(Tables, u64),
    /// One `get_many` on an empty cache.
    ColdGetMany,
    /// The first of the same keys, one at a time.
    ColdGets,
    /// A full scan on an empty cache.
    ColdScan,
}

impl Trial {
    /// The engine that it runs on.
    pub fn engine(self) -> EngineKind {
        match self {
            Self::Steady(engine, _) | Self::Split(engine) | Self::Merge(engine) => engine,
            _ => EngineKind::Tarndb,
        }
    }

    /// What progress and reports call it.
    pub fn name(self) -> String {
        let of = |name, tables| format!("{name}, {tables:?}").to_lowercase();
        match self {
            Self::Steady(engine, _) => format!("steady state, {engine}"),
            Self::Split(engine) => format!("rescale-out, {engine}"),
            Self::Merge(engine) => format!("rescale-in, {engine}"),
            Self::Restore(tables) => of("restore", tables),
            Self::RestorePart(tables) => of("rescale", tables),
            Self::CachedGets(tables, _) => of("cached-get", tables),
            Self::CachedUpdates(tables, _) => of("cached-get-put", tables),
            Self::ColdGetMany => "cold-get-many".into(),
            Self::ColdGets => "cold-get-many, singly".into(),
            Self::ColdScan => "cold-scan".into(),
        }
    }
}

/// Something that a trial measures. Its name has its unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The median of the writer's pauses.
    MedianPauseUs,
    /// The longest of them.
    LongestPauseUs,
    /// What the counted checkpoints uploaded.
    UploadedMib,
    /// The same, with one more checkpoint once no compaction is due.
    SettledUploadedMib,
    /// From one checkpoint to the next. Above the pace's interval, the engine did not keep up.
    IntervalSeconds,
    /// From the start of a restore or rescale to its first answer.
    FirstReadMs,
    /// Requests to the store.
    Requests,
    /// Time to completion over operations.
    OperationNs,
    /// Time over keys read.
    KeyUs,
    /// The stored bytes of the state over the time to scan it.
    ScanMbPerSecond,
    /// Bytes that the store sent.
    FetchedMib,
    /// Processor time of the whole process, its untimed phases included.
    CpuSeconds,
    /// The most memory that the process held.
    PeakMib,
}

impl Measure {
    /// What a report calls it.
    pub fn label(self) -> &'static str {
        match self {
            Self::MedianPauseUs => "median pause, µs",
            Self::LongestPauseUs => "longest pause, µs",
            Self::UploadedMib => "MiB uploaded",
            Self::SettledUploadedMib => "MiB uploaded, settled",
            Self::IntervalSeconds => "seconds a checkpoint",
            Self::FirstReadMs => "ms to first read",
            Self::Requests => "requests",
            Self::OperationNs => "ns an operation",
            Self::KeyUs => "µs a key",
            Self::ScanMbPerSecond => "stored MB a second",
            Self::FetchedMib => "MiB fetched",
            Self::CpuSeconds => "CPU seconds",
            Self::PeakMib => "peak MiB",
        }
    }
}

/// What one run of a trial measured.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    /// Its figures.
    pub figures: BTreeMap<Measure, f64>,
    /// A checksum of what it read.
    pub digest: u64,
    /// The pause for each counted checkpoint.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pauses_us: Vec<f64>,
    /// What each checkpoint uploaded: the full one, the lead-in, those counted, the settled one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uploaded_bytes: Vec<u64>,
}

impl Reading {
    fn new(digest: crate::data::Digest, figures: impl Into<BTreeMap<Measure, f64>>) -> Self {
        Self { figures: figures.into(), digest: digest.finish(), ..Self::default() }
    }
}
