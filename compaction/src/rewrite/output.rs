//! Writes merged entries as tables, and tables into files.

use std::sync::Arc;

use tarndb_io::Result;
use tarndb_sst::Buffer;
use tarndb_sst::entry::Kind;
use tarndb_sst::file::{FileKind, FileWriter, Folder, to_bytes};
use tarndb_sst::key::{Key, KeyRange, RangeSet};
use tarndb_sst::table::{Table, TableInfo, TableWriter};

use super::large::{LARGE_BYTES, LargeValues};
use super::{Recipe, Target};
use crate::merge::{MergeCursor, Source};
use crate::tree::{TableRef, Tables};

/// A file takes further tables while it is smaller than this.
const SHARED_FILE_BYTES: u64 = 1 << 20;

/// The footer of a file of tables: each table, with the [label](Recipe::label) of its family.
pub type Footer = Vec<(Vec<u8>, TableInfo)>;

/// The files of one flush or one step of a compaction. Until a manifest lists them, they go when
/// they are dropped.
pub struct Output {
    folder: Arc<Folder>,
    file: Option<FileWriter>,
    /// The tables in `file`, and for each the run that it belongs to.
    footer: Footer,
    owners: Vec<usize>,
    runs: Vec<Tables>,
}

impl Output {
    /// Output into `folder`.
    pub fn new(folder: &Arc<Folder>) -> Self {
        Self {
            folder: folder.clone(),
            file: None,
            footer: Vec::new(),
            owners: Vec::new(),
            runs: Vec::new(),
        }
    }

    /// Writes what must be kept of `input`, and the `deleted` ranges, as the next run. Small runs
    /// share a file with those before them, so large ones should come first.
    pub fn write_run<S: Source>(
        &mut self,
        mut input: MergeCursor<S>,
        deleted: RangeSet,
        recipe: &Recipe<'_>,
        target: &Target<'_>,
    ) -> Result<()> {
        self.runs.push(Tables::default());
        let deleted = if target.bottom { RangeSet::default() } else { deleted };
        let mut large = LargeValues::new(&self.folder, recipe, target.vacate);
        let (mut compacted, mut separated) = (Buffer::default(), Buffer::default());
        let mut open: Option<(FileWriter, TableWriter)> = None;
        let mut table_start = Key::new();
        let keeps_values = recipe.rules.keeps_plain_values();
        input.seek(Some(&[]))?;
        while input.advance()? {
            let (key, mut entry) = input.current();
            if !(keeps_values && entry.kind == Kind::Value && entry.bytes.len() < LARGE_BYTES) {
                let Some(kept) = recipe.rules.compact(key, entry, target.bottom, &mut compacted)?
                else {
                    continue;
                };
                entry = large.separate(kept, &mut separated)?;
            }
            // The slack lets a step, whose size is an estimate, come out as one table.
            let is_full = |(_, table): &mut (_, TableWriter)| {
                let census = table.census();
                census.raw_bytes >= recipe.size.raw_bytes * 3 / 2
                    || census.entries >= recipe.size.max_entries
            };
            if let Some(full) = open.take_if(is_full) {
                self.end_table(full, recipe, &deleted, &KeyRange::new(&table_start, Some(key)))?;
                table_start = Key::from_slice(key);
            }
            let (file, table) = match &mut open {
                Some(open) => open,
                None => open.insert(self.start_table(recipe, target)?),
            };
            table.add(file, key, entry)?;
        }
        if open.is_none() && !deleted.ranges().is_empty() {
            open = Some(self.start_table(recipe, target)?);
        }
        if let Some(last) = open {
            self.end_table(last, recipe, &deleted, &KeyRange::new(&table_start, None))?;
        }
        let run = self.runs.len() - 1;
        self.runs[run].values = large.finish()?;
        Ok(())
    }

    fn start_table(
        &mut self,
        recipe: &Recipe<'_>,
        target: &Target<'_>,
    ) -> Result<(FileWriter, TableWriter)> {
        let file = self
            .file
            .take()
            .map_or_else(|| FileWriter::create(&self.folder, FileKind::Tables), Ok)?;
        let table = TableWriter::new(&file, target.settings(recipe));
        Ok((file, table))
    }

    fn end_table(
        &mut self,
        (mut file, table): (FileWriter, TableWriter),
        recipe: &Recipe<'_>,
        deleted: &RangeSet,
        bounds: &KeyRange,
    ) -> Result<()> {
        let info = table.finish(&mut file, deleted.within(bounds).collect::<Vec<_>>().into())?;
        self.footer.push((recipe.label.to_vec(), info));
        self.owners.push(self.runs.len() - 1);
        if self.file.insert(file).size() >= SHARED_FILE_BYTES {
            self.end_file()?;
        }
        Ok(())
    }

    /// Keeps the next run out of the file of those before it.
    pub fn end_file(&mut self) -> Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        let file = file.finish(&to_bytes(&self.footer)?)?;
        for ((_, info), run) in self.footer.drain(..).zip(self.owners.drain(..)) {
            self.runs[run].refs.push(TableRef::whole(Table::new(file.clone(), info)));
        }
        Ok(())
    }

    /// Syncs the last file, and returns the runs in the order in which they were written.
    pub fn finish(mut self) -> Result<Vec<Tables>> {
        self.end_file()?;
        Ok(self.runs)
    }
}
