//! One budget over many families and databases: it slows work, and never fails or hangs it.

use std::sync::mpsc;
use std::thread;

use tarndb::{Batch, Db, Durability, ErrorKind};
use tarndb_io::sim::{CallKind, Fault};

use crate::support::*;

fn with_and_without_threads(bytes: usize) -> [Sim; 2] {
    [Sim::new().budget(bytes), Sim::new().budget(bytes).threaded()]
}

#[test]
fn a_writer_takes_back_the_memory_of_idle_databases() {
    for sim in with_and_without_threads(2 * MIB) {
        let dbs: Vec<_> = (0..28).map(|n| Db::open(key(n), sim.options()).unwrap()).collect();
        let mut flushes_while_written = 0;
        for db in &dbs {
            fill(&family(db, "data"), 0..1000, 100);
            assert_eq!(sim.budget.usage().overshoot, 0);
            flushes_while_written += stats(db).flushes;
        }
        assert!(dbs.iter().map(|db| stats(db).flushes).sum::<u64>() > flushes_while_written);
        dbs.iter().for_each(|db| assert_filled(&family(db, "data"), 0..1000, 100));
    }
}

#[test]
fn databases_that_share_a_budget_are_written_at_once() {
    for sim in with_and_without_threads(MIB) {
        let load = |n| {
            let data = family(&Db::open(key(n), sim.options()).unwrap(), "data");
            fill(&data, shuffled(10_000), 100);
            assert_filled(&data, 0..10_000, 100);
        };
        thread::scope(|scope| (0..4).for_each(|n| _ = scope.spawn(move || load(n))));
        assert_eq!(sim.budget.usage().write_buffers, 0);
    }
}

#[test]
fn a_batch_larger_than_the_budget_completes() {
    for sim in with_and_without_threads(256 * KIB) {
        let (db, data) = sim.open_data();
        let mut batch = Batch::new();
        (0..20_000).for_each(|n| batch.put(&data, key(n), noise(n, 100)));
        db.write(&batch).unwrap();
        assert_filled(&sim.killed().open_data().1, 0..20_000, 100);
        fill(&data, 20_000..20_010, 100);
        db.wait_idle().unwrap();
        assert_filled(&data, 0..20_010, 100);
        assert_eq!(sim.budget.usage().overshoot, 0);
    }
}

#[test]
fn a_log_larger_than_the_budget_is_recovered() {
    let sim = Sim::new().budget(64 * MIB);
    let (_db, data) = sim.open_data();
    fill(&data, shuffled(50_000), 100);
    let sim = sim.killed().budget(256 * KIB);
    let (db, data) = sim.open_data();
    at_each_depth(&db, || assert_gets(&data, (0..50_000).step_by(17), 100));
    assert_eq!(sim.budget.usage().overshoot, 0);
}

#[test]
fn empty_families_cost_almost_nothing() {
    let sim = Sim::new().budget(8 * MIB);
    let db = sim.open();
    let before = sim.budget.usage().used;
    let _families: Vec<_> = (0..64).map(|n| family(&db, &key(n))).collect();
    assert_at_most(sim.budget.usage().used - before, 64 * KIB);
}

#[test]
fn flushes_follow_the_bytes_written_and_not_the_families() {
    let flushes = |count: usize| {
        let sim = Sim::new().budget(8 * MIB).durability(Durability::None);
        let db = sim.open();
        let families: Vec<_> = (0..count).map(|n| family(&db, &key(n))).collect();
        for n in 0..128_000 {
            fill(&families[n % count], [n], 100);
            if n % 1000 == 0 {
                assert_eq!(sim.budget.usage().overshoot, 0);
            }
        }
        assert_filled(&families[0], (0..128_000).step_by(count), 100);
        stats(&db).flushes
    };
    let (of_one, of_many) = (flushes(1), flushes(64));
    assert_at_most(of_one, 16);
    assert_at_most(of_many, 2 * of_one);
}

#[test]
fn hot_keys_cost_no_memory_and_their_log_stays_short() {
    let sim = Sim::new().budget(MIB);
    let (db, data) = sim.open_data();
    for _ in 0..200 {
        fill(&data, 0..500, 200);
        sim.run_due_work();
        assert_at_most(sim.budget.usage().write_buffers, 256 * KIB);
        assert_at_most(sim.used_bytes(), 6 * MIB);
    }
    assert_at_most(stats(&db).flushes, 8);
}

#[test]
fn what_snapshots_hold_overshoots_is_reported_and_stops_nothing() {
    let sim = Sim::new().budget(MIB);
    let (db, data) = sim.open_data();
    let round = |n: usize| {
        fill(&data, n * 1000..(n + 1) * 1000, 100);
        db.snapshot()
    };
    let snapshots: Vec<_> = (0..30).map(round).collect();
    assert!(sim.budget.usage().overshoot > MIB);
    at_each_depth(&db, || assert_filled(&data, 0..30_000, 100));
    drop(snapshots);
    assert_eq!(sim.budget.usage().overshoot, 0);
}

#[test]
fn even_a_budget_of_nothing_works() {
    for sim in [0, 1, 4 * KIB].into_iter().flat_map(with_and_without_threads) {
        let (db, data) = sim.open_data();
        fill(&data, shuffled(200), 100);
        at_each_depth(&db, || assert_filled(&data, 0..200, 100));
    }
}

#[test]
fn a_stall_is_counted_and_close_ends_it() {
    let sim = Sim::new().budget(256 * KIB).threaded().durability(Durability::None);
    let (db, data) = sim.open_data();
    let (resume, paused) = mpsc::channel::<()>();
    sim.before(CallKind::Sync, ".table", move || _ = paused.recv());
    thread::scope(|scope| {
        let writer = scope.spawn(|| (0..).try_for_each(|n| data.put(key(n), noise(n, 100))));
        while stats(&db).stalls == 0 {
            thread::yield_now();
        }
        scope.spawn(|| db.close().unwrap());
        assert_fails(writer.join().unwrap(), ErrorKind::Closed);
        drop(resume);
    });
}

#[test]
fn a_database_that_cannot_flush_holds_no_other_back() {
    for sim in with_and_without_threads(MIB) {
        let broken = Sim::new();
        let stuck = Db::open(PATH, broken.options().budget(sim.budget.clone())).unwrap();
        let unflushable = family(&stuck, "data");
        broken.disk.inject(Fault::error(ErrorKind::NoSpace).suffix(".table").forever());
        let put = |n| unflushable.put(key(n), noise(n, 100));
        assert_fails((0..20_000).try_for_each(put), ErrorKind::NoSpace);
        let (_db, data) = sim.open_data();
        fill(&data, 0..20_000, 100);
        assert_filled(&data, 0..20_000, 100);
    }
}
