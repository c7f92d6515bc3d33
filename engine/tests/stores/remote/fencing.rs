//! One writer to a name.

use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use tarndb::{Db, ErrorKind};

use crate::place::*;
use crate::support::*;

#[test]
fn a_writer_that_wakes_after_a_takeover_and_a_collection_is_fenced_and_harms_nothing() {
    let (place, sim) = (Place::plain(), machine());
    let (old, stale) = place.open(&sim, MIB);
    fill(&stale, 0..500, 1000);
    old.publish().unwrap();

    let successor = place.other_process();
    let (new, data) = successor.open(&machine(), MIB);
    fill(&data, 500..600, 1000);
    new.wait_idle().unwrap();
    successor.store.collect().unwrap();
    let before = place.objects.paths();

    sim.clock.advance(Duration::from_secs(365 * 86_400));
    stale.delete_range(..).unwrap();
    fill(&stale, 0..10, 10);
    assert_mentions(&assert_fails(old.publish(), ErrorKind::Fenced), &[NAME]);
    assert_fails(old.checkpoint().and_then(|it| place.store.save(&it)), ErrorKind::Fenced);
    assert_fails(stale.put("key", "value"), ErrorKind::Fenced);
    assert_eq!(requests(&old, || sim.idle_for(Duration::from_secs(60))), 0);
    assert_fails(old.close(), ErrorKind::Fenced);

    assert_eq!(place.objects.paths(), before);
    new.publish().unwrap();
    assert_filled(&place.open(&machine(), MIB).1, 0..600, 1000);
}

#[test]
fn a_writer_with_nothing_new_is_fenced_too() {
    let place = Place::plain();
    for act in [
        |_: &Place, db: &Db| db.publish(),
        |place: &Place, db: &Db| place.store.save(&db.checkpoint()?).map(drop),
    ] {
        let (old, _) = place.open(&machine(), MIB);
        old.wait_idle().unwrap();
        let _successor = place.open(&machine(), MIB);
        assert_fails(act(&place, &old), ErrorKind::Fenced);
    }
}

#[test]
fn a_takeover_at_any_request_of_a_publish_has_its_writes_or_fences_it() {
    for count in 0..20 {
        let (place, successor) = (Place::simulated(), Arc::new(Mutex::new(None)));
        let (old, data) = place.open(&machine(), MIB);
        fill(&data, 0..10, 100);
        old.publish().unwrap();
        fill(&data, 10..20, 100);
        data.compact().unwrap();

        let (other, opened, due) =
            (place.other_process(), successor.clone(), place.objects.requests() + count);
        place.before(
            move |it| it.index == due,
            move || {
                let (db, _) = other.open(&machine(), MIB);
                db.wait_idle().unwrap();
                other.store.collect().unwrap();
                *opened.lock().unwrap() = Some(db);
            },
        );
        let published = old.publish();
        place.objects.clear_hook();
        drop((old, data));
        let taken = successor.lock().unwrap().take();
        taken.into_iter().for_each(|db| db.close().unwrap());

        let (db, data) = place.open(&machine(), MIB);
        let is_whole = published.is_ok() || data.get(key(10)).unwrap().is_some();
        assert_filled(&data, 0..if is_whole { 20 } else { 10 }, 100);
        assert!(published.err().is_none_or(|error| error.kind() == ErrorKind::Fenced));
        db.close().unwrap();
        place.store.release_database(NAME).unwrap();
        place.assert_empty();
    }
}

#[test]
fn a_put_that_lands_but_reports_failure_is_not_taken_for_a_rival() {
    let (place, lost) = (Place::hooked(), Mutex::new(std::collections::HashSet::new()));
    place.objects.set_hook(move |request| match request.kind {
        RequestKind::Put if lost.lock().unwrap().insert(request.path.to_owned()) => {
            Fate::LoseAnswer
        }
        _ => Fate::Succeed,
    });
    place.publish_filled(0..100, 100);
    assert_filled(&place.open(&machine(), MIB).1, 0..100, 100);
    assert_eq!(place.store.traffic().failures * 2, place.store.traffic().puts);
}

#[test]
fn of_writers_that_open_at_once_at_most_one_goes_on() {
    let (place, start) = (Place::plain(), Barrier::new(4));
    place.publish_filled(0..10, 100);
    for _ in 0..3 {
        let open = |sim: Sim| {
            start.wait();
            Db::open(PATH, place.remote(&sim, MIB))
        };
        let opened = std::thread::scope(|scope| {
            let threads = [(); 4].map(|()| machine()).map(|sim| scope.spawn(|| open(sim)));
            threads.map(|thread| thread.join().unwrap())
        });
        let published = opened.iter().map(|db| db.clone()?.publish());
        let failures: Vec<_> = published.filter_map(Result::err).collect();
        assert!(
            failures.len() >= 3 && failures.iter().all(|it| it.kind() == ErrorKind::Fenced),
            "{failures:?}"
        );
    }
    assert_filled(&place.open(&machine(), MIB).1, 0..10, 100);
}

#[test]
fn an_old_folder_follows_the_name_unless_that_would_lose_its_writes() {
    let (place, sim) = (Place::plain(), machine());
    let (db, data) = place.open(&sim, MIB);
    fill(&data, 0..10, 100);
    let killed = sim.killed();
    db.close().unwrap();
    place.publish_filled(10..20, 100);
    assert_fails(Db::open(PATH, place.remote(&killed, MIB)), ErrorKind::Fenced);
    assert_filled(&place.open(&sim, MIB).1, 0..20, 100);
}
