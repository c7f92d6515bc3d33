//! Puts, gets and batches, from empty keys and values up to their limits.

use tarndb::{Batch, Db, ErrorKind, FamilyOptions, MAX_KEY_LEN, MAX_VALUE_LEN};

use crate::support::*;

#[test]
fn the_limits_are_the_documented_ones() {
    assert_eq!((MAX_VALUE_LEN, MAX_KEY_LEN), (i32::MAX as usize - 8, 16 * MIB));
}

#[test]
fn empty_keys_and_values_are_ordinary() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(lists());
    data.put("", "of the empty key").unwrap();
    data.put("put", "").unwrap();
    data.merge("appended", "").unwrap();
    let check = |data: &tarndb::Family| {
        assert_value(data, "", "of the empty key");
        assert_value(data, "put", "");
        assert_value(data, "appended", "");
        assert_eq!(keys_of(data.cursor().rev()), ["put", "appended", ""]);
    };
    check(&sim.killed().open_data().1);
    at_each_depth(&db, || check(&data));
    data.delete("").unwrap();
    at_each_depth(&db, || assert_absent(&data, ""));
}

#[test]
fn a_value_may_grow_and_shrink() {
    let (db, data) = Sim::new().open_data();
    for len in [8, 0, 9, 300, 7, 70_000, 1, 4095, 4096, 0] {
        data.put("key", noise(len, len)).unwrap();
        assert!(read(&data, "key") == Some(noise(len, len)));
        if len % 3 == 1 {
            at_each_depth(&db, || assert!(read(&data, "key") == Some(noise(len, len))));
        }
    }
}

#[test]
fn get_into_replaces_what_the_buffer_held() {
    let (db, data) = Sim::new().open_data();
    data.put("a", "1").unwrap();
    at_each_depth(&db, || {
        let mut buffer = b"stale".to_vec();
        assert!(data.get_into("a", &mut buffer).unwrap());
        assert_eq!(buffer, b"1");
        assert!(!data.get_into("b", &mut buffer).unwrap());
        assert_eq!(buffer, b"");
    });
}

#[test]
fn get_many_answers_in_the_order_asked() {
    let (db, data) = Sim::new().open_data();
    fill(&data, 0..400, 20);
    db.flush().unwrap();
    fill(&data, 400..800, 20);
    erase(&data, (0..800).step_by(7));
    let asked = [shuffled(1000), vec![5, 5, 5]].concat();
    at_each_depth(&db, || {
        let values = data.get_many(&keys(asked.clone())).unwrap();
        let expected = asked.iter().map(|&n| (n < 800 && n % 7 != 0).then(|| noise(n, 20)));
        assert!(values.into_iter().map(|value| value.map(Vec::from)).eq(expected));
    });
    assert_eq!(data.get_many::<&str>(&[]).unwrap(), []);
}

#[test]
fn the_longest_keys_are_stored_found_and_deleted() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    let long = |last: u8| [vec![b'k'; MAX_KEY_LEN - 1], vec![last]].concat();
    for last in [1, 2] {
        data.put(long(last), [last]).unwrap();
    }
    data.put("short", "s").unwrap();
    assert_eq!(read(&sim.killed().open_data().1, long(2)), Some(vec![2]));
    data.delete_range(long(1)..=long(1)).unwrap();
    settle(&db);
    let (_, data) = sim.reopen(&db);
    assert_eq!((read(&data, long(1)), read(&data, long(2))), (None, Some(vec![2])));
    assert_value(&data, "short", "s");
}

#[test]
fn a_key_past_the_limit_is_refused_in_few_words() {
    let (_db, data) = Sim::new().open_with(lists());
    let long = vec![b'k'; MAX_KEY_LEN + 1];
    for refused in [data.put(&long, ""), data.merge(&long, ""), data.delete(&long)] {
        assert_at_most(assert_fails(refused, ErrorKind::TooLarge).len(), 500);
    }
    assert_absent(&data, &long);
}

#[test]
fn a_refused_batch_changes_nothing() {
    type Flaw<'a> = &'a dyn Fn(&mut Batch);
    for durability in DURABILITIES {
        let sim = Sim::new().durability(durability);
        let (db, data) = sim.open_with(FamilyOptions::default().max_value_len(10));
        let (other, counts) = (family(&db, "other"), db.family("counts", sums()).unwrap());
        other.put("kept", "1").unwrap();
        let flaws: [(Flaw<'_>, _); 5] = [
            (&|batch| batch.put(&data, "value", [0; 11]), ErrorKind::TooLarge),
            (&|batch| batch.put(&data, vec![0; MAX_KEY_LEN + 1], ""), ErrorKind::TooLarge),
            (&|batch| batch.merge(&data, "no operator", ""), ErrorKind::InvalidInput),
            (&|batch| batch.put_at(&data, "no ttl", "", START), ErrorKind::InvalidInput),
            (&|batch| batch.merge(&counts, "no number", "123"), ErrorKind::InvalidInput),
        ];
        for (add_flaw, kind) in flaws {
            let mut batch = Batch::new();
            batch.put(&data, "before", "1");
            batch.delete(&other, "kept");
            add_flaw(&mut batch);
            batch.put(&other, "after", "1");
            assert_fails(db.write(&batch), kind);
        }
        db.sync().unwrap();
        for db in [db, sim.killed().open()] {
            assert_eq!(scan(family(&db, "data").cursor()), []);
            assert_eq!(keys_of(family(&db, "other").cursor()), ["kept"]);
        }
    }
}

#[test]
fn a_batch_applies_in_order() {
    let sim = Sim::new();
    let (db, data) = sim.open_with(lists());
    data.put("b", "old").unwrap();
    db.flush().unwrap();
    let mut batch = Batch::new();
    batch.put(&data, "a", "1");
    batch.put(&data, "c", "1");
    batch.delete_range(&data, "a".."d");
    batch.merge(&data, "b", "2");
    batch.put(&data, "c", "3");
    batch.merge(&data, "c", "4");
    batch.put(&data, "d", "5");
    batch.delete(&data, "d");
    db.write(&batch).unwrap();
    let expected = [("b".into(), "2".into()), ("c".into(), "34".into())];
    assert_eq!(scan(sim.killed().open_data().1.cursor()), expected);
    at_each_depth(&db, || assert_eq!(scan(data.cursor()), expected));
}

#[test]
fn a_batch_can_be_written_again_and_cleared() {
    let (db, data) = Sim::new().open_with(lists());
    let mut batch = Batch::new();
    batch.merge(&data, "a", "x");
    db.write(&batch).and(db.write(&batch)).unwrap();
    batch.put(&data, vec![0; MAX_KEY_LEN + 1], "");
    batch.clear();
    assert!(batch.is_empty());
    db.write(&batch).unwrap();
    assert_value(&data, "a", "xx");
}

#[test]
fn a_batch_for_another_database_is_refused() {
    let sim = Sim::new();
    let (_db, data) = sim.open_data();
    let other = Db::open("other", sim.options()).unwrap();
    let namesake = family(&other, "data");
    let mut batch = Batch::new();
    batch.put(&data, "a", "1");
    assert_fails(other.write(&batch), ErrorKind::InvalidInput);
    assert_absent(&namesake, "a");
}
