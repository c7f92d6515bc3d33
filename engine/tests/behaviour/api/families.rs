//! Families: their stored options, and dropping them.

use std::time::Duration;

use tarndb::{Batch, Durability, ErrorKind, FamilyOptions, MAX_VALUE_LEN, Merge, Prefix};
use tarndb_io::sim::CallKind;

use crate::support::*;

#[test]
fn families_hold_the_same_key_apart() {
    let sim = Sim::new();
    let db = sim.open();
    let names = ["", "../up", "a", "a/b", "ü\0"];
    names.iter().for_each(|name| family(&db, name).put("key", name).unwrap());
    db.close().unwrap();
    let db = sim.open();
    assert_eq!(db.family_names().unwrap(), names);
    names.iter().for_each(|name| assert_value(&family(&db, name), "key", name));
}

#[test]
fn options_left_unset_keep_their_stored_values() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(lists().ttl(Duration::from_secs(60)).max_value_len(4));
    data.merge("list", "ab").unwrap();
    db.close().unwrap();
    let (db, _) = sim.open_with(FamilyOptions::default().prefix(Prefix::Fixed(2)));
    let (_, data) = sim.reopen(&db);
    data.merge("list", "cd").unwrap();
    assert_value(&data, "list", "abcd");
    assert_fails(data.merge("list", "e"), ErrorKind::TooLarge);
    sim.clock.advance(Duration::from_secs(60));
    assert_absent(&data, "list");
}

#[test]
fn a_changed_option_holds_for_all_handles() {
    let (db, data) = Sim::new().open_data();
    data.put("list", "a").unwrap();
    db.family("data", lists().max_value_len(2)).unwrap();
    data.merge("list", "b").unwrap();
    assert_fails(data.merge("list", "c"), ErrorKind::TooLarge);
    at_each_depth(&db, || assert_value(&data, "list", "ab"));
}

#[test]
fn a_different_merge_operator_is_refused() {
    let custom = |name: &str| Merge::custom(name, |_, _, _| Vec::new());
    let merges = [Merge::Append, Merge::Add, custom("one"), custom("two")];
    for (stored, merge) in merges.iter().enumerate() {
        let sim = Sim::new();
        sim.open_with(FamilyOptions::default().merge(merge.clone()));
        let db = sim.open();
        for (given, merge) in merges.iter().enumerate() {
            let opened = db.family("data", FamilyOptions::default().merge(merge.clone()));
            if given == stored {
                opened.unwrap();
            } else {
                assert_mentions(&assert_fails(opened, ErrorKind::InvalidInput), &["data", "merge"]);
            }
        }
    }
}

#[test]
fn senseless_options_are_refused_by_name_and_create_nothing() {
    let db = Sim::new().open();
    for (options, name) in [
        (lists().max_value_len(MAX_VALUE_LEN + 1), "max_value_len"),
        (lists().ttl(Duration::ZERO), "ttl"),
        (lists().prefix(Prefix::Fixed(0)), "prefix"),
        (lists().prefix(Prefix::LengthAt { offset: 0, width: 9 }), "prefix"),
    ] {
        assert_mentions(&assert_fails(db.family("f", options), ErrorKind::InvalidInput), &[name]);
    }
    assert!(db.family_names().unwrap().is_empty());
}

#[test]
fn handles_to_a_dropped_family_never_reach_its_successor() {
    let (db, old) = Sim::new().open_with(lists());
    old.put("a", "1").unwrap();
    db.drop_family("data").unwrap();
    assert_fails(db.drop_family("data"), ErrorKind::NotFound);
    let new = db.family("data", sums()).unwrap();
    let mut batch = Batch::new();
    batch.merge(&new, "b", 1_u64.to_le_bytes());
    batch.put(&old, "a", "2");
    assert_fails(db.write(&batch), ErrorKind::NotFound);
    assert_fails(old.put("a", "2"), ErrorKind::NotFound);
    assert_fails(old.get("a"), ErrorKind::NotFound);
    assert_fails(old.get_many(&["a"]), ErrorKind::NotFound);
    assert_fails(old.cursor().next(), ErrorKind::NotFound);
    at_each_depth(&db, || assert_eq!(scan(new.cursor()), []));
}

#[test]
fn dropping_a_family_returns_its_disk_and_memory() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    let kept = family(&db, "kept");
    fill(&kept, 0..10, 10);
    fill(&data, 0..20_000, 100);
    db.flush().unwrap();
    fill(&data, 0..100, 10 * KIB);
    db.drop_family("data").unwrap();
    settle(&db);
    assert_at_most(sim.used_bytes(), 16 * KIB);
    assert_eq!(sim.budget.usage().write_buffers, 0);
    assert_filled(&kept, 0..10, 10);
}

#[test]
fn a_small_table_does_not_keep_the_file_that_it_shares_with_a_dropped_family() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    let kept = family(&db, "kept");
    for round in 0..20 {
        fill(&data, round * 5000..(round + 1) * 5000, 100);
        fill(&family(&db, &key(round)), 0..1, 10);
        db.flush().unwrap();
    }
    fill(&kept, 0..10, 10);
    db.drop_family("data").unwrap();
    settle(&db);
    assert_at_most(sim.used_bytes(), 2 * MIB);
}

#[test]
fn a_family_takes_no_write_between_the_sync_and_the_commit_of_its_drop() {
    let sim = Sim::new().durability(Durability::None);
    let (db, data) = sim.open_data();
    let writer = data.clone();
    sim.before(CallKind::Rename, "", move || {
        drop(assert_fails(writer.put("key", "late"), ErrorKind::NotFound))
    });
    db.drop_family(data.name()).unwrap();
    assert!(db.family_names().unwrap().is_empty());
}
