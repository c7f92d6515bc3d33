//! Ingests another database's tables through the C API, as the crate lacks the options for it.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use anyhow::{Result, bail};
use librocksdb_sys as ffi;
use rocksdb::{AsRawPtr, DB};

/// Adds `tables` to `db` by hard links. They must not overlap its keys.
pub fn link_tables<'a>(db: &DB, tables: impl Iterator<Item = &'a Path>) -> Result<()> {
    let paths = tables.map(|path| CString::new(path.as_os_str().as_bytes()));
    let paths = paths.collect::<Result<Vec<_>, _>>()?;
    let list: Vec<_> = paths.iter().map(|path| path.as_ptr()).collect();
    let mut error = ptr::null_mut();
    // SAFETY: `db` and `paths` outlive the call, and the options are destroyed once, after it.
    unsafe {
        let options = ffi::rocksdb_ingestexternalfileoptions_create();
        ffi::rocksdb_ingestexternalfileoptions_set_allow_db_generated_files(options, 1);
        ffi::rocksdb_ingestexternalfileoptions_set_link_files(options, 1);
        ffi::rocksdb_ingestexternalfileoptions_set_snapshot_consistency(options, 0);
        ffi::rocksdb_ingestexternalfileoptions_set_fill_cache(options, 0);
        ffi::rocksdb_ingestexternalfileoptions_set_prefetch_lmax_index_and_filter_blocks(
            options, 0,
        );
        let db = db.as_raw_ptr();
        ffi::rocksdb_ingest_external_file(db, list.as_ptr(), list.len(), options, &raw mut error);
        ffi::rocksdb_ingestexternalfileoptions_destroy(options);
    }
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: RocksDB left a C string there, which is ours to free.
    let message = unsafe {
        let message = CStr::from_ptr(error).to_string_lossy().into_owned();
        ffi::rocksdb_free(error.cast());
        message
    };
    bail!("cannot ingest the tables: {message}")
}
