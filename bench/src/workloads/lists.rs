//! Window lists: a window's events are appended to their keys' lists, and when it closes each list
//! is read once and deleted.

use anyhow::Result;

use super::Worker;
use crate::engines::Client;

const MEAN_LIST_LEN: u64 = 16;

impl<C: Client> Worker<C> {
    /// A window holds the whole state. An operation is one append, with its share of the rest.
    pub(super) fn lists(&mut self) -> Result<()> {
        let lists = self.records.div_ceil(MEAN_LIST_LEN);
        for (window, first_op) in (0..).zip((0..self.ops).step_by(self.records as usize)) {
            let first_list = window * lists;
            for op in first_op..self.ops.min(first_op + self.records) {
                let list = first_list + self.picks.record() / MEAN_LIST_LEN;
                self.client.append(self.keys.of(list), self.values.of(op))?;
            }
            for list in first_list..first_list + lists {
                self.read(list)?;
                self.client.delete(self.keys.of(list))?;
            }
        }
        Ok(())
    }
}
