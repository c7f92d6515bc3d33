//! Reading the first entry does not crawl over those that were deleted before it.

use std::collections::BTreeSet;
use std::thread;

use tarndb::{Cursor, Db, Durability, Family};

use crate::support::*;

/// What a pop may step over, on average.
const SKIPS_PER_POP: u64 = 8;

fn open() -> (Db, Family) {
    Sim::new().budget(2 * MIB).durability(Durability::None).open_data()
}

fn pop(queue: &Family, mut cursor: Cursor) -> Option<String> {
    next_key(&mut cursor).inspect(|key| queue.delete(key).unwrap())
}

/// Fails as soon as the work is out of proportion, so that a quadratic run ends early.
#[track_caller]
fn assert_in_proportion(db: &Db, pops: usize) {
    if pops.is_multiple_of(500) {
        assert_at_most(stats(db).keys_skipped, (pops as u64 + 500) * SKIPS_PER_POP);
    }
}

#[test]
fn an_empty_prefix_beside_tombstones_is_found_empty_at_once() {
    let (db, data) = open();
    fill(&data, 0..100_000, 0);
    db.flush().unwrap();
    erase(&data, 0..100_000);
    at_each_depth(&db, || {
        assert_eq!(scan(data.prefix("/")), []);
        assert_eq!(scan(data.prefix("1").rev()), []);
        assert_eq!(stats(&db).keys_skipped, 0);
    });
}

#[test]
fn popping_takes_constant_work_from_either_end() {
    for is_reversed in [false, true] {
        let (db, data) = open();
        fill(&data, shuffled(50_000), 20);
        for pops in 0..50_000 {
            let (cursor, n) = match is_reversed {
                false => (data.cursor(), pops),
                true => (data.cursor().rev(), 49_999 - pops),
            };
            assert_eq!(pop(&data, cursor), Some(key(n)));
            assert_in_proportion(&db, pops);
        }
        assert_eq!(next_key(&mut data.cursor()), None);
    }
}

#[test]
fn a_mass_of_deletes_is_crawled_over_once_at_most() {
    let (db, data) = open();
    fill(&data, 0..100_001, 0);
    db.flush().unwrap();
    erase(&data, 0..100_000);
    (0..20).for_each(|_| assert_eq!(next_key(&mut data.cursor()), Some(key(100_000))));
    assert_at_most(stats(&db).keys_skipped, 100_000 + 20 * SKIPS_PER_POP);
}

#[test]
fn polling_a_drained_queue_takes_constant_work() {
    let (db, data) = open();
    for n in 0..20_000 {
        fill(&data, [n], 20);
        assert_eq!(pop(&data, data.cursor()), Some(key(n)));
        assert_eq!(pop(&data, data.cursor()), None);
        assert_in_proportion(&db, n);
    }
}

#[test]
fn many_queues_in_one_family_each_take_constant_work() {
    let (db, data) = open();
    let entry = |n: usize| format!("{:03}/{}", n % 128, key(n));
    (0..50_000).for_each(|n| data.put(entry(n), "").unwrap());
    for n in 0..50_000 {
        assert_eq!(pop(&data, data.prefix(&entry(n)[..4])), Some(entry(n)));
        assert_in_proportion(&db, n);
    }
}

#[test]
fn an_entry_that_is_put_among_the_deleted_ones_is_the_next_to_come() {
    let (db, data) = Sim::new().budget(256 * KIB).open_with(lists());
    let (mut rng, mut waiting) = (fastrand::Rng::with_seed(1), BTreeSet::from_iter(0..6000));
    fill(&data, 0..6000, 20);
    let snapshot = db.snapshot();
    while let Some(first) = waiting.pop_first() {
        assert_eq!(pop(&data, data.cursor()), Some(key(first)));
        if rng.u8(..10) == 0 {
            let late = rng.usize(first.saturating_sub(200)..=first);
            if rng.bool() { data.put(key(late), "") } else { data.merge(key(late), "") }.unwrap();
            waiting.insert(late);
        }
    }
    assert_eq!(next_key(&mut data.cursor()), None);
    assert_eq!(keys_of(data.at(&snapshot).cursor()), keys(0..6000));
}

#[test]
fn an_old_cursor_hides_no_later_entry_from_new_ones() {
    let (db, data) = open();
    fill(&data, 0..1000, 0);
    db.flush().unwrap();
    erase(&data, 0..999);
    let (old, snapshot) = (data.cursor(), db.snapshot());
    fill(&data, [500], 0);
    assert_eq!(keys_of(old), keys([999]));
    assert_eq!(keys_of(data.at(&snapshot).cursor()), keys([999]));
    assert_eq!(keys_of(data.cursor()), keys([500, 999]));
}

#[test]
fn popping_takes_constant_work_beside_a_producer() {
    let (db, data) = Sim::new().budget(MIB).threaded().durability(Durability::None).open_data();
    thread::scope(|scope| {
        let producer = scope.spawn(|| fill(&data, 0..50_000, 20));
        let (mut popped, mut polls) = (0, 0);
        while popped < 50_000 {
            let is_complete = producer.is_finished();
            match pop(&data, data.cursor()) {
                None => assert!(!is_complete, "entry {popped} was lost"),
                Some(first) => {
                    assert_eq!(first, key(popped));
                    popped += 1;
                }
            }
            polls += 1;
            assert_in_proportion(&db, polls);
        }
    });
}
