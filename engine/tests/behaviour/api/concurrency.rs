//! Many threads at once, with flushes and compactions behind them.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier};
use std::thread;

use tarndb::{Batch, Durability};
use tarndb_io::sim::CallKind;

use crate::support::*;

/// Repeats `check` on another thread for as long as `write` runs.
fn while_writing(write: impl FnOnce() + Send, mut check: impl FnMut()) {
    thread::scope(|scope| {
        let writer = scope.spawn(write);
        while !writer.is_finished() {
            check();
        }
    });
    check();
}

#[test]
fn no_read_sees_part_of_a_batch() {
    for durability in DURABILITIES {
        let sim = Sim::new().budget(128 * KIB).threaded().durability(durability);
        let db = sim.open();
        let (left, right) = (family(&db, "left"), family(&db, "right"));
        let write = |version: u64| {
            let mut batch = Batch::new();
            for side in [&left, &right] {
                if version.is_multiple_of(5) {
                    batch.delete_prefix(side, "");
                }
                (0..10).for_each(|n| batch.put(side, key(n), version.to_le_bytes()));
            }
            db.write(&batch).unwrap();
        };
        write(0);
        while_writing(
            || (1..3000).for_each(write),
            || {
                let get = |side: &tarndb::Family, n| number(&side.get(key(n)).unwrap().unwrap());
                let seen = [get(&left, 0), get(&right, 9), get(&left, 9), get(&right, 0)];
                assert!(seen.is_sorted(), "a later get saw an earlier batch: {seen:?}");
                let values = left.get_many(&keys(0..10)).unwrap();
                assert!(values.iter().all(|value| value.is_some() && *value == values[0]));
                let snapshot = db.snapshot();
                let entries = scan(left.at(&snapshot).cursor());
                assert_eq!(entries.iter().filter(|(_, value)| *value == entries[0].1).count(), 10);
                assert_eq!(entries, scan(right.at(&snapshot).cursor()));
            },
        );
    }
}

#[test]
fn a_get_never_sees_a_value_that_is_half_overwritten() {
    let (_db, data) = Sim::new().threaded().durability(Durability::None).open_data();
    data.put("hot", [0; 1000]).unwrap();
    while_writing(
        || (0..100_000).for_each(|n| data.put("hot", [n as u8; 1000]).unwrap()),
        || {
            let value = data.get("hot").unwrap().unwrap();
            assert!(*value == [value[0]; 1000]);
        },
    );
}

#[test]
fn no_key_vanishes_or_goes_back_during_flushes_and_compactions() {
    let (db, data) = Sim::new().budget(256 * KIB).threaded().open_data();
    let written = AtomicUsize::new(0);
    let write = |n: usize| {
        data.put(key(n % 3000), (n as u64).to_le_bytes()).unwrap();
        written.store(n, SeqCst);
    };
    (0..3000).for_each(write);
    let mut rng = fastrand::Rng::with_seed(1);
    while_writing(
        || (3000..100_000).for_each(write),
        || {
            let n = written.load(SeqCst) - rng.usize(..3000);
            assert_at_most(n as u64, number(&data.get(key(n % 3000)).unwrap().unwrap()));
        },
    );
    assert!(stats(&db).flushes > 10);
}

#[test]
fn concurrent_merges_all_count() {
    for durability in DURABILITIES {
        let sim = Sim::new().budget(128 * KIB).threaded().durability(durability);
        let (db, data) = sim.open_with(sums());
        let add =
            || (0..4000).for_each(|n| data.merge(key(n % 2000), 1_u64.to_le_bytes()).unwrap());
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(add)));
        let entries = scan(sim.reopen(&db).1.cursor());
        assert_eq!(entries.iter().filter(|(_, sum)| number(sum) == 8).count(), 2000);
    }
}

#[test]
fn concurrent_writers_share_syncs() {
    const WRITERS: usize = 8;
    const EACH: usize = 50;
    let sim = Sim::new().durability(Durability::Sync);
    let (db, data) = sim.open_data();
    data.put(key(0), noise(0, 10)).unwrap();
    // In each round, a sync lasts until every writer has begun its write, as on a slow disk.
    let (begun, round) = (Arc::new(AtomicUsize::new(0)), Barrier::new(WRITERS));
    let watched = begun.clone();
    sim.disk.set_hook(move |_, call| {
        while call.kind == CallKind::Sync && !watched.load(SeqCst).is_multiple_of(WRITERS) {
            thread::yield_now();
        }
    });
    let write = |writer: usize| {
        for n in writer * EACH..(writer + 1) * EACH {
            round.wait();
            begun.fetch_add(1, SeqCst);
            fill(&data, [n], 10);
        }
    };
    let syncs = growth(
        &db,
        |stats| stats.log_syncs,
        || {
            thread::scope(|scope| (0..WRITERS).for_each(|n| _ = scope.spawn(move || write(n))));
        },
    );
    assert_at_most(syncs as usize, WRITERS * EACH / 2);
    sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..WRITERS * EACH, 10));
}
