//! Immutable files: their names, their checksummed pieces, and who keeps them open and alive.

pub mod envelope;
mod folder;
pub mod header;
mod id;
mod large;
mod stored;
mod writer;

use serde::{Deserialize, Serialize};

pub use folder::{Folder, Staging, Traffic};
pub use header::FileKind;
pub use id::FileId;
pub use large::Address;
pub use stored::{StoredFile, read_all};
pub use writer::FileWriter;

/// A stretch of a file that holds one [`envelope`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Extent {
    /// Where it starts.
    pub offset: u64,
    /// Its bytes.
    pub len: u64,
}

impl Extent {
    /// Where it ends.
    #[inline]
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.len)
    }
}

/// Serializes one of the formats' records.
pub fn to_bytes(record: &impl Serialize) -> tarndb_io::Result<Vec<u8>> {
    postcard::to_stdvec(record)
        .map_err(|cause| tarndb_io::Error::new(tarndb_io::ErrorKind::InvalidInput, cause))
}

/// Reads what [`to_bytes`] wrote.
pub fn from_bytes<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, crate::Malformed> {
    postcard::from_bytes(bytes).map_err(|_| crate::Malformed("a record cannot be decoded"))
}
