//! The first few entries of each queue, so that looking at its head takes no merge.
//!
//! A *front* is a range whose live entries are all known. A cursor that starts in a dead range reads
//! a little further than it was asked to, and leaves that here; every write keeps it true. A new
//! cursor asks under the same lock that gives it its view, so the two agree.

use std::collections::VecDeque;

use tarndb_io::{Charge, Memory};
use tarndb_sst::key::{Key, KeyRange, compare};

use super::{Action, Op};

/// A front that has gone unused for this many generations is forgotten.
const MAX_UNUSED_GENERATIONS: u8 = 4;
const BUDGET_BYTES_PER_FRONT: usize = 128 << 10;
const MAX_FRONTS: usize = 2048;

/// A key and its value.
pub(crate) type Pair = (Key, Key);

pub(crate) struct Front {
    pub range: KeyRange,
    /// In ascending order.
    pub entries: VecDeque<Pair>,
}

/// What is known of the start of a range.
pub(crate) enum Head {
    Entry(Pair),
    Empty,
    /// Nothing is alive before this key. A new front is welcome if the flag says so.
    From(Key, bool),
}

pub(crate) struct Fronts {
    /// In ascending order and without overlap, each with the generations that it has gone unused.
    fronts: Vec<(Front, u8)>,
    most: usize,
    /// How many cursors go without reading ahead, as the last did so in vain.
    discouraged: usize,
    charge: Charge,
}

impl Front {
    /// How many entries a cursor reads for one. Puts may double that.
    pub const ENTRIES: usize = 24;
    const MAX_ENTRY_BYTES: usize = 192;

    pub fn takes(key: &[u8], value: &[u8]) -> bool {
        key.len() + value.len() <= Self::MAX_ENTRY_BYTES
    }

    #[inline]
    fn count_before(&self, key: &[u8]) -> usize {
        match self.entries.front() {
            Some((first, _)) if compare(first, key).is_lt() => {
                self.entries.partition_point(|(known, _)| compare(known, key).is_lt())
            }
            _ => 0,
        }
    }

    fn change(&mut self, op: Op<'_>) {
        let position = self.count_before(op.key);
        let is_known = self.entries.get(position).is_some_and(|(known, _)| **known == *op.key);
        if is_known {
            self.entries.remove(position);
        }
        match op.action {
            Action::Delete => {}
            Action::Put(value, _)
                if Self::takes(op.key, value) && position < 2 * Self::ENTRIES - 1 =>
            {
                if self.entries.len() == 2 * Self::ENTRIES {
                    self.range.end = self.entries.pop_back().map(|(key, _)| key);
                }
                self.entries.insert(position, (Key::from_slice(op.key), Key::from_slice(value)));
            }
            // An entry that it cannot hold ends it. So does any start of that key, which is shorter.
            _ => self.end_at(&op.key[..op.key.len().min(Self::MAX_ENTRY_BYTES)]),
        }
    }

    fn end_at(&mut self, key: &[u8]) {
        self.entries.truncate(self.count_before(key));
        self.range.end = Some(Key::from_slice(key.max(&self.range.start)));
    }
}

impl Fronts {
    pub fn new(memory: &Memory, budget_bytes: usize) -> Self {
        let most = (budget_bytes / BUDGET_BYTES_PER_FRONT).clamp(2, MAX_FRONTS);
        Self { fronts: Vec::new(), most, discouraged: 0, charge: memory.charge(0) }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.fronts.is_empty()
    }

    #[inline]
    fn around(&mut self, key: &[u8]) -> Option<&mut (Front, u8)> {
        let started = self.fronts.partition_point(|(it, _)| compare(&it.range.start, key).is_le());
        self.fronts[..started].last_mut().filter(|(front, _)| front.range.ends_after(key))
    }

    /// Takes note of a write.
    pub fn apply(&mut self, op: Op<'_>) {
        let Action::DeleteRange(end) = op.action else {
            return self.around(op.key).into_iter().for_each(|(front, _)| front.change(op));
        };
        let deleted = KeyRange::new(op.key, end);
        let ended = self.fronts.partition_point(|(front, _)| !front.range.ends_after(op.key));
        for (front, _) in
            self.fronts[ended..].iter_mut().take_while(|it| it.0.range.starts_before(end))
        {
            front.entries.retain(|(key, _)| !deleted.contains(key));
        }
    }

    /// What is known of the start of `range`. `is_queue` says whether that is in a dead range.
    pub fn head(&mut self, range: &KeyRange, is_queue: impl FnOnce() -> bool) -> Option<Head> {
        self.discouraged = self.discouraged.saturating_sub(1);
        let (is_welcome, has_room) = (self.discouraged == 0, self.fronts.len() < self.most);
        let Some((front, unused)) = self.around(&range.start) else {
            return (is_welcome && has_room && is_queue())
                .then(|| Head::From(range.start.clone(), true));
        };
        *unused = 0;
        Some(match (front.entries.get(front.count_before(&range.start)), front.range.end()) {
            (Some((key, value)), _) if range.ends_after(key) => {
                Head::Entry((Key::from_slice(key), Key::from_slice(value)))
            }
            (None, Some(end)) if range.ends_after(end) => {
                Head::From(Key::from_slice(end), is_welcome)
            }
            _ => Head::Empty,
        })
    }

    /// Keeps a front that `is_current`: nothing has been written since the view it was read in.
    pub fn learn(&mut self, front: Front, is_current: bool) {
        let range = &front.range;
        if !is_current || range.is_empty() || !Front::takes(&range.start, &[]) {
            self.discouraged = Front::ENTRIES;
            return;
        }
        let ended = self.fronts.partition_point(|(it, _)| !it.range.ends_after(&range.start));
        let overlapping =
            self.fronts[ended..].iter().take_while(|it| it.0.range.starts_before(range.end()));
        let replaced = ended..ended + overlapping.count();
        self.fronts.splice(replaced, [(front, 0)]);
        self.resized();
    }

    /// Ends a generation.
    pub fn age(&mut self) {
        self.fronts.retain_mut(|(front, unused)| {
            *unused += 1;
            *unused <= MAX_UNUSED_GENERATIONS && !front.range.is_empty()
        });
        self.resized();
    }

    pub fn clear(&mut self) {
        self.fronts.clear();
        self.resized();
    }

    fn resized(&self) {
        self.charge.set(self.fronts.len() * 2 * Front::ENTRIES * size_of::<Pair>());
    }
}
