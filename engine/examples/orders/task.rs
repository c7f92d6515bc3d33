//! One of the job's parallel tasks: it processes its share of the stream, and takes checkpoints.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use indicatif::{HumanBytes, HumanCount};
use tarndb::{Checkpoint, CheckpointStore, Db};

use crate::Result;
use crate::progress::{say, with_bar};
use crate::state::State;
use crate::stream::Order;

/// The orders between two checkpoints.
pub const CHECKPOINT_EVERY: u64 = 200_000;
const CHECKPOINTS_KEPT: usize = 3;

pub struct Task {
    /// Names its series of checkpoints in the store.
    name: &'static str,
    pub state: State,
}

impl Task {
    pub fn new(name: &'static str, groups: Range<u8>, db: Db) -> Result<Self> {
        Ok(Self { name, state: State::open(db, groups)? })
    }

    /// Returns once the orders are processed and the last checkpoint is saved.
    pub fn run(&self, orders: impl Iterator<Item = Order>, store: &CheckpointStore) -> Result<()> {
        // The channel holds nothing, so the task waits if saves fall a whole checkpoint behind.
        let (taken, to_save) = mpsc::sync_channel(0);
        thread::scope(|scope| {
            let saver = scope.spawn(|| self.save(to_save, store));
            let processed = self.process(orders, taken);
            saver.join().map_err(|_| "a save panicked")?.and(processed)
        })
    }

    fn process(
        &self,
        orders: impl Iterator<Item = Order>,
        taken: SyncSender<(u64, Checkpoint)>,
    ) -> Result<()> {
        for order in with_bar(self.name, orders)? {
            // This stands in for the network, which routes each order to the owner of its key.
            if self.state.owns(order.customer) {
                self.state.process(&order)?;
            }
            let position = order.number + 1;
            if position.is_multiple_of(CHECKPOINT_EVERY) {
                self.state.set_position(position)?;
                // This only fixes the moment. Flushing and uploading go on behind the task's back.
                taken.send((position, self.state.db.checkpoint()?.named(self.name)))?;
            }
        }
        Ok(())
    }

    fn save(&self, to_save: Receiver<(u64, Checkpoint)>, store: &CheckpointStore) -> Result<()> {
        for (position, checkpoint) in to_save {
            // Only the files that no earlier checkpoint has are uploaded.
            let saved = store.save(&checkpoint)?;
            store.keep_last(CHECKPOINTS_KEPT)?;
            say(format!(
                "   {} at order {:>9}: uploaded {:>10} of {:>10}",
                self.name,
                HumanCount(position).to_string(),
                HumanBytes(saved.uploaded_bytes).to_string(),
                HumanBytes(saved.total_bytes).to_string(),
            ));
        }
        Ok(())
    }
}
