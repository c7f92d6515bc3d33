//! Work that overlaps: at chosen requests, and on real threads.

use std::sync::Barrier;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use tarndb::{Batch, Db, ErrorKind, Result};

use crate::place::*;
use crate::support::*;

#[test]
fn a_save_is_whole_when_what_it_shares_with_is_deleted_at_any_request() {
    let (db, data) = machine().open_data();
    fill(&data, 0..10, 100);
    for count in 0..12 {
        let place = Place::hooked();
        let other = place.other_process();
        let old = other.save(&db);
        place.before(move |it| it.index == count, move || other.store.delete(old).unwrap());
        assert_filled(&place.restore(place.save(&db)).1, 0..10, 100);
        assert_eq!(place.parts().len(), 1);
    }
}

#[test]
fn a_delete_spares_what_a_save_comes_to_share_at_any_request() {
    let (db, data) = machine().open_data();
    fill(&data, 0..10, 100);
    for count in 0..10 {
        let place = Place::hooked();
        let (other, db) = (place.other_process(), db.clone());
        let old = other.save(&db);
        place.before(move |it| it.index == count, move || _ = other.save(&db));
        place.store.delete(old).unwrap();
        assert_filled(&place.restore(place.ids()[0]).1, 0..10, 100);
        assert_eq!(place.parts().len(), 1);
    }
}

#[test]
fn a_restore_whose_checkpoint_is_deleted_at_any_request_is_whole_or_not_found() {
    for is_remote in [false, true] {
        let mut whole = 0;
        for count in 0..14 {
            let (place, sim) = (Place::simulated(), machine());
            let other = place.other_process();
            let id = other.save_filled(0..10, 5000);
            place.before(move |it| it.index == count, move || other.store.delete(id).unwrap());
            let options = if is_remote { place.remote(&sim, MIB) } else { sim.options() };
            match place.store.restore(id, PATH, options) {
                Ok(db) => {
                    assert_filled(&family(&db, "data"), 0..10, 5000);
                    whole += 1;
                }
                refused => {
                    assert_fails(refused, ErrorKind::NotFound);
                    place.assert_empty();
                }
            }
        }
        assert!(whole > 0);
    }
}

#[test]
fn overlapping_saves_upload_a_shared_file_once() {
    let (place, (db, data)) = (Place::plain(), machine().open_data());
    fill(&data, 0..1000, 1000);
    let (checkpoint, start) = (db.checkpoint().unwrap(), Barrier::new(3));
    let save = || {
        start.wait();
        place.store.save(&checkpoint).unwrap().uploaded_bytes
    };
    let uploaded =
        thread::scope(|scope| [(); 3].map(|()| scope.spawn(save)).map(|it| it.join().unwrap()));
    assert_eq!((uploaded.iter().sum::<u64>(), place.ids().len()), (stats(&db).disk_bytes, 3));
}

/// Sets one key in each of two families to `round`, at once.
fn write_round(db: &Db, round: usize) -> Result<()> {
    let mut batch = Batch::new();
    for name in ["left", "right"] {
        batch.put(&db.family(name, Default::default())?, key(round % 50), noise(round, 100));
    }
    db.write(&batch)
}

fn assert_consistent(db: &Db) {
    assert!(scan(family(db, "left").cursor()) == scan(family(db, "right").cursor()));
}

#[test]
fn threads_that_write_save_restore_delete_and_collect_lose_and_leak_nothing() {
    for is_remote in [false, true] {
        let (place, sim, is_over) = (Place::plain(), machine().threaded(), AtomicBool::new(false));
        let db = if is_remote { place.open(&sim, MIB).0 } else { sim.open() };
        let save = |first: usize| {
            // A remote database shares its objects only through the store that it was opened with.
            let other = place.other_process();
            let store = if is_remote { &place.store } else { &other.store };
            for round in first..first + 10 {
                (0..20).for_each(|step| write_round(&db, 20 * round + step).unwrap());
                let id = match store.save(&db.checkpoint().unwrap()) {
                    Ok(saved) => saved.id,
                    // A save cannot tell a delete right after its commit from a release.
                    Err(error) if error.to_string().contains("released") => continue,
                    Err(error) => panic!("{error}"),
                };
                match store.restore(id, PATH, machine().options()) {
                    Ok(copy) => assert_consistent(&copy),
                    gone => _ = assert_fails(gone, ErrorKind::NotFound),
                }
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                let other = place.other_process();
                while !is_over.load(Relaxed) {
                    other.store.keep_last(2).unwrap();
                    other.store.collect().unwrap();
                }
            });
            let savers = [0, 100, 200].map(|first| scope.spawn(move || save(first)));
            let ended = savers.map(|saver| saver.join());
            is_over.store(true, Relaxed);
            assert!(ended.iter().all(|end| end.is_ok()));
        });
        place.ids().into_iter().for_each(|id| assert_consistent(&place.restore(id).0));
        db.close().unwrap();
        _ = place.store.release_database(NAME);
        place.store.keep_last(0).unwrap();
        place.store.collect().unwrap();
        place.assert_empty();
    }
}

#[test]
fn work_that_races_a_close_and_a_dropped_family_succeeds_or_is_told_so() {
    for round in 0..24 {
        let (place, sim, start) = (Place::simulated(), machine().threaded(), Barrier::new(5));
        let (db, data) = if round % 2 == 0 { place.open(&sim, MIB) } else { sim.open_data() };
        fill(&data, 0..300, 1000);
        family(&db, "gone").put("key", "value").unwrap();
        let until_closed = |work: &dyn Fn() -> Result<()>| {
            start.wait();
            let failure = std::iter::repeat_with(work).find(Result::is_err).unwrap();
            assert_fails(failure, ErrorKind::Closed);
        };
        let save = || place.store.save(&db.checkpoint()?).map(drop);
        let read = || try_scan(data.cursor()).map(|entries| assert_eq!(entries.len(), 300));
        let export = || db.export_savepoint(std::io::sink()).map(|keys| assert!(keys >= 300));
        thread::scope(|scope| {
            scope.spawn(|| until_closed(&save));
            scope.spawn(|| until_closed(&read));
            scope.spawn(|| until_closed(&export));
            scope.spawn(|| until_closed(&|| write_round(&db, round)));
            start.wait();
            (0..round / 4).for_each(|_| db.flush().unwrap());
            db.drop_family("gone").unwrap();
            db.close().unwrap();
        });
        for id in place.ids().into_iter().rev().take(2) {
            let (copy, data) = place.restore(id);
            assert_consistent(&copy);
            assert_gets(&data, 0..300, 1000);
        }
    }
}
