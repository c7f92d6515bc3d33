//! Reads: of one key, of many, and of keys in order; as they are now or as they were.

mod cursor;
mod point;
mod snapshot;
mod source;
mod value;
mod walk;

pub use cursor::Cursor;
pub(crate) use point::Reader;
pub(crate) use snapshot::FrozenView;
pub use snapshot::{FamilyAt, Snapshot};
pub use value::Value;
