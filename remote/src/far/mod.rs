//! Files that are read where they lie in a store, and the local disk in front of them.

mod attempts;
mod cache;
mod file;
mod metered;
mod segment;

pub use attempts::Attempts;
pub use cache::DiskCache;
pub use file::FarFile;
pub use metered::MeteredDisk;
