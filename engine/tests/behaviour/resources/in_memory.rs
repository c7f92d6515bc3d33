//! A database without a disk, which lives within its budget.

use std::time::Duration;

use tarndb::{Db, ErrorKind, Family, FamilyOptions};

use crate::support::*;

/// Writes until the budget is full, and returns how many keys fitted.
fn fill_up(sim: &Sim, data: &Family) -> usize {
    let put = |n| data.put(key(n), noise(n, 200));
    let (count, error) = (0..100_000).find_map(|n| Some((n, put(n).err()?))).unwrap();
    assert_mentions(&assert_fails(Err::<(), _>(error), ErrorKind::NoSpace), &["budget"]);
    assert!(count * 200 > sim.budget.usage().limit / 2, "only {count} keys fitted");
    count
}

#[test]
fn it_has_the_same_interface_and_touches_no_disk() {
    let sim = Sim::new();
    let [db, other] = [(); 2].map(|()| Db::in_memory(sim.options()).unwrap());
    let (data, events) = (family(&db, "data"), db.family("events", lists()).unwrap());
    fill(&data, shuffled(5000), 100);
    let snapshot = db.snapshot();
    data.delete_range(key(4000)..).unwrap();
    events.merge("list", "a").and(db.sync()).and(events.merge("list", "b")).unwrap();
    at_each_depth(&db, || {
        assert_filled(&data, 0..4000, 100);
        assert_value(&events, "list", "ab");
        assert_eq!(keys_of(data.at(&snapshot).cursor()), keys(0..5000));
    });
    assert!(other.family_names().unwrap().is_empty());
    assert_eq!(sim.disk.calls(), 0);
}

#[test]
fn a_full_budget_refuses_writes_until_deletes_make_room() {
    let clears: [fn(&Db, usize); 3] = [
        |db, count| erase(&family(db, "data"), 0..count),
        |db, _| family(db, "data").delete_prefix("").unwrap(),
        |db, _| db.drop_family("data").unwrap(),
    ];
    for sim in [Sim::new().budget(4 * MIB), Sim::new().budget(4 * MIB).threaded()] {
        let db = Db::in_memory(sim.options()).unwrap();
        for clear in clears.repeat(2) {
            let data = family(&db, "data");
            let count = fill_up(&sim, &data);
            assert_filled(&data, 0..count, 200);
            assert_at_most(sim.budget.usage().overshoot, 400 * KIB);
            clear(&db, count);
        }
    }
}

#[test]
fn expiry_makes_room() {
    let (sim, ttl) = (Sim::new().budget(4 * MIB), Duration::from_secs(60));
    let db = Db::in_memory(sim.options()).unwrap();
    let data = db.family("data", FamilyOptions::default().ttl(ttl)).unwrap();
    for _ in 0..2 {
        fill_up(&sim, &data);
        sim.clock.advance(ttl);
    }
}

#[test]
fn overwriting_state_that_fits_never_fills_the_budget() {
    let sim = Sim::new().budget(4 * MIB);
    let data = family(&Db::in_memory(sim.options()).unwrap(), "data");
    (0..10).for_each(|_| fill(&data, shuffled(8000), 200));
    assert_filled(&data, 0..8000, 200);
}

#[test]
fn closing_gives_the_budget_back() {
    let sim = Sim::new().budget(4 * MIB);
    for _ in 0..2 {
        let db = Db::in_memory(sim.options()).unwrap();
        fill_up(&sim, &family(&db, "data"));
        db.close().unwrap();
    }
}
