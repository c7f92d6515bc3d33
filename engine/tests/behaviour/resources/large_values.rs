//! Large values live apart from their keys, and their garbage is collected.

use tarndb::{Durability, Family};

use crate::support::*;

const LEN: usize = 16 * KIB;
const COUNT: usize = 400;

fn sim() -> Sim {
    Sim::new().budget(2 * MIB).durability(Durability::None)
}

#[test]
fn compaction_does_not_rewrite_large_values() {
    let (db, data) = sim().open_data();
    fill(&data, shuffled(COUNT), LEN);
    settle(&db);
    assert!(stats(&db).compactions > 0);
    assert_at_most(stats(&db).table_bytes_written as usize, COUNT * LEN * 21 / 20);
    assert_filled(&data, 0..COUNT, LEN);
}

#[test]
fn the_garbage_among_large_values_is_collected() {
    let removals: [fn(&Family, usize); 3] = [
        |data, n| data.delete(key(n)).unwrap(),
        |data, n| data.delete_range(key(n)..=key(n)).unwrap(),
        |data, n| data.put(key(n), "small").unwrap(),
    ];
    for remove in removals {
        let sim = sim();
        let (db, data) = sim.open_data();
        fill(&data, shuffled(COUNT), LEN);
        settle(&db);
        (0..COUNT).filter(|n| n % 4 != 0).for_each(|n| remove(&data, n));
        settle(&db);
        assert_at_most(sim.used_bytes(), COUNT / 4 * LEN * 3 / 2);
        assert_gets(&data, (0..COUNT).step_by(4), LEN);
        assert_gets(&sim.reopen(&db).1, (0..COUNT).step_by(4), LEN);
    }
}

#[test]
fn large_values_are_collected_from_among_many_small_ones() {
    let sim = sim();
    let (db, data) = sim.open_data();
    fill(&data, COUNT..20_000, 100);
    fill(&data, 0..COUNT, LEN);
    settle(&db);
    erase(&data, 0..COUNT);
    settle(&db);
    assert_at_most(sim.used_bytes(), 20_000 * 120 * 3 / 2);
}

#[test]
fn steady_overwriting_keeps_a_steady_size() {
    let (sim, mut rng) = (sim(), fastrand::Rng::with_seed(1));
    let (_db, data) = sim.open_data();
    for _ in 0..10 * COUNT {
        fill(&data, [rng.usize(..COUNT)], LEN);
        sim.run_due_work();
        assert_at_most(sim.used_bytes(), 3 * COUNT * LEN);
    }
}

#[test]
fn a_value_larger_than_the_budget_is_stored_and_read() {
    let sim = sim().budget(256 * KIB).durability(Durability::Sync);
    let (db, data) = sim.open_data();
    fill(&data, 0..2, 5 * MIB);
    assert_filled(&sim.killed().open_data().1, 0..2, 5 * MIB);
    at_each_depth(&db, || assert_filled(&data, 0..2, 5 * MIB));
    assert_eq!(sim.budget.usage().overshoot, 0);
}
