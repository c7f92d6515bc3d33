//! A workload for real threads, whose order no model knows.
//!
//! Each writer has keys of its own and numbers its entries. All that it has written follows from
//! its latest number, which is its *head*, so a reader can check any view without a lock.

use tarndb::{Batch, Cursor, Db, Family, FamilyOptions, Merge, Prefix, Result, Snapshot};

use crate::verdict::{Verdict, Violation, ensure, same_value, show};

pub(crate) const WRITERS: usize = 3;
/// Each entry overwrites one of so many cells, most of which are in tables at any time.
pub(crate) const CELLS: u64 = 96;
/// A list starts afresh, and a queue loses its old entries, this often.
const PERIOD: u64 = 24;

/// A number for each writer.
pub(crate) type Heads = [u64; WRITERS];

pub(crate) struct Ledger {
    pub db: Db,
    /// The head of each writer, and behind it its cells.
    pub cells: Family,
    /// Put alone, just before each entry.
    pub notes: Family,
    sums: Family,
    lists: Family,
    queues: Family,
}

pub(crate) fn head_key(writer: usize) -> Vec<u8> {
    vec![writer as u8]
}

pub(crate) fn cell_key(writer: usize, number: u64) -> Vec<u8> {
    key(writer, number % CELLS)
}

fn key(writer: usize, number: u64) -> Vec<u8> {
    [&head_key(writer)[..], &number.to_be_bytes()].concat()
}

/// Every word is the number, so that a torn value shows. Most fit in the place of the last.
fn payload(number: u64) -> Vec<u8> {
    let words = if number.is_multiple_of(101) { 600 } else { 1 + number % 7 * 4 };
    number.to_le_bytes().repeat(words as usize)
}

fn word(bytes: &[u8], position: usize) -> u64 {
    bytes.as_chunks().0.get(position).map_or(0, |&word| u64::from_le_bytes(word))
}

/// The number of the entry that wrote a cell or note, or 0 if there is none.
pub(crate) fn number_in(value: Option<&[u8]>) -> Verdict<u64> {
    let Some(value) = value else { return Ok(0) };
    ensure!(value == payload(word(value, 0)), "a value is torn: {}", show(value));
    Ok(word(value, 0))
}

/// What the writer of a head knew of each head, its own included.
pub(crate) fn heads_in(value: Option<&[u8]>) -> Heads {
    std::array::from_fn(|writer| word(value.unwrap_or_default(), writer))
}

/// The entry that last wrote the cell of `number`, as of `head`, or 0 if none has.
pub(crate) fn last_in_cell(number: u64, head: u64) -> u64 {
    head.saturating_sub((head + CELLS - number % CELLS) % CELLS)
}

impl Ledger {
    pub fn open(db: Db) -> Result<Self> {
        let options = FamilyOptions::default;
        Ok(Self {
            cells: db.family("cells", options().prefix(Prefix::Fixed(1)))?,
            notes: db.family("notes", options())?,
            sums: db.family("sums", options().merge(Merge::Add))?,
            lists: db.family("lists", options().merge(Merge::Append))?,
            queues: db.family("queues", options())?,
            db,
        })
    }

    /// Writes the entry `heads[writer]`. The other numbers are of entries that have been written.
    pub fn write(&self, writer: usize, heads: Heads) -> Result<()> {
        let (number, own, mut batch) = (heads[writer], head_key(writer), Batch::new());
        self.notes.put(&own, payload(number))?;
        // A batch that takes long to apply is likelier to be interrupted, on few cores too.
        for _ in 0..if number.is_multiple_of(4) { 200 } else { 1 } {
            batch.put(&self.cells, &own, heads.map(u64::to_le_bytes).as_flattened());
        }
        batch.put(&self.queues, key(writer, number), "");
        if number.is_multiple_of(PERIOD) {
            batch.delete(&self.lists, &own);
            batch.delete_range(&self.queues, key(writer, 0)..key(writer, number));
        }
        batch.merge(&self.lists, &own, payload(number));
        batch.merge(&self.sums, &own, number.to_le_bytes());
        batch.put(&self.cells, cell_key(writer, number), payload(number));
        self.db.write(&batch)
    }

    /// The entries that a writer's list and queue hold.
    fn recent(head: u64) -> impl Iterator<Item = u64> {
        (head - head % PERIOD).max(1)..=head
    }

    /// Checks that `snapshot` is a prefix of the history, and returns its heads.
    pub fn check(&self, snapshot: &Snapshot) -> Verdict<Heads> {
        let (mut heads, mut known) = (Heads::default(), Vec::new());
        for (writer, head) in heads.iter_mut().enumerate() {
            known.push(check_cells(writer, self.cells.at(snapshot).prefix(head_key(writer)))?);
            *head = known[writer][writer];
            self.check_others(snapshot, writer, *head).map_err(|violation| {
                violation.context(format_args!("writer {writer} at entry {head}"))
            })?;
        }
        for known in known {
            let follows = known.iter().zip(heads).all(|(&known, head)| known <= head);
            ensure!(follows, "the heads are {heads:?}, though one was written after {known:?}");
        }
        Ok(heads)
    }

    fn check_others(&self, snapshot: &Snapshot, writer: usize, head: u64) -> Verdict {
        let own = head_key(writer);
        let get = |family: &Family| family.at(snapshot).get(&own);
        let note = number_in(get(&self.notes)?.as_deref())?;
        ensure!(note == head || note == head + 1, "the note is {note}");
        let sum = (head * (head + 1) / 2).to_le_bytes();
        same_value(b"sum", get(&self.sums)?.as_deref(), (head > 0).then_some(&sum))?;
        let list: Vec<_> = Self::recent(head).flat_map(payload).collect();
        same_value(b"list", get(&self.lists)?.as_deref(), (head > 0).then_some(&list))?;
        let queue = Self::recent(head).map(|number| (key(writer, number), Vec::new()));
        check_rest(self.queues.at(snapshot).prefix(&own), queue)
    }

    /// Checks that plain reads of a writer's sum and list are each of one entry from `least` on.
    pub fn check_merged(&self, writer: usize, least: u64) -> Verdict {
        let sum = word(self.sums.get(head_key(writer))?.as_deref().unwrap_or_default(), 0);
        let head = (2 * sum).isqrt();
        ensure!(sum == head * (head + 1) / 2 && head >= least, "after {least} the sum is {sum}");
        let list = self.lists.get(head_key(writer))?;
        let list = list.as_deref().unwrap_or_default();
        let last = word(list, (list.len() / 8).saturating_sub(1));
        let is_whole = Self::recent(last).flat_map(payload).eq(list.iter().copied());
        ensure!(is_whole && last >= head, "after {head} the list is {}", show(list));
        Ok(())
    }
}

/// Checks a cursor over a writer's head and cells, and returns what the head holds.
pub(crate) fn check_cells(writer: usize, mut cursor: Cursor) -> Verdict<Heads> {
    let first = cursor.next()?;
    ensure!(first.is_none_or(|(key, _)| key == head_key(writer)), "cells have no head");
    let heads = heads_in(first.map(|(_, value)| value));
    let written = (0..CELLS).map(|cell| last_in_cell(cell, heads[writer])).filter(|&last| last > 0);
    check_rest(cursor, written.map(|last| (cell_key(writer, last), payload(last))))?;
    Ok(heads)
}

fn check_rest(mut cursor: Cursor, expected: impl Iterator<Item = (Vec<u8>, Vec<u8>)>) -> Verdict {
    for (key, value) in expected {
        let found = cursor.next()?.filter(|(found, _)| *found == key);
        same_value(&key, found.map(|(_, value)| value), Some(&value))?;
    }
    cursor.next()?.map_or(Ok(()), |(key, _)| Err(Violation(format!("key {} is extra", show(key)))))
}
