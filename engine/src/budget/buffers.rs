//! Keeps the memtables of all databases within their share: when to seal, and when to hold back.
//!
//! Whoever writes seals the largest generation, in whichever database that is, so an idle one
//! cannot sit on the memory. Writers wait only for memory that a flush is about to free.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use tarndb_compaction::plan::{RUNS_TO_SLOW_WRITES, RUNS_TO_STOP_WRITES};
use tarndb_io::Result;

use crate::db::Core;
use crate::remote::Tier;
use crate::write::Writer;

/// A generation is sealed once this many times its growing bytes more would not fit. That is the
/// room for the writes during its flush; one whose keys are overwritten in place needs none.
const ROOM_PER_GROWING_BYTE: f64 = 1.5;
/// In the last part of their share, writers are slowed so as to reach its end as a flush does.
const PACED_SHARE: f64 = 0.2;
/// How many times a writer comes by while it fills that part.
const PACED_STEPS: u32 = 12;

/// What one database has of the write buffers.
#[derive(Default)]
pub(crate) struct Buffers {
    active_bytes: AtomicUsize,
    /// The active bytes, weighted by how much of their writes takes new memory.
    growing_bytes: AtomicUsize,
    sealed_bytes: AtomicUsize,
    /// Whether flushes are failing, so that sealing or waiting would free nothing.
    is_stuck: AtomicBool,
    flush_micros: AtomicU64,
    /// The most runs in any family.
    most_runs: AtomicUsize,
}

impl Buffers {
    pub fn bytes(&self) -> usize {
        self.active_bytes.load(Relaxed) + self.sealed_bytes.load(Relaxed)
    }

    pub fn active_bytes(&self) -> usize {
        self.active_bytes.load(Relaxed)
    }

    pub fn set_active(&self, bytes: usize, growing_bytes: usize) {
        self.active_bytes.store(bytes, Relaxed);
        self.growing_bytes.store(growing_bytes, Relaxed);
    }

    pub fn set_sealed(&self, bytes: usize, is_stuck: bool) {
        self.sealed_bytes.store(bytes, Relaxed);
        self.is_stuck.store(is_stuck, Relaxed);
    }

    pub fn note_flush(&self, took: Duration) {
        self.flush_micros.store(took.as_micros() as u64, Relaxed);
    }

    pub fn set_most_runs(&self, runs: usize) {
        self.most_runs.store(runs, Relaxed);
    }

    pub fn most_runs(&self) -> usize {
        self.most_runs.load(Relaxed)
    }
}

/// The write buffers of the databases whose flushes work.
struct Load {
    members: Vec<Arc<Core>>,
    limit: f64,
}

impl Load {
    fn of(core: &Core) -> Self {
        let mut members = core.budget.pool().members();
        members.retain(|member| !member.buffers.is_stuck.load(Relaxed));
        Self { members, limit: core.budget.write_limit_bytes() as f64 }
    }

    fn sum(&self, bytes: impl Fn(&Buffers) -> &AtomicUsize) -> f64 {
        self.members.iter().map(|member| bytes(&member.buffers).load(Relaxed) as f64).sum()
    }

    /// The database to seal, if one must be.
    fn overfull(&self) -> Option<&Arc<Core>> {
        let (active, growing) =
            (self.sum(|buffers| &buffers.active_bytes), self.sum(|buffers| &buffers.growing_bytes));
        let is_due = active > 0.0
            && active + (ROOM_PER_GROWING_BYTE * growing).max(self.limit / 16.0) >= self.limit;
        self.members
            .iter()
            .max_by_key(|member| member.buffers.active_bytes.load(Relaxed))
            .filter(|_| is_due)
    }

    /// Whether more than `share` of the limit is taken, and a flush will free some.
    fn is_past(&self, share: f64) -> bool {
        let sealed = self.sum(|buffers| &buffers.sealed_bytes);
        sealed > 0.0 && sealed + self.sum(|buffers| &buffers.active_bytes) > share * self.limit
    }

    fn flush_time(&self) -> Duration {
        Duration::from_micros(
            self.members
                .iter()
                .map(|member| member.buffers.flush_micros.load(Relaxed))
                .max()
                .unwrap_or_default(),
        )
    }
}

impl Core {
    /// Makes room after a write has grown the memtables or the log. It does not wait.
    #[cold]
    pub fn relieve(&self) {
        self.budget.cache().trim();
        let max_bytes = self.tier.as_ref().map_or(u64::MAX, Tier::max_generation_bytes);
        let is_full = |writer: &Writer| {
            writer.log_is_full(self) || self.buffers.active_bytes() as u64 >= max_bytes
        };
        if is_full(&self.writer.lock()) {
            let mut writer = self.exclude_writes();
            if is_full(&writer) {
                writer.seal(self);
            }
        }
        let load = Load::of(self);
        if let Some(member) = load.overfull() {
            let mut writer = member.exclude_writes();
            // Another writer may have got there first.
            if load.overfull().is_some_and(|still| Arc::ptr_eq(still, member)) {
                writer.seal(member);
            }
        }
        if load.is_past(1.0 - PACED_SHARE)
            || self.buffers.most_runs() >= RUNS_TO_SLOW_WRITES
            || self.is_cramped()
            || self.tier.as_ref().is_some_and(|tier| tier.is_crowded(self))
        {
            self.needs_attention.store(true, Release);
        }
    }

    /// Holds a write back for as long as background work needs, or refuses it if that has failed.
    #[cold]
    pub fn attend(&self, only_deletes: bool) -> Result<()> {
        self.check_writable()?;
        let asked = self.attention_asked();
        drop(self.load_gate.lock());
        self.wait_for_barrier()?;
        self.settle_manifest()?;
        if let Some(tier) = &self.tier {
            tier.make_room_for_writes(self)?;
        }
        let (pool, load) = (self.budget.pool(), Load::of(self));
        let extra_runs = (self.buffers.most_runs() + 1).saturating_sub(RUNS_TO_SLOW_WRITES) as u32;
        let paced = load.is_past(1.0 - PACED_SHARE);
        if paced || extra_runs > 0 {
            self.work.stalls.add(1);
            let pause = load.flush_time() / PACED_STEPS;
            pool.pause(pause, || Load::of(self).is_past(1.0 - PACED_SHARE));
            pool.pause(pause * extra_runs, || self.buffers.most_runs() >= RUNS_TO_SLOW_WRITES);
        }
        pool.wait_until(|| self.check_open().map(|()| !Load::of(self).is_past(1.0)))?;
        if self.buffers.most_runs() >= RUNS_TO_STOP_WRITES {
            self.wait_for_compaction(|| self.buffers.most_runs() < RUNS_TO_STOP_WRITES)?;
        }
        if self.is_cramped() {
            if only_deletes {
                return Ok(());
            }
            self.find_room()?;
        }
        if self.end_attention(asked) { Ok(()) } else { self.attend(only_deletes) }
    }
}
