//! Cursors: every kind of range, both directions, and seeks.

use std::collections::BTreeSet;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use tarndb::{Db, Family};

use crate::support::*;

/// Keys that are prefixes and successors of each other, or that end where a byte does.
const KEYS: [&[u8]; 11] = [
    b"",
    b"\0",
    b"a",
    b"a\0",
    b"a\xff",
    b"a\xff\xff",
    b"b",
    b"ba",
    b"\xff",
    b"\xff\0",
    b"\xff\xff",
];
const ABSENT: [&[u8]; 3] = [b"aa", b"c", b"\xff\xff\xff"];

/// A family with `KEYS` spread over two tables and a memtable, between deleted ones.
fn layered() -> (Db, Family) {
    let (db, data) = Sim::new().open_data();
    ABSENT.iter().for_each(|key| data.put(key, "deleted").unwrap());
    for (layer, absent) in ABSENT.iter().enumerate() {
        db.flush().unwrap();
        KEYS.iter().skip(layer).step_by(3).for_each(|key| data.put(key, key).unwrap());
        data.delete(absent).unwrap();
    }
    (db, data)
}

fn probes() -> impl Iterator<Item = &'static [u8]> {
    KEYS.into_iter().chain(ABSENT)
}

fn bounds() -> impl Iterator<Item = Bound<&'static [u8]>> {
    probes().flat_map(|key| [Included(key), Excluded(key)]).chain([Unbounded])
}

#[track_caller]
fn assert_yields(cursor: impl Fn() -> tarndb::Cursor, wanted: impl Fn(&'static [u8]) -> bool) {
    let mut expected: Entries =
        KEYS.into_iter().filter(|key| wanted(key)).map(|key| (key.into(), key.into())).collect();
    assert_eq!(scan(cursor()), expected, "{:?}", cursor());
    expected.reverse();
    assert_eq!(scan(cursor().rev()), expected, "{:?}", cursor());
}

#[test]
fn every_kind_of_range_yields_just_its_keys() {
    let (db, data) = layered();
    at_each_depth(&db, || {
        for range in bounds().flat_map(|start| bounds().map(move |end| (start, end))) {
            let wanted = |key| RangeBounds::<&[u8]>::contains(&range, &key);
            assert_yields(|| data.range(range), wanted);
        }
    });
}

#[test]
fn a_prefix_yields_just_its_keys_also_when_it_ends_in_the_last_byte() {
    let (db, data) = layered();
    at_each_depth(&db, || {
        for prefix in probes() {
            assert_yields(|| data.prefix(prefix), |key| key.starts_with(prefix));
        }
    });
}

#[test]
fn every_kind_of_range_deletes_just_its_keys() {
    for range in bounds().step_by(3).flat_map(|start| bounds().map(move |end| (start, end))) {
        let (db, data) = layered();
        data.delete_range(range).unwrap();
        let wanted = |key| !RangeBounds::<&[u8]>::contains(&range, &key);
        at_each_depth(&db, || assert_yields(|| data.cursor(), wanted));
    }
}

#[test]
fn a_seek_goes_either_way_and_stays_within_the_range() {
    let (db, data) = layered();
    let range = KEYS[2]..KEYS[8];
    let inside = || KEYS[2..8].iter().copied();
    at_each_depth(&db, || {
        let mut forward = data.range(range.clone());
        let mut backward = data.range(range.clone()).rev();
        for target in probes().flat_map(|first| probes().flat_map(move |second| [first, second])) {
            forward.seek(target);
            backward.seek(target);
            let (after, before) =
                (inside().find(|key| *key >= target), inside().rfind(|key| *key <= target));
            assert_eq!(forward.next().unwrap().map(|(key, _)| key), after);
            assert_eq!(backward.next().unwrap().map(|(key, _)| key), before);
        }
    });
}

#[test]
fn a_cursor_stays_at_its_end_until_it_is_moved() {
    let (db, data) = Sim::new().open_data();
    assert_eq!(next_key(&mut data.cursor()), None);
    fill(&data, 0..2, 1);
    at_each_depth(&db, || {
        let mut cursor = data.cursor();
        let steps = [(); 4].map(|()| next_key(&mut cursor));
        assert_eq!(steps, [Some(key(0)), Some(key(1)), None, None]);
        cursor.seek(key(1));
        assert_eq!(next_key(&mut cursor), Some(key(1)));
        assert_eq!(keys_of(cursor.rev()), keys([1, 0]));
    });
}

#[test]
fn a_cursor_never_sees_the_writes_made_while_it_runs() {
    let (_db, data) = Sim::new().budget(256 * KIB).open_data();
    fill(&data, (0..4000).step_by(2), 50);
    let mut cursor = data.cursor();
    for n in (0..4000).step_by(2) {
        data.put(key(n + 1), "new").unwrap();
        data.put(key(n + 2), [0; 50]).unwrap();
        data.delete(key(n + 4)).unwrap();
        assert_eq!(cursor.next().unwrap(), Some((key(n).as_bytes(), &noise(n, 50)[..])));
    }
    assert_eq!(next_key(&mut cursor), None);
}

#[test]
fn scans_between_writes_see_every_write() {
    let (_db, data) = Sim::new().budget(256 * KIB).open_data();
    let mut written = BTreeSet::new();
    for n in shuffled(5000) {
        fill(&data, [n], 30);
        written.insert(n);
        let (from, to) = (n.saturating_sub(5), n + 5);
        assert_eq!(keys_of(data.range(key(from)..key(to))), keys(written.range(from..to).copied()));
    }
}
