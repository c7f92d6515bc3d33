//! Snapshots and cursors keep their moment, and let go of it afterwards.

use std::time::Duration;

use tarndb::{Db, ErrorKind};

use crate::support::*;

#[test]
fn a_snapshot_sees_no_later_write_of_any_kind() {
    let (db, data) = Sim::new().open_with(lists());
    let counts = db.family("counts", sums()).unwrap();
    ["append", "delete", "put", "range"].iter().for_each(|key| data.put(key, "old").unwrap());
    counts.merge("sum", 1_u64.to_le_bytes()).unwrap();
    let (before, snapshot) = (scan(data.cursor()), db.snapshot());

    data.merge("append", "new").unwrap();
    data.delete("delete").unwrap();
    data.put("put", "new").unwrap();
    data.put("fresh", "new").unwrap();
    data.delete_range("r".."s").unwrap();
    counts.merge("sum", 1_u64.to_le_bytes()).unwrap();
    at_each_depth(&db, || {
        let then = data.at(&snapshot);
        assert_eq!(scan(then.cursor()), before);
        assert_eq!(keys_of(then.range("b"..).rev()), ["range", "put", "delete"]);
        assert_eq!(keys_of(then.prefix("r")), ["range"]);
        for (key, value) in &before {
            assert_eq!(then.get(key).unwrap().as_deref(), Some(&value[..]));
        }
        assert_eq!(then.get_many(&["fresh", "put"]).unwrap(), [None, then.get("range").unwrap()]);
        assert_eq!(number(&counts.at(&snapshot).get("sum").unwrap().unwrap()), 1);
    });
}

#[test]
fn each_snapshot_of_a_hot_key_keeps_its_own_version() {
    let (db, data) = Sim::new().budget(128 * KIB).open_data();
    let version = |n| {
        data.put("hot", noise(0, 200)).and(data.put("hot", noise(n, 200))).unwrap();
        db.snapshot()
    };
    let snapshots: Vec<_> = (0..1000).map(version).collect();
    at_each_depth(&db, || {
        for (n, snapshot) in snapshots.iter().enumerate() {
            assert_eq!(data.at(snapshot).get("hot").unwrap().as_deref(), Some(&noise(n, 200)[..]));
        }
    });
}

#[test]
fn a_snapshot_has_the_families_of_its_moment() {
    let (db, data) = Sim::new().open_data();
    fill(&data, 0..100, 10);
    db.flush().unwrap();
    fill(&data, 100..200, 10);
    let (snapshot, cursor) = (db.snapshot(), data.cursor());
    db.drop_family("data").unwrap();
    let later = family(&db, "data");
    later.put("a", "1").unwrap();
    settle(&db);
    assert_eq!(keys_of(data.at(&snapshot).cursor()), keys(0..200));
    assert_eq!(keys_of(cursor), keys(0..200));
    assert_eq!(scan(later.at(&snapshot).cursor()), []);
    assert_eq!(later.at(&snapshot).get("a").unwrap(), None);
}

#[test]
fn a_snapshot_of_another_database_is_refused() {
    let sim = Sim::new();
    let (_db, data) = sim.open_data();
    let foreign = Db::open("other", sim.options()).unwrap().snapshot();
    assert_fails(data.at(&foreign).get("a"), ErrorKind::InvalidInput);
    assert_fails(data.at(&foreign).cursor().next(), ErrorKind::InvalidInput);
}

#[test]
fn a_cursor_outlives_compaction_and_its_files_go_when_it_does() {
    for (count, len) in [(10_000, 100), (100, 10 * KIB)] {
        let sim = Sim::new().budget(256 * KIB);
        let db = Db::open(PATH, sim.options().max_open_files(1)).unwrap();
        let data = family(&db, "data");
        fill(&data, shuffled(count), len);
        db.flush().unwrap();
        let mut cursor = data.cursor();
        assert_eq!(next_key(&mut cursor), Some(key(0)));

        erase(&data, 0..count);
        settle(&db);
        sim.clock.advance(Duration::from_secs(30 * 86_400));
        sim.idle_for(Duration::from_secs(10));
        assert_eq!(stats(&db).files, 0);
        for n in 1..count {
            assert!(cursor.next().unwrap() == Some((key(n).as_bytes(), &noise(n, len)[..])));
        }
        drop(cursor);
        assert_at_most(sim.used_bytes(), KIB);
    }
}

#[test]
fn a_snapshot_from_before_a_close_removes_no_file_of_the_next_opening() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    fill(&data, 0..100, 10);
    db.flush().unwrap();
    let snapshot = db.snapshot();
    let (db, _) = sim.reopen(&db);
    drop((snapshot, data));
    assert_filled(&sim.reopen(&db).1, 0..100, 10);
}
