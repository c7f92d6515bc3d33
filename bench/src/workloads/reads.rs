//! Workloads that only read.

use anyhow::Result;

use super::Worker;
use crate::engines::{Client, Direction};

/// Entries that a short scan reads.
pub const SHORT_SCAN: usize = 10;
const KEYS_PER_CALL: u64 = 256;

impl<C: Client> Worker<C> {
    pub(super) fn get(&mut self) -> Result<()> {
        (0..self.ops).try_for_each(|_| {
            let id = self.picks.record();
            self.read(id)
        })
    }

    pub(super) fn get_absent(&mut self) -> Result<()> {
        (0..self.ops).try_for_each(|_| {
            let id = self.records + self.picks.record();
            self.read(id)
        })
    }

    pub(super) fn get_many(&mut self) -> Result<()> {
        let calls = self.ops.div_ceil(KEYS_PER_CALL);
        self.tally.ops = calls * KEYS_PER_CALL;
        let mut keys = vec![Vec::new(); KEYS_PER_CALL as usize];
        for _ in 0..calls {
            for key in &mut keys {
                self.keys.of(self.picks.record()).clone_into(key);
            }
            self.client.get_many(&keys, |value| self.tally.digest.value(value))?;
        }
        Ok(())
    }

    pub(super) fn seek(&mut self) -> Result<()> {
        let digest = &mut self.tally.digest;
        for _ in 0..self.ops {
            let from = self.keys.of(self.picks.record());
            self.client.scan_unchanged(from, SHORT_SCAN, |key, value| digest.entry(key, value))?;
        }
        Ok(())
    }

    /// An operation is one entry.
    pub(super) fn scan(&mut self, direction: Direction) -> Result<()> {
        let passes = self.ops.div_ceil(self.records);
        self.tally.ops = passes * self.records;
        let digest = &mut self.tally.digest;
        (0..passes).try_for_each(|_| {
            self.client.scan_all(direction, |key, value| digest.entry(key, value))
        })
    }
}
