//! Deleted keys stay deleted, and their space comes back.

use std::collections::BTreeMap;

use tarndb::{Db, Durability};
use tarndb_io::sim::CallKind;

use crate::support::*;

#[test]
fn a_tombstone_outlives_compactions_that_leave_its_value_out() {
    let sim = Sim::new().budget(MIB);
    let (db, data) = sim.open_data();
    fill(&data, 0..20_000, 100);
    settle(&db);
    data.delete(key(5)).unwrap();
    data.delete_range(key(10)..key(20)).unwrap();
    let check = || assert_eq!(keys_of(data.range(key(4)..key(21))), keys([4, 6, 7, 8, 9, 20]));
    let written = growth(
        &db,
        |stats| stats.table_bytes_written,
        || {
            for _ in 0..30 {
                fill(&data, [4, 6, 20], 100);
                db.flush().unwrap();
                sim.run_due_work();
                check();
            }
        },
    );
    assert!(stats(&db).compactions > 0 && written < 100_000, "the oldest run was to be left out");

    data.delete_range(key(100)..).unwrap();
    at_each_depth(&db, check);
    assert_absent(&sim.reopen(&db).1, key(5));
}

#[test]
fn a_key_with_many_held_versions_stays_deleted_at_every_step_of_compaction() {
    let sim = Sim::new().budget(16 * KIB);
    let (db, data) = sim.open_data();
    let version = |n| {
        fill(&data, 0..20, 500);
        data.put(key(10), noise(n, 3000)).unwrap();
        db.flush().unwrap();
        db.snapshot()
    };
    let snapshots: Vec<_> = (0..20).map(version).collect();
    data.delete(key(10)).unwrap();
    db.flush().unwrap();
    for choice in 0..200 {
        sim.budget.tick();
        sim.budget.step(choice);
        assert_absent(&data, key(10));
        assert_absent(&sim.killed().open_data().1, key(10));
    }
    assert_eq!(family_stats(&db, "data").runs, 1);
    for (n, snapshot) in snapshots.iter().enumerate() {
        assert!(data.at(snapshot).get(key(10)).unwrap().as_deref() == Some(&noise(n, 3000)));
    }
}

#[test]
fn unordered_and_overlapping_range_deletes_remove_just_their_keys() {
    let sim = Sim::new().budget(16 * KIB);
    let (db, data) = sim.open_data();
    let (mut rng, mut model, mut held) = (fastrand::Rng::with_seed(1), BTreeMap::new(), Vec::new());
    for round in 0..60 {
        for n in std::iter::repeat_with(|| rng.usize(..500)).take(60) {
            data.put(key(n), noise(round, 100)).unwrap();
            model.insert(key(n).into_bytes(), noise(round, 100));
        }
        for start in [rng.usize(..500), rng.usize(..500), rng.usize(..500)] {
            let range = key(start).into_bytes()..key(start + rng.usize(..40)).into_bytes();
            model.retain(|key, _| !range.contains(key));
            data.delete_range(range).unwrap();
        }
        let expected = Entries::from_iter(model.clone());
        db.flush().unwrap();
        while sim.budget.step(round) {
            assert!(scan(data.cursor()) == expected);
        }
        // Opening checks that the tables of each run are in order and apart.
        assert!(scan(sim.killed().open_data().1.cursor()) == expected);
        held.push((db.snapshot(), expected));
    }
    settle(&db);
    assert!(held.iter().all(|(snapshot, then)| scan(data.at(snapshot).cursor()) == *then));
}

#[test]
fn a_compaction_that_a_clear_overtakes_brings_nothing_back() {
    let clears: [fn(&Db); 3] = [
        |db| db.drop_family("data").unwrap(),
        |db| family(db, "data").delete_prefix("").unwrap(),
        |db| (0..10).for_each(|n| family(db, "data").delete_prefix(format!("00000{n}")).unwrap()),
    ];
    for clear in clears {
        let sim = Sim::new();
        let (db, data) = sim.open_data();
        for _ in 0..3 {
            fill(&data, 0..1000, 100);
            db.flush().unwrap();
        }
        let other = db.clone();
        sim.before(CallKind::Sync, ".table", move || {
            clear(&other);
            family(&other, "data").put("only", "").unwrap();
            other.flush().unwrap();
        });
        db.wait_idle().unwrap();
        assert_eq!(keys_of(family(&db, "data").cursor()), ["only"]);
        assert_at_most(sim.used_bytes(), 4 * KIB);
        assert_eq!(keys_of(sim.reopen(&db).1.cursor()), ["only"]);
    }
}

#[test]
fn a_range_delete_costs_the_same_however_many_keys_it_covers() {
    let sim = Sim::new().budget(MIB);
    let (db, data) = sim.open_data();
    fill(&data, 0..50_000, 20);
    settle(&db);
    // A generation's first write also starts its log.
    fill(&data, 0..1, 20);
    let before = sim.disk.counters();
    data.delete_range(key(1)..key(49_999)).unwrap();
    assert_eq!(sim.disk.counters().reads, before.reads);
    assert_at_most(sim.disk.counters().bytes_written - before.bytes_written, 64);
    at_each_depth(&db, || {
        let before = stats(&db);
        assert_eq!(keys_of(data.cursor()), keys([0, 49_999]));
        assert_eq!(keys_of(data.cursor().rev()), keys([49_999, 0]));
        assert_eq!(stats(&db).keys_skipped, before.keys_skipped);
        assert_at_most(stats(&db).file_bytes_read - before.file_bytes_read, 100_000);
    });
}

#[test]
fn deleted_keys_return_their_space() {
    let deletes: [fn(&tarndb::Family); 3] = [
        |data| data.delete_range(key(1000)..).unwrap(),
        |data| (10..200).for_each(|n| data.delete_range(key(n * 100)..key(n * 100 + 100)).unwrap()),
        |data| erase(data, 1000..20_000),
    ];
    for (delete, budget) in deletes.into_iter().flat_map(|d| [(d, MIB), (d, 64 * MIB)]) {
        let sim = Sim::new().budget(budget).durability(Durability::None);
        let (db, data) = sim.open_data();
        fill(&data, shuffled(20_000), 100);
        settle(&db);
        let full = sim.used_bytes();
        delete(&data);
        settle(&db);
        assert_at_most(sim.used_bytes(), full / 10);
        assert_filled(&data, 0..1000, 100);
    }
}

#[test]
fn overwritten_values_return_their_space() {
    let sim = Sim::new().budget(MIB);
    let (db, data) = sim.open_data();
    (0..10).for_each(|_| fill(&data, shuffled(10_000), 100));
    settle(&db);
    assert_at_most(sim.used_bytes(), 10_000 * 120 * 3 / 2);
}
