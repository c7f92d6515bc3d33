//! The identity of a file's content.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Names one content for ever, across all databases and restores: 128 random bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId(pub [u8; 16]);

impl FileId {
    /// Reads the 32 digits that the id displays as.
    pub fn parse(text: &str) -> Option<Self> {
        let id = Self(u128::from_str_radix(text, 16).ok()?.to_be_bytes());
        (id.to_string() == text).then_some(id)
    }

    /// A number for the bytes at `offset` of this file, different for other files and offsets.
    #[inline]
    pub fn salt(self, offset: u64) -> u64 {
        let id = u128::from_be_bytes(self.0);
        (id as u64 ^ offset).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32) ^ (id >> 64) as u64
    }
}

impl fmt::Display for FileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for FileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
