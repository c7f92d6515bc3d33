//! What a save uploads, and how.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use tarndb::{Db, ErrorKind, Progress, Transfer};

use crate::place::*;
use crate::support::*;

/// A database of `count` files.
fn in_files(sim: &Sim, count: usize, keys_each: usize) -> Db {
    let db = sim.open();
    for number in 0..count {
        fill(&family(&db, &key(number)), 0..keys_each, 1000);
        db.flush().unwrap();
    }
    db
}

#[test]
fn a_save_uploads_only_the_files_that_the_store_lacks() {
    let (place, (db, data)) = (Place::plain(), machine().open_data());
    fill(&data, 0..1000, 1000);
    let first = place.store.save(&db.checkpoint().unwrap()).unwrap();
    assert_eq!(
        (first.uploaded_bytes, first.total_bytes),
        (place.stored_bytes(), stats(&db).disk_bytes)
    );

    fill(&data, 1000..1010, 1000);
    let other = place.other_process();
    let second = other.store.save(&db.checkpoint().unwrap()).unwrap();
    assert_eq!(second.uploaded_bytes, second.total_bytes - first.total_bytes);
    assert_at_most(other.store.traffic().bytes_written, 20_000);
    assert_filled(&place.restore(first.id).1, 0..1000, 1000);

    let (copy, _) = place.restore(second.id);
    assert_eq!(place.store.save(&copy.checkpoint().unwrap()).unwrap().uploaded_bytes, 0);
}

#[test]
fn a_file_that_was_removed_from_the_store_is_uploaded_again() {
    let (place, (db, data)) = (Place::plain(), machine().open_data());
    fill(&data, 0..100, 100);
    place.save(&db);
    assert!(place.objects.remove(&place.parts()[0]));
    assert_filled(&place.restore(place.save(&db)).1, 0..100, 100);
}

#[test]
fn a_damaged_local_file_is_not_saved() {
    let (place, sim) = (Place::plain(), machine());
    let checkpoint = in_files(&sim, 3, 10).checkpoint().unwrap();
    let file = checkpoint.files().unwrap().remove(1);
    sim.disk.flip(file.path().unwrap(), 500, 1).unwrap();
    let message = assert_fails(place.store.save(&checkpoint), ErrorKind::Corruption);
    assert_mentions(&message, &[file.name()]);
    place.assert_empty();
}

#[test]
fn two_restores_of_one_checkpoint_never_confuse_their_files() {
    let (place, sim) = (Place::plain(), machine());
    let origin = place.save_filled(0..100, 100);
    // One path, one cache, and files of equal size.
    let saved = ["left", "rite"].map(|word| {
        let options = machine().options().budget(sim.budget.clone());
        let (db, data) = with_data(place.store.restore(origin, PATH, options).unwrap());
        data.put("side", word).unwrap();
        (place.store.save(&db.checkpoint().unwrap()).unwrap(), word, data)
    });
    assert_eq!(saved[0].0.uploaded_bytes, saved[1].0.uploaded_bytes);
    for (saved, word, data) in saved {
        assert_value(&data, "side", word);
        let copy = place.store.restore(saved.id, word, sim.options()).unwrap();
        assert_value(&family(&copy, "data"), "side", word);
    }
}

#[test]
fn round_trips_do_not_grow_with_the_number_of_files() {
    let round_trips = |files| {
        let (place, measure) = Wire::to(&Place::simulated());
        let db = in_files(&machine(), files, 1);
        let saving = measure(&mut || _ = place.save(&db));
        let id = place.ids()[0];
        let restoring = measure(&mut || _ = place.restore(id));
        assert!(saving.most_in_flight >= files && restoring.most_in_flight >= files);
        (saving.round_trips, restoring.round_trips)
    };
    assert_eq!(round_trips(2), round_trips(24));
}

#[test]
fn a_save_holds_no_more_memory_than_it_is_given_and_counts_that_in_the_budget() {
    let ((place, measure), sim) = (Wire::to(&Place::simulated()), machine());
    let checkpoint = in_files(&sim, 12, 250).checkpoint().unwrap();
    let (budget, peak) = (sim.budget.clone(), Arc::new(AtomicUsize::new(0)));
    let (before, seen) = (budget.usage().used, peak.clone());
    let transfer = Transfer::default()
        .memory_bytes(MIB)
        .on_progress(move |_| _ = seen.fetch_max(budget.usage().used, Relaxed));
    let wire = measure(&mut || _ = place.store.with_transfer(transfer.clone()).save(&checkpoint));
    assert_eq!((wire.most_in_flight, place.ids().len()), (4, 1));
    assert!((before + MIB / 2..before + MIB).contains(&peak.load(Relaxed)));
}

#[test]
fn progress_climbs_from_nothing_to_all_in_saves_verifications_and_restores() {
    let (place, reports) = (Place::plain(), Arc::new(Mutex::new(Vec::<Progress>::new())));
    let seen = reports.clone();
    let transfer = Transfer::default().on_progress(move |it| seen.lock().unwrap().push(it));
    let store = place.store.with_transfer(transfer);
    let saved = store.save(&in_files(&machine(), 5, 10).checkpoint().unwrap()).unwrap();
    let assert_climbed = || {
        let reports = std::mem::take(&mut *reports.lock().unwrap());
        let done: Vec<_> = reports.iter().map(|it| it.done_bytes).collect();
        assert!(reports.iter().all(|it| it.total_bytes == saved.total_bytes) && done.is_sorted());
        assert_eq!((done.len(), done[0], done[5]), (6, 0, saved.total_bytes));
    };
    assert_climbed();
    store.verify(saved.id).unwrap();
    assert_climbed();
    store.restore(saved.id, PATH, machine().options()).unwrap();
    assert_climbed();
}

#[test]
fn a_save_or_restore_that_is_cancelled_half_way_leaves_nothing() {
    let place = Place::plain();
    let cancelling = || {
        let transfer = Transfer::default().memory_bytes(1);
        let handle = transfer.clone();
        place.store.with_transfer(transfer.on_progress(move |progress| {
            if progress.done_bytes > 0 {
                handle.cancel();
            }
        }))
    };
    let checkpoint = in_files(&machine(), 5, 10).checkpoint().unwrap();
    assert_fails(cancelling().save(&checkpoint), ErrorKind::Closed);
    assert_at_most(place.store.traffic().bytes_written, 15_000);
    place.assert_empty();

    let (id, sim) = (place.store.save(&checkpoint).unwrap().id, machine());
    let before = place.objects.paths();
    assert_fails(cancelling().restore(id, PATH, sim.options()), ErrorKind::Closed);
    assert_eq!((sim.disk.files(), place.objects.paths()), (vec![], before));
}

#[test]
fn a_checkpoint_is_listed_only_once_it_is_whole() {
    let place = Place::hooked();
    let (observer, sightings) = (place.other_process(), Arc::new(AtomicUsize::new(0)));
    let seen = sightings.clone();
    place.objects.set_hook(move |_| {
        for id in observer.ids() {
            observer.store.verify(id).unwrap();
            seen.fetch_add(1, Relaxed);
        }
        Fate::Succeed
    });
    place.save(&in_files(&machine(), 3, 10));
    assert!((1..place.objects.requests() as usize).contains(&sightings.load(Relaxed)));
}

#[test]
fn a_file_of_several_parts_comes_back_whole() {
    let (place, (db, data)) = (Place::plain(), machine().open_data());
    fill(&data, 0..1, 9 * MIB);
    let id = place.save(&db);
    assert_eq!(place.parts().len(), place.file_names().len() + 2);
    assert_gets(&place.restore(id).1, 0..1, 9 * MIB);
    let lazy = place.store.restore(id, PATH, place.remote(&machine(), MIB)).unwrap();
    assert_gets(&family(&lazy, "data"), 0..1, 9 * MIB);
}
