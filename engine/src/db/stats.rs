//! What a database holds and has done.

use std::collections::BTreeMap;

use serde::Serialize;
use tarndb_compaction::tree::TableRef;
use tarndb_io::{Counter, Result};

use super::Core;
use crate::family::FamilyState;
use crate::remote::Tier;
use crate::{BudgetUsage, StoreTraffic};

/// The counts behind [`Stats`].
#[derive(Default)]
pub(crate) struct Work {
    pub flushes: Counter,
    pub compactions: Counter,
    pub log_bytes: Counter,
    pub log_syncs: Counter,
    pub stalls: Counter,
    pub keys_skipped: Counter,
    pub guard_reads: Counter,
}

/// A database at one moment. Counts of work start when it is opened.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Its families, sorted by name.
    pub families: Vec<FamilyStats>,
    /// The files that hold its tables and large values.
    pub files: usize,
    /// Their bytes.
    pub disk_bytes: u64,
    /// Its budget, which other databases may share.
    pub memory: BudgetUsage,
    /// Generations of memtables that were written as tables.
    pub flushes: u64,
    /// Steps of compaction that rewrote tables.
    pub compactions: u64,
    /// The bytes that flushes and compactions wrote.
    pub table_bytes_written: u64,
    /// The bytes of the logs that have been completed.
    pub log_bytes_written: u64,
    /// Syncs of the log.
    pub log_syncs: u64,
    /// Reads of tables and large values that the cache did not serve.
    pub file_reads: u64,
    /// Their bytes.
    pub file_bytes_read: u64,
    /// How often a write was held back for background work.
    pub stalls: u64,
    /// Deleted and expired keys that cursors stepped over. A range tombstone counts as one.
    pub keys_skipped: u64,
    /// Appends that had to read their list to know that it stays within its limit.
    pub guard_reads: u64,
    /// What only a remote database has.
    pub remote: Option<RemoteStats>,
}

/// A [remote](crate::Options::remote) database's use of its store and its local disk.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct RemoteStats {
    /// The requests that it has made.
    pub traffic: StoreTraffic,
    /// The bytes in its folder.
    pub local_bytes: u64,
    /// Of those, the cache's.
    pub cache_bytes: u64,
    /// Of those, tables and large values that the store does not have yet.
    pub unsent_bytes: u64,
}

/// A family at one moment.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FamilyStats {
    /// Its name.
    pub name: String,
    /// The memory of its writes that are not yet in tables.
    pub memtable_bytes: usize,
    /// Its sorted runs, each of which a read may have to consult.
    pub runs: usize,
    /// The tables in them.
    pub tables: usize,
    /// The entries in those, old versions and tombstones included.
    pub entries: u64,
    /// The bytes of the tables.
    pub table_bytes: u64,
    /// The bytes of its files of large values.
    pub large_value_bytes: u64,
}

impl Stats {
    pub(super) fn of(core: &Core) -> Result<Self> {
        let states = core.families()?;
        let mut files = BTreeMap::new();
        for family in &states {
            files.extend(family.view.load().tree.files().map(|file| (file.id(), file.size())));
        }
        let mut families: Vec<_> = states.iter().map(|family| FamilyStats::of(family)).collect();
        families.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let (work, traffic) = (&core.work, core.folder.traffic());
        Ok(Self {
            families,
            files: files.len(),
            disk_bytes: files.values().sum(),
            memory: core.budget.usage(),
            flushes: work.flushes.get(),
            compactions: work.compactions.get(),
            table_bytes_written: traffic.bytes_written.get(),
            log_bytes_written: work.log_bytes.get(),
            log_syncs: work.log_syncs.get(),
            file_reads: traffic.reads.get(),
            file_bytes_read: traffic.bytes_read.get(),
            stalls: work.stalls.get(),
            keys_skipped: work.keys_skipped.get(),
            guard_reads: work.guard_reads.get(),
            remote: core.tier.as_ref().map(Tier::stats),
        })
    }
}

impl FamilyStats {
    fn of(family: &FamilyState) -> Self {
        let view = family.view.load();
        let sum = |amount: fn(&TableRef) -> u64| {
            view.tree.tables().map(|table| table.scaled(amount(table))).sum::<f64>() as u64
        };
        Self {
            name: family.name.clone(),
            memtable_bytes: view.memtables.iter().map(|memtable| memtable.bytes()).sum(),
            runs: view.tree.runs().len(),
            tables: view.tree.tables().count(),
            entries: sum(|table| table.census().entries),
            table_bytes: sum(|table| table.table.info().bytes),
            large_value_bytes: view.tree.values().files().map(|file| file.size()).sum(),
        }
    }
}
