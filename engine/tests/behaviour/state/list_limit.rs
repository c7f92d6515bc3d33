//! No list passes its limit, exactly, and ordinary appends do not pay for that with reads.

use std::thread;
use std::time::Duration;

use tarndb::{Batch, ErrorKind, Family, FamilyOptions, Merge};

use crate::support::*;

/// Checks that the list of `key` has `len` bytes, and then that it grows to just `limit`.
#[track_caller]
fn assert_fills_exactly(data: &Family, key: &str, len: usize, limit: usize) {
    assert_eq!(read(data, key).unwrap_or_default().len(), len);
    assert_fails(data.merge(key, vec![0; limit - len + 1]), ErrorKind::TooLarge);
    data.merge(key, vec![0; limit - len]).unwrap();
    assert_fails(data.merge(key, "x"), ErrorKind::TooLarge);
    data.merge(key, "").unwrap();
    assert_eq!(read(data, key).unwrap().len(), limit);
}

#[test]
fn a_put_may_reach_the_limit_and_not_pass_it() {
    let (_db, data) = Sim::new().open_with(lists().max_value_len(100));
    data.put("key", [1; 99]).and(data.put("key", [2; 100])).unwrap();
    assert_fails(data.put("key", [3; 101]), ErrorKind::TooLarge);
    assert_eq!(read(&data, "key").unwrap(), [2; 100]);
}

#[test]
fn the_refusal_names_family_key_size_and_limit() {
    let (_db, data) = Sim::new().open_with(lists().max_value_len(100));
    data.merge("orders", [0; 70]).unwrap();
    let message = assert_fails(data.merge("orders", [0; 53]), ErrorKind::TooLarge);
    assert_mentions(&message, &["data", "orders", "123", "100"]);
}

#[test]
fn the_limit_is_exact_wherever_the_pieces_lie() {
    // Short elements stay in their tables, and long ones are stored apart.
    for piece in [100, 5000] {
        for mut moves in 0..5_usize.pow(3) {
            let mut sim = Sim::new();
            let (mut db, mut data) = sim.open_with(lists().max_value_len(4 * piece));
            for _ in 0..3 {
                data.merge("list", noise(moves, piece)).unwrap();
                match moves % 5 {
                    0 => {}
                    1 => db.flush().unwrap(),
                    2 => settle(&db),
                    3 => (db, data) = sim.reopen(&db),
                    _ => {
                        sim = sim.killed();
                        (db, data) = sim.open_data();
                    }
                }
                moves /= 5;
            }
            assert_fills_exactly(&data, "list", 3 * piece, 4 * piece);
        }
    }
}

#[test]
fn the_limit_is_exact_for_more_long_lists_than_a_table_keeps_track_of() {
    let (db, data) = Sim::new().open_with(lists().max_value_len(2000));
    for _ in 0..3 {
        (0..400).for_each(|n| data.merge(key(n), noise(n, 200 + n)).unwrap());
        db.flush().unwrap();
    }
    shuffled(400).into_iter().for_each(|n| assert_fills_exactly(&data, &key(n), 600 + 3 * n, 2000));
}

#[test]
fn a_full_list_that_is_replaced_has_room_again() {
    type Write = fn(&Family) -> tarndb::Result<()>;
    let replacements: [(Write, _); 3] = [
        (|data| data.delete("list"), 0),
        (|data| data.delete_range("a".."z"), 0),
        (|data| data.put("list", [0; 30]), 30),
    ];
    for (replace, len) in replacements {
        for flushes in 0..4 {
            let (db, data) = Sim::new().open_with(lists().max_value_len(100));
            let flush_if = |bit: u8| (flushes & bit != 0).then(|| db.flush().unwrap());
            data.merge("list", [0; 100]).unwrap();
            flush_if(1);
            assert_fails(data.merge("list", "x"), ErrorKind::TooLarge);
            replace(&data).unwrap();
            flush_if(2);
            assert_fills_exactly(&data, "list", len, 100);
            at_each_depth(&db, || assert_fills_exactly(&data, "list", 100, 100));
        }
    }
}

#[test]
fn expired_elements_make_room() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(lists().max_value_len(100).ttl(Duration::from_secs(10)));
    data.merge("list", [0; 60]).unwrap();
    db.flush().unwrap();
    sim.clock.advance(Duration::from_secs(5));
    assert_fills_exactly(&data, "list", 60, 100);
    sim.clock.advance(Duration::from_secs(5));
    assert_fills_exactly(&data, "list", 40, 100);
    sim.clock.advance(Duration::from_secs(5));
    assert_fills_exactly(&data, "list", 60, 100);
}

#[test]
fn values_from_before_the_operator_count_towards_the_limit() {
    let (db, data) = Sim::new().open_data();
    data.put("flushed", [0; 70]).unwrap();
    data.put("large", noise(0, 9000)).unwrap();
    db.flush().unwrap();
    data.put("fresh", [0; 70]).unwrap();
    db.family("data", lists().max_value_len(10_000)).unwrap();
    for (key, len) in [("flushed", 70), ("large", 9000), ("fresh", 70)] {
        assert_fills_exactly(&data, key, len, 10_000);
    }
}

#[test]
fn a_list_past_a_lowered_limit_stays_readable_and_deletable() {
    let (db, data) = Sim::new().open_with(lists());
    data.merge("list", [1; 500]).unwrap();
    db.family("data", lists().max_value_len(100)).unwrap();
    at_each_depth(&db, || {
        assert_fails(data.merge("list", "x"), ErrorKind::TooLarge);
        assert_eq!(read(&data, "list").unwrap(), [1; 500]);
    });
    data.delete("list").unwrap();
    assert_fills_exactly(&data, "list", 0, 100);
}

#[test]
fn the_appends_of_one_batch_count_together() {
    for durability in DURABILITIES {
        let (db, data) = Sim::new().durability(durability).open_with(lists().max_value_len(100));
        data.merge("list", [0; 50]).unwrap();
        let mut batch = Batch::new();
        batch.merge(&data, "other", "x");
        (0..2).for_each(|_| batch.merge(&data, "list", [0; 26]));
        assert_fails(db.write(&batch), ErrorKind::TooLarge);
        assert_absent(&data, "other");

        batch.clear();
        batch.merge(&data, "list", [0; 50]);
        batch.delete_prefix(&data, "l");
        (0..2).for_each(|_| batch.merge(&data, "list", [0; 45]));
        db.write(&batch).unwrap();
        assert_fills_exactly(&data, "list", 90, 100);
    }
}

#[test]
fn concurrent_writers_fill_a_list_exactly() {
    for durability in DURABILITIES {
        let sim = Sim::new().budget(64 * KIB).threaded().durability(durability);
        let (_db, data) = sim.open_with(lists().max_value_len(100_000));
        let append = || (0..1000).filter(|_| data.merge("list", [0; 50]).is_ok()).count();
        let accepted = thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(append)).map(|writer| writer.join().unwrap())
        });
        assert_eq!(accepted.iter().sum::<usize>(), 2000);
        assert_fills_exactly(&data, "list", 100_000, 100_000);
    }
}

#[test]
fn ordinary_appends_beside_a_giant_list_read_nothing() {
    let sim = Sim::new().budget(MIB);
    let (db, data) = sim.open_with(lists().max_value_len(2 * MIB));
    (0..2048).for_each(|n| data.merge(key(500), noise(n, KIB)).unwrap());
    assert_eq!(stats(&db).guard_reads, 0);
    let append_beside = |db: &tarndb::Db, data: &Family| {
        let others = (0..20_000).map(|n| key(n % 1000)).filter(|other| *other != key(500));
        others.for_each(|other| data.merge(other, [0; 20]).unwrap());
        assert_eq!(stats(db).guard_reads, 0);
    };
    at_each_depth(&db, || append_beside(&db, &data));
    let (db, data) = sim.reopen(&db);
    append_beside(&db, &data);
    assert_fails(data.merge(key(500), "x"), ErrorKind::TooLarge);
}

#[test]
fn a_full_list_is_read_once_however_often_it_refuses() {
    let options = FamilyOptions::default().merge(Merge::Append).max_value_len(1000);
    let (db, data) = Sim::new().open_with(options);
    data.merge("list", [0; 1000]).unwrap();
    db.flush().unwrap();
    let refuse =
        || (0..50).for_each(|_| drop(assert_fails(data.merge("list", "x"), ErrorKind::TooLarge)));
    assert_eq!(growth(&db, |stats| stats.guard_reads, refuse), 1);
}
