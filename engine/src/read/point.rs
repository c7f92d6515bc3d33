//! Reads by key: the memtables from newest to oldest, then the cached rows, then the tables. One
//! hash serves them all.

use tarndb_compaction::merge::{Lookup, stack};
use tarndb_io::Result;
use tarndb_remote::block_on;
use tarndb_sst::Buffer;
use tarndb_sst::entry::{Entry, Frames, Kind};
use tarndb_sst::file::read_all;
use tarndb_sst::key::KeyHash;

use super::{BLOCK_COST, FrozenView, PROBE_COST, Value};
use crate::db::Core;
use crate::family::{FamilyState, View};
use crate::memtable::Frozen;

/// How many keys of a `get_many` are searched for together.
const KEYS_AT_ONCE: usize = 256;

/// A read that meets more operands than this has them replaced by their value.
const MAX_CUSTOM_OPERANDS: usize = 32;

pub(crate) struct Reader<'a> {
    pub(super) core: &'a Core,
    family: &'a FamilyState,
    pub(super) view: &'a View,
    /// The newest memtable as of the moment to read, if that is not the latest.
    newest: Option<&'a Frozen>,
}

/// A key of a `get_many` that the tables are being searched for.
struct Search<'a> {
    position: usize,
    key: &'a [u8],
    hash: KeyHash,
    lookup: Lookup<'a>,
    row: Vec<u8>,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn latest(core: &'a Core, family: &'a FamilyState, view: &'a View) -> Result<Self> {
        view.check_live()?;
        Ok(Self { core, family, view, newest: None })
    }

    pub fn frozen(core: &'a Core, family: &'a FamilyState, frozen: &'a FrozenView) -> Self {
        Self { core, family, view: &frozen.view, newest: frozen.active.as_ref() }
    }

    #[inline]
    pub fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        let kind = self.entry(key, value);
        self.finish(key, kind, value)
    }

    /// Like [`get`](Self::get), and keeps the cost of reading a hot custom key bounded. The caller
    /// must hold no lock.
    #[inline]
    pub fn get_and_tidy(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        let kind = self.entry(key, value);
        let is_piled_up = self.view.config.custom.is_some()
            && kind.as_ref().is_ok_and(|kind| kind.is_some_and(Kind::is_framed))
            && Frames(value).nth(MAX_CUSTOM_OPERANDS).is_some();
        let found = self.finish(key, kind, value)?;
        if is_piled_up && let Err(error) = self.core.collapse(self.family, key) {
            tracing::debug!(%error, "a key keeps its operands");
        }
        Ok(found)
    }

    #[inline]
    fn finish(&self, key: &[u8], kind: Result<Option<Kind>>, value: &mut Vec<u8>) -> Result<bool> {
        let found = kind.and_then(|kind| self.value(key, kind, value));
        if !matches!(found, Ok(true)) {
            value.clear();
        }
        found
    }

    /// Puts all that is stored for `key` into `bytes`.
    #[inline]
    pub fn entry(&self, key: &[u8], bytes: &mut Vec<u8>) -> Result<Option<Kind>> {
        let hash = KeyHash::of(key);
        self.view.rows.prefetch(self.core.folder.cache(), hash);
        match self.in_memtables(key, hash, bytes) {
            None => self.in_tables(key, hash, bytes),
            Some(Kind::Operands) => {
                let mut row = Buffer::default();
                let older = self.in_tables(key, hash, row.reset())?;
                Ok(above(Some(Kind::Operands), bytes, older, &row))
            }
            complete => Ok(complete),
        }
    }

    #[inline]
    fn value(&self, key: &[u8], kind: Option<Kind>, bytes: &mut Vec<u8>) -> Result<bool> {
        kind.map_or(Ok(false), |kind| {
            self.view.rules(self.view.expiry(self.core)).value_in_place(key, kind, bytes)
        })
    }

    #[inline]
    fn in_memtables(&self, key: &[u8], hash: KeyHash, bytes: &mut Vec<u8>) -> Option<Kind> {
        bytes.clear();
        let (newest, sealed) = self.view.memtables.split_first()?;
        sealed.iter().for_each(|memtable| memtable.prefetch(hash));
        let mut found = match self.newest {
            Some(frozen) => frozen.get(key, hash, bytes),
            None => newest.get(key, hash, bytes),
        };
        for memtable in sealed {
            found = match found {
                None => memtable.get(key, hash, bytes),
                Some(Kind::Operands) => {
                    let mut older = Buffer::default();
                    let kind = memtable.get(key, hash, older.reset());
                    above(found, bytes, kind, &older)
                }
                Some(_) => break,
            };
        }
        found
    }

    #[inline]
    fn in_tables(&self, key: &[u8], hash: KeyHash, row: &mut Vec<u8>) -> Result<Option<Kind>> {
        let rows = &self.view.rows;
        let mut lookup = None;
        // Starting the search lets its waits for memory overlap with that for the row.
        if rows.mostly_miss() {
            let lookup = lookup.insert(self.lookup(key, hash)?);
            if lookup.is_over() {
                rows.note_read(hash, false);
                return Ok(None);
            }
            lookup.prefetch()?;
        }
        if let Some(kind) = self.cached_row(key, hash, row) {
            return Ok(Some(kind));
        }
        let lookup = match &mut lookup {
            Some(lookup) => lookup,
            none => none.insert(self.lookup(key, hash)?),
        };
        lookup.run(row)?;
        self.conclude(key, hash, lookup, row);
        Ok(lookup.found())
    }

    #[inline]
    fn cached_row(&self, key: &[u8], hash: KeyHash, row: &mut Vec<u8>) -> Option<Kind> {
        let kind = self.view.rows.get(self.core.folder.cache(), key, hash, row);
        self.view.rows.note_read(hash, kind.is_some());
        kind
    }

    #[inline]
    fn lookup<'k>(&'k self, key: &'k [u8], hash: KeyHash) -> Result<Lookup<'k>> {
        if self.view.tree.runs().len() > 1 {
            self.family.note_read_cost(self.core, PROBE_COST);
        }
        Lookup::new(&self.view.tree, key, hash)
    }

    /// Books what a search has cost, and caches its row unless compaction could change that: by a
    /// filter, or by moving a large value.
    #[inline]
    fn conclude(&self, key: &[u8], hash: KeyHash, lookup: &Lookup<'_>, bytes: &[u8]) {
        if let Some(needless_runs @ 1..) =
            self.view.tree.runs().len().checked_sub(1).filter(|_| lookup.extra_blocks() > 0)
        {
            self.family.note_read_cost(
                self.core,
                BLOCK_COST * lookup.extra_blocks() as u64 / needless_runs as u64,
            );
        }
        let Some(kind) = lookup.found().filter(|_| self.view.config.filter.is_none()) else {
            return;
        };
        if !kind.is_framed() || Frames(bytes).all(|frame| frame.is_ok_and(|frame| !frame.apart)) {
            self.view.rows.offer(self.core.folder.cache(), key, hash, Entry { kind, bytes });
        }
    }

    pub fn get_many(&self, keys: &mut dyn Iterator<Item = &[u8]>) -> Result<Vec<Option<Value>>> {
        if self.core.tier.is_some() {
            return block_on(self.get_many_far(&keys.collect::<Vec<_>>(), Default::default));
        }
        let keys: Vec<_> = keys.map(|key| (key, KeyHash::of(key))).collect();
        let mut values = Vec::with_capacity(keys.len());
        for keys in keys.chunks(KEYS_AT_ONCE) {
            for ((kind, mut bytes), (key, _)) in self.entries(keys)?.into_iter().zip(keys) {
                values.push(self.value(key, kind, &mut bytes)?.then_some(Value(bytes)));
            }
        }
        Ok(values)
    }

    /// Like [`entry`](Self::entry) for each key, with the reads of all keys done together.
    fn entries(&self, keys: &[(&[u8], KeyHash)]) -> Result<Vec<(Option<Kind>, Vec<u8>)>> {
        for &(_, hash) in keys {
            self.view.memtables.iter().for_each(|memtable| memtable.prefetch(hash));
            self.view.rows.prefetch(self.core.folder.cache(), hash);
        }
        let (mut entries, mut searches) = (Vec::with_capacity(keys.len()), Vec::new());
        for (position, &(key, hash)) in keys.iter().enumerate() {
            let (mut bytes, mut row) = (Vec::new(), Buffer::default());
            let mut kind = self.in_memtables(key, hash, &mut bytes);
            if !kind.is_some_and(Kind::is_complete) {
                match self.cached_row(key, hash, row.reset()) {
                    None => searches.push(Search {
                        position,
                        key,
                        hash,
                        lookup: self.lookup(key, hash)?,
                        row: Vec::new(),
                    }),
                    cached => kind = above(kind, &mut bytes, cached, &row),
                }
            }
            entries.push((kind, bytes));
        }
        search_together(&mut searches)?;
        for Search { position, key, hash, lookup, row } in searches {
            self.conclude(key, hash, &lookup, &row);
            match &mut entries[position] {
                entry @ (None, _) => *entry = (lookup.found(), row),
                (kind, bytes) => *kind = above(*kind, bytes, lookup.found(), &row),
            }
        }
        Ok(entries)
    }
}

/// Each round reads one block for every search that still needs one.
fn search_together(searches: &mut [Search<'_>]) -> Result<()> {
    loop {
        let (mut waiting, mut reads) = (Vec::new(), Vec::new());
        for search in searches.iter_mut() {
            if let Some(read) = search.lookup.next_read(&mut search.row)? {
                waiting.push(search);
                reads.push(read);
            }
        }
        if reads.is_empty() {
            return Ok(());
        }
        for ((search, sealed), (_, extent)) in waiting.into_iter().zip(read_all(&reads)?).zip(reads)
        {
            search.lookup.take_read(extent, &sealed, &mut search.row)?;
        }
    }
}

/// Stacks what is in `bytes` on an `older` entry, if there is one.
#[inline]
fn above(
    newer: Option<Kind>,
    bytes: &mut Vec<u8>,
    older: Option<Kind>,
    older_bytes: &[u8],
) -> Option<Kind> {
    older.map(|kind| stack(newer, bytes, Entry { kind, bytes: older_bytes })).or(newer)
}
