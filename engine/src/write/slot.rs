//! The writer's side of one family.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tarndb_compaction::merge::{Operator, number};
use tarndb_io::{Result, Timestamp};
use tarndb_sst::key::{Direction, KeyHash, KeyRange};

use super::fronts::Fronts;
use super::op::{Action, Op};
use super::{DeadRanges, Front, Head, Moment};
use crate::Budget;
use crate::db::Core;
use crate::family::{Config, FamilyState};
use crate::memtable::{Frozen, MemtableWriter, Sizing, Update};
use crate::read::FrozenView;

/// About what a new key costs a memtable beside its bytes.
const NODE_BYTES: usize = 32;
const MAX_KNOWN_LISTS: usize = 256;

pub(super) struct Slot {
    pub family: Arc<FamilyState>,
    pub config: Arc<Config>,
    /// Made by the generation's first write to the family.
    pub memtable: Option<MemtableWriter>,
    sizing: Sizing,
    /// The memtable's size as last counted, and how fast it grew up to then.
    pub meter: Meter,
    /// For lists that had to be read: how much of them lies outside the memtable.
    known_lists: HashMap<Vec<u8>, u64>,
    /// The oldest stamp in the memtable.
    pub oldest_stamp: Option<Timestamp>,
    /// Whether there was a write since this was last cleared.
    pub was_written: bool,
    pub is_barred: bool,
    pub dead: DeadRanges,
    pub fronts: Fronts,
}

/// Memory is counted in steps, so that most writes touch nothing that is shared.
#[derive(Default)]
pub(super) struct Meter {
    pub bytes: usize,
    /// The share of the last step's writes that took new memory instead of overwriting.
    pub growth: f32,
    used_before: usize,
    next_step: usize,
    written: usize,
}

impl Slot {
    pub fn new(family: &Arc<FamilyState>, budget: &Budget) -> Self {
        Self {
            family: family.clone(),
            config: family.view.load().config.clone(),
            memtable: None,
            sizing: Sizing::default(),
            meter: Meter::default(),
            known_lists: HashMap::new(),
            oldest_stamp: None,
            was_written: false,
            is_barred: false,
            dead: DeadRanges::new(budget.memory()),
            fronts: Fronts::new(budget.memory(), budget.limit_bytes()),
        }
    }

    /// Gives the family a memtable that can take a write of `bytes`, unless it has one.
    pub fn open_memtable(&mut self, core: &Core, bytes: usize) -> Result<()> {
        if self.memtable.is_none() {
            self.sizing.limit_bytes = core.budget.write_limit_bytes();
            let memtable = MemtableWriter::new(
                core.budget.memory(),
                self.sizing,
                bytes,
                self.config.has_lists(),
            )?;
            self.family.edit_view(|view| view.memtables.insert(0, memtable.memtable().clone()));
            self.memtable = Some(memtable);
        }
        Ok(())
    }

    /// Ends the memtable, and returns it with its size.
    pub fn seal(&mut self) -> Option<(Frozen, usize)> {
        // Only the sizes of one generation are sure to fit the budget together.
        self.sizing = Sizing::default();
        let memtable = self.memtable.take()?;
        let bytes = memtable.charge();
        (self.sizing.expected_bytes, self.sizing.expected_keys) = (bytes, memtable.key_count());
        (self.meter, self.oldest_stamp) = (Meter::default(), None);
        self.known_lists.clear();
        self.dead.age();
        self.fronts.age();
        let sealed = memtable.seal();
        if self.config.has_lists() {
            // This takes the sealed memtable into the bounds.
            self.family.edit_view(|_| {});
        }
        Some((sealed, bytes))
    }

    #[inline]
    pub fn freeze(&mut self) -> FrozenView {
        // A filter deletes keys without a write, so any two views may differ.
        if self.config.filter.is_some() {
            self.dead.next_moment();
        }
        FrozenView {
            view: self.family.view.load_full(),
            active: self.memtable.as_mut().map(MemtableWriter::freeze),
            moment: self.dead.moment(),
            has_dead_ranges: !self.dead.is_empty(),
        }
    }

    /// What is known of the start of `range`. Expiry and filters change keys without a write.
    #[inline]
    pub fn head(&mut self, range: &KeyRange) -> Option<Head> {
        let is_steady = self.config.settings.aging.is_none() && self.config.filter.is_none();
        if self.dead.is_empty() && self.fronts.is_empty() || !is_steady {
            return None;
        }
        let (start, moment) = (Some(&range.start[..]), self.dead.moment());
        self.fronts.head(range, || self.dead.ahead(start, Direction::Forward, moment).is_some())
    }

    pub fn learn_front(&mut self, front: Front, moment: Moment) {
        // Snapshots, which ask no front, leap over what has gone through it.
        if let Some((first, _)) = front.entries.front() {
            self.dead.learn(KeyRange::new(&front.range.start, Some(first)), moment);
        }
        self.fronts.learn(front, moment == self.dead.moment());
    }

    /// Whether the list of `key` surely has room for `bytes` more. Each bound is dearer and
    /// tighter than the one before, and none reads the list.
    #[inline]
    pub fn list_has_room(&self, key: &[u8], bytes: usize) -> bool {
        let Some(lengths) = self.memtable.as_ref().and_then(MemtableWriter::lengths) else {
            return false;
        };
        let fits = |active: u64, sealed: u64| {
            sealed.saturating_add(active + bytes as u64)
                <= self.config.settings.max_value_len as u64
        };
        if fits(lengths.bound(), self.family.longest_sealed_list.load(Relaxed)) {
            return true;
        }
        let hash = KeyHash::of(key);
        let sealed = self.family.view.load().sealed_list_bound(Some(hash));
        if fits(lengths.bound_of(hash), sealed) {
            return true;
        }
        let (active, is_whole) =
            self.memtable.as_ref().map_or((0, false), |memtable| memtable.list(key, hash));
        fits(
            active,
            if is_whole {
                0
            } else {
                self.known_lists.get(key).map_or(sealed, |&known| known.min(sealed))
            },
        )
    }

    /// The true length of the list of `key`, if it was read before and nothing can have shortened
    /// it unnoticed since. So a caller that keeps trying a full list does not have it read each time.
    pub fn known_list_len(&self, key: &[u8]) -> Option<u64> {
        let is_steady = self.config.settings.aging.is_none() && self.config.filter.is_none();
        let memtable = self
            .memtable
            .as_ref()
            .filter(|memtable| is_steady && !memtable.has_deleted_ranges())?;
        let (active, is_whole) = memtable.list(key, KeyHash::of(key));
        if is_whole { Some(active) } else { self.known_lists.get(key).map(|known| known + active) }
    }

    /// Forgets all that it has learnt of the family's keys, which have changed without a write.
    pub fn forget_keys(&mut self) {
        self.known_lists.clear();
        self.dead.revive_all();
        self.fronts.clear();
    }

    /// Remembers that `len` bytes of the list of `key` lie outside the memtable.
    pub fn know_list(&mut self, key: &[u8], len: u64) {
        if self.known_lists.len() == MAX_KNOWN_LISTS {
            self.known_lists.clear();
        }
        self.known_lists.insert(key.to_vec(), len);
    }

    /// Applies `op`, which was written at `now`. Returns whether the memtable has grown by a step.
    #[inline]
    pub fn apply(&mut self, core: &Core, op: Op<'_>, now: Timestamp) -> bool {
        let Some(memtable) = &mut self.memtable else {
            unreachable!("screening gives the family a memtable")
        };
        let hash = KeyHash::of(op.key);
        memtable.memtable().prefetch(hash);
        if let Action::Put(..) | Action::Merge(..) = op.action {
            self.dead.revive(op.key);
        } else {
            self.dead.next_moment();
        }
        if !self.fronts.is_empty() {
            self.fronts.apply(op);
        }
        let settings = &self.config.settings;
        let mut stamp = |given: Option<Timestamp>| {
            // A write from before the first TTL may be replayed after it.
            let stamp = settings.aging.map(|aging| given.unwrap_or(now.max(aging.since)))?;
            self.oldest_stamp = Some(self.oldest_stamp.map_or(stamp, |oldest| oldest.min(stamp)));
            Some(stamp)
        };
        let whole_bytes = NODE_BYTES + op.key.len() + op.argument().map_or(0, <[u8]>::len);
        let (update, bytes) = match op.action {
            Action::Delete => (Some(Update::Delete), whole_bytes),
            Action::Put(value, given) => (Some(Update::Put(value, stamp(given))), whole_bytes),
            Action::Merge(operand, given) => match &settings.operator {
                Some(Operator::Append) => {
                    (Some(Update::Append(operand, stamp(given))), operand.len())
                }
                Some(Operator::Add) if let Ok(number) = number(op.key, operand) => {
                    (Some(Update::Add(number)), whole_bytes)
                }
                _ => (Some(Update::Append(operand, None)), operand.len()),
            },
            Action::DeleteRange(end) => {
                memtable.delete_range(KeyRange::new(op.key, end));
                (None, whole_bytes)
            }
        };
        if let Some(update) = update {
            memtable.update(op.key, hash, update);
        }
        self.was_written = true;
        self.meter.written += bytes;
        let has_grown = memtable.used_bytes() >= self.meter.next_step;
        if has_grown {
            self.meter.step(memtable, core.budget.write_limit_bytes());
        }
        has_grown
    }
}

impl Meter {
    fn step(&mut self, memtable: &MemtableWriter, limit_bytes: usize) {
        let used = memtable.used_bytes();
        self.bytes = memtable.charge();
        self.growth = ((used - self.used_before) as f32 / self.written.max(1) as f32).min(1.0);
        self.next_step = used + (used / 4).max(4 << 10).min(limit_bytes / 64).min(1 << 20);
        (self.used_before, self.written) = (used, 0);
    }
}
