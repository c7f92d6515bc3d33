//! The way of a write: screen, log, sync, apply.
//!
//! All that can refuse a write happens before it is logged, and applying cannot fail. So no read
//! sees a write that then fails, and the log holds no write that was refused.

mod batch;
mod bulk;
mod careful;
mod dead;
mod fronts;
mod group;
mod limits;
mod op;
mod slot;
mod writer;

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::Acquire;

use parking_lot::MutexGuard;
use tarndb_io::Result;

use crate::Durability;
use crate::db::Core;
use crate::family::FamilyId;
pub use batch::Batch;
pub use bulk::BulkLoad;
pub(crate) use dead::{DeadRanges, Moment};
pub(crate) use fronts::{Front, Head, Pair};
pub(crate) use group::Queue;
pub(crate) use op::{Action, Encoded, Op, Ops};
pub(crate) use writer::Writer;

/// The writer, with no write on its way through.
pub(crate) struct Excluded<'a> {
    writer: MutexGuard<'a, Writer>,
    _lead: MutexGuard<'a, ()>,
}

impl Core {
    pub fn write_one(&self, op: Op<'_>) -> Result<()> {
        self.write(op)
    }

    pub fn write_batch(&self, batch: &Batch) -> Result<()> {
        let ops = batch.ops(self)?;
        if ops.count == 0 { self.check_writable() } else { self.write(ops) }
    }

    #[inline]
    fn write<'a>(&self, ops: impl Ops<'a>) -> Result<()> {
        if self.needs_attention.load(Acquire) {
            self.attend(
                ops.iter().all(|op| matches!(op.action, Action::Delete | Action::DeleteRange(_))),
            )?;
        }
        let has_grown = if self.durability == Durability::Sync {
            self.write_synced(ops)?
        } else {
            self.write_unsynced(ops)?
        };
        if has_grown {
            self.relieve();
        }
        Ok(())
    }

    /// Returns whether the memtables or the log have grown by a step.
    #[inline]
    fn write_unsynced<'a>(&self, ops: impl Ops<'a>) -> Result<bool> {
        let mut writer = self.writer.lock();
        self.check_open()?;
        let screening = writer.screen(self, ops, 0)?;
        if screening.needs_care
            && let Some(resolved) = writer.prepare(self, ops)?
        {
            return writer.log_and_apply(self, Encoded::parse(&resolved)?, screening.is_stamped);
        }
        writer.log_and_apply(self, ops, screening.is_stamped)
    }

    /// Calls `with` on the dead ranges of a family, unless that is gone.
    #[inline]
    pub fn with_dead_ranges<T>(
        &self,
        family: FamilyId,
        with: impl FnOnce(&mut DeadRanges) -> T,
    ) -> Option<T> {
        self.writer.lock().slot(family).map(|slot| with(&mut slot.dead))
    }

    /// Keeps a front of a family that was read in a view as of `moment`.
    pub fn learn_front(&self, family: FamilyId, front: Front, moment: Moment) {
        if let Some(slot) = self.writer.lock().slot(family) {
            slot.learn_front(front, moment);
        }
    }

    pub fn exclude_writes(&self) -> Excluded<'_> {
        Excluded { _lead: self.queue.lead(), writer: self.writer.lock() }
    }

    /// Ends the current generation, if anything was written in it. Returns the last that has ended.
    pub fn seal(&self) -> u64 {
        self.exclude_writes().seal(self)
    }

    pub fn sync(&self) -> Result<()> {
        self.check_writable()?;
        match self.durability {
            Durability::None => self.flush(),
            // What was recovered, or was in a log that failed, is safe only once it is in tables.
            Durability::Process | Durability::Sync => {
                self.wait_for_barrier()?;
                self.sync_logs()?;
                self.settle_manifest()
            }
        }
    }

    /// Syncs the logs whose writes are not yet in tables, oldest first.
    pub fn sync_logs(&self) -> Result<()> {
        let logs = self.writer.lock().unflushed_logs();
        let synced =
            logs.iter().try_for_each(|(log, len)| log.sync_with_mark(*len, &self.work.log_syncs));
        synced.inspect_err(|_| self.exclude_writes().abandon_log(self))
    }
}

impl Deref for Excluded<'_> {
    type Target = Writer;

    fn deref(&self) -> &Writer {
        &self.writer
    }
}

impl DerefMut for Excluded<'_> {
    fn deref_mut(&mut self) -> &mut Writer {
        &mut self.writer
    }
}
