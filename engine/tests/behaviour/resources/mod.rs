//! What the engine takes of memory, files and disk.

mod budget;
mod cache;
mod files;
mod in_memory;
mod large_garbage;
mod large_values;
#[cfg(target_os = "linux")]
mod memtable_sizing;
mod process_memory;
