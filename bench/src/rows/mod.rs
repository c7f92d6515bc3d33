//! The two tables: each row's workload, data and targets.

mod engine;
mod state;

use clap::ValueEnum;
use serde::Serialize;

use crate::data::Shape;
use crate::engines::Durability;
use crate::workloads::{Spec, Workload};

/// The geometric mean that each table, and YCSB within its table, aims for.
pub const MEAN_TARGET: f64 = 5.0;

/// The peak memory that a process may reach under `budget`.
pub fn memory_allowance(budget: usize) -> u64 {
    (budget + budget / 10 + (16 << 20)) as u64
}

/// A set of rows that is judged together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
pub enum Table {
    /// Puts, gets and scans.
    Engine,
    /// The patterns of stream processors.
    State,
}

impl Table {
    /// The rows, in the order they run.
    pub fn rows(self) -> Vec<Row> {
        match self {
            Self::Engine => engine::rows(),
            Self::State => state::rows(),
        }
    }

    /// The speed-up under which no row should fall, unless the device bounds it.
    pub fn floor(self) -> f64 {
        match self {
            Self::Engine => 2.0,
            Self::State => 3.0,
        }
    }
}

/// What tarndb should reach on a row.
#[derive(Clone, Copy, Debug)]
pub enum Goal {
    /// At least this many times RocksDB's throughput.
    Speed(f64),
    /// At most this share of RocksDB's p99.9 for a write.
    WriteTail(f64),
    /// At most this share of RocksDB's p99.9 for a read.
    ReadTail(f64),
    /// At most this share of the bytes that RocksDB writes.
    Written(f64),
    /// At most this many times RocksDB's size on disk.
    DiskSize(f64),
    /// At least this share of the disk's parallel read rate.
    DiskRate(f64),
    /// At most this much growth on disk in the run's last quarter.
    DiskGrowth(f64),
}

/// Which mean a row's speed-up enters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Group {
    /// The table's.
    Main,
    /// YCSB's, which enters the table's as one figure.
    Ycsb,
    /// That of the rows which repeat a main row on other data.
    Variant,
    /// None, as the device bounds it.
    Device,
}

/// How long a row runs. Both kinds grow with the budget, so that the budget scales the whole table.
#[derive(Clone, Copy, Debug)]
enum Length {
    /// Operations for each record of the state.
    PerRecord(f64),
    /// Operations for each MiB of budget, whatever the size of the state.
    PerMib(u64),
}

/// A line of a table.
#[derive(Clone, Debug)]
pub struct Row {
    /// Selects it on the command line.
    pub name: String,
    /// Which mean it enters.
    pub group: Group,
    /// Its targets.
    pub goals: Vec<Goal>,
    /// Its data.
    pub shape: Shape,
    workload: Workload,
    length: Length,
    threads: usize,
    durability: Durability,
    cold: bool,
}

impl Row {
    /// What to run under `budget` bytes, with `length` times the usual number of operations.
    pub fn spec(&self, budget: usize, length: f64) -> Spec {
        let Self { workload, shape, threads, durability, cold, .. } = *self;
        let ops = match self.length {
            Length::PerRecord(ops) => ops * shape.records(budget) as f64,
            Length::PerMib(ops) => ops as f64 * budget as f64 / f64::from(1 << 20),
        };
        let ops = ((ops * length) as u64).max(1);
        Spec { workload, shape, budget, ops, threads, durability, cold }
    }

    /// A warm row on the main shape, with one thread and no log.
    fn new(name: &str, workload: Workload, length: Length) -> Self {
        Self {
            name: name.to_owned(),
            group: Group::Main,
            goals: Vec::new(),
            shape: Shape::MAIN,
            workload,
            length,
            threads: 1,
            durability: Durability::None,
            cold: false,
        }
    }

    fn goal(mut self, goal: Goal) -> Self {
        self.goals.push(goal);
        self
    }

    fn speed(self, times: f64) -> Self {
        self.goal(Goal::Speed(times))
    }

    fn shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    fn state(self, state: f64) -> Self {
        Self { shape: Shape { state, ..self.shape }, ..self }
    }

    /// This row on other data, with the same targets.
    fn variant(&self, suffix: &str, shape: Shape) -> Self {
        Self {
            name: format!("{}/{suffix}", self.name),
            group: Group::Variant,
            shape,
            ..self.clone()
        }
    }
}
