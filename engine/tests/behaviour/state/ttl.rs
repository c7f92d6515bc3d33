//! What has expired is never returned, never comes back, and never uncovers anything.

use std::time::Duration;

use tarndb::{Batch, FamilyOptions, Merge};
use tarndb_io::sim::CallKind;

use crate::support::*;

const TTL: Duration = Duration::from_secs(100);
const MILLI: Duration = Duration::from_millis(1);

fn expiring() -> FamilyOptions {
    FamilyOptions::default().ttl(TTL)
}

#[test]
fn a_value_expires_exactly_its_ttl_after_its_last_write() {
    for len in [10, 5000] {
        let sim = Sim::new();
        let (db, data) = sim.open_with(expiring());
        fill(&data, 0..2, len);
        sim.clock.advance(TTL / 2);
        fill(&data, 1..2, len);
        sim.clock.advance(TTL / 2 - MILLI);
        assert_filled(&data, 0..2, len);
        sim.clock.advance(MILLI);
        at_each_depth(&db, || assert_filled(&data, 1..2, len));
        assert_absent(&data, key(0));
        sim.clock.advance(TTL / 2);
        at_each_depth(&db, || assert_absent(&data, key(1)));
    }
}

#[test]
fn recovery_does_not_make_a_value_younger() {
    for durability in LOGGED {
        let sim = Sim::new().durability(durability);
        let (_db, data) = sim.open_with(expiring());
        data.put("key", "value").unwrap();
        sim.clock.advance(TTL - MILLI);
        let (_db, data) = sim.killed().open_data();
        assert_value(&data, "key", "value");
        sim.clock.advance(MILLI);
        assert_absent(&data, "key");
    }
}

#[test]
fn the_caller_may_say_when_a_write_happened() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(lists().ttl(TTL));
    let mut batch = Batch::new();
    batch.put_at(&data, "early", "e", START - 60_000);
    batch.merge_at(&data, "list", "late;", START + 60_000);
    db.write(&batch).unwrap();
    data.merge_at("list", "early;", START - 60_000).unwrap();
    data.put_at("never", "n", 0).and(data.put_at("always", "a", u64::MAX)).unwrap();
    assert_eq!(keys_of(data.cursor()), ["always", "early", "list"]);
    sim.clock.advance(TTL);
    assert_value(&sim.killed().open_data().1, "list", "late;");
    at_each_depth(&db, || {
        assert_eq!(keys_of(data.cursor()), ["always", "list"]);
        assert_value(&data, "list", "late;");
    });
}

#[test]
fn an_expired_value_never_uncovers_an_older_one() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    fill(&data, 0..10_000, 100);
    settle(&db);
    db.family("data", expiring()).unwrap();
    // The newer value expires first, while the one beneath it would still be alive.
    data.put_at(key(5), "newer", START - 90_000).unwrap();
    db.flush().unwrap();
    sim.clock.advance(TTL / 2);
    assert_absent(&data, key(5));
    let written = growth(&db, |stats| stats.table_bytes_written, || sim.idle_for(TTL / 10));
    assert!(stats(&db).compactions > 0 && written < 10_000, "the oldest run was to be left out");
    assert_absent(&data, key(5));
    let (db, data) = sim.reopen(&db);
    at_each_depth(&db, || assert_eq!(keys_of(data.range(key(4)..key(7))), keys([4, 6])));
}

#[test]
fn list_elements_expire_one_by_one() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(lists().ttl(TTL));
    data.put("list", "a").unwrap();
    for element in ["b", "c", "d"] {
        sim.clock.advance(TTL / 4);
        data.merge("list", element).unwrap();
        if element == "b" {
            db.flush().unwrap();
        }
    }
    for rest in ["bcd", "cd", "d"] {
        sim.clock.advance(TTL / 4);
        at_each_depth(&db, || assert_value(&data, "list", rest));
    }
    sim.clock.advance(TTL / 4);
    at_each_depth(&db, || assert_absent(&data, "list"));
    data.merge("list", "e").unwrap();
    assert_value(&data, "list", "e");
}

#[test]
fn a_merged_value_lives_from_its_last_merge_and_expires_whole() {
    let custom = Merge::custom("sum", |_, existing, operands| {
        existing.iter().chain(operands).map(|part| number(part)).sum::<u64>().to_le_bytes().into()
    });
    for merge in [Merge::Add, custom] {
        let sim = Sim::new();
        let (db, data) = sim.open_with(FamilyOptions::default().merge(merge));
        let add = || data.merge("sum", 1_u64.to_le_bytes()).unwrap();
        add();
        db.family("data", expiring()).unwrap();
        for sum in 2..6 {
            sim.clock.advance(TTL - MILLI);
            add();
            at_each_depth(&db, || assert_eq!(number(&read(&data, "sum").unwrap()), sum));
        }
        sim.clock.advance(TTL);
        assert_absent(&data, "sum");
        add();
        at_each_depth(&db, || assert_eq!(number(&read(&data, "sum").unwrap()), 1));
    }
}

#[test]
fn data_from_before_the_first_ttl_counts_as_written_then() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(lists());
    data.put("flushed", "f").unwrap();
    db.flush().unwrap();
    data.merge("logged", "l").unwrap();
    sim.clock.advance(TTL * 10);
    db.family("data", expiring()).unwrap();
    sim.clock.advance(TTL - MILLI);
    let recovered = sim.killed().open_data().1;
    [&data, &recovered]
        .iter()
        .for_each(|data| assert_eq!(keys_of(data.cursor()), ["flushed", "logged"]));
    sim.clock.advance(MILLI);
    [&data, &recovered].iter().for_each(|data| assert_eq!(scan(data.cursor()), []));
}

#[test]
fn a_shorter_ttl_applies_to_existing_data() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(expiring());
    data.put("key", "value").unwrap();
    sim.clock.advance(TTL / 2);
    db.family("data", FamilyOptions::default().ttl(TTL / 2)).unwrap();
    at_each_depth(&db, || assert_absent(&data, "key"));
}

#[test]
fn a_longer_or_removed_ttl_saves_the_living_and_revives_nothing() {
    for relaxed in [FamilyOptions::default().ttl(TTL * 100), FamilyOptions::default().no_ttl()] {
        let sim = Sim::new();
        let (db, data) = sim.open_with(expiring());
        data.put("expired", "").unwrap();
        sim.clock.advance(TTL / 2);
        data.put("living", "").unwrap();
        sim.clock.advance(TTL / 2);
        db.family("data", relaxed).unwrap();
        data.put("new", "").unwrap();
        sim.clock.advance(TTL * 10);
        assert_eq!(keys_of(sim.killed().open_data().1.cursor()), ["living", "new"]);
        at_each_depth(&db, || assert_eq!(keys_of(data.cursor()), ["living", "new"]));
    }
}

#[test]
fn a_clock_that_steps_back_revives_nothing() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(expiring());
    data.put("expired", "").unwrap();
    db.flush().unwrap();
    sim.clock.advance(TTL);
    assert_absent(&data, "expired");
    sim.clock.set(START - 1_000_000);
    assert_absent(&data, "expired");
    let (_db, data) = sim.reopen(&db);
    assert_absent(&data, "expired");
    data.put("new", "").unwrap();
    assert_value(&data, "new", "");
}

#[test]
fn values_go_on_expiring_in_a_snapshot() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(expiring());
    data.put("key", "value").unwrap();
    let snapshot = db.snapshot();
    sim.clock.advance(TTL);
    assert_eq!(data.at(&snapshot).get("key").unwrap(), None);
    assert_eq!(scan(data.at(&snapshot).cursor()), []);
}

#[test]
fn a_ttl_that_is_being_lifted_expires_nothing_that_would_then_come_back() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(expiring());
    data.put("key", "value").unwrap();
    let (clock, reader) = (sim.clock.clone(), data.clone());
    sim.before(CallKind::Rename, "", move || {
        clock.advance(2 * TTL);
        assert!(reader.get("key").unwrap().is_some());
    });
    db.family(data.name(), FamilyOptions::default().no_ttl()).unwrap();
    assert_value(&data, "key", "value");
}
