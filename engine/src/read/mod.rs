//! Reads: of one key, of many, and of keys in order; as they are now or as they were.

mod cursor;
mod far;
mod point;
mod snapshot;
mod source;
mod value;
mod walk;

pub use cursor::Cursor;
pub(crate) use point::Reader;
pub(crate) use snapshot::FrozenView;
pub use snapshot::{FamilyAt, Snapshot};
pub(crate) use source::layers;
pub use value::Value;

// What one more run costs a reader, in the bytes that compaction would rewrite for it. The bytes
// count for a quarter of their time, as compaction runs beside the reader and not in its way.
/// To read and search one of its blocks.
const BLOCK_COST: u64 = 2048;
/// To ask its filter.
const PROBE_COST: u64 = 32;
/// To take part in one step of a scan.
const STEP_COST: u64 = 8;
