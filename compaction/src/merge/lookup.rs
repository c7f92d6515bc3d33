//! The search for one key in a tree. It asks for the blocks that it needs, so that the caller can
//! read them one at a time or for many keys at once.

use std::sync::Arc;

use smallvec::SmallVec;
use tarndb_io::Result;
use tarndb_sst::Buffer;
use tarndb_sst::entry::{Entry, Kind};
use tarndb_sst::file::{Extent, StoredFile};
use tarndb_sst::key::KeyHash;
use tarndb_sst::table::Probe;

use super::stack;
use crate::tree::{Run, TableRef, Tree};

/// How many filters are fetched from memory at the same time.
const PROBES_AT_ONCE: usize = 6;

/// What a run has to say about the key.
#[derive(Clone, Copy)]
enum Lead<'a> {
    /// This table may hold it.
    Table(&'a TableRef),
    /// A range tombstone hides it in all older runs.
    Deleted,
}

/// A search in progress. What it finds is stacked in the bytes that every call is given.
pub struct Lookup<'a> {
    key: &'a [u8],
    hash: KeyHash,
    leads: SmallVec<[Lead<'a>; 4]>,
    followed: usize,
    first_block: Option<Extent>,
    found: Option<Kind>,
}

impl<'a> Lookup<'a> {
    /// Asks the filters of `tree` about `key`.
    #[inline]
    pub fn new(tree: &'a Tree, key: &'a [u8], hash: KeyHash) -> Result<Self> {
        let mut lookup =
            Self { key, hash, leads: SmallVec::new(), followed: 0, first_block: None, found: None };
        match tree.runs() {
            // Bounds rule out little in an only run, so the filter is asked first.
            [only] if !only.has_deleted_ranges() => {
                let table = only.table_near(key);
                if table.table.probe(hash)?.may_contain(hash) && table.range.contains(key) {
                    lookup.leads.push(Lead::Table(table));
                }
            }
            runs => lookup.ask(runs)?,
        }
        Ok(lookup)
    }

    #[inline(never)]
    fn ask(&mut self, runs: &'a [Arc<Run>]) -> Result<()> {
        for runs in runs.chunks(PROBES_AT_ONCE) {
            let mut probes: [Option<(&TableRef, Probe)>; PROBES_AT_ONCE] = Default::default();
            for (table, slot) in
                runs.iter().filter_map(|run| run.table_of(self.key)).zip(&mut probes)
            {
                *slot = Some((table, table.table.probe(self.hash)?));
            }
            for (table, probe) in probes.iter().map_while(Option::as_ref) {
                if probe.may_contain(self.hash) {
                    self.leads.push(Lead::Table(table));
                }
                if table.deleted_around(self.key)?.is_some() {
                    self.leads.push(Lead::Deleted);
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Whether there is nowhere left to look.
    #[inline]
    pub fn is_over(&self) -> bool {
        self.followed == self.leads.len()
    }

    /// Finds the first block ahead of time, which is mostly waiting for memory.
    #[inline]
    pub fn prefetch(&mut self) -> Result<()> {
        if let Some(Lead::Table(table)) = self.leads.first() {
            self.first_block = table.table.block_of(self.key)?;
        }
        Ok(())
    }

    /// How many blocks beyond the first have been searched.
    #[inline]
    pub fn extra_blocks(&self) -> usize {
        self.followed.saturating_sub(1)
    }

    /// The kind of what has been found.
    #[inline]
    pub fn found(&self) -> Option<Kind> {
        self.found
    }

    /// Does the whole search, reading blocks as they are needed.
    #[inline]
    pub fn run(&mut self, bytes: &mut Vec<u8>) -> Result<Option<Kind>> {
        let mut sealed = Buffer::default();
        while let Some((file, extent)) = self.next_read(bytes)? {
            file.read_raw(extent, &mut sealed)?;
            self.take_read(extent, &sealed, bytes)?;
        }
        Ok(self.found)
    }

    /// Goes on until the search is over, or needs a block that is not cached.
    #[inline]
    pub fn next_read(
        &mut self,
        bytes: &mut Vec<u8>,
    ) -> Result<Option<(&'a Arc<StoredFile>, Extent)>> {
        while !self.found.is_some_and(Kind::is_complete)
            && let Some(&lead) = self.leads.get(self.followed)
        {
            self.followed += 1;
            let Lead::Table(TableRef { table, .. }) = lead else {
                self.found = Some(stack(self.found, bytes, Entry::DELETE));
                break;
            };
            let known = self.first_block.take();
            let Some(extent) =
                known.map_or_else(|| table.block_of(self.key), |known| Ok(Some(known)))?
            else {
                continue;
            };
            let mut block = Buffer::default();
            if !table.cached_block(extent, &mut block) {
                return Ok(Some((table.file(), extent)));
            }
            self.search(extent, &block, bytes)?;
        }
        Ok(None)
    }

    /// Takes the stored bytes that [`next_read`](Self::next_read) asked for.
    #[inline]
    pub fn take_read(&mut self, extent: Extent, sealed: &[u8], bytes: &mut Vec<u8>) -> Result<()> {
        let mut block = Buffer::default();
        self.table().table.file().unseal(extent.offset, sealed, &mut block)?;
        self.search(extent, &block, bytes)
    }

    #[inline]
    fn table(&self) -> &'a TableRef {
        match self.leads[self.followed - 1] {
            Lead::Table(table) => table,
            Lead::Deleted => unreachable!("a tombstone ends the search"),
        }
    }

    #[inline]
    fn search(&mut self, extent: Extent, block: &[u8], bytes: &mut Vec<u8>) -> Result<()> {
        let table = &self.table().table;
        match table.search(extent, block, self.key)? {
            Some(entry) => self.found = Some(stack(self.found, bytes, entry)),
            None => table.missed(self.hash)?,
        }
        Ok(())
    }
}
