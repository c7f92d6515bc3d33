//! What has been found bad so far, and what has been looked at.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tarndb_io::{Error, ErrorKind, Result};
use tarndb_sst::Buffer;
use tarndb_sst::file::{Extent, FileId, StoredFile};

#[derive(Default)]
pub(super) struct Findings {
    /// One for each place, however often it is met.
    problems: RefCell<BTreeMap<(PathBuf, u64), Error>>,
    notes: RefCell<Vec<String>>,
    visited: RefCell<BTreeMap<FileId, Vec<Extent>>>,
}

impl Findings {
    /// Records that the piece at `offset` is bad. One that the disk cannot read is as lost as one
    /// that fails its checksum.
    pub fn add(&self, path: &Path, offset: u64, error: Error) {
        let error = match error.kind() {
            ErrorKind::Corruption => error,
            _ => Error::corruption(path, offset, error),
        };
        self.problems.borrow_mut().entry((path.to_owned(), offset)).or_insert(error);
    }

    pub fn damage(&self, path: &Path, offset: u64, what: &str) {
        self.add(path, offset, Error::corruption(path, offset, what));
    }

    /// What was `read` at `offset`, unless that failed.
    pub fn expect<T>(&self, path: &Path, offset: u64, read: Result<T>) -> Option<T> {
        read.map_err(|error| self.add(path, offset, error)).ok()
    }

    /// What `read` makes of the piece at `extent`, unless that fails.
    pub fn visit<T>(
        &self,
        file: &StoredFile,
        extent: Extent,
        read: impl FnOnce() -> Result<T>,
    ) -> Option<T> {
        self.cover(file, extent);
        // That a file is cut short is one problem, not one for each piece that it has lost.
        if extent.end() > file.size() {
            self.damage(&file.path(), file.size(), "the file ends before its last piece");
            return None;
        }
        read().map_err(|error| self.add(&file.path(), extent.offset, error)).ok()
    }

    /// Reads the envelope at `extent`, and says whether it is sound.
    pub fn read(&self, file: &Arc<StoredFile>, extent: Extent, out: &mut Buffer) -> bool {
        self.visit(file, extent, || file.read(extent, out)).is_some()
    }

    /// Records that `extent` has been verified or reported.
    pub fn cover(&self, file: &StoredFile, extent: Extent) {
        let mut visited = self.visited.borrow_mut();
        let extents = visited.entry(file.id()).or_default();
        match extents.last_mut() {
            Some(last) if last.end() == extent.offset => last.len = extent.end() - last.offset,
            _ => extents.push(extent),
        }
    }

    /// The stretches of `file` from `start` on that nothing has covered.
    pub fn take_gaps(&self, file: &StoredFile, mut start: u64) -> Vec<Extent> {
        let mut extents = self.visited.borrow_mut().remove(&file.id()).unwrap_or_default();
        extents.retain(|extent| extent.offset < file.size());
        extents.push(Extent { offset: file.size(), len: 0 });
        extents.sort_unstable();
        let gaps = extents.into_iter().filter_map(|extent| {
            let gap = Extent { offset: start, len: extent.offset.saturating_sub(start) };
            start = start.max(extent.end());
            (gap.len > 0).then_some(gap)
        });
        gaps.collect()
    }

    pub fn note(&self, note: String) {
        self.notes.borrow_mut().push(note);
    }

    pub fn is_clean(&self) -> bool {
        self.problems.borrow().is_empty()
    }

    /// Whether a problem lies in the file at `path`, at `offset` or behind it.
    pub fn has_any_from(&self, path: &Path, offset: u64) -> bool {
        let places = (path.to_owned(), offset)..=(path.to_owned(), u64::MAX);
        self.problems.borrow().range(places).next().is_some()
    }

    pub fn problems(&self) -> Vec<Error> {
        self.problems.borrow().values().cloned().collect()
    }

    pub fn notes(&self) -> Vec<String> {
        self.notes.borrow().clone()
    }
}
