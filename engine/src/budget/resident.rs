//! Databases without a disk, whose tables lie in the budget too.
//!
//! Their flushes and compactions always get the memory that they need, so that deleting can always
//! make room. It is new values that are refused.

use tarndb_io::{Error, ErrorKind, Result};

use crate::db::Core;

/// When tables and memtables take this share of the budget, they are tidied up.
const CRAMPED_SHARE: f64 = 0.8;
/// If the tables alone then still take this share, the budget is full.
const FULL_SHARE: f64 = 0.7;

impl Core {
    /// Whether this database is in memory, and must look for room before it takes more.
    pub fn is_cramped(&self) -> bool {
        self.in_memory && {
            let usage = self.budget.usage();
            let (tables, limit) = (usage.resident_tables as f64, usage.limit as f64);
            tables > FULL_SHARE * limit
                || tables + usage.write_buffers as f64 > CRAMPED_SHARE * limit
        }
    }

    fn tidy(&self) -> Result<()> {
        self.flush()?;
        self.wait_idle()?;
        for family in self.families()? {
            if self.is_full() && family.view.load().tree.runs().len() > 1 {
                self.compact_fully(family.id)?;
            }
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        let usage = self.budget.usage();
        usage.resident_tables as f64 > FULL_SHARE * usage.limit as f64
    }

    /// Compresses what has been written and drops what has been deleted, in all such databases.
    pub fn find_room(&self) -> Result<()> {
        for member in self.budget.pool().members().iter().filter(|member| member.in_memory) {
            match member.tidy() {
                Err(error) if error.kind() == ErrorKind::Closed => {}
                tidied => tidied?,
            }
        }
        if !self.is_full() {
            return Ok(());
        }
        let usage = self.budget.usage();
        let (used, limit) = (usage.resident_tables, usage.limit);
        let message = format!(
            "the database is in memory, and its budget is full: tables take {used} of its {limit} bytes"
        );
        Err(Error::new(ErrorKind::NoSpace, message))
    }
}
