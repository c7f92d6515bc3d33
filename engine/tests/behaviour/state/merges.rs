//! The merge operators: lists, sums, and those of users, which may fail.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tarndb::{ErrorKind, FamilyOptions, Merge, MergeError, MergeOperator};

use crate::support::*;

/// Joins with commas, so that a wrong order shows. Some operands make it misbehave.
struct Join;

impl MergeOperator for Join {
    fn name(&self) -> &str {
        "join"
    }

    fn merge(
        &self,
        _key: &[u8],
        existing: Option<&[u8]>,
        operands: &[&[u8]],
    ) -> Result<Vec<u8>, MergeError> {
        let parts: Vec<_> = existing.into_iter().chain(operands.iter().copied()).collect();
        for part in &parts {
            match *part {
                b"panic" => panic!("in the operator"),
                b"fail" => return Err("on purpose".into()),
                b"overshoot" => return Ok(vec![0; 101]),
                _ => {}
            }
        }
        Ok(parts.join(&b','))
    }
}

fn joined() -> FamilyOptions {
    FamilyOptions::default().merge(Merge::Custom(Arc::new(Join)))
}

#[test]
fn a_list_reads_as_its_elements_in_order() {
    let sim = Sim::new().budget(128 * KIB);
    let (db, data) = sim.open_with(lists());
    let element = |n| noise(n, if n % 100 == 0 { 5000 } else { n % 50 });
    data.put("list", element(0)).unwrap();
    (1..5000).for_each(|n| data.merge("list", element(n)).unwrap());
    let list: Vec<_> = (0..5000).flat_map(element).collect();
    assert!(read(&sim.killed().open_data().1, "list").unwrap() == list);
    at_each_depth(&db, || assert!(read(&data, "list").unwrap() == list));
}

#[test]
fn an_append_does_not_read_and_a_read_takes_each_byte_once() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(lists());
    for round in 0..5 {
        (0..2000).for_each(|n| data.merge("list", noise(round * 2000 + n, 100)).unwrap());
        db.flush().unwrap();
    }
    let (db, data) = sim.reopen(&db);
    data.merge("list", "last").unwrap();
    assert_eq!(stats(&db).file_reads, 0);
    assert_eq!(data.get("list").unwrap().unwrap().len(), 1_000_004);
    assert_at_most(stats(&db).file_bytes_read, 1_100_000);
}

#[test]
fn a_put_or_delete_ends_what_was_merged_before() {
    for (options, expected) in [(lists(), "bc"), (joined(), "b,c")] {
        let (db, data) = Sim::new().open_with(options);
        let keys = ["deleted", "put", "ranged"];
        keys.iter().for_each(|key| data.merge(key, "a").unwrap());
        db.flush().unwrap();
        data.delete("deleted").and(data.merge("deleted", "b")).unwrap();
        data.put("put", "b").unwrap();
        data.delete_range("r".."s").and(data.merge("ranged", "b")).unwrap();
        db.flush().unwrap();
        keys.iter().for_each(|key| data.merge(key, "c").unwrap());
        at_each_depth(&db, || keys.iter().for_each(|key| assert_value(&data, key, expected)));
    }
}

#[test]
fn a_sum_takes_signed_numbers_and_wraps_around() {
    let (db, data) = Sim::new().open_with(sums());
    data.put("sum", 10_i64.to_le_bytes()).unwrap();
    let mut sum: i64 = 10;
    for addend in [-25, i64::MAX, i64::MAX, 17] {
        data.merge("sum", addend.to_le_bytes()).unwrap();
        sum = sum.wrapping_add(addend);
        at_each_depth(&db, || assert_eq!(read(&data, "sum").unwrap(), sum.to_le_bytes()));
    }
    assert_fails(data.put("sum", "seven"), ErrorKind::InvalidInput);
}

#[test]
fn a_hot_sum_takes_no_more_memory_as_it_is_added_to() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(sums());
    let add = |count| (0..count).for_each(|_| data.merge("hot", 1_u64.to_le_bytes()).unwrap());
    add(10);
    let before = family_stats(&db, "data").memtable_bytes;
    add(100_000);
    assert_eq!(family_stats(&db, "data").memtable_bytes, before);
    assert_eq!(number(&read(&data, "hot").unwrap()), 100_010);
}

#[test]
fn reading_a_hot_key_of_a_custom_operator_merges_few_operands() {
    let merged = Arc::new(AtomicUsize::new(0));
    let counter = merged.clone();
    let sum = Merge::custom("sum", move |_, existing, operands| {
        counter.fetch_add(operands.len(), Relaxed);
        let parts = existing.iter().chain(operands);
        parts.map(|part| number(part)).sum::<u64>().to_le_bytes().to_vec()
    });
    let (db, data) = Sim::new().open_with(FamilyOptions::default().merge(sum));
    for n in 1..=10_000 {
        data.merge("hot", 1_u64.to_le_bytes()).unwrap();
        assert_eq!(number(&data.get("hot").unwrap().unwrap()), n);
        if n == 5000 {
            db.flush().unwrap();
        }
    }
    assert_at_most(merged.load(Relaxed), 10_000 * 200);
}

#[test]
fn operands_wait_for_an_operator_that_is_not_supplied() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(joined());
    data.put("plain", "p").and(data.merge("key", "a")).unwrap();
    let (db, data) = sim.reopen(&db);
    data.merge("key", "b").unwrap();
    at_each_depth(&db, || {
        assert_mentions(&assert_fails(data.get("key"), ErrorKind::Unsupported), &["join", "key"]);
        assert_value(&data, "plain", "p");
    });
    db.family("data", joined()).unwrap();
    assert_value(&data, "key", "a,b");
}

#[test]
fn a_misbehaving_operator_fails_that_read_and_nothing_else() {
    for (operand, kind) in [
        ("panic", ErrorKind::InvalidInput),
        ("fail", ErrorKind::InvalidInput),
        ("overshoot", ErrorKind::TooLarge),
    ] {
        let (db, data) = Sim::new().threaded().open_with(joined().max_value_len(100));
        for operand in ["a", operand] {
            data.merge("bad", operand).and(data.merge("good", "x")).unwrap();
            db.flush().unwrap();
        }
        at_each_depth(&db, || {
            assert_mentions(&assert_fails(data.get("bad"), kind), &["join", "bad"]);
            let mut cursor = data.cursor();
            assert_fails(cursor.next(), kind);
            cursor.seek("c");
            assert_eq!(keys_of(cursor), ["good"]);
            assert_value(&data, "good", "x,x");
        });
        assert_eq!(family_stats(&db, "data").runs, 1);
        data.delete("bad").unwrap();
        at_each_depth(&db, || assert_eq!(keys_of(data.cursor()), ["good"]));
    }
}
