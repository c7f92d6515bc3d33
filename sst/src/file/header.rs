//! The first bytes of every file.
//!
//! ```text
//! header := "tarndb"  kind:u8  version:u8  id:16 bytes  crc32:u32
//! ```

use std::path::Path;
use std::sync::Arc;

use tarndb_io::{Error, ErrorKind, ReadFile, Result};

use super::{FileId, Folder};

/// The bytes of a header.
pub const LEN: usize = 28;

/// The format that this code writes and reads.
pub const FORMAT_VERSION: u8 = 1;

const MAGIC: &[u8] = b"tarndb";

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum FileKind {
    /// One or more tables.
    Tables = b'T',
    /// Large values.
    Values = b'V',
    /// Recent writes.
    Log = b'L',
    /// The list of all the others.
    Manifest = b'M',
}

impl FileKind {
    /// The name of the file of this kind that holds `id`.
    pub fn name(self, id: FileId) -> String {
        match self {
            Self::Tables => format!("{id}.table"),
            Self::Values => format!("{id}.values"),
            Self::Log => format!("{id}.log"),
            Self::Manifest => "manifest".to_owned(),
        }
    }

    /// The kind and id in a file's name. The manifest's name holds no id.
    pub fn parse(name: &str) -> Option<(Self, FileId)> {
        let id = FileId::parse(name.split_once('.')?.0)?;
        let kind = [Self::Tables, Self::Values, Self::Log]
            .into_iter()
            .find(|kind| kind.name(id) == name)?;
        Some((kind, id))
    }
}

/// The header of a file.
pub fn encode(kind: FileKind, id: FileId) -> Vec<u8> {
    let mut header = [MAGIC, &[kind as u8, FORMAT_VERSION], &id.0].concat();
    header.extend_from_slice(&crc32fast::hash(&header).to_le_bytes());
    header
}

/// Opens a file that must be there, and checks that its header is the right one.
pub fn open(folder: &Folder, kind: FileKind, id: FileId) -> Result<Arc<dyn ReadFile>> {
    let path = folder.path_of(kind, id);
    let file = folder.env().fs.open(&path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::corruption(&path, 0, "the file is missing"),
        _ => error,
    })?;
    let mut header = [0; LEN];
    file.read_at(0, &mut header)?;
    verify(&header, &path, kind, id).map(|()| file)
}

/// Checks that `header`, which was read from `path`, is the right one.
pub fn verify(header: &[u8; LEN], path: &Path, kind: FileKind, id: FileId) -> Result<()> {
    let (fields, checksum) = header.split_at(LEN - 4);
    if !fields.starts_with(MAGIC) || crc32fast::hash(fields).to_le_bytes() != checksum {
        return Err(Error::corruption(path, 0, "the header's checksum does not match"));
    }
    let version = fields[MAGIC.len() + 1];
    if version != FORMAT_VERSION {
        let path = path.display();
        let message =
            format!("{path} has format {version}, and this tarndb reads format {FORMAT_VERSION}");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    if encode(kind, id) != header {
        return Err(Error::corruption(path, 0, "the header is that of another file"));
    }
    Ok(())
}
