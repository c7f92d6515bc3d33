//! Files stay few, few of them are open, and their bytes are rewritten little.

use tarndb::{Db, Durability, ErrorKind};

use crate::support::*;

#[test]
fn thousands_of_flushes_of_ascending_timers_leave_few_files() {
    let sim = Sim::new().durability(Durability::None);
    let db = Db::open(PATH, sim.options().max_open_files(8)).unwrap();
    let data = family(&db, "data");
    for round in 0..5000 {
        fill(&data, round * 4..round * 4 + 4, 10);
        erase(&data, (round * 4).saturating_sub(40)..(round * 4).saturating_sub(36));
        db.flush().unwrap();
        sim.run_due_work();
        assert_at_most(sim.disk.files().len(), 40);
    }
    assert_at_most(sim.disk.counters().peak_open_handles, 12);
    assert_at_most(sim.disk.read_file("db/manifest").unwrap().len(), 8 * KIB);
    assert_at_most(sim.used_bytes(), 64 * KIB);
    assert_filled(&data, 19_960..20_000, 10);
}

#[test]
fn thousands_of_small_flushes_that_never_overlap_leave_few_files() {
    for (rounds, len) in [(2000, 100), (500, 5000)] {
        let sim = Sim::new().durability(Durability::None);
        let (db, data) = sim.open_data();
        for round in 0..rounds {
            fill(&data, [round], len);
            db.flush().unwrap();
            sim.run_due_work();
            assert_at_most(sim.disk.files().len(), 80);
        }
        db.wait_idle().unwrap();
        assert_at_most(sim.disk.files().len(), 24);
        assert_filled(&data, 0..rounds, len);
    }
}

#[test]
fn a_flush_of_many_small_families_makes_one_file() {
    let sim = Sim::new();
    let db = sim.open();
    (0..64).for_each(|n| fill(&family(&db, &key(n)), 0..10, 10));
    db.flush().unwrap();
    assert_eq!(stats(&db).files, 1);
    db.flush().unwrap();
    assert_eq!((stats(&db).flushes, sim.disk.files().len()), (1, 2));
}

#[test]
fn no_more_files_stay_open_than_allowed() {
    let sim = Sim::new().budget(64 * KIB);
    let (db, data) = sim.open_data();
    fill(&data, shuffled(10_000), 100);
    settle(&db);
    assert!(stats(&db).files > 20);
    db.close().unwrap();

    let sim = sim.killed();
    assert_fails(Db::open(PATH, sim.options().max_open_files(0)), ErrorKind::InvalidInput);
    let data = family(&Db::open(PATH, sim.options().max_open_files(3)).unwrap(), "data");
    assert_filled(&data, 0..10_000, 100);
    assert_at_most(sim.disk.counters().peak_open_handles, 4);
    assert!(data.get_many(&keys(shuffled(10_000))).unwrap().iter().all(Option::is_some));
    assert_at_most(sim.disk.counters().open_handles, 3);
    // Reads that are under way keep their files, and as many go together as files may be open.
    assert_at_most(sim.disk.counters().peak_open_handles, 2 * 3);
}

#[test]
fn ascending_keys_are_moved_and_not_rewritten() {
    let (db, data) = Sim::new().budget(2 * MIB).durability(Durability::None).open_data();
    fill(&data, 0..100_000, 100);
    settle(&db);
    assert_at_most(stats(&db).table_bytes_written, stats(&db).disk_bytes * 5 / 4);
}

#[test]
fn the_stats_count_the_files_that_are_on_the_disk() {
    let sim = Sim::new().budget(256 * KIB);
    let (db, data) = sim.open_data();
    fill(&data, shuffled(5000), 100);
    fill(&data, 0..50, 10 * KIB);
    settle(&db);
    let mut image = sim.image();
    image.remove(std::path::Path::new("db/manifest"));
    let bytes = image.values().map(|bytes| bytes.len() as u64).sum();
    assert_eq!((stats(&db).files, stats(&db).disk_bytes), (image.len(), bytes));
}
