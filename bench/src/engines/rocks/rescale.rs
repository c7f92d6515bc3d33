//! Rescales RocksDB without rewriting a table. The C API has neither `ClipColumnFamily` nor the
//! import of several families into one, so these are the nearest calls that it has.

use std::cmp::Reverse;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rocksdb::{DB, Options, WriteBatch, WriteOptions};

use super::checkpoints::is_shared;
use super::{ingest, tuning};
use crate::data::KEYS_END;
use crate::engines::Setup;
use crate::engines::checkpoints::database_in;

/// Any limit makes RocksDB open tables when they are first read. This one is never reached.
const MAX_OPEN_FILES: i32 = 10_000;

/// Drops the tables outside `range`, and hides the other keys outside it by range deletes.
pub fn clipped(source: &Path, range: &Range<Vec<u8>>, dir: &Path, setup: &Setup) -> Result<DB> {
    let db = open_linked(source, dir, &options(setup)?)?;
    let mut batch = WriteBatch::default();
    for (from, to) in [(&[][..], &range.start[..]), (&range.end[..], KEYS_END)] {
        if from < to {
            db.delete_file_in_range(from, to)?;
            batch.delete_range(from, to);
        }
    }
    let mut unlogged = WriteOptions::default();
    unlogged.disable_wal(true);
    db.write_opt(batch, &unlogged)?;
    Ok(db)
}

/// Opens the first checkpoint, and ingests the tables of the others as they are.
pub fn merged(sources: &[PathBuf], dir: &Path, setup: &Setup) -> Result<DB> {
    let (first, others) = sources.split_first().context("there is nothing to merge")?;
    let (options, mut tables) = (options(setup)?, Vec::new());
    for source in others {
        let source = database_in(source);
        let files = DB::open_for_read_only(&options, &source, false)?.live_files()?;
        let path = |name: &str| source.join(name.trim_start_matches('/'));
        tables.extend(files.iter().rev().map(|file| (file.level, path(&file.name))));
    }
    // Of two tables that overlap, the older must come first. Level 0 was listed newest first.
    tables.sort_by_key(|(level, _)| Reverse(*level));
    let db = open_linked(first, dir, &options)?;
    ingest::link_tables(&db, tables.iter().map(|(_, path)| path.as_path()))?;
    Ok(db)
}

/// The usual options, with all work put off that the first read does not need.
fn options(setup: &Setup) -> Result<Options> {
    let mut options = tuning::options(setup, None)?;
    options.set_max_open_files(MAX_OPEN_FILES);
    options.set_skip_stats_update_on_db_open(true);
    Ok(options)
}

fn open_linked(source: &Path, dir: &Path, options: &Options) -> Result<DB> {
    let files = fs::read_dir(database_in(source))?.map(|entry| Ok(entry?.path()));
    link(files.collect::<Result<Vec<_>>>()?, dir)?;
    Ok(DB::open(options, dir)?)
}

/// Puts a checkpoint's files in `dir`. Those that RocksDB may change are copied.
pub fn link(files: impl IntoIterator<Item = PathBuf>, dir: &Path) -> Result<()> {
    fs::create_dir_all(dir)?;
    for file in files {
        let to = dir.join(file.file_name().context("a file has no name")?);
        if is_shared(&file) { fs::hard_link(file, to) } else { fs::copy(file, to).map(drop) }?;
    }
    Ok(())
}
