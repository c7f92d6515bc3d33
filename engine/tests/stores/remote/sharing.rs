//! Objects that a live database, its readers and its checkpoints have in common.

use std::time::Duration;

use tarndb::ErrorKind;

use crate::place::*;
use crate::support::*;

#[test]
fn a_checkpoint_uploads_only_what_is_unsent() {
    let place = Place::plain();
    let (db, data) = place.open(&machine(), 16 * MIB);
    fill(&data, 0..1000, 1000);
    db.wait_idle().unwrap();
    assert_eq!(place.store.save(&db.checkpoint().unwrap()).unwrap().uploaded_bytes, 0);
    fill(&data, 1000..1010, 1000);
    let saved = place.store.save(&db.checkpoint().unwrap()).unwrap();
    assert!((10_000..12_000).contains(&saved.uploaded_bytes));
    db.publish().unwrap();
    assert_eq!(place.stored_bytes(), saved.total_bytes);

    place.store.release_database(NAME).unwrap();
    assert_fails(db.publish(), ErrorKind::Fenced);
    assert_filled(&place.restore(saved.id).1, 0..1010, 1000);
}

#[test]
fn a_checkpoint_can_go_to_another_store_but_be_shared_only_in_its_own() {
    let (place, elsewhere) = (Place::plain(), Place::plain());
    let (db, data) = place.open(&machine(), MIB);
    fill(&data, 0..2000, 1000);
    let id = elsewhere.save(&db);
    assert_filled(&elsewhere.restore(id).1, 0..2000, 1000);
    let refused = elsewhere.store.restore(id, PATH, place.remote(&machine(), MIB));
    assert_fails(refused, ErrorKind::InvalidInput);
}

#[test]
fn a_restored_database_outlives_its_checkpoint_and_what_a_dead_one_held_can_be_released() {
    let (place, sim) = (Place::hooked(), machine());
    let (id, dying) = (place.save_filled(0..1000, 1000), place.other_process());
    let (_db, data) = with_data(dying.store.restore(id, PATH, dying.remote(&sim, MIB)).unwrap());
    place.store.delete(id).unwrap();
    assert_eq!(place.store.collect().unwrap().objects, 0);
    assert_filled(&data, 0..1000, 1000);

    fill(&data, 1000..2000, 1000);
    dying.fail_after(0, Fate::Deny);
    assert_eq!(place.store.databases().unwrap(), [NAME]);
    place.store.release_database(NAME).unwrap();
    place.assert_empty();
    assert_fails(place.store.release_database(NAME), ErrorKind::NotFound);
}

#[test]
fn a_cursor_keeps_its_objects_through_compaction_time_and_collection() {
    let (place, sim) = (Place::plain(), machine());
    place.publish_filled(0..3000, 1000);
    let (db, data) = place.open(&sim, MIB);
    let mut cursor = data.cursor();
    assert_eq!(next_key(&mut cursor), Some(key(0)));
    data.delete_range(..).unwrap();
    data.compact().unwrap();
    sim.clock.advance(Duration::from_secs(30 * 86_400));
    db.wait_idle().unwrap();
    place.other_process().store.collect().unwrap();

    assert_eq!(keys_of(cursor), keys(1..3000));
    sim.idle_for(Duration::from_secs(10));
    assert_eq!(place.parts(), [""; 0]);
}

#[test]
fn the_store_holds_no_more_than_a_settled_database_needs() {
    let place = Place::plain();
    let (db, data) = place.open(&machine(), 2 * MIB);
    for _ in 0..4 {
        fill(&data, shuffled(1000), 1000);
        db.publish().unwrap();
    }
    db.wait_idle().unwrap();
    assert_eq!(place.stored_bytes(), stats(&db).disk_bytes);
    assert_eq!(place.objects.paths().len() - place.parts().len(), 3, "a claim, a state and a pin");
}

#[test]
fn a_save_during_an_upload_succeeds_although_older_objects_were_removed_from_outside() {
    let place = Place::hooked();
    let (db, data) = place.open(&machine(), 16 * MIB);
    fill(&data, 0..100, 999);
    let (old, handed_over) = (place.save(&db), place.parts());
    fill(&data, 0..100, 1000);
    data.compact().unwrap();
    handed_over.iter().for_each(|part| assert!(place.objects.remove(part)));

    let (store, checkpoint) = (place.store.clone(), db.checkpoint().unwrap());
    let (started, saver) = std::sync::mpsc::channel();
    place.before(
        |it| it.kind == RequestKind::Put && is_part(it.path),
        move || {
            started.send(std::thread::spawn(move || store.save(&checkpoint))).unwrap();
        },
    );
    db.publish().unwrap();
    let saved = saver.recv().unwrap().join().unwrap().unwrap();
    place.store.delete(old).unwrap();
    assert_filled(&place.restore(saved.id).1, 0..100, 1000);
    assert_eq!(place.stored_bytes(), saved.total_bytes);
}
