//! A sorted load is one write.

use std::time::Duration;

use tarndb::{BulkLoad, ErrorKind, Family, FamilyOptions};
use tarndb_io::sim::{Crash, Fault};

use crate::place::*;
use crate::support::*;

fn add(load: &mut BulkLoad, family: &Family, numbers: std::ops::Range<usize>, len: usize) {
    numbers.for_each(|number| load.put(family, key(number), noise(number, len)).unwrap());
}

#[test]
fn a_load_comes_after_all_writes_before_its_finish_and_before_all_others() {
    let (db, data) = machine().open_data();
    let mut load = db.bulk_load();
    add(&mut load, &data, 0..100, 10);
    data.delete_range(..).unwrap();
    fill(&data, 0..10, 3);
    assert_filled(&data, 0..10, 3);
    let (snapshot, checkpoint) = (db.snapshot(), db.checkpoint().unwrap());
    load.finish().unwrap();
    erase(&data, 90..100);

    at_each_depth(&db, || assert_filled(&data, 0..90, 10));
    assert_eq!(keys_of(data.at(&snapshot).cursor()), keys(0..10));
    let place = Place::simulated();
    assert_filled(&place.restore(place.store.save(&checkpoint).unwrap().id).1, 0..10, 3);
}

#[test]
fn a_load_writes_its_bytes_once_and_none_to_the_log() {
    let (db, data) = machine().budget(MIB).open_data();
    let mut load = db.bulk_load();
    add(&mut load, &data, 0..4000, 1000);
    load.finish().unwrap();
    db.wait_idle().unwrap();
    assert_at_most(stats(&db).table_bytes_written + stats(&db).log_bytes_written, 4_300_000);
    assert_filled(&data, 0..4000, 1000);
}

#[test]
fn a_key_that_is_refused_changes_nothing() {
    let (db, data) = machine().open_with(FamilyOptions::default().max_value_len(10));
    let (sum, foreign) = (db.family("sums", sums()).unwrap(), machine().open_data().1);
    let mut load = db.bulk_load();
    add(&mut load, &data, 0..5, 10);
    for number in [3, 4] {
        let message = assert_fails(load.put(&data, key(number), ""), ErrorKind::InvalidInput);
        assert_mentions(&message, &[&key(number)]);
    }
    assert_fails(load.put(&data, key(9), [0; 11]), ErrorKind::TooLarge);
    assert_fails(load.put(&sum, "key", "short"), ErrorKind::InvalidInput);
    assert_fails(load.put(&foreign, key(9), ""), ErrorKind::InvalidInput);
    add(&mut load, &data, 5..10, 10);
    load.finish().unwrap();
    assert_filled(&data, 0..10, 10);
    assert_filled(&sum, 0..0, 0);
}

#[test]
fn a_load_that_is_dropped_or_loses_a_family_leaves_no_trace() {
    let sim = machine().budget(MIB);
    let (db, data) = sim.open_data();
    for finishes in [false, true] {
        let mut load = db.bulk_load();
        add(&mut load, &data, 0..500, 5000);
        add(&mut load, &family(&db, "gone"), 0..2000, 1000);
        db.drop_family("gone").unwrap();
        match finishes {
            true => _ = assert_fails(load.finish(), ErrorKind::NotFound),
            false => drop(load),
        }
        assert_filled(&data, 0..0, 0);
        assert_at_most(sim.used_bytes(), 300 * KIB);
    }
}

#[test]
fn loaded_values_expire_and_count_towards_the_limit_of_their_list() {
    let sim = machine();
    let (db, data) = sim.open_with(lists().ttl(Duration::from_secs(60)).max_value_len(4));
    data.merge("new", "x").unwrap();
    let mut load = db.bulk_load();
    load.put(&data, "new", "abcd").unwrap();
    load.put_at(&data, "old", "abcd", START - 30_000).unwrap();
    load.finish().unwrap();
    assert_fails(data.merge("new", "e"), ErrorKind::TooLarge);
    sim.clock.advance(Duration::from_secs(30));
    assert_eq!(keys_of(data.cursor()), ["new"]);
}

#[test]
fn a_power_loss_at_any_step_leaves_all_of_a_load_and_what_came_before_or_none_of_it() {
    for durability in DURABILITIES {
        for calls in 0.. {
            let sim = machine().durability(durability);
            let (db, data) = sim.open_data();
            let (other, mut load) = (family(&db, "other"), db.bulk_load());
            other.put("before", "").unwrap();
            add(&mut load, &data, 0..10, 5000);
            add(&mut load, &other, 0..10, 10);
            sim.disk.inject(Fault::crash(Crash::PowerLoss).after(calls));
            let is_finished = load.finish().is_ok();
            let (db, data) = sim.after(Crash::PowerLoss, calls).open_data();
            match [data, family(&db, "other")].map(|family| scan(family.cursor()).len()) {
                [10, 11] if is_finished => break,
                [10, 11] | [0, 0 | 1] if !is_finished => {}
                counts => panic!("{counts:?} keys are left after {calls} calls"),
            }
        }
    }
}
