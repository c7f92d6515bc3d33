//! A TTL's steady state. The clock follows the operations, so every engine expires the same records
//! at the same point, however fast it is.

use std::path::Path;

use anyhow::Result;

use super::Worker;
use crate::engines::Client;
use crate::system::files;

const TICK_MS: u64 = 10_000;
const TICKS_PER_LIFE: u64 = 20;
/// Ends between ticks, so that engines need not agree about the very instant of expiry.
pub const TTL_MS: u64 = TICKS_PER_LIFE * TICK_MS - TICK_MS / 2;
const PUTS_PER_GET: u64 = 10;

impl<C: Client> Worker<C> {
    /// The state is what one lifetime writes. An operation is one put, with its share of the gets,
    /// of which half ask for expired records.
    pub(super) fn expiring(&mut self, dir: &Path) -> Result<()> {
        let puts_per_tick = self.records.div_ceil(TICKS_PER_LIFE);
        let mut sizes = Vec::new();
        for (tick, first) in (1..).zip((0..self.ops).step_by(puts_per_tick as usize)) {
            self.client.set_time(tick * TICK_MS);
            for id in first..self.ops.min(first + puts_per_tick) {
                self.insert(id)?;
                if id % PUTS_PER_GET == 0 {
                    let age = self.picks.below((2 * self.records).min(id + 1));
                    self.read(id - age)?;
                }
            }
            sizes.push(files::size(dir)?);
        }
        self.tally.disk_growth = growth(&sizes);
        Ok(())
    }
}

/// The peak size in the last quarter of the run, over the peak before it.
fn growth(sizes: &[u64]) -> Option<f64> {
    let (early, late) = sizes.split_at(sizes.len() * 3 / 4);
    let early = early.iter().max().filter(|&&size| size > 0)?;
    Some(*late.iter().max()? as f64 / *early as f64)
}
