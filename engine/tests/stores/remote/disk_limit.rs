//! The local disk holds no more than it is given, at any moment.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use tarndb::{Db, Durability, Family};

use crate::place::*;
use crate::support::*;

const DISK: usize = 2 * MIB;

/// Runs `work` on a database with background threads, and looks at its disk before every call.
fn assert_stays_within_disk(
    place: &Place,
    durability: Durability,
    work: impl FnOnce(&Db, &Family),
) {
    let (sim, peak) = (machine().threaded().durability(durability), Arc::new(AtomicUsize::new(0)));
    let seen = peak.clone();
    sim.disk.set_hook(move |disk, _| _ = seen.fetch_max(disk.used_bytes() as usize, Relaxed));
    let (db, data) = place.open(&sim, DISK);
    work(&db, &data);
    db.close().unwrap();
    assert_at_most(peak.load(Relaxed), DISK);
}

fn fill_and_read_on_threads(data: &Family, count: usize, len: usize) {
    thread::scope(|scope| {
        for share in shuffled(count).chunks(count / 3).map(<[_]>::to_vec) {
            scope.spawn(move || {
                for (position, &number) in share.iter().enumerate() {
                    fill(data, [number], len);
                    assert_gets(data, (position % 8 == 0).then(|| share[position / 2]), len);
                }
            });
        }
    });
    assert_eq!(keys_of(data.cursor()), keys(0..count));
}

#[test]
fn writers_and_readers_stay_within_the_disk_in_each_durability() {
    for durability in DURABILITIES {
        assert_stays_within_disk(&Place::simulated(), durability, |db, data| {
            fill_and_read_on_threads(data, 9000, 1000);
            data.compact().unwrap();
            assert!(stats(db).disk_bytes > 4 * DISK as u64);
        });
    }
}

#[test]
fn writes_slow_down_for_uploads_that_lag() {
    let place = Place::simulated();
    place.objects.set_hook(|request| match request.kind {
        RequestKind::Put if is_part(request.path) => Fate::Delay(Duration::from_millis(30)),
        _ => Fate::Succeed,
    });
    assert_stays_within_disk(&place, Durability::Process, |db, data| {
        fill_and_read_on_threads(data, 6000, 1000);
        assert!(stats(db).stalls > 0);
    });
}

#[test]
fn large_values_stay_within_the_disk() {
    for (durability, len) in
        [(Durability::Process, 10_000), (Durability::None, 100_000), (Durability::Process, 100_000)]
    {
        assert_stays_within_disk(&Place::simulated(), durability, |_, data| {
            fill_and_read_on_threads(data, 9_000_000 / len, len);
            erase(data, (0..9_000_000 / len).step_by(2));
            data.compact().unwrap();
            assert_filled(data, (1..9_000_000 / len).step_by(2), len);
        });
    }
}

#[test]
fn the_log_of_a_hot_key_stays_within_the_disk() {
    assert_stays_within_disk(&Place::simulated(), Durability::Process, |_, data| {
        fill(data, std::iter::repeat_n(7, 10_000), 1000);
        assert_filled(data, 7..8, 1000);
    });
}

#[test]
fn many_families_and_held_checkpoints_stay_within_the_disk() {
    let place = Place::simulated();
    assert_stays_within_disk(&place, Durability::Process, |db, _| {
        let families: Vec<_> = (0..40).map(|number| family(db, &key(number))).collect();
        let mut held = Vec::new();
        for round in 0..10 {
            families.iter().for_each(|family| fill(family, 0..20, 1000 + round));
            held.push(db.checkpoint().unwrap());
        }
        let (copy, _) = place.restore(place.store.save(&held[0]).unwrap().id);
        assert_filled(&family(&copy, &key(39)), 0..20, 1000);
    });
}

#[test]
fn an_import_larger_than_the_disk_stays_within_it() {
    let ((db, _), mut savepoint, place) = (machine().open_data(), Vec::new(), Place::plain());
    db.drop_family("data").unwrap();
    fill(&family(&db, "small"), 0..4000, 1000);
    fill(&family(&db, "large"), 0..400, 10_000);
    db.export_savepoint(&mut savepoint).unwrap();
    assert_stays_within_disk(&place, Durability::Process, |db, _| {
        assert_eq!(db.import_savepoint(&savepoint[..]).unwrap(), 4400);
    });
    let (db, _) = place.open(&machine(), 16 * MIB);
    assert_filled(&family(&db, "small"), 0..4000, 1000);
    assert_filled(&family(&db, "large"), 0..400, 10_000);
}

#[test]
fn a_value_larger_than_the_disk_passes_through_it() {
    let (place, sim) = (Place::plain(), machine());
    let (db, data) = place.open(&sim, MIB);
    fill(&data, 0..2, 3 * MIB);
    db.wait_idle().unwrap();
    assert_at_most(sim.used_bytes(), MIB);
    assert_filled(&data, 0..2, 3 * MIB);
}

#[test]
fn a_smaller_limit_holds_from_the_next_opening_on() {
    let (place, sim) = (Place::plain(), machine());
    let (db, data) = place.open(&sim, 16 * MIB);
    fill(&data, 0..3000, 1000);
    db.close().unwrap();
    assert_filled(&place.open(&sim, MIB).1, 0..3000, 1000);
    assert_at_most(sim.used_bytes(), MIB);
}
