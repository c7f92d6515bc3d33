//! An immutable file, and a copy of it in a store.
//!
//! A copy is cut into parts, each an object of its own: `files/<shelf>/<file>.<upload>.<part>`. So
//! no upload is ever half open, and no name is used again once it has been deleted.

use std::io::{self, Read};
use std::ops::Range;

use bytes::Bytes;
use object_store::path::Path;
use serde::{Deserialize, Serialize};
use tarndb_io::{Error, ErrorKind, Memory, PART_BYTES, ReadFile, Result, Scratch};

use crate::Token;

pub(crate) const FILES: &str = "files";

/// One of a checkpoint's files. Its name stands for one content, in every database and for ever.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedFile {
    /// What it is called in a database's folder.
    pub name: String,
    /// Its bytes.
    pub size: u64,
    /// The CRC-32 of each 4 MiB of it.
    pub checksums: Vec<u32>,
}

impl SharedFile {
    pub(crate) fn parts(&self) -> Range<usize> {
        0..self.checksums.len()
    }

    pub(crate) fn part_range(&self, part: usize) -> Range<u64> {
        let start = |part: usize| (part as u64 * PART_BYTES).min(self.size);
        start(part)..start(part + 1)
    }

    pub(crate) fn is_part(&self, part: usize, bytes: &[u8]) -> bool {
        let range = self.part_range(part);
        bytes.len() as u64 == range.end - range.start
            && crc32fast::hash(bytes) == self.checksums[part]
    }

    /// Reads one part from `copy`, and verifies it.
    pub(crate) fn read_part(&self, copy: &dyn ReadFile, part: usize) -> Result<Bytes> {
        let range = self.part_range(part);
        // The allocator would keep buffers of this size. Whoever holds a part counts it.
        let mut bytes = Scratch::zeroed(&Memory::default(), (range.end - range.start) as usize);
        copy.read_at(range.start, &mut bytes)?;
        if copy.size() != self.size || !self.is_part(part, &bytes) {
            let (name, Range { start, end }) = (&self.name, range);
            let message = format!("{name} is damaged between offsets {start} and {end}");
            return Err(Error::new(ErrorKind::Corruption, message));
        }
        Ok(Bytes::from_owner(bytes))
    }

    /// Checks that `copy` has exactly this file's bytes.
    pub fn verify(&self, copy: &dyn ReadFile) -> Result<()> {
        self.parts().try_for_each(|part| self.read_part(copy, part).map(drop))
    }

    /// The bytes of `copy`, each verified before it is returned.
    pub fn reader(self, copy: std::sync::Arc<dyn ReadFile>) -> impl Read + Send {
        Parts { unread: self.parts(), file: self, copy, part: io::Cursor::default() }
    }
}

struct Parts {
    file: SharedFile,
    copy: std::sync::Arc<dyn ReadFile>,
    unread: Range<usize>,
    part: io::Cursor<Bytes>,
}

impl Read for Parts {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        if self.part.position() == self.part.get_ref().len() as u64 && !self.unread.is_empty() {
            let bytes = self.file.read_part(&*self.copy, self.unread.start);
            self.part = io::Cursor::new(bytes.map_err(io::Error::other)?);
            self.unread.start += 1;
        }
        self.part.read(buf)
    }
}

/// A copy of a file in a store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    /// What it is a copy of.
    pub file: SharedFile,
    /// The pin under which it was uploaded.
    pub upload: Token,
}

impl Object {
    /// The folder that it is in. One database's uploads share a shelf, so a listing finds them
    /// without passing over everyone else's.
    pub(crate) fn shelf(&self) -> Path {
        Path::from(format!("{FILES}/{:02x}", self.upload.shelf()))
    }

    /// What the names of its parts begin with.
    pub(crate) fn stem(&self) -> String {
        format!("{}/{}.{}", self.shelf(), self.file.name, self.upload)
    }

    pub(crate) fn part_path(&self, part: usize) -> Path {
        Path::from(format!("{}.{part}", self.stem()))
    }

    pub(crate) fn part_paths(&self) -> impl Iterator<Item = Path> {
        self.file.parts().map(|part| self.part_path(part))
    }
}

/// The [stem](Object::stem) of the object that `part` belongs to, if it is one of ours.
pub(crate) fn stem_of(part: &Path) -> Option<&str> {
    let (stem, number) = part.as_ref().rsplit_once('.')?;
    let is_ours =
        number.parse::<usize>().is_ok() && stem.rsplit_once('.')?.1.parse::<Token>().is_ok();
    is_ours.then_some(stem)
}
