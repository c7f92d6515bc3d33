//! Checking a database, and saving what is left of a damaged one.
//!
//! A database stops at the first damage that it meets. These read its files without opening it,
//! note each fault and carry on behind it.

mod audit;
mod findings;
mod inventory;
mod logs;
mod rebuild;
mod report;
mod source;
mod walk;

use std::path::Path;

use tarndb_io::Result;

use crate::Options;
use inventory::Inventory;
pub use report::{CheckReport, FamilyRepair, RepairReport};

/// Verifies every stored byte of the database at `path`, and changes nothing.
///
/// Damage is in the report. An error means that no check could be made: there is no database, it
/// is open for writing, or it has a later format.
///
/// ```
/// # use tarndb::{Db, Options};
/// # let folder = tempfile::tempdir()?;
/// Db::open(&folder, Options::default())?.close()?;
/// let report = tarndb::check(&folder, Options::default())?;
/// assert!(report.problems.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn check(path: impl AsRef<Path>, options: Options) -> Result<CheckReport> {
    audit::audit(&Inventory::take(path.as_ref(), &options)?)
}

/// Makes a new database at `out` of all that can be read at `path`, which is left as it is.
///
/// `out` must be missing or empty, and becomes a database only in the last step. Families keep
/// their options, and values their list elements, unmerged operands and stamps. Outside the ranges
/// that the report calls [suspect](FamilyRepair::suspect), reads give what they gave before.
pub fn repair(
    path: impl AsRef<Path>,
    out: impl AsRef<Path>,
    options: Options,
) -> Result<RepairReport> {
    rebuild::rebuild(&Inventory::take(path.as_ref(), &options)?, out.as_ref(), &options)
}
