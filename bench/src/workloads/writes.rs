//! Workloads that write plain records, alone or between reads.

use std::time::Instant;

use anyhow::Result;
use hdrhistogram::Histogram;

use super::Worker;
use super::reads::SHORT_SCAN;
use crate::engines::Client;

const BATCH_LEN: u64 = 100;
const PUTS_PER_GET: u64 = 4;
const MAX_LATENCY_NS: u64 = 60_000_000_000;

impl<C: Client> Worker<C> {
    pub(super) fn fill_random(&mut self) -> Result<()> {
        (0..self.ops).try_for_each(|op| self.insert(self.new_id(0, op)))
    }

    pub(super) fn fill_sequential(&mut self) -> Result<()> {
        let gap = u64::MAX / self.ops;
        (0..self.ops).try_for_each(|op| self.client.put(self.keys.at(op * gap), self.values.of(op)))
    }

    /// An operation is one put.
    pub(super) fn fill_batches(&mut self) -> Result<()> {
        for first in (0..self.ops).step_by(BATCH_LEN as usize) {
            for id in first..self.ops.min(first + BATCH_LEN) {
                self.client.stage(self.keys.of(id), self.values.of(id));
            }
            self.client.commit()?;
        }
        Ok(())
    }

    pub(super) fn overwrite(&mut self) -> Result<()> {
        (0..self.ops).try_for_each(|op| {
            let id = self.picks.record();
            self.update(id, op)
        })
    }

    /// An operation is the pair.
    pub(super) fn get_and_put(&mut self) -> Result<()> {
        (0..self.ops).try_for_each(|op| {
            let id = self.picks.record();
            self.read(id)?;
            self.update(id, op)
        })
    }

    /// An operation is the pair.
    pub(super) fn write_and_scan(&mut self) -> Result<()> {
        for op in 0..self.ops {
            let id = self.picks.record();
            self.update(id, op)?;
            let (from, digest) = (self.keys.of(self.picks.record()), &mut self.tally.digest);
            self.client.scan(from, SHORT_SCAN, |key, value| digest.entry(key, value))?;
        }
        Ok(())
    }

    /// One thread does both, so that every engine's reads meet the same number of writes.
    pub(super) fn latency(&mut self) -> Result<()> {
        let mut writes = Histogram::<u32>::new_with_max(MAX_LATENCY_NS, 2)?;
        let mut reads = writes.clone();
        let mut start = Instant::now();
        for op in 0..self.ops {
            let id = self.picks.record();
            let histogram = if op % (PUTS_PER_GET + 1) == PUTS_PER_GET {
                self.read(id)?;
                &mut reads
            } else {
                self.update(id, op)?;
                &mut writes
            };
            let end = Instant::now();
            histogram.saturating_record((end - start).as_nanos() as u64);
            start = end;
        }
        self.tally.write_p999_ns = Some(writes.value_at_quantile(0.999));
        self.tally.read_p999_ns = Some(reads.value_at_quantile(0.999));
        Ok(())
    }
}
