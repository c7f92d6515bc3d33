//! Timer queues. A key is the queue, the due time and the timer's number; values are empty.

use anyhow::{Context, Result};

use super::Worker;
use crate::engines::Client;

pub const PREFIX_LEN: usize = 2;
const QUEUES: u64 = 128;
/// How far ahead a timer may be set.
const HORIZON: u64 = 1 << 24;

/// A key as one big-endian number: 16 bits of queue, 64 of time, 48 of timer.
#[derive(Clone, Copy)]
struct Timer([u8; 16]);

impl Timer {
    fn new(queue: u64, due: u64, number: u64) -> Self {
        Self((u128::from(queue) << 112 | u128::from(due) << 48 | u128::from(number)).to_be_bytes())
    }

    fn due(self) -> u64 {
        (u128::from_be_bytes(self.0) >> 48) as u64
    }
}

impl<C: Client> Worker<C> {
    pub(super) fn prepare_timers(&mut self) -> Result<()> {
        (0..self.records.max(QUEUES))
            .try_for_each(|number| self.add_timer(number % QUEUES, 0, number))
    }

    /// An operation fires a queue's first timer, deletes it, and adds one that is due later.
    pub(super) fn timers(&mut self) -> Result<()> {
        let mut last_fired: Vec<_> = (0..QUEUES).map(|queue| Timer::new(queue, 0, 0)).collect();
        for op in 0..self.ops {
            let queue = self.picks.below(QUEUES);
            let Timer(hint) = last_fired[queue as usize];
            let mut first = None;
            self.client.scan_prefix(&hint[..PREFIX_LEN], &hint, 1, |key, value| {
                self.tally.digest.entry(key, value);
                first = key.try_into().ok().map(Timer);
            })?;
            let fired = first.with_context(|| format!("queue {queue} lost its timers"))?;
            self.client.delete(&fired.0)?;
            self.add_timer(queue, fired.due(), self.records + op)?;
            last_fired[queue as usize] = fired;
        }
        Ok(())
    }

    fn add_timer(&mut self, queue: u64, now: u64, number: u64) -> Result<()> {
        let due = now + 1 + self.picks.below(HORIZON);
        self.client.put(&Timer::new(queue, due, number).0, &[])
    }
}
