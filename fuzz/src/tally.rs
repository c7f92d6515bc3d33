//! Counts of what was checked.

use std::fmt;
use std::ops::AddAssign;

macro_rules! tally {
    ($($(#[$doc:meta])* $field:ident,)+) => {
        /// What a mode has checked.
        #[derive(Clone, Copy, Debug, Default)]
        pub struct Tally {
            $($(#[$doc])* pub $field: u64,)+
        }

        impl AddAssign for Tally {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)+
            }
        }

        impl fmt::Display for Tally {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let counts = [$((self.$field, stringify!($field)),)+];
                let shown = counts.iter().filter(|(count, _)| *count > 0);
                let parts = shown.map(|(count, name)| format!("{count} {}", name.replace('_', " ")));
                f.write_str(&parts.collect::<Vec<_>>().join(", "))
            }
        }
    };
}

tally! {
    /// Seeds that passed.
    seeds,
    /// Steps of histories.
    steps,
    /// Crashes after which the history went on.
    crashes,
    /// Crashes of a copy of the disk, each recovered and compared.
    crash_points,
    /// Replays of a history with one more I/O call failing.
    fault_points,
    /// Calls that gave an error, for which the disk was to blame.
    errors,
    /// Writes that a database in memory refused, as its budget was full.
    full_budgets,
    /// Bulk loads that were finished.
    loads,
    /// Imported savepoints and checkpoints written to a folder, each compared.
    copies,
    /// Checkpoints that were saved.
    saves,
    /// Restores after which the history went on.
    restores,
    /// Those of them that had several sources.
    joins,
    /// Restores of a retained checkpoint from a copy of the store, each compared.
    audits,
    /// Requests to the store that failed.
    store_faults,
    /// Requests before which other processes worked.
    interruptions,
    /// Openings of a remote database that went on from what another had published.
    takeovers,
    /// Those of them in a folder that was out of date. The others were on an empty disk.
    returns,
    /// Calls that gave `Fenced`.
    fenced_calls,
    /// Steps after which a remote database's disk was over three quarters full.
    crowded_steps,
    /// Damaged copies of a database.
    damages,
    /// Those of them that gave `Corruption`. The others read right.
    detections,
    /// Real processes that were killed.
    kills,
    /// Writes of concurrent threads.
    writes,
    /// Reads that raced with them.
    reads,
    /// Inputs to fuzz targets.
    inputs,
}
