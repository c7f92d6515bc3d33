//! One writer and its readers.

use std::sync::Arc;

use shuttle::{Config, Runner, thread};
use tarndb_compaction::merge::Source;
use tarndb_io::Memory;
use tarndb_sst::entry::{Frames, Kind};
use tarndb_sst::key::{Direction, KeyHash, KeyRange};

use crate::bursts::Bursts;
use crate::copied::memtable::{Frozen, Memtable, MemtableSource, MemtableWriter, Sizing, Update};

const SCHEDULES: usize = 20_000;

/// Runs `race` on a new memtable under each of many schedules.
fn explore(lists: bool, race: fn(MemtableWriter, Arc<Memtable>)) {
    Runner::new(Bursts::new(0, SCHEDULES), Config::new()).run(move || {
        let sizing = Sizing { limit_bytes: 64 << 10, ..Sizing::default() };
        let writer = MemtableWriter::new(&Memory::default(), sizing, 0, lists).unwrap();
        let memtable = writer.memtable().clone();
        race(writer, memtable);
    });
}

fn update(writer: &mut MemtableWriter, key: &[u8], update: Update<'_>) {
    writer.update(key, KeyHash::of(key), update);
}

/// Versions differ in every byte and in length.
fn value(version: u8) -> Vec<u8> {
    vec![version; 24 - usize::from(version)]
}

fn put(writer: &mut MemtableWriter, key: &[u8], version: u8) {
    update(writer, key, Update::Put(&value(version), None));
}

/// The version that `read` finds, which must be whole, or `None` for a tombstone.
fn version_of(read: impl FnOnce(&mut Vec<u8>) -> Option<Kind>) -> Option<u8> {
    let mut bytes = Vec::new();
    (read(&mut bytes).expect("the key has vanished") == Kind::Value).then(|| {
        assert_eq!(bytes, value(bytes[0]), "the value is torn");
        bytes[0]
    })
}

fn get(memtable: &Memtable, key: &[u8]) -> Option<u8> {
    version_of(|bytes| memtable.get(key, KeyHash::of(key), bytes))
}

fn get_at(view: &Frozen, key: &[u8]) -> Option<u8> {
    version_of(|bytes| view.get(key, KeyHash::of(key), bytes))
}

#[test]
fn an_overwrite_in_place_is_never_seen_torn_or_undone() {
    explore(false, |mut writer, memtable| {
        put(&mut writer, b"a", 1);
        let reader = thread::spawn(move || [(); 3].map(|()| get(&memtable, b"a")));
        (2..5).for_each(|version| put(&mut writer, b"a", version));
        assert!(reader.join().unwrap().is_sorted());
    });
}

#[test]
fn no_read_sees_part_of_a_batch() {
    explore(false, |mut writer, memtable| {
        put(&mut writer, b"a", 1);
        put(&mut writer, b"b", 1);
        let reader = thread::spawn(move || [b"a", b"b", b"a"].map(|key| get(&memtable, key)));
        for version in 2..4 {
            writer.begin_batch();
            update(&mut writer, b"a", Update::Delete);
            put(&mut writer, b"a", version);
            put(&mut writer, b"b", version);
            writer.end_batch();
        }
        let seen = reader.join().unwrap();
        assert!(seen[0].is_some() && seen.is_sorted(), "{seen:?}");
    });
}

#[test]
fn a_range_delete_is_seen_only_with_the_rest_of_its_batch() {
    explore(false, |mut writer, memtable| {
        put(&mut writer, b"a", 1);
        put(&mut writer, b"b", 1);
        let reader = thread::spawn(move || [b"b", b"a", b"b"].map(|key| get(&memtable, key)));
        writer.begin_batch();
        writer.delete_range(KeyRange::default());
        put(&mut writer, b"a", 2);
        writer.end_batch();
        let [first, second, third] = reader.join().unwrap();
        let is_after = [first.is_none(), second == Some(2), third.is_none()];
        assert!(second.is_some() && is_after.is_sorted(), "{first:?} {second:?} {third:?}");
    });
}

#[test]
fn a_version_that_its_own_batch_replaces_is_never_seen() {
    explore(false, |mut writer, memtable| {
        let reader = thread::spawn(move || memtable.get(b"a", KeyHash::of(b"a"), &mut Vec::new()));
        writer.begin_batch();
        update(&mut writer, b"a", Update::Delete);
        put(&mut writer, b"a", 1);
        writer.end_batch();
        assert!(reader.join().unwrap() != Some(Kind::Delete));
    });
}

#[test]
fn a_range_delete_never_hides_a_new_key_of_its_own_batch() {
    explore(false, |mut writer, memtable| {
        let reader = thread::spawn(move || memtable.get(b"a", KeyHash::of(b"a"), &mut Vec::new()));
        writer.begin_batch();
        writer.delete_range(KeyRange::default());
        put(&mut writer, b"a", 1);
        writer.end_batch();
        assert!(reader.join().unwrap() != Some(Kind::Delete));
    });
}

#[test]
fn a_view_never_sees_a_later_write() {
    explore(false, |mut writer, _| {
        let mut readers = Vec::new();
        for version in 1..3 {
            put(&mut writer, b"a", version);
            let view = writer.freeze();
            readers.push(thread::spawn(move || {
                let clone = view.clone();
                drop(view);
                assert_eq!(get_at(&clone, b"a"), Some(version));
            }));
        }
        (3..6).for_each(|version| put(&mut writer, b"a", version));
        readers.into_iter().for_each(|reader| reader.join().unwrap());
    });
}

#[test]
fn what_a_cursor_lends_stays_as_it_is() {
    explore(false, |mut writer, _| {
        put(&mut writer, b"b", 1);
        put(&mut writer, b"d", 1);
        let view = writer.freeze();
        let reader = thread::spawn(move || {
            let mut source = MemtableSource::new(view, Direction::Forward);
            let (mut has_entry, mut keys) = (source.seek(Some(b"")).unwrap(), Vec::new());
            while has_entry {
                let lent = source.current().1.bytes;
                thread::yield_now();
                assert_eq!(lent, value(1));
                keys.extend_from_slice(source.key());
                has_entry = source.advance().unwrap();
            }
            keys
        });
        [b"a", b"b", b"c", b"d", b"b"].iter().for_each(|&key| put(&mut writer, key, 2));
        assert_eq!(reader.join().unwrap(), b"bd");
    });
}

#[test]
fn a_list_is_read_with_whole_elements_in_order() {
    explore(true, |mut writer, memtable| {
        let append =
            |writer: &mut _, element| update(writer, b"a", Update::Append(&[element], None));
        append(&mut writer, 0);
        let read = move |()| {
            let mut bytes = Vec::new();
            memtable.get(b"a", KeyHash::of(b"a"), &mut bytes).unwrap();
            let list: Vec<_> = Frames(&bytes).flat_map(|frame| frame.unwrap().payload).collect();
            assert!(
                list.iter().map(|&&element| usize::from(element)).eq(0..list.len()),
                "{list:?}"
            );
            list.len()
        };
        let reader = thread::spawn(move || [(); 3].map(read));
        (1..10).for_each(|element| append(&mut writer, element));
        let lens = reader.join().unwrap();
        assert!(lens[0] > 0 && lens.is_sorted(), "{lens:?}");
    });
}

#[test]
fn no_key_vanishes_while_the_index_grows() {
    const KEYS_BEFORE_GROWTH: u8 = 40;
    explore(false, |mut writer, memtable| {
        (0..KEYS_BEFORE_GROWTH).for_each(|key| put(&mut writer, &[key], 1));
        let reader = thread::spawn(move || (0..20).all(|key| get(&memtable, &[key]) == Some(1)));
        (0..2).for_each(|key| put(&mut writer, &[KEYS_BEFORE_GROWTH + key], 1));
        assert!(reader.join().unwrap());
    });
}
