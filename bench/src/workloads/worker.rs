//! One thread's share of a workload, and the phases around it.

use std::path::Path;

use anyhow::Result;

use super::{Dataset, Spec, Workload};
use crate::data::{Digest, Keys, Picks, Values};
use crate::engines::{Client, Content};

/// Records read back after a workload that wrote.
const READ_BACK: usize = 1000;

/// A thread's generators, which are built before the clock starts.
pub struct Inputs {
    thread: u64,
    ops: u64,
    values: Values,
    picks: Picks,
}

impl Inputs {
    /// For thread number `thread` of the timed phase.
    pub fn for_thread(spec: &Spec, thread: usize) -> Self {
        Self::new(spec, thread as u64, spec.ops.div_ceil(spec.threads as u64))
    }

    /// For an untimed phase. It has a seed of its own, so a warm-up does not rehearse the run.
    pub fn untimed(spec: &Spec) -> Self {
        // Enough gets to turn the cache over several times, whatever an engine's block size. A cold
        // run waits for the disk on each, and needs only its indexes and filters loaded.
        let ops = if spec.cold { spec.ops / 4 } else { spec.budget as u64 / 512 };
        Self::new(spec, u64::MAX, ops)
    }

    fn new(spec: &Spec, thread: u64, ops: u64) -> Self {
        let picks = Picks::new(spec.shape.distribution, spec.records(), ops, thread);
        Self { thread, ops, values: Values::new(spec.shape.value_len), picks }
    }
}

/// What a thread saw.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub ops: u64,
    pub digest: Digest,
    pub write_p999_ns: Option<u64>,
    pub read_p999_ns: Option<u64>,
    pub disk_growth: Option<f64>,
}

/// A client with its generators. Each workload's file adds its loop.
pub struct Worker<C> {
    pub(super) client: C,
    pub(super) spec: Spec,
    pub(super) records: u64,
    pub(super) thread: u64,
    pub(super) ops: u64,
    pub(super) keys: Keys,
    pub(super) values: Values,
    pub(super) picks: Picks,
    pub(super) tally: Tally,
}

impl<C: Client> Worker<C> {
    pub fn new(client: C, spec: &Spec, inputs: Inputs) -> Self {
        let Inputs { thread, ops, values, picks } = inputs;
        let (records, keys) = (spec.records(), Keys::new(spec.shape.keys));
        let tally = Tally { ops, ..Tally::default() };
        Self { client, spec: *spec, records, thread, ops, keys, values, picks, tally }
    }

    /// Writes what the workload expects to find.
    pub fn prepare(mut self) -> Result<()> {
        match self.spec.workload.dataset() {
            Dataset::Empty => Ok(()),
            Dataset::Records => (0..self.records).try_for_each(|id| self.insert(id)),
            Dataset::Maps => self.prepare_maps(),
            Dataset::Timers => self.prepare_timers(),
        }
    }

    /// Fills the engine's cache. It only reads, so it leaves no work for the timed phase.
    pub fn warm_up(mut self) -> Result<()> {
        match self.spec.workload.dataset() {
            Dataset::Empty | Dataset::Timers => Ok(()),
            Dataset::Maps => self.warm_up_maps(),
            // Twice, for caches that keep a block only on its second use.
            Dataset::Records if self.spec.shape.state < 1.0 => {
                (0..self.records).chain(0..self.records).try_for_each(|id| self.read(id))
            }
            Dataset::Records => self.get(),
        }
    }

    /// The timed phase, on the database in `dir`.
    pub fn run(mut self, dir: &Path) -> Result<Tally> {
        match self.spec.workload {
            Workload::FillRandom => self.fill_random(),
            Workload::FillSequential => self.fill_sequential(),
            Workload::FillBatches => self.fill_batches(),
            Workload::Overwrite => self.overwrite(),
            Workload::Get => self.get(),
            Workload::GetAbsent => self.get_absent(),
            Workload::GetMany => self.get_many(),
            Workload::Seek => self.seek(),
            Workload::Scan(direction) => self.scan(direction),
            Workload::WriteAndScan => self.write_and_scan(),
            Workload::Ycsb(mix) => self.ycsb(mix),
            Workload::Latency => self.latency(),
            Workload::GetAndPut => self.get_and_put(),
            Workload::Lists => self.lists(),
            Workload::Maps => self.maps(),
            Workload::Timers => self.timers(),
            Workload::Expiring => self.expiring(dir),
        }?;
        Ok(self.tally)
    }

    /// A digest of the first records in key order, so that workloads which only write are checked too.
    pub fn read_back(mut self) -> Result<Digest> {
        if self.spec.workload.content() == Content::Plain {
            let digest = &mut self.tally.digest;
            self.client.scan(&[], READ_BACK, |key, value| digest.entry(key, value))?;
        }
        Ok(self.tally.digest)
    }

    /// The id of this thread's `nth` new record, if new records start at `first`.
    #[inline]
    pub(super) fn new_id(&self, first: u64, nth: u64) -> u64 {
        first + nth * self.spec.threads as u64 + self.thread
    }

    #[inline]
    pub(super) fn insert(&mut self, id: u64) -> Result<()> {
        self.client.put(self.keys.of(id), self.values.of(id))
    }

    /// Gives record `id` another value. Threads that race write its first value again instead, so
    /// that digests do not depend on who wins.
    #[inline]
    pub(super) fn update(&mut self, id: u64, op: u64) -> Result<()> {
        let seed = if self.spec.threads == 1 { self.records + op } else { id };
        self.client.put(self.keys.of(id), self.values.of(seed))
    }

    #[inline]
    pub(super) fn read(&mut self, id: u64) -> Result<()> {
        self.client.get(self.keys.of(id), |value| self.tally.digest.value(value))
    }
}
