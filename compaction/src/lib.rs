//! The tree of a family's tables, and everything that looks at more than one of them.
//!
//! - [`tree`] is the shape: runs of tables, newest first.
//! - [`merge`] decides what several entries of a key amount to, for reads and compactions alike.
//! - [`plan`] decides what to compact next, and [`rewrite`] does it.

pub mod merge;
pub mod plan;
pub mod rewrite;
pub mod tree;
