//! Many small maps. A key is eight bytes that name the map, then eight that name the entry.

use anyhow::Result;

use super::Worker;
use crate::data::scatter;
use crate::engines::Client;

pub const PREFIX_LEN: usize = 8;
/// Entries that a map can hold.
const SLOTS: u64 = 16;
/// Entries that a map starts with.
const FILLED: u64 = 8;

fn key(map: u64, slot: u64) -> [u8; 16] {
    (u128::from(scatter(map)) << 64 | u128::from(scatter(slot))).to_be_bytes()
}

impl<C: Client> Worker<C> {
    pub(super) fn prepare_maps(&mut self) -> Result<()> {
        let maps = self.records.div_ceil(FILLED);
        // Slot by slot, so that a map's entries are spread over the runs, as in a running job.
        for slot in 0..FILLED {
            for map in 0..maps {
                self.client.put(&key(map, slot), self.values.of(slot * maps + map))?;
            }
        }
        Ok(())
    }

    pub(super) fn warm_up_maps(&mut self) -> Result<()> {
        (0..self.ops).try_for_each(|_| {
            self.client.get(&key(self.picks.record() / FILLED, self.picks.below(SLOTS)), |_| {})
        })
    }

    pub(super) fn maps(&mut self) -> Result<()> {
        let Self { client, picks, values, tally, .. } = self;
        let digest = &mut tally.digest;
        for op in 0..self.ops {
            let key = key(picks.record() / FILLED, picks.below(SLOTS));
            let map = &key[..PREFIX_LEN];
            match picks.below(100) {
                ..35 => client.get(&key, |value| digest.value(value))?,
                35..75 => client.put(&key, values.of(op))?,
                75..85 => client.scan_prefix(map, map, usize::MAX, |k, v| digest.entry(k, v))?,
                85..95 => client.scan_prefix(map, map, 1, |_, _| digest.number(op))?,
                _ => client.clear_prefix(map)?,
            }
        }
        Ok(())
    }
}
