//! Takes large values out of entries, so that later compactions move only their addresses.

use std::collections::BTreeSet;
use std::sync::Arc;

use tarndb_io::Result;
use tarndb_sst::Buffer;
use tarndb_sst::entry::{Entry, Frame, Frames, Kind};
use tarndb_sst::file::{Address, FileId, FileKind, FileWriter, Folder, to_bytes};

use super::Recipe;
use crate::tree::ValueFiles;

/// Values and list elements of at least this many bytes are stored apart.
pub(super) const LARGE_BYTES: usize = 4 << 10;

pub(super) struct LargeValues {
    folder: Arc<Folder>,
    vacate: BTreeSet<FileId>,
    file_bytes: u64,
    file: Option<FileWriter>,
    /// The input's files, and the finished ones of the output.
    files: ValueFiles,
}

impl LargeValues {
    pub fn new(folder: &Arc<Folder>, recipe: &Recipe<'_>, vacate: &BTreeSet<FileId>) -> Self {
        let files = recipe.rules.values.clone();
        Self {
            folder: folder.clone(),
            vacate: vacate.clone(),
            file_bytes: recipe.size.raw_bytes,
            file: None,
            files,
        }
    }

    /// `entry`, with an address for each large value and none that leads to a vacated file.
    #[inline]
    pub fn separate<'e>(&mut self, entry: Entry<'e>, out: &'e mut Buffer) -> Result<Entry<'e>> {
        if entry.bytes.len() < LARGE_BYTES && (self.vacate.is_empty() || !entry.kind.is_framed()) {
            return Ok(entry);
        }
        out.reset();
        if !entry.kind.is_framed() {
            self.place(Frame::plain(entry.bytes), out)?;
            return Ok(Entry { kind: Kind::Frames, bytes: out });
        }
        Frames(entry.bytes).try_for_each(|frame| self.place(frame?, out))?;
        Ok(Entry { kind: entry.kind, bytes: out })
    }

    fn place(&mut self, frame: Frame<'_>, out: &mut Vec<u8>) -> Result<()> {
        let before = Address::of(frame)?;
        let moves = match before {
            Some(address) => self.vacate.contains(&address.file),
            None => frame.payload.len() >= LARGE_BYTES,
        };
        if !moves {
            frame.write(out);
            return Ok(());
        }

        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(FileWriter::create(&self.folder, FileKind::Values)?),
        };
        let (extent, len) = match before {
            Some(before) => (file.copy(self.files.file(before.file)?, before.extent)?, before.len),
            None => (file.add(frame.payload)?, frame.payload.len() as u64),
        };
        let address = Address { file: file.id(), extent, len };
        Frame { payload: &to_bytes(&address)?, apart: true, ..frame }.write(out);
        if file.size() >= self.file_bytes { self.end_file() } else { Ok(()) }
    }

    fn end_file(&mut self) -> Result<()> {
        if let Some(file) = self.file.take() {
            self.files.insert(file.finish(&[])?);
        }
        Ok(())
    }

    /// Every file that the output may refer to.
    pub fn finish(mut self) -> Result<ValueFiles> {
        self.end_file()?;
        Ok(self.files)
    }
}
