//! The files that hold a tree's large values.

use std::collections::BTreeMap;
use std::sync::Arc;

use tarndb_io::{Error, ErrorKind, Result};
use tarndb_sst::Buffer;
use tarndb_sst::entry::Frame;
use tarndb_sst::file::{Address, FileId, StoredFile};

use super::TableRef;

/// Files of large values, by id.
#[derive(Clone, Default)]
pub struct ValueFiles(BTreeMap<FileId, Arc<StoredFile>>);

impl ValueFiles {
    /// Adds a file.
    pub fn insert(&mut self, file: Arc<StoredFile>) {
        self.0.insert(file.id(), file);
    }

    /// The files.
    pub fn files(&self) -> impl Iterator<Item = &Arc<StoredFile>> {
        self.0.values()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// These files and the `others`.
    #[must_use]
    pub fn and(&self, others: &Self) -> Self {
        Self(self.files().chain(others.files()).map(|file| (file.id(), file.clone())).collect())
    }

    /// Those that `tables` refer to.
    pub(super) fn used_by<'a>(&self, tables: impl Iterator<Item = &'a TableRef>) -> Self {
        let ids = tables.flat_map(|table| table.census().large_values.keys());
        Self(ids.filter_map(|id| Some((*id, self.0.get(id)?.clone()))).collect())
    }

    /// The file with `id`, which an address has named.
    pub fn file(&self, id: FileId) -> Result<&Arc<StoredFile>> {
        self.0.get(&id).ok_or_else(|| {
            Error::new(ErrorKind::Corruption, format!("the manifest lacks file {id}"))
        })
    }

    /// The bytes of `frame`: its own payload, or the large value read into `buffer`.
    #[inline]
    pub fn payload<'a>(&self, frame: Frame<'a>, buffer: &'a mut Buffer) -> Result<&'a [u8]> {
        let Some(address) = Address::of(frame)? else { return Ok(frame.payload) };
        self.file(address.file)?.read(address.extent, buffer)?;
        Ok(buffer)
    }
}
