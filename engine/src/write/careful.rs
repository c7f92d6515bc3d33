//! Writes that depend on what the database holds. They are few, and read it under the writer's
//! lock, so that no other write comes between the check and the change.
//!
//! - An append whose list might pass the limit is checked against the list's true length.
//! - Under a TTL, a sum or custom value expires as a whole, so its operand is applied at once.
//!   Kept for later, it could not tell whether the value beneath it had been alive.
//! - A key that a read has found to have many custom operands gets their value instead.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Acquire;

use tarndb_compaction::merge::{Operator, stack};
use tarndb_io::Result;
use tarndb_sst::Buffer;
use tarndb_sst::entry::{Entry, Frame, Kind};
use tarndb_sst::key::{KeyHash, KeyRange};

use super::limits::value_too_large;
use super::op::{Action, Encoded, Op, Ops};
use super::slot::Slot;
use super::writer::Writer;
use crate::db::Core;
use crate::family::{FamilyId, FamilyState};
use crate::read::Reader;

/// What the changes of a batch so far have made of a key that it merges into.
#[derive(Default)]
struct Pending {
    /// Whether they have replaced what the database holds.
    replaced: bool,
    /// The length that they have given or added to a list.
    list_len: u64,
    /// The length of the list in the database, once it has been read.
    stored_len: Option<u64>,
    /// The value that they have left, if `replaced` and it is not a list.
    value: Option<Vec<u8>>,
}

impl Writer {
    /// Does all that screening left open. Returns what to write in place of `ops`, if anything.
    #[cold]
    pub(super) fn prepare<'a>(
        &mut self,
        core: &Core,
        ops: impl Ops<'a>,
    ) -> Result<Option<Vec<u8>>> {
        self.make_room(core, ops)?;
        let merges = ops.iter().filter(|op| matches!(op.action, Action::Merge(..)));
        let mut pending: BTreeMap<(FamilyId, &[u8]), Pending> =
            merges.map(|op| ((op.family, op.key), Pending::default())).collect();
        let mut values = BTreeMap::new();
        for (position, op) in ops.iter().enumerate() {
            if let Action::DeleteRange(end) = op.action {
                let range = KeyRange::new(op.key, end);
                let covered = pending.range_mut((op.family, op.key)..);
                covered
                    .take_while(|((family, key), _)| *family == op.family && range.contains(key))
                    .for_each(|(_, key)| key.replace(None, false));
            } else if let Some((key, slot)) =
                pending.get_mut(&(op.family, op.key)).zip(self.slot(op.family))
                && let Some(value) = key.follow(core, slot, op)?
            {
                values.insert(position, value);
            }
        }
        if values.is_empty() {
            return Ok(None);
        }
        let mut resolved = Vec::new();
        for (position, op) in ops.iter().enumerate() {
            match (values.get(&position), op.action) {
                (Some(value), Action::Merge(_, stamp)) => {
                    Op { action: Action::Put(value, stamp), ..op }
                }
                _ => op,
            }
            .encode(&mut resolved);
        }
        self.make_room(core, Encoded { bytes: &resolved, count: ops.count() })?;
        Ok(Some(resolved))
    }
}

impl Core {
    /// Puts the value of `key` in the place of its many operands, so that the next read need not
    /// fold them again. The log is not told: replaying the operands gives the same value.
    #[cold]
    pub fn collapse(&self, family: &FamilyState, key: &[u8]) -> Result<()> {
        let Some(lead) = self.queue.try_lead().filter(|_| !self.needs_attention.load(Acquire))
        else {
            return Ok(());
        };
        let mut writer = self.writer.lock();
        self.check_writable()?;
        let (view, mut value) = (family.view.load_full(), Buffer::default());
        if view.config.settings.aging.is_some()
            || !Reader::latest(self, family, &view)?.get(key, &mut value)?
        {
            return Ok(());
        }
        let op = Op { family: family.id, key, action: Action::Put(&value, None) };
        writer.make_room(self, op)?;
        let has_grown = writer.apply(self, op, 0);
        drop((writer, lead));
        if has_grown {
            self.relieve();
        }
        Ok(())
    }
}

impl Pending {
    fn replace(&mut self, value: Option<&[u8]>, is_list: bool) {
        let list_len = value.map_or(0, |value| value.len() as u64);
        *self = Self {
            replaced: true,
            list_len,
            stored_len: None,
            value: value.filter(|_| !is_list).map(<[u8]>::to_vec),
        };
    }

    /// Takes `op` into account. Returns the value to put in its place, if it must be replaced.
    fn follow(&mut self, core: &Core, slot: &mut Slot, op: Op<'_>) -> Result<Option<Vec<u8>>> {
        let is_live =
            |stamp: Option<_>| stamp.is_none() || !slot.family.view.load().expiry(core).ends(stamp);
        match (op.action, &slot.config.settings.operator) {
            (Action::Merge(operand, stamp), Some(Operator::Append)) => {
                self.list_len += if is_live(stamp) { operand.len() as u64 } else { 0 };
                self.check_list(core, slot, op.key)?;
            }
            (Action::Merge(operand, stamp), _) if slot.config.settings.aging.is_some() => {
                let value = self.merged(core, slot, op.key, operand)?;
                self.replace(is_live(stamp).then_some(&value), false);
                return Ok(Some(value));
            }
            (Action::Put(value, stamp), _) => {
                self.replace(is_live(stamp).then_some(value), slot.config.has_lists())
            }
            (Action::Delete, _) => self.replace(None, false),
            _ => {}
        }
        Ok(None)
    }

    fn check_list(&mut self, core: &Core, slot: &mut Slot, key: &[u8]) -> Result<()> {
        let stored_len = match self.stored_len {
            _ if self.replaced => 0,
            Some(len) => len,
            None if slot.list_has_room(key, self.list_len as usize) => return Ok(()),
            None => *self.stored_len.insert(read_list_len(core, slot, key)?),
        };
        let (len, limit) = (stored_len + self.list_len, slot.config.settings.max_value_len);
        if len > limit as u64 {
            Err(value_too_large(&slot.family.name, key, len, limit))
        } else {
            Ok(())
        }
    }

    fn merged(&self, core: &Core, slot: &Slot, key: &[u8], operand: &[u8]) -> Result<Vec<u8>> {
        let view = slot.family.view.load();
        let mut stored = Buffer::default();
        let existing = match self.replaced {
            true => self.value.as_deref(),
            false => Reader::latest(core, &slot.family, &view)?
                .get(key, &mut stored)?
                .then_some(&stored[..]),
        };
        let mut bytes = Vec::new();
        Frame { operand: true, ..Frame::plain(operand) }.write(&mut bytes);
        let base = existing.map_or(Entry::DELETE, |bytes| Entry { kind: Kind::Value, bytes });
        let kind = stack(Some(Kind::Operands), &mut bytes, base);
        view.rules(Default::default()).value_in_place(key, kind, &mut bytes)?;
        Ok(bytes)
    }
}

/// The true length of the list of `key`. The slot remembers it, in its two parts.
fn read_list_len(core: &Core, slot: &mut Slot, key: &[u8]) -> Result<u64> {
    if let Some(len) = slot.known_list_len(key) {
        return Ok(len);
    }
    core.work.guard_reads.add(1);
    let view = slot.family.view.load_full();
    let rules = view.rules(view.expiry(core));
    let list_len = |kind: Option<Kind>, bytes: &[u8]| {
        kind.map_or(Ok(0), |kind| rules.list_len(Entry { kind, bytes }))
    };
    let mut bytes = Buffer::default();
    let len = list_len(Reader::latest(core, &slot.family, &view)?.entry(key, &mut bytes)?, &bytes)?;
    let (hash, mut active_len) = (KeyHash::of(key), 0);
    if let Some(active) = &mut slot.memtable {
        active_len = list_len(active.memtable().get(key, hash, bytes.reset()), &bytes)?;
        active.shorten_list(key, hash, active_len);
    }
    slot.know_list(key, len.saturating_sub(active_len));
    Ok(len)
}
