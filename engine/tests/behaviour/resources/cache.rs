//! The cache: what it keeps, and that it never serves the wrong data.

use tarndb::{Db, Durability, Family};

use crate::support::*;

/// A cold database of `count` keys in one run.
fn loaded(sim: &Sim, count: usize) -> (Db, Family) {
    let (db, data) = sim.clone().budget(16 * MIB).durability(Durability::None).open_data();
    fill(&data, 0..count, 200);
    settle(&db);
    sim.reopen(&db)
}

fn file_reads(db: &Db, work: impl FnOnce()) -> u64 {
    growth(db, |stats| stats.file_reads, work)
}

fn look_for_absent_keys(data: &Family, count: usize) {
    (0..count).step_by(100).for_each(|n| assert_eq!(data.get(key(n) + "!").unwrap(), None));
}

#[test]
fn indexes_and_filters_survive_a_scan() {
    let (db, data) = loaded(&Sim::new().budget(4 * MIB), 60_000);
    let spread = |first| (first..60_000).step_by(100);
    assert_gets(&data, spread(0), 200);
    assert_eq!(scan(data.cursor()).len(), 60_000);
    assert_at_most(file_reads(&db, || look_for_absent_keys(&data, 60_000)), 20);
    assert_at_most(file_reads(&db, || assert_gets(&data, spread(50), 200)), 600);
}

#[test]
fn hot_data_survives_a_scan_and_a_compaction() {
    let sim = Sim::new().budget(4 * MIB);
    let (db, data) = loaded(&sim, 60_000);
    let read_hot = || assert_gets(&data, (0..60_000).step_by(200), 200);
    (0..3).for_each(|_| read_hot());
    assert_eq!(scan(data.cursor()).len(), 60_000);
    assert_at_most(file_reads(&db, read_hot), 30);
    fill(&data, (1..60_000).step_by(10), 200);
    settle(&db);
    assert_at_most(file_reads(&db, read_hot), 30);
}

#[test]
fn what_writes_leave_unused_serves_as_cache_and_is_given_back() {
    let sim = Sim::new().budget(8 * MIB);
    let (db, data) = loaded(&sim, 22_000);
    let read_all = || assert_gets(&data, shuffled(22_000), 200);
    (0..4).for_each(|_| read_all());
    assert!(sim.budget.usage().data_cache > 4 * MIB);
    assert_at_most(file_reads(&db, read_all), 1000);
    for thousand in 30..60 {
        fill(&data, thousand * 1000..(thousand + 1) * 1000, 200);
        assert_eq!(sim.budget.usage().overshoot, 0);
    }
}

#[test]
fn data_whose_index_is_larger_than_the_cache_is_read_all_the_same() {
    let sim = Sim::new().budget(8 * KIB);
    let (db, data) = loaded(&sim, 20_000);
    assert_gets(&data, (0..20_000).step_by(13), 200);
    assert_eq!(scan(data.cursor()).len(), 20_000);
    fill(&data, 0..10, 200);
    settle(&db);
}

#[test]
fn a_cached_value_gives_way_to_every_later_write() {
    let (db, data) = Sim::new().open_with(lists());
    let writes: [(&dyn Fn() -> tarndb::Result<()>, _); 6] = [
        (&|| data.put("key", "a"), Some("a")),
        (&|| data.merge("key", "b"), Some("ab")),
        (&|| data.put("key", "c"), Some("c")),
        (&|| data.delete("key"), None),
        (&|| data.merge("key", "d"), Some("d")),
        (&|| data.delete_prefix("k"), None),
    ];
    let mut held = Vec::new();
    for (write, expected) in writes {
        write().unwrap();
        db.flush().unwrap();
        held.push((db.snapshot(), expected.map(str::as_bytes)));
        for (snapshot, then) in held.iter().cycle().take(3 * held.len()) {
            assert_eq!(data.at(snapshot).get("key").unwrap().as_deref(), *then);
            assert_eq!(read(&data, "key").as_deref(), expected.map(str::as_bytes));
        }
    }
}

#[test]
fn stores_that_share_a_cache_each_read_their_own_data() {
    let budget = Sim::new().budget;
    let store = |seed: u64| {
        let sim = Sim::seeded(seed);
        let db = Db::open(PATH, sim.options().budget(budget.clone())).unwrap();
        let data = family(&db, "data");
        (0..500).for_each(|n| data.put(key(n), seed.to_le_bytes()).unwrap());
        db.flush().unwrap();
        data
    };
    let check = |data: &Family, seed| {
        (0..500).for_each(|n| assert_eq!(number(&read(data, key(n)).unwrap()), seed));
    };
    let first = store(1);
    // Each takes the path, the family and the file sizes of one that has just gone.
    for seed in 2..5 {
        let next = store(seed);
        (0..2).for_each(|_| [(&first, 1), (&next, seed)].iter().for_each(|it| check(it.0, it.1)));
    }
}

#[test]
fn copies_of_one_store_that_share_a_cache_go_their_own_ways() {
    let sim = Sim::new();
    fill(&sim.open_data().1, 0..100, 10);
    let copies = ["one", "two"].map(|name| {
        let db = Db::open(PATH, sim.killed().options().budget(sim.budget.clone())).unwrap();
        let data = family(&db, "data");
        assert_filled(&data, 0..100, 10);
        data.put(key(50), name).unwrap();
        settle(&db);
        (data, name)
    });
    copies.iter().cycle().take(6).for_each(|(data, name)| assert_value(data, key(50), name));
}
