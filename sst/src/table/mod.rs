//! A table: sorted entries under a two-level index, with a filter and range tombstones.
//!
//! ```text
//! table := block*  index*  filter part*  outline        each piece in an envelope
//! ```
//!
//! Each index finds the blocks of one *section*, and the outline finds the sections.
//! The outline stays in memory while the table is in use. Indexes and filter parts are fetched
//! into the cache's pool as they are needed. Small tables may share a file.

mod ahead;
mod cursor;
mod index;
mod info;
mod layout;
mod reader;
mod writer;

pub use cursor::{Access, TableCursor};
pub use info::{Census, Lengths, TableInfo};
pub use layout::{Blocks, Layout, Section};
pub use reader::{Probe, Table};
pub use writer::{TableSettings, TableWriter};
