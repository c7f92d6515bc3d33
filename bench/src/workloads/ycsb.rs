//! YCSB's core workloads, on records of one field.

use std::hint::black_box;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Worker;
use crate::data::Digest;
use crate::engines::Client;

const MAX_SCAN: u64 = 100;

/// A mix of operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ycsb {
    /// Half reads, half updates.
    A,
    /// 95% reads, 5% updates.
    B,
    /// Only reads.
    C,
    /// 95% reads that favour the latest records, 5% inserts.
    D,
    /// 95% scans of 1 to 100 entries, 5% inserts.
    E,
    /// Half reads, half read-modify-writes.
    F,
}

impl<C: Client> Worker<C> {
    pub(super) fn ycsb(&mut self, mix: Ycsb) -> Result<()> {
        let mut inserted = 0;
        for op in 0..self.ops {
            let id = self.picks.record();
            match (mix, self.picks.below(100)) {
                (Ycsb::A, ..50) | (Ycsb::B, ..5) => self.update(id, op)?,
                (Ycsb::D | Ycsb::E, ..5) => {
                    self.insert(self.new_id(self.records, inserted))?;
                    inserted += 1;
                }
                (Ycsb::F, ..50) => {
                    self.read(id)?;
                    self.update(id, op)?;
                }
                (Ycsb::D, _) => self.read(self.latest(id, inserted))?,
                (Ycsb::E, _) => self.scan_from(id)?,
                _ => self.read(id)?,
            }
        }
        Ok(())
    }

    /// The record written `age` records ago. Other threads' inserts may not exist yet, so they do
    /// not count.
    fn latest(&self, age: u64, inserted: u64) -> u64 {
        match age.checked_sub(inserted) {
            Some(age) => self.records - 1 - age,
            None => self.new_id(self.records, inserted - 1 - age),
        }
    }

    fn scan_from(&mut self, id: u64) -> Result<()> {
        let limit = 1 + self.picks.below(MAX_SCAN) as usize;
        let (mut all, mut first) = (Digest::default(), None);
        self.client.scan(self.keys.of(id), limit, |key, value| {
            all.entry(key, value);
            first.get_or_insert(all);
        })?;
        // After its first entry, a scan races with the inserts of other threads.
        let certain = if self.spec.threads == 1 { Some(all) } else { first };
        black_box(all);
        self.tally.digest.number(certain.unwrap_or_default().finish());
        Ok(())
    }
}
