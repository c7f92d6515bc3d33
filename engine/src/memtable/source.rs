//! Walks a view of a memtable in order.

use tarndb_compaction::merge::Source;
use tarndb_io::{Charge, Memory, Result};
use tarndb_sst::Buffer;
use tarndb_sst::entry::{Entry, Kind};
use tarndb_sst::key::{Direction, KeyRange, compare};

use super::Frozen;
use super::arena::Node;
use super::frozen::Visible;
use super::order::Stretch;
use super::sort::SORT_BYTES_PER_KEY;

/// A cursor's first few nodes are fetched as it seeks, and the rest this far ahead of it.
const FETCH_AHEAD: usize = 2;
const FLUSH_FETCH_AHEAD: usize = 12;

pub struct MemtableSource {
    view: Frozen,
    direction: Direction,
    stretch: Stretch,
    /// Set if `stretch` holds every node, so that the memtable's order is not needed.
    sorted: Option<Charge>,
    position: usize,
    found: Found,
    joined: Buffer,
}

/// Where the current entry is.
#[derive(Clone, Copy)]
enum Found {
    Lent(Visible),
    /// In `joined`.
    Joined(Kind),
}

impl MemtableSource {
    /// A source for a cursor, which brings the memtable's order up to date.
    #[inline]
    pub fn new(view: Frozen, direction: Direction) -> Self {
        let (memtable, progress) = (&view.memtable, view.progress);
        if !memtable.order.read().reaches(progress.words) {
            memtable.order.write().catch_up(&memtable.arena, progress.words, progress.keys);
        }
        Self::over(view, direction, Stretch::new(), None)
    }

    /// A source for a flush, which sorts all keys at once unless cursors have done most of that.
    pub fn for_flush(view: Frozen, memory: &Memory) -> Self {
        if view.is_scanned() {
            return Self::new(view, Direction::Forward);
        }
        let charge = memory.charge(view.key_count() * SORT_BYTES_PER_KEY);
        let nodes = view.sorted_nodes();
        charge.set(size_of_val(&*nodes));
        Self::over(view, Direction::Forward, nodes.into(), Some(charge))
    }

    #[inline]
    fn over(view: Frozen, direction: Direction, stretch: Stretch, sorted: Option<Charge>) -> Self {
        Self {
            view,
            direction,
            stretch,
            sorted,
            position: 0,
            found: Found::Joined(Kind::Delete),
            joined: Buffer::default(),
        }
    }

    #[inline]
    fn node(&self) -> Node {
        self.stretch[self.position]
    }

    /// Moves to the first node beyond the gap before `key`.
    fn jump(&mut self, key: Option<&[u8]>) {
        let memtable = &self.view.memtable;
        if self.sorted.is_some() {
            let is_before =
                |&node: &Node| key.is_none_or(|key| compare(memtable.arena.key(node), key).is_lt());
            self.position = self.stretch.partition_point(is_before);
        } else {
            memtable.order.read().stretch(
                &memtable.arena,
                key,
                false,
                self.direction,
                &mut self.stretch,
            );
            self.position = 0;
        }
    }

    /// Fetches the stretch after the current one.
    fn refill(&mut self) {
        let memtable = &self.view.memtable;
        if let Some(&last) = self.stretch.last().filter(|_| self.sorted.is_none()) {
            let (key, inclusive) = (memtable.arena.key(last), self.direction == Direction::Forward);
            memtable.order.read().stretch(
                &memtable.arena,
                Some(key),
                inclusive,
                self.direction,
                &mut self.stretch,
            );
            self.position = 0;
        }
    }

    /// Stays on the first node from here on that the view can see.
    #[inline]
    fn settle(&mut self) -> bool {
        loop {
            if self.position >= self.stretch.len() {
                self.refill();
            }
            let Some(&node) = self.stretch.get(self.position) else { return false };
            let arena = &self.view.memtable.arena;
            let ahead = if self.sorted.is_some() { FLUSH_FETCH_AHEAD } else { FETCH_AHEAD };
            if let Some(&ahead) = self.stretch.get(self.position + ahead) {
                arena.prefetch(ahead);
            }
            let Some(visible) = self.view.version(node) else {
                self.position += 1;
                continue;
            };
            let version = visible.version();
            self.found = match self
                .view
                .deleted_around(arena.key(node))
                .filter(|(_, seq)| *seq > version.seq())
            {
                // No key has been written since, so the whole range is dead.
                Some((range, seq)) if seq > self.view.progress.last_point_write => {
                    self.jump(self.direction.exit(&range));
                    continue;
                }
                Some(_) => {
                    self.joined.clear();
                    Found::Joined(Kind::Delete)
                }
                None if !version.continues() => Found::Lent(visible),
                None => Found::Joined(arena.copy(version, self.joined.reset())),
            };
            return true;
        }
    }
}

impl Source for MemtableSource {
    fn seek(&mut self, key: Option<&[u8]>) -> Result<bool> {
        self.jump(key);
        self.stretch[self.position..]
            .iter()
            .take(FETCH_AHEAD)
            .for_each(|&node| self.view.memtable.arena.prefetch(node));
        Ok(self.settle())
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        self.position += 1;
        Ok(self.settle())
    }

    #[inline]
    fn key(&self) -> &[u8] {
        self.view.memtable.arena.key(self.node())
    }

    #[inline]
    fn current(&self) -> (&[u8], Entry<'_>) {
        let entry = match self.found {
            Found::Lent(version) => self.view.lend(version),
            Found::Joined(kind) => Entry { kind, bytes: &self.joined },
        };
        (self.key(), entry)
    }

    fn has_deleted_ranges(&self) -> bool {
        self.view.has_deleted_ranges()
    }

    fn deleted_around(&self, key: &[u8]) -> Result<Option<KeyRange>> {
        Ok(self.view.deleted_around(key).map(|(range, _)| range))
    }
}
