//! A history: all that a user, the background and the machine do to a database and its neighbour.
//!
//! Every step makes sense in any state, if only by doing nothing. So any part of a history is a
//! history, which is what lets a failure shrink.

mod data;
mod generate;
mod shared;
mod writes;

use std::ops::Bound;

use tarndb::{Durability, ErrorKind, Prefix, Timestamp};
use tarndb_io::sim::{CallKind, Crash};

pub(crate) use data::{Blob, Key, STALE};
pub(crate) use generate::{Scale, generate};
pub(crate) use shared::{Shared, Sharing, StoreMishap};

/// How many families, snapshots and cursors there can be at once. Steps name them by slot.
pub(crate) const SLOTS: usize = 4;
/// Where the clock starts.
pub(crate) const EPOCH: Timestamp = 1_000_000_000;

pub(crate) type Range = (Bound<Key>, Bound<Key>);

#[derive(Clone, Debug)]
pub(crate) struct History {
    /// For the disk's choices and the files' names.
    pub seed: u64,
    pub setup: Setup,
    pub steps: Vec<Step>,
}

/// The options of one opening.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Setup {
    pub durability: Durability,
    pub budget_bytes: usize,
    pub max_open_files: usize,
    /// Jobs that run before any family is opened, and so without a custom operator.
    pub early_jobs: usize,
    /// Such an opening is the only one: nothing restarts it.
    pub in_memory: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// A batch, unless it is one change.
    Write(Vec<Op>),
    /// A bulk load of these puts, in the order of their keys.
    Load {
        ops: Vec<Op>,
        finishes: bool,
    },
    /// Exports a savepoint, and imports it elsewhere.
    Export,
    /// Writes a checkpoint to a folder, and opens that after power loss.
    Copy,
    Publish,
    /// Damages, cuts or deletes a file of a remote database's cache, as `seed` says.
    SpoilCache {
        seed: u64,
    },
    /// Does nothing unless there is a store.
    Shared(Shared),
    /// Reads and deletes the first key, so many times.
    Pop {
        family: usize,
        count: usize,
    },
    Get(Source, Key),
    GetMany(Source, Vec<Key>),
    /// Makes a cursor, moves it, and keeps it if there is a slot.
    Scan {
        source: Source,
        span: Span,
        moves: Vec<Move>,
        keep: Option<usize>,
    },
    Move {
        cursor: usize,
        moves: Vec<Move>,
    },
    Snapshot(usize),
    /// Drops the snapshot and the cursor in a slot.
    Release(usize),
    ReadEnds {
        snapshot: usize,
    },
    ReadAll,
    Configure(usize, Settings),
    Drop(usize),
    Sync,
    Flush,
    WaitIdle,
    Compact(usize),
    /// Background jobs, by the choice that picks each.
    Work(Vec<usize>),
    Tick(usize),
    /// Starts a job and holds it before one of its writes, while the next steps go on.
    Hold {
        job: Job,
        after_calls: usize,
    },
    Resume,
    Neighbour(Visit),
    Advance {
        ms: u64,
    },
    /// The clock steps back, until it next advances.
    Rewind {
        ms: u64,
    },
    /// Closes or crashes, and opens again, perhaps after a check or an opening for reading.
    Restart {
        crash: Option<Crash>,
        check_first: bool,
        read_only_first: bool,
        setup: Setup,
    },
    /// Arms a mishap for a later I/O call, of any kind or of one.
    Arm {
        mishap: Mishap,
        on: Option<CallKind>,
        after_calls: u64,
    },
    /// Leaves the disk this much free space.
    Fill {
        free_bytes: u64,
    },
    /// Ends faults, and gives the disk its space back.
    Heal,
}

/// What is done to a second database, which shares the budget.
#[derive(Clone, Debug)]
pub(crate) enum Visit {
    /// Closes it, if it is open, and opens it.
    Open {
        in_memory: bool,
    },
    /// Puts the keys that have a value and deletes the others, one by one. Opens it if need be.
    Write(Vec<(Key, Option<Blob>)>),
    ReadAll,
    Close,
}

#[derive(Clone, Debug)]
pub(crate) struct Op {
    pub family: usize,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Put(Key, Blob, Stamp),
    Merge(Key, Blob, Stamp),
    Delete(Key),
    DeleteSpan(Span),
}

/// The caller's stamp, as milliseconds from now.
pub(crate) type Stamp = Option<i64>;

#[derive(Clone, Debug)]
pub(crate) enum Span {
    Range(Range),
    Prefix(Key),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Source {
    pub family: usize,
    pub snapshot: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Move {
    Next(usize),
    Seek(Key),
    Reverse,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    pub operator: Option<Operator>,
    pub prefix: Option<Prefix>,
    pub ttl_ms: Option<Option<u64>>,
    pub max_value_len: Option<usize>,
    /// Whether it sets the compaction filter, which every later opening then sets again.
    pub filters: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Append,
    Add,
    Custom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Job {
    Flush,
    Compaction,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Mishap {
    /// The call fails.
    Once(ErrorKind),
    /// It and all like it fail, until the disk heals.
    Lasting(ErrorKind),
    /// The process ends in the middle of it.
    Crash(Crash),
}
