//! Large values, which live in files of their own so that compaction need not rewrite them.
//!
//! Each is one envelope. Its frame holds its [`Address`] instead of its bytes.

use serde::{Deserialize, Serialize};

use super::{Extent, FileId, from_bytes};
use crate::Malformed;
use crate::entry::Frame;

/// Where a large value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// Its file.
    pub file: FileId,
    /// Its envelope there.
    pub extent: Extent,
    /// Its length once the envelope is opened.
    pub len: u64,
}

impl Address {
    /// The address in `frame`, if its payload is stored apart.
    #[inline]
    pub fn of(frame: Frame<'_>) -> Result<Option<Self>, Malformed> {
        frame.apart.then(|| from_bytes(frame.payload)).transpose()
    }
}
