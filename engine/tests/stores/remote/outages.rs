//! A store that stops answering, and comes back.

use std::time::Duration;

use tarndb::{Db, ErrorKind, Family};

use crate::place::*;
use crate::support::*;

/// Writes until that fails, as it must in an outage, and returns how many keys were taken.
fn fill_until_refused(data: &Family) -> usize {
    let put = |number| data.put(key(number), noise(number, 1000)).err().map(|it| (number, it));
    let (count, error) = (0..5000).find_map(put).unwrap();
    assert_mentions(
        &assert_fails::<()>(Err(error), ErrorKind::Io),
        &["the simulated store", "timed out"],
    );
    count
}

#[test]
fn cached_reads_go_on_and_misses_fail_until_the_store_is_back() {
    let place = Place::hooked();
    place.publish_filled(0..2000, 1000);
    let (db, data) = place.open(&machine().budget(MIB), 16 * MIB);
    assert_gets(&data, 0..1000, 1000);
    place.fail_after(0, Fate::TimeOut);

    assert_gets(&data, 0..1000, 1000);
    let miss =
        || assert_mentions(&assert_fails(data.get(key(1900)), ErrorKind::Io), &["timed out"]);
    assert_at_most(requests(&db, miss), u64::from(RETRIES) + 2);
    assert_fails(data.get_many(&keys(990..1200)), ErrorKind::Io);
    assert_fails(try_scan(data.cursor()), ErrorKind::Io);
    assert_fails(db.export_savepoint(std::io::sink()), ErrorKind::Io);
    place.objects.clear_hook();
    assert_filled(&data, 0..2000, 1000);
}

#[test]
fn writes_fill_the_disk_then_fail_and_go_on_when_the_store_is_back() {
    for durability in DURABILITIES {
        for sim in [machine(), machine().threaded()] {
            let (place, sim) = (Place::simulated(), sim.durability(durability));
            let (db, data) = place.open(&sim, 2 * MIB);
            place.fail_after(0, Fate::TimeOut);
            let count = fill_until_refused(&data);
            assert!(count > 300, "{count}");
            assert_at_most(sim.used_bytes(), 2 * MIB);
            assert_filled(&data, 0..count, 1000);

            place.objects.clear_hook();
            // A write may still be told of a round of retries that was under way.
            _ = db.publish();
            fill(&data, count..3000, 1000);
            db.close().unwrap();
            assert_filled(&place.open(&machine(), 16 * MIB).1, 0..3000, 1000);
        }
    }
}

#[test]
fn background_work_backs_off_and_resumes_by_itself() {
    let (place, sim) = (Place::hooked(), machine());
    let (db, data) = place.open(&sim, 2 * MIB);
    place.fail_after(0, Fate::TimeOut);
    let count = fill_until_refused(&data);
    assert_at_most(requests(&db, || sim.idle_for(Duration::from_secs(600))), 250);
    place.objects.clear_hook();
    sim.idle_for(Duration::from_secs(90));
    assert_eq!(place.stored_bytes(), stats(&db).disk_bytes);
    assert_filled(&place.open(&machine(), 16 * MIB).1, 0..count, 1000);
}

#[test]
fn a_close_that_cannot_publish_says_so_and_loses_nothing() {
    for durability in DURABILITIES {
        let (place, sim) = (Place::hooked(), machine().durability(durability));
        let (db, data) = place.open(&sim, 2 * MIB);
        place.fail_after(0, Fate::TimeOut);
        let count = fill_until_refused(&data);
        assert_fails(db.close(), ErrorKind::Io);
        assert_fails(Db::open(PATH, place.remote(&sim, 2 * MIB)), ErrorKind::Io);
        place.objects.clear_hook();
        assert_filled(&place.open(&sim, 2 * MIB).1, 0..count, 1000);
    }
}

#[test]
fn an_outage_from_any_request_of_a_life_on_loses_and_leaks_nothing() {
    for fate in [Fate::TimeOut, Fate::LoseAnswer] {
        for count in 0.. {
            let (place, sim) = (Place::simulated(), machine());
            place.publish_filled(0..10, 100);
            place.fail_after(count, fate);
            let mut keys = 10;
            let lived =
                Db::open(PATH, place.remote(&sim, MIB)).map(with_data).and_then(|(db, data)| {
                    fill(&data, 10..20, 100);
                    keys = 20;
                    data.compact()?;
                    db.close()
                });
            place.objects.clear_hook();
            let (db, data) = place.open(&sim, MIB);
            assert_filled(&data, 0..keys, 100);
            db.wait_idle().unwrap();
            place.store.collect().unwrap();
            assert_eq!(place.stored_bytes(), stats(&db).disk_bytes);
            place.store.release_database(NAME).unwrap();
            place.assert_empty();
            if lived.is_ok() {
                break;
            }
        }
    }
}
