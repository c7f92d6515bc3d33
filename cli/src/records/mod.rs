//! The JSON Lines of `load` and `dump`.
//!
//! ```text
//! {"key":"ada","value":"admin"}                       in the family that the command names
//! {"key_base64":"/wA=","value_base64":"gA=="}         either, for bytes that are not UTF-8
//! {"family":"users","key":"ada","value":"admin"}
//! {"family":"users"}                                  a family, even if it holds nothing
//! ```

mod read;
mod write;

pub use read::Record;
pub use write::{RecordWriter, write_json};
