//! What a check or a repair has to say.

use tarndb_io::Error;
use tarndb_sst::key::KeyRange;

/// The outcome of [`check`](crate::check).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckReport {
    /// Every fault, in order of file and offset, which its message names. None in a sound database.
    pub problems: Vec<Error>,
    /// What a crash may have left behind, and the next opening will discard.
    pub notes: Vec<String>,
    /// The families that were found.
    pub families: usize,
    /// The files that were read.
    pub files: usize,
    /// Their bytes.
    pub bytes: u64,
    /// The sound entries in tables, old versions and tombstones included.
    pub entries: u64,
    /// The sound records in logs.
    pub log_records: u64,
}

/// The outcome of [`repair`](crate::repair).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RepairReport {
    /// The state of the original.
    pub check: CheckReport,
    /// Whether there was no manifest to go by. Every key is then suspect, because nothing tells
    /// which files are missing or obsolete. Families that hold nothing are gone, and dropped ones
    /// may be back.
    pub lost_manifest: bool,
    /// The families of the new database, sorted by name.
    pub families: Vec<FamilyRepair>,
}

/// What became of one family.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FamilyRepair {
    /// Its name.
    pub name: String,
    /// The keys that were saved from its tables.
    pub keys: u64,
    /// The changes that were saved from the logs.
    pub logged_changes: u64,
    /// Where keys may be missing, lack list elements or operands, show an older value, or be back
    /// after a delete. In ascending order.
    pub suspect: Vec<KeyRange>,
}
