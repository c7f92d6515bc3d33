//! Saves, restores and deletes on a store that fails.

use std::collections::HashSet;
use std::sync::Mutex;

use tarndb::{Checkpoint, ErrorKind};

use crate::place::*;
use crate::support::*;

/// Two checkpoints, of 10 and 40 keys, of which the second has the first's file and three more.
fn two_checkpoints() -> [Checkpoint; 2] {
    let (db, data) = machine().open_data();
    let take = |start| {
        fill(&data, start..start + 10, 100);
        let checkpoint = db.checkpoint().unwrap();
        checkpoint.wait().map(|()| checkpoint).unwrap()
    };
    let [first, _, _, last] = [0, 10, 20, 30].map(take);
    [first, last]
}

/// Clears up as an operator does who knows that nothing is running.
fn release_and_collect(place: &Place) {
    for unfinished in place.store.collect().unwrap().unfinished {
        place.store.release(unfinished.id).unwrap();
    }
    assert_eq!(place.store.collect().unwrap().unfinished, []);
}

#[test]
fn requests_that_fail_once_are_repeated_and_counted() {
    for fate in [Fate::TimeOut, Fate::Throttle, Fate::LoseAnswer] {
        let (place, failed) = (Place::hooked(), Mutex::new(HashSet::new()));
        place.objects.set_hook(move |request| {
            let is_new =
                failed.lock().unwrap().insert((request.kind as u8, request.path.to_owned()));
            if is_new { fate } else { Fate::Succeed }
        });
        let id = place.store.save(&two_checkpoints()[1]).unwrap().id;
        assert_eq!(place.ids(), [id]);
        assert_filled(&place.restore(id).1, 0..40, 100);
        place.store.delete(id).unwrap();
        place.assert_empty();
        assert!(place.store.traffic().failures > 10);
    }
}

#[test]
fn retries_are_bounded_and_a_refusal_gets_none() {
    let place = Place::simulated();
    for (fate, attempts, why) in
        [(Fate::Throttle, RETRIES + 1, "Slow Down"), (Fate::Deny, 1, "403")]
    {
        let before = place.objects.requests();
        place.fail_after(0, fate);
        let message = assert_fails(place.store.list(), ErrorKind::Io);
        assert_mentions(&message, &["the simulated store", why]);
        assert_eq!(place.objects.requests() - before, u64::from(attempts));
    }
}

#[test]
fn a_save_of_which_any_one_request_is_refused_takes_back_what_it_wrote() {
    let [old, new] = two_checkpoints();
    for count in 0.. {
        let place = Place::simulated();
        place.store.save(&old).unwrap();
        let (before, refused) = (place.objects.paths(), place.objects.requests() + count);
        place
            .objects
            .set_hook(move |it| if it.index == refused { Fate::Deny } else { Fate::Succeed });
        if place.store.save(&new).is_ok() {
            return assert!(count > 6 && place.objects.requests() <= refused);
        }
        assert_eq!(place.objects.paths(), before);
    }
}

#[test]
fn what_a_save_leaves_in_an_outage_goes_with_the_next_save() {
    let [old, new] = two_checkpoints();
    for fate in [Fate::TimeOut, Fate::LoseAnswer] {
        for count in 0.. {
            let place = Place::simulated();
            place.fail_after(count, fate);
            if place.store.save(&new).is_ok() {
                break;
            }
            place.objects.clear_hook();
            let id = place.store.save(&old).unwrap().id;
            assert_eq!((place.ids(), place.file_names()), (vec![id], file_names(&old)));
            place.store.delete(id).unwrap();
            place.assert_empty();
        }
    }
}

#[test]
fn what_a_process_leaves_that_dies_at_any_request_can_be_collected() {
    let [old, new] = two_checkpoints();
    for count in 0.. {
        let place = Place::simulated();
        let (kept, dying) = (place.store.save(&old).unwrap().id, place.other_process());
        dying.fail_after(count, Fate::Deny);
        let lived = dying.store.save(&new).and_then(|saved| {
            dying.store.restore(saved.id, PATH, machine().options())?;
            dying.store.delete(saved.id)
        });
        release_and_collect(&place);
        for id in place.ids().into_iter().filter(|id| *id != kept) {
            assert_filled(&place.restore(id).1, 0..40, 100);
            place.store.delete(id).unwrap();
        }
        assert_eq!(place.file_names(), file_names(&old));
        assert_filled(&place.restore(kept).1, 0..10, 100);
        place.store.delete(kept).unwrap();
        place.assert_empty();
        if lived.is_ok() {
            break;
        }
    }
}

#[test]
fn a_save_that_is_released_at_any_request_is_fenced_and_leaves_nothing() {
    let ([_, checkpoint], mut fenced) = (two_checkpoints(), 0);
    for count in 0..12 {
        let place = Place::simulated();
        let operator = place.other_process();
        place.before(move |it| it.index == count, move || release_and_collect(&operator));
        let saved = place.store.save(&checkpoint);
        place.objects.clear_hook();
        match saved {
            Ok(saved) => assert_filled(&place.restore(saved.id).1, 0..40, 100),
            refused => {
                assert_fails(refused, ErrorKind::Fenced);
                place.assert_empty();
                fenced += 1;
            }
        }
    }
    assert!(fenced >= 4);
}

#[test]
fn a_restore_that_meets_an_outage_at_any_request_leaves_no_files_and_can_be_repeated() {
    for is_remote in [false, true] {
        for count in 0.. {
            let (place, sim) = (Place::simulated(), machine());
            let id = place.save_filled(0..10, 5000);
            let options = || if is_remote { place.remote(&sim, MIB) } else { sim.options() };
            place.fail_after(count, Fate::TimeOut);
            let restored = place.store.restore(id, PATH, options());
            place.objects.clear_hook();
            if restored.is_ok() {
                break;
            }
            assert_fails(restored, ErrorKind::Io);
            assert!(sim.disk.files().is_empty(), "{:?}", sim.disk.files());
            // The store may have the name although its answer was lost.
            _ = place.store.release_database(NAME);
            let copy = place.store.restore(id, PATH, options()).unwrap();
            assert_filled(&family(&copy, "data"), 0..10, 5000);
        }
    }
}
