//! Pieces of far files on the local disk, in whatever space other files leave.
//!
//! Eviction is by CLOCK. A piece earns a turn for being young and for each point read, none for a
//! scan, and several for holding an index or filter. No failure of the cache fails a read.
//!
//! A hit takes only its own file's lock, for reading. A slot changes hands under that lock, so never
//! in the middle of a read.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use arc_swap::ArcSwapOption;
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use tarndb_io::{Charge, FileSystem, Memory, Result};

use super::segment::{Geometry, SEGMENTS, Segment};

const MAX_HEAT: u8 = 3;
const INDEX_TURNS: u8 = 8;
/// What a slot takes in the maps and lists here.
const SLOT_MEMORY_BYTES: usize = 40;

/// The cached pieces of one file.
#[derive(Default)]
pub(super) struct Pieces {
    pub file: u64,
    slots: RwLock<HashMap<u32, u32>>,
    /// The bytes that hold indexes and filters.
    pub preferred: Mutex<Vec<Range<u64>>>,
}

impl Pieces {
    pub fn new(file: u64) -> Arc<Self> {
        Arc::new(Self { file, ..Self::default() })
    }

    pub fn has(&self, piece: u32) -> bool {
        self.slots.read().contains_key(&piece)
    }
}

struct Tenant {
    pieces: Arc<Pieces>,
    piece: u32,
    index_turns: u8,
}

#[derive(Default)]
struct State {
    /// For each slot of the segments that there are.
    tenants: Vec<Option<Tenant>>,
    /// The lowest is taken first, so that the last segment is the cheapest to give up.
    free: BTreeSet<u32>,
    hand: usize,
    /// What an earlier process has cached, until files come to claim it.
    unclaimed: HashMap<u64, Arc<Pieces>>,
}

/// The cache of one database, and the count of all else in its folder.
pub struct DiskCache {
    fs: Arc<dyn FileSystem>,
    folder: PathBuf,
    limit_bytes: u64,
    pub(super) geometry: Geometry,
    segments: [ArcSwapOption<Segment>; SEGMENTS],
    state: Mutex<State>,
    own_bytes: AtomicU64,
    other_bytes: AtomicU64,
    /// It touches no file before its folder is held, or after.
    is_open: AtomicBool,
    /// The bytes that threads of the runtime may yet start to read ahead.
    pub(super) read_ahead: Arc<tokio::sync::Semaphore>,
    pub(super) charge: Charge,
}

impl DiskCache {
    /// A cache that keeps `folder` within `limit_bytes`. It reads ahead with at most
    /// `read_ahead_bytes` of `memory`, on threads of its own.
    pub fn new(
        fs: Arc<dyn FileSystem>,
        folder: &Path,
        limit_bytes: u64,
        memory: &Memory,
        read_ahead_bytes: usize,
    ) -> Arc<Self> {
        Arc::new(Self {
            fs,
            folder: folder.to_owned(),
            limit_bytes,
            geometry: Geometry::new(limit_bytes),
            segments: Default::default(),
            state: Mutex::default(),
            own_bytes: AtomicU64::new(0),
            other_bytes: AtomicU64::new(0),
            is_open: AtomicBool::new(false),
            read_ahead: Arc::new(tokio::sync::Semaphore::new(read_ahead_bytes)),
            charge: memory.charge(0),
        })
    }

    /// The file system that it is on.
    pub fn fs(&self) -> &Arc<dyn FileSystem> {
        &self.fs
    }

    /// Whether a file called `name` is one of a cache's.
    pub fn owns(name: &str) -> bool {
        name.strip_suffix(".cache").is_some_and(|stem| {
            stem.split(['x', '-']).filter(|it| it.parse::<u64>().is_ok()).count() == 3
        })
    }

    /// Takes up what is in the folder, which the caller holds and which has files of these `names`.
    pub fn open(&self, names: &[String]) {
        let mut state = self.state.lock();
        let mut kept = Vec::new();
        for (number, slot) in self.segments.iter().enumerate() {
            let name = self.geometry.name(number);
            if !names.contains(&name) {
                break;
            }
            let Ok((segment, entries)) =
                Segment::open(&*self.fs, &self.folder.join(&name), self.geometry)
            else {
                break;
            };
            slot.store(Some(Arc::new(segment)));
            kept.push(name);
            for (file, piece) in entries {
                let pieces =
                    state.unclaimed.entry(file).or_insert_with(|| Pieces::new(file)).clone();
                let slot = state.tenants.len() as u32;
                state.tenants.push(None);
                match pieces.has(piece) {
                    true => _ = state.free.insert(slot),
                    false => state.let_to(slot, &pieces, piece),
                }
            }
        }
        for name in names.iter().filter(|name| Self::owns(name) && !kept.contains(name)) {
            self.remove(name);
        }
        self.is_open.store(true, Relaxed);
        self.resized(&state);
    }

    /// Frees the pieces of files that nobody has asked for since it was opened.
    pub fn forget_unclaimed(&self) {
        let unclaimed = std::mem::take(&mut self.state.lock().unclaimed);
        unclaimed.values().for_each(|pieces| self.forget(pieces, 0..u32::MAX));
    }

    /// Lets go of the folder. Everything misses from now on.
    pub fn close(&self) {
        let mut state = self.state.lock();
        self.is_open.store(false, Relaxed);
        (0..state.tenants.len() as u32).for_each(|slot| state.evict(slot));
        self.segments.iter().for_each(|segment| segment.store(None));
        *state = State::default();
        self.resized(&state);
    }

    /// The bytes of the cache's files.
    pub fn own_bytes(&self) -> u64 {
        self.own_bytes.load(Relaxed)
    }

    /// The bytes of all other files in the folder, which the cache gives way to.
    pub fn other_bytes(&self) -> u64 {
        self.other_bytes.load(Relaxed)
    }

    /// Whether `bytes` more can be cached without evicting any.
    pub fn has_room(&self, bytes: u64) -> bool {
        let free = self.state.lock().free.len() as u64 * self.geometry.piece_bytes;
        let segments = self.unused_bytes() / self.geometry.segment_bytes();
        free + segments * self.geometry.slots as u64 * self.geometry.piece_bytes >= bytes
    }

    pub(super) fn read_ahead_bytes(&self) -> u64 {
        self.limit_bytes / 6
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(Relaxed)
    }

    /// What the cache may grow by. The margin keeps every flush from taking a segment back.
    fn unused_bytes(&self) -> u64 {
        (self.limit_bytes - self.limit_bytes / 16)
            .saturating_sub(self.own_bytes() + self.other_bytes())
    }

    /// Makes way for other files, which are about to grow by `bytes`.
    pub(super) fn others_grow(&self, bytes: u64) {
        self.other_bytes.fetch_add(bytes, Relaxed);
        let is_over =
            || self.own_bytes() > 0 && self.own_bytes() + self.other_bytes() > self.limit_bytes;
        if !is_over() {
            return;
        }
        let mut state = self.state.lock();
        while is_over() {
            let kept = state.tenants.len() - self.geometry.slots;
            (kept as u32..state.tenants.len() as u32).for_each(|slot| state.evict(slot));
            state.tenants.truncate(kept);
            state.free.split_off(&(kept as u32));
            self.segments[kept / self.geometry.slots].store(None);
            self.remove(&self.geometry.name(kept / self.geometry.slots));
            self.resized(&state);
        }
    }

    pub(super) fn others_shrink(&self, bytes: u64) {
        self.other_bytes.fetch_sub(bytes, Relaxed);
    }

    fn remove(&self, name: &str) {
        if let Err(error) = self.fs.remove(&self.folder.join(name)) {
            tracing::debug!(%error, "a file of the cache could not be removed");
        }
    }

    fn resized(&self, state: &State) {
        let segments = (state.tenants.len() / self.geometry.slots) as u64;
        self.own_bytes.store(segments * self.geometry.segment_bytes(), Relaxed);
        self.charge.set(state.tenants.len() * SLOT_MEMORY_BYTES);
    }

    pub(super) fn claim(&self, file: u64) -> Arc<Pieces> {
        self.state.lock().unclaimed.remove(&file).unwrap_or_else(|| Pieces::new(file))
    }

    pub(super) fn forget(&self, pieces: &Pieces, range: Range<u32>) {
        let mut state = self.state.lock();
        let slots = pieces.slots.read();
        let doomed: Vec<u32> = match range.len() < slots.len() {
            true => range.filter_map(|piece| slots.get(&piece).copied()).collect(),
            false => {
                slots.iter().filter(|(piece, _)| range.contains(piece)).map(|it| *it.1).collect()
            }
        };
        drop(slots);
        doomed.into_iter().for_each(|slot| state.evict(slot));
    }

    /// Fills as much of the start of `buf` as one read of the cache can, and returns how much.
    #[inline]
    pub(super) fn read(&self, pieces: &Pieces, offset: u64, buf: &mut [u8]) -> usize {
        let Geometry { piece_bytes, slots: segment_slots } = self.geometry;
        let (piece, skip) = ((offset / piece_bytes) as u32, offset % piece_bytes);
        let slots = pieces.slots.read();
        let Some(&slot) = slots.get(&piece) else { return 0 };
        let (segment, place) = (slot as usize / segment_slots, slot as usize % segment_slots);
        let needed =
            (skip + buf.len() as u64).div_ceil(piece_bytes).min((segment_slots - place) as u64);
        let further = (1..needed as u32)
            .take_while(|step| slots.get(&(piece + step)) == Some(&(slot + step)));
        let count = 1 + further.count() as u32;
        let len = buf.len().min((u64::from(count) * piece_bytes - skip) as usize);
        let Some(segment) = &*self.segments[segment].load() else { return 0 };
        let heat = &segment.heat[place];
        if buf.len() as u64 <= piece_bytes && heat.load(Relaxed) < MAX_HEAT {
            heat.store(heat.load(Relaxed) + 1, Relaxed);
        }
        if segment.reader.read_at(self.geometry.offset(place) + skip, &mut buf[..len]).is_err() {
            drop(slots);
            self.forget(pieces, piece..piece + count);
            return 0;
        }
        len
    }

    /// Keeps `bytes`, which are whole pieces from `offset` on, or end with the file.
    pub(super) fn insert(&self, pieces: &Arc<Pieces>, offset: u64, bytes: &[u8], is_young: bool) {
        let Geometry { piece_bytes, slots: segment_slots } = self.geometry;
        let mut state = self.state.lock();
        let all = (offset / piece_bytes) as u32
            ..(offset + bytes.len() as u64).div_ceil(piece_bytes) as u32;
        let missing = all.filter(|&piece| self.is_open() && !pieces.has(piece));
        let taken: Vec<_> =
            missing.map_while(|piece| Some((piece, self.take_slot(&mut state)?))).collect();
        let adjoin = |a: &(u32, u32), b: &(u32, u32)| {
            (a.0 + 1, a.1 + 1) == *b && !(b.1 as usize).is_multiple_of(segment_slots)
        };
        for together in taken.chunk_by(adjoin) {
            let (first, slot) = (together[0].0, together[0].1 as usize);
            let rest = &bytes[(u64::from(first) * piece_bytes - offset) as usize..];
            let bytes = &rest[..rest.len().min(together.len() * piece_bytes as usize)];
            let segment = self.segments[slot / segment_slots].load_full();
            let written = segment
                .filter(|it| it.write(slot % segment_slots, (pieces.file, first), bytes).is_ok());
            for &(piece, slot) in together {
                let Some(segment) = &written else {
                    state.free.insert(slot);
                    continue;
                };
                segment.heat[slot as usize % segment_slots].store(is_young.into(), Relaxed);
                state.let_to(slot, pieces, piece);
            }
        }
    }

    /// A slot that is neither let nor free from now on.
    fn take_slot(&self, state: &mut State) -> Option<u32> {
        if state.free.is_empty() && self.grow(state).is_err() {
            self.remove(&self.geometry.name(state.tenants.len() / self.geometry.slots));
            self.resized(state);
        }
        for _ in 0..state.tenants.len() * usize::from(MAX_HEAT + INDEX_TURNS + 1) {
            if !state.free.is_empty() {
                break;
            }
            self.advance_clock(state);
        }
        state.free.pop_first()
    }

    fn grow(&self, state: &mut State) -> Result<()> {
        let (slots, number) = (state.tenants.len(), state.tenants.len() / self.geometry.slots);
        if number < SEGMENTS && self.unused_bytes() >= self.geometry.segment_bytes() {
            // It counts before it exists, so that files which grow meanwhile wait for the lock.
            self.own_bytes.fetch_add(self.geometry.segment_bytes(), Relaxed);
            if self.own_bytes() + self.other_bytes() > self.limit_bytes {
                self.resized(state);
                return Ok(());
            }
            let path = self.folder.join(self.geometry.name(number));
            let segment = Segment::create(&*self.fs, &path, self.geometry)?;
            self.segments[number].store(Some(Arc::new(segment)));
            state.tenants.resize_with(slots + self.geometry.slots, || None);
            state.free.extend(slots as u32..state.tenants.len() as u32);
            self.resized(state);
        }
        Ok(())
    }

    fn advance_clock(&self, state: &mut State) {
        let Geometry { piece_bytes, slots } = self.geometry;
        let slot = state.hand % state.tenants.len();
        state.hand = slot + 1;
        let segment = self.segments[slot / slots].load();
        let (Some(tenant), Some(segment)) = (&mut state.tenants[slot], &*segment) else { return };
        let start = u64::from(tenant.piece) * piece_bytes;
        let holds = |range: &Range<u64>| range.start < start + piece_bytes && start < range.end;
        if let heat @ 1.. = segment.heat[slot % slots].load(Relaxed) {
            segment.heat[slot % slots].store(heat - 1, Relaxed);
            tenant.index_turns = INDEX_TURNS;
        } else if tenant.index_turns > 0 && tenant.pieces.preferred.lock().iter().any(holds) {
            tenant.index_turns -= 1;
        } else {
            state.evict(slot as u32);
        }
    }
}

impl State {
    fn let_to(&mut self, slot: u32, pieces: &Arc<Pieces>, piece: u32) {
        pieces.slots.write().insert(piece, slot);
        self.tenants[slot as usize] =
            Some(Tenant { pieces: pieces.clone(), piece, index_turns: INDEX_TURNS });
    }

    fn evict(&mut self, slot: u32) {
        if let Some(tenant) = self.tenants[slot as usize].take() {
            tenant.pieces.slots.write().remove(&tenant.piece);
            self.free.insert(slot);
        }
    }
}
