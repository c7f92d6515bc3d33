//! Databases made of key ranges of checkpoints.

use std::ops::Range;
use std::time::Duration;

use tarndb::{CheckpointId, Db, ErrorKind, Family, FamilyOptions};

use crate::place::*;
use crate::support::*;

#[track_caller]
fn rescale(place: &Place, ids: &[CheckpointId], range: Range<usize>) -> (Db, Family) {
    let range = key(range.start)..key(range.end);
    with_data(place.store.restore_range(ids, range, PATH, machine().options()).unwrap())
}

#[test]
fn one_to_four_to_three_to_one_writes_no_table_and_brings_back_no_clipped_key() {
    let place = Place::plain();
    let mut ids = vec![place.save_filled(shuffled(1200).into_iter(), 100)];
    for (round, count) in [4, 3, 1].into_iter().enumerate() {
        let shards = (0..count).map(|shard| {
            let range = shard * 1200 / count..(shard + 1) * 1200 / count;
            let (db, data) = rescale(&place, &ids, range.clone());
            assert_eq!(stats(&db).table_bytes_written, 0);
            assert_filled(&data, range.clone().filter(|number| number % 10 >= round), 100);
            erase(&data, range.filter(|number| number % 10 == round));
            place.save(&db)
        });
        ids = shards.collect();
    }
    let (db, data) = place.restore(ids[0]);
    at_each_depth(&db, || assert_filled(&data, (0..1200).filter(|number| number % 10 >= 3), 100));
}

#[test]
fn clipped_keys_stay_away_beneath_new_writes_and_after_a_reopening() {
    let (place, sim) = (Place::plain(), machine());
    let (db, data) = machine().open_with(lists());
    for key in ["a", "m", "z"] {
        data.merge(key, "old").unwrap();
    }
    let half =
        place.store.restore_range(&[place.save(&db)], "b".."n", PATH, sim.options()).unwrap();
    for key in ["a", "m"] {
        family(&half, "data").merge(key, "new").unwrap();
    }
    let (half, data) = sim.reopen(&half);
    at_each_depth(&half, || {
        assert_value(&data, "a", "new");
        assert_value(&data, "m", "oldnew");
        assert_absent(&data, "z");
    });
}

#[test]
fn one_sources_range_delete_hides_no_keys_of_another() {
    let place = Place::plain();
    let ids = [0..100, 100..200].map(|own| {
        let (db, data) = machine().open_data();
        fill(&data, 0..200, 7);
        db.flush().unwrap();
        data.delete_range(..).unwrap();
        fill(&data, own, 100);
        place.save(&db)
    });
    for ids in [ids, [ids[1], ids[0]]] {
        let (_db, data) = rescale(&place, &ids, 0..200);
        assert_filled(&data, 0..200, 100);
        data.compact().unwrap();
        assert_filled(&data, 0..200, 100);
    }
}

#[test]
fn sources_that_overlap_are_refused_by_name_unless_the_range_leaves_that_out() {
    let (place, sim) = (Place::plain(), machine());
    let ids = [0..101, 100..200].map(|numbers| place.save_filled(numbers, 10));
    for options in [sim.options(), place.remote(&sim, MIB)] {
        let before = place.objects.paths();
        let refused = place.store.restore_range(&ids, .., PATH, options);
        let message = assert_fails(refused, ErrorKind::InvalidInput);
        assert_mentions(&message, &[&ids[0].to_string(), &ids[1].to_string(), "data"]);
        assert_eq!((sim.disk.files(), place.objects.paths()), (vec![], before));
    }
    assert_filled(&rescale(&place, &ids, 101..150).1, 101..150, 10);
}

#[test]
fn no_sources_or_a_backward_range_is_refused_and_an_empty_range_keeps_the_families() {
    let (place, options) = (Place::plain(), || machine().options());
    let id = place.save_filled(0..10, 10);
    assert_fails(place.store.restore_range(&[], .., PATH, options()), ErrorKind::InvalidInput);
    assert_fails(
        place.store.restore_range(&[id], "b".."a", PATH, options()),
        ErrorKind::InvalidInput,
    );
    let empty = place.store.restore_range(&[id], key(5)..key(5), PATH, options()).unwrap();
    assert_eq!(empty.family_names().unwrap(), ["data"]);
    assert_filled(&family(&empty, "data"), 0..0, 10);
}

#[test]
fn families_are_matched_by_name_and_must_agree_on_their_meaning() {
    let place = Place::plain();
    let save = |key: &str, families: &[(&str, FamilyOptions)]| {
        let db = machine().open();
        for (name, options) in families {
            db.family(name, options.clone()).unwrap().put(key, name).unwrap();
        }
        place.save(&db)
    };
    let plain = FamilyOptions::default;
    let first = save("a", &[("x", plain()), ("y", plain())]);
    let joined = |other| place.store.restore_range(&[first, other], .., PATH, machine().options());

    let db = joined(save("b", &[("z", plain()), ("x", plain())])).unwrap();
    let keys = ["x", "y", "z"].map(|name| keys_of(family(&db, name).cursor()).concat());
    assert_eq!(keys, ["ab", "a", "b"]);
    for (options, why) in [(lists(), "merge"), (plain().ttl(Duration::from_secs(1)), "TTL")] {
        let message = assert_fails(joined(save("b", &[("y", options)])), ErrorKind::InvalidInput);
        assert_mentions(&message, &["\"y\"", why]);
    }
}

#[test]
fn each_source_expires_as_it_would_have_whatever_the_history_of_its_ttl() {
    let (place, seconds) = (Place::plain(), Duration::from_secs);
    // Each writes at 0 s, and then sets these TTLs at these times.
    let histories: [&[(u64, u64)]; 3] = [&[(0, 100)], &[(40, 100)], &[(0, 10), (20, 100)]];
    let ids = [0, 1, 2].map(|source| {
        let sim = machine();
        let (db, data) = sim.open_data();
        fill(&data, [2 * source], 10);
        fill(&data, [2 * source + 1], 5000);
        for &(time, ttl) in histories[source] {
            sim.clock.set(START + 1000 * time);
            db.family("data", FamilyOptions::default().ttl(seconds(ttl))).unwrap();
        }
        place.save(&db)
    });
    for is_remote in [false, true] {
        let sim = machine();
        sim.clock.advance(seconds(50));
        let options = if is_remote { place.remote(&sim, MIB) } else { sim.options() };
        place.store.restore_range(&ids, .., PATH, options.clone()).unwrap().close().unwrap();
        let (_db, data) = with_data(Db::open(PATH, options).unwrap());
        assert_gets(&data, [1, 3], 5000);
        for (time, alive) in [(99, 0..4), (100, 2..4), (139, 2..4), (140, 0..0)] {
            sim.clock.set(START + 1000 * time);
            assert_eq!(keys_of(data.cursor()), keys(alive), "at {time} s");
        }
    }
}

#[test]
fn only_files_with_keys_in_the_range_are_downloaded() {
    let place = Place::plain();
    let ids = [0, 1, 2, 3].map(|shard| place.save_filled(100 * shard..100 * (shard + 1), 1000));
    let before = place.store.traffic().bytes_read;
    assert_filled(&rescale(&place, &ids, 100..200).1, 100..200, 1000);
    assert_at_most(place.store.traffic().bytes_read - before, 120_000);
}

#[test]
fn compaction_frees_the_dead_bytes_by_itself() {
    for (count, len) in [(4000, 1000), (400, 10_000)] {
        let place = Place::plain();
        let (db, data) =
            rescale(&place, &[place.save_filled(0..count, len)], count / 2..count * 6 / 10);
        db.wait_idle().unwrap();
        assert_at_most(stats(&db).disk_bytes, 600_000);
        assert_filled(&data, count / 2..count * 6 / 10, len);
    }
}

#[test]
fn a_remote_rescale_fetches_no_data() {
    let place = Place::plain();
    let ids = [0..1000, 1000..2000].map(|numbers| place.save_filled(numbers, 1000));
    let (before, options) = (place.store.traffic(), place.remote(&machine(), MIB));
    let db = place.store.restore_range(&ids, key(500)..key(1500), PATH, options).unwrap();
    assert_at_most(place.store.traffic().bytes_read - before.bytes_read, 10_000);
    assert_at_most(place.store.traffic().bytes_written - before.bytes_written, 10_000);
    place.store.keep_last(0).unwrap();
    at_each_depth(&db, || assert_filled(&family(&db, "data"), 500..1500, 1000));
}
