//! A user's compaction filter.

use tarndb::{ErrorKind, FamilyOptions};

use crate::support::*;

fn without_stale() -> FamilyOptions {
    lists().compaction_filter(|_, value| !value.ends_with(b"stale"))
}

#[test]
fn compaction_removes_what_the_filter_rejects() {
    let (db, data) = Sim::new().open_with(without_stale());
    data.put("a", "stale").unwrap();
    data.put("large", [&noise(0, 9000)[..], b"stale"].concat()).unwrap();
    data.merge("list", "sta").unwrap();
    data.put("z", "fresh").unwrap();
    db.flush().unwrap();
    data.merge("list", "le").unwrap();
    db.flush().unwrap();
    assert_value(&data, "a", "stale");
    data.compact().unwrap();
    assert_eq!(keys_of(data.cursor()), ["z"]);
    ["a", "large", "list"].iter().for_each(|key| assert_absent(&data, key));
}

#[test]
fn a_filtered_value_never_uncovers_an_older_one() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(without_stale());
    fill(&data, 0..10_000, 100);
    settle(&db);
    for _ in 0..10 {
        data.put(key(5), "stale").unwrap();
        db.flush().unwrap();
    }
    sim.run_due_work();
    assert_eq!(family_stats(&db, "data").runs, 2);
    assert_absent(&data, key(5));
    assert_absent(&sim.reopen(&db).1, key(5));
}

#[test]
fn a_filter_leaves_snapshots_as_they_were() {
    let (db, data) = Sim::new().open_with(without_stale());
    for _ in 0..2 {
        data.put("key", "stale").unwrap();
        db.flush().unwrap();
    }
    let snapshot = db.snapshot();
    db.wait_idle().unwrap();
    assert_absent(&data, "key");
    assert_eq!(keys_of(data.at(&snapshot).cursor()), ["key"]);
}

#[test]
fn a_panicking_filter_is_an_error_and_loses_nothing() {
    let sim = Sim::new().threaded();
    let (db, data) = sim.open_with(lists().compaction_filter(|_, _| panic!("in the filter")));
    for _ in 0..2 {
        fill(&data, 0..100, 10);
        db.flush().unwrap();
    }
    assert_mentions(&assert_fails(db.wait_idle(), ErrorKind::Io), &["in the filter"]);
    assert_filled(&data, 0..100, 10);
    let (db, data) = sim.reopen(&db);
    at_each_depth(&db, || assert_filled(&data, 0..100, 10));
}
