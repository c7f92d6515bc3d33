//! What the manifest holds, and how it gets to and from the disk.
//!
//! ```text
//! manifest := header  envelope(postcard record of `Manifest`)
//! ```

use serde::{Deserialize, Serialize};
use tarndb_io::{Error, Result, Timestamp};
use tarndb_sst::Buffer;
use tarndb_sst::file::{FileId, FileKind, Folder, envelope, from_bytes, header, to_bytes};
use tarndb_sst::key::KeyRange;
use tarndb_sst::table::TableInfo;

use crate::family::{FamilyId, Settings};

/// Where the next manifest is written before it takes the place of the last.
pub(crate) const NEW_MANIFEST_NAME: &str = "manifest.new";

/// The manifest changes, so it has no id of its own.
const ID: FileId = FileId([0; 16]);

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The last generation that is in tables.
    pub generation: u64,
    /// The latest time that the database has seen.
    pub time: Timestamp,
    pub next_family: FamilyId,
    /// The logs of later generations, oldest first.
    pub logs: Vec<LogEntry>,
    pub files: Vec<FileEntry>,
    /// In ascending order of id.
    pub families: Vec<FamilyEntry>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct LogEntry {
    pub id: FileId,
    /// Where its last record ends, if a later log has begun.
    pub len: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FileEntry {
    pub id: FileId,
    pub size: u64,
    pub holds_values: bool,
    pub place: Place,
}

/// Where a file's bytes are, and who may delete them.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Place {
    /// In the database's folder, and its own.
    Local,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FamilyEntry {
    pub label: Label,
    /// Newest first.
    pub runs: Vec<Vec<TableEntry>>,
}

/// Says which family something belongs to. The footers of its files have it too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Label {
    pub id: FamilyId,
    pub name: String,
    pub settings: Settings,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TableEntry {
    pub info: TableInfo,
    /// The range that counts and its share of the table, if that is not all of it.
    pub clip: Option<(KeyRange, f64)>,
}

impl Manifest {
    pub fn name() -> String {
        FileKind::Manifest.name(ID)
    }

    pub fn damaged(folder: &Folder, what: &str) -> Error {
        Error::corruption(&folder.path_of(FileKind::Manifest, ID), header::LEN as u64, what)
    }

    pub fn read(folder: &Folder) -> Result<Self> {
        let file = header::open(folder, FileKind::Manifest, ID)?;
        let mut sealed = vec![0; file.size() as usize - header::LEN];
        file.read_at(header::LEN as u64, &mut sealed)?;
        let mut bytes = Buffer::default();
        let manifest = envelope::open(&sealed, ID.salt(header::LEN as u64), &mut bytes)
            .and_then(|()| from_bytes(&bytes));
        manifest.map_err(|what| Self::damaged(folder, what.0))
    }

    /// Makes this manifest and the names of all files durable, without putting it in force.
    pub fn stage(&self, folder: &Folder) -> Result<()> {
        let mut bytes = header::encode(FileKind::Manifest, ID);
        envelope::seal_raw(&to_bytes(self)?, ID.salt(header::LEN as u64), &mut bytes);
        let file = folder.env().fs.create(&folder.path().join(NEW_MANIFEST_NAME))?;
        file.write_at(0, &bytes)?;
        file.sync()?;
        folder.sync()
    }

    /// Puts the staged manifest in force. After a failure, a crash may leave either one.
    pub fn publish(folder: &Folder) -> Result<()> {
        folder.env().fs.rename(
            &folder.path().join(NEW_MANIFEST_NAME),
            &folder.path_of(FileKind::Manifest, ID),
        )?;
        folder.sync()
    }
}
