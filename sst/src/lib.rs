//! tarndb's immutable files: entries, blocks, indexes, filters and the cache in front of them.
//!
//! A table holds each key once and no sequence numbers. Which of two tables is newer follows from
//! their places in the tree, and a snapshot keeps old versions by keeping old tables.

pub mod block;
mod buffer;
pub mod cache;
pub mod entry;
pub mod file;
pub mod filter;
pub mod key;
pub mod table;
pub mod varint;

pub use buffer::Buffer;

/// Bytes that passed their checksum and still make no sense. Whoever knows the file and offset
/// turns this into a `Corruption` error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed(pub &'static str);

impl From<Malformed> for tarndb_io::Error {
    fn from(Malformed(what): Malformed) -> Self {
        Self::new(tarndb_io::ErrorKind::Corruption, what)
    }
}
