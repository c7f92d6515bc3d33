//! Expired bytes leave the disk unasked, within a minute or a tenth of the TTL.

use std::time::Duration;

use tarndb::{Db, FamilyOptions};

use crate::support::*;

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn an_idle_database_frees_all_that_has_expired() {
    for (ttl, allowed) in [(MINUTE, MINUTE), (HOUR, HOUR / 10)] {
        for (count, len) in [(100, 100), (20_000, 100), (200, 10 * KIB)] {
            let sim = Sim::new().budget(MIB);
            let (_db, data) = sim.open_with(FamilyOptions::default().ttl(ttl));
            fill(&data, shuffled(count), len);
            sim.clock.advance(ttl);
            sim.idle_for(allowed);
            assert_at_most(sim.used_bytes(), KIB);
            assert_eq!(sim.budget.usage().write_buffers, 0);
        }
    }
}

#[test]
fn a_ttl_that_is_set_after_reopening_frees_old_files() {
    let sim = Sim::new().budget(MIB);
    let (db, data) = sim.open_data();
    fill(&data, shuffled(20_000), 100);
    settle(&db);
    db.close().unwrap();
    let _open = sim.open_with(FamilyOptions::default().ttl(MINUTE));
    sim.idle_for(2 * MINUTE);
    assert_at_most(sim.used_bytes(), KIB);
}

#[test]
fn a_stored_ttl_frees_space_although_nobody_opens_the_family() {
    let sim = Sim::new();
    let (_db, data) = sim.open_with(FamilyOptions::default().ttl(MINUTE));
    fill(&data, 0..1000, 100);
    let sim = sim.killed();
    let _db = Db::open(PATH, sim.options()).unwrap();
    sim.idle_for(2 * MINUTE);
    assert_at_most(sim.used_bytes(), KIB);
}

#[test]
fn expired_bytes_go_from_among_living_ones() {
    let sim = Sim::new().budget(MIB);
    let (db, data) = sim.open_with(lists().ttl(HOUR));
    let append = |len| (0..2000).for_each(|n| data.merge(key(n), noise(n + len, len)).unwrap());
    append(300);
    sim.clock.advance(HOUR / 2);
    append(700);
    settle(&db);
    sim.clock.advance(HOUR / 2);
    sim.idle_for(HOUR / 10);
    assert_at_most(sim.used_bytes(), 2000 * 760);
    assert_eq!(read(&data, key(7)), Some(noise(707, 700)));
}

#[test]
fn expired_bytes_go_from_a_file_that_is_shared_with_another_family() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(FamilyOptions::default().ttl(MINUTE));
    let lasting = family(&db, "lasting");
    fill(&data, 0..5000, 100);
    fill(&lasting, 0..10, 10);
    db.flush().unwrap();
    sim.idle_for(2 * MINUTE);
    assert_at_most(sim.used_bytes(), 16 * KIB);
    assert_filled(&lasting, 0..10, 10);
}

#[test]
fn a_steady_stream_keeps_a_steady_size() {
    let sim = Sim::new().budget(256 * KIB);
    let (_db, data) = sim.open_with(FamilyOptions::default().ttl(MINUTE));
    let numbers = shuffled(60_000);
    for second in numbers.chunks(100) {
        fill(&data, second.iter().copied(), 100);
        sim.idle_for(Duration::from_secs(1));
        assert_at_most(sim.used_bytes(), 3 * 60 * 100 * 130);
    }
}
