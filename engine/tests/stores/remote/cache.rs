//! The disk cache: what it fetches, what it keeps, and what it makes of damage.

use std::time::Duration;

use tarndb::ErrorKind;
use tarndb_io::sim::{CallKind, Fault};

use crate::place::*;
use crate::support::*;

const KEYS: usize = 3000;

fn published() -> Place {
    let place = Place::plain();
    place.publish_filled(0..KEYS, 1000);
    place
}

/// A machine whose memory holds little, so that reads reach the disk cache.
fn small_machine() -> Sim {
    machine().budget(MIB)
}

#[test]
fn a_point_read_fetches_little_and_only_once() {
    let place = published();
    let (db, data) = place.open(&small_machine(), 16 * MIB);
    assert_at_most(stats(&db).remote.unwrap().traffic.bytes_read, 10_000);
    assert_at_most(bytes_fetched(&db, || assert_gets(&data, [100], 1000)), 100_000);
    assert_at_most(bytes_fetched(&db, || assert_gets(&data, [200], 1000)), 2 * 16 * KIB as u64);
    assert_gets(&data, 0..KEYS, 1000);
    assert_eq!(requests(&db, || assert_filled(&data, 0..KEYS, 1000)), 0);
}

#[test]
fn a_scan_fetches_in_large_pieces_and_each_byte_once() {
    let place = published();
    for has_threads in [false, true] {
        for is_backward in [false, true] {
            let sim = if has_threads { machine().threaded() } else { machine() };
            let (db, data) = place.open(&sim, 64 * MIB);
            let cursor = if is_backward { data.cursor().rev() } else { data.cursor() };
            // Without threads nothing is fetched in the background, and a request is of one window.
            let most = if has_threads { 40 } else { 120 };
            assert_at_most(requests(&db, || assert_eq!(scan(cursor).len(), KEYS)), most);
            assert_at_most(
                stats(&db).remote.unwrap().traffic.bytes_read,
                stats(&db).disk_bytes + 10_000,
            );
        }
    }
}

#[test]
fn the_cache_warms_in_the_background() {
    let (place, sim) = (Place::plain(), small_machine());
    let id = place.save_filled(0..KEYS, 1000);
    let (db, data) =
        with_data(place.store.restore(id, PATH, place.remote(&sim, 16 * MIB)).unwrap());
    assert_eq!(stats(&db).remote.unwrap().cache_bytes, 0);
    sim.idle_for(Duration::from_secs(2));
    assert_eq!(requests(&db, || assert_filled(&data, 0..KEYS, 1000)), 0);
}

#[test]
fn what_was_written_is_cached_and_stays_so_through_a_restart_or_a_kill() {
    let (place, sim) = (Place::plain(), small_machine());
    let (db, data) = place.open(&sim, 16 * MIB);
    fill(&data, 0..KEYS, 1000);
    db.wait_idle().unwrap();
    assert_eq!(requests(&db, || assert_filled(&data, 0..KEYS, 1000)), 0);
    let killed = sim.killed();
    db.close().unwrap();
    for sim in [killed, sim] {
        let (db, data) = place.open(&sim, 16 * MIB);
        assert_eq!(requests(&db, || assert_filled(&data, 0..KEYS, 1000)), 0);
    }
}

#[test]
fn cache_files_that_are_damaged_cut_swapped_or_deleted_are_misses() {
    let place = published();
    let harms: [fn(&Sim, &[std::path::PathBuf]); 4] = [
        |sim, files| {
            for (file, offset) in
                files.iter().flat_map(|it| (0..200).map(move |n| (it, n * n * 13)))
            {
                sim.disk.flip(file, offset, 1).unwrap();
            }
        },
        |sim, files| files.iter().for_each(|file| sim.disk.truncate(file, 10_000).unwrap()),
        |sim, files| {
            sim.disk
                .overwrite(&files[0], 4096, &sim.disk.read_file(&files[1]).unwrap()[4096..])
                .unwrap()
        },
        |sim, files| files.iter().step_by(2).for_each(|file| sim.disk.delete(file).unwrap()),
    ];
    for (harm, restarts) in harms.into_iter().flat_map(|harm| [(harm, false), (harm, true)]) {
        let sim = small_machine();
        let (mut db, mut data) = place.open(&sim, 16 * MIB);
        assert_eq!(scan(data.cursor()).len(), KEYS);
        harm(&sim, &sim.files(".cache"));
        if restarts {
            db.close().unwrap();
            (db, data) = place.open(&sim, 16 * MIB);
        }
        let values = data.get_many(&keys((0..KEYS).step_by(50))).unwrap();
        assert!(
            values
                .iter()
                .zip((0..).step_by(50))
                .all(|(it, n)| it.as_deref() == Some(&noise(n, 1000)))
        );
        assert_filled(&data, 0..KEYS, 1000);
        assert_eq!(requests(&db, || assert_filled(&data, 0..KEYS, 1000)), 0);
    }
}

#[test]
fn a_cache_that_cannot_be_written_or_read_fails_no_read() {
    let place = Place::simulated();
    place.publish_filled(0..1000, 1000);
    for call in [CallKind::Create, CallKind::Write, CallKind::Read] {
        let sim = small_machine();
        let (_db, data) = place.open(&sim, 16 * MIB);
        sim.disk.inject(Fault::error(ErrorKind::Io).on(call).suffix(".cache").forever());
        assert_filled(&data, 0..1000, 1000);
    }
}

#[test]
fn hot_pieces_and_indexes_outlast_a_flood_of_others() {
    let (place, sim) = (published(), small_machine());
    let (db, data) = place.open(&sim, 2 * MIB);
    assert_gets(&data, (0..KEYS).step_by(100), 1000);
    assert_eq!(scan(data.cursor()).len(), KEYS);
    db.close().unwrap();
    // Memory is empty now, so each request beyond one for a key is for an index or filter.
    let (db, data) = place.open(&sim.budget(MIB), 2 * MIB);
    assert_at_most(requests(&db, || assert_gets(&data, [50], 1000)), 1);
}

#[test]
fn the_pieces_of_a_file_that_is_gone_make_room_for_others() {
    let (place, sim) = (Place::plain(), small_machine());
    let (db, data) = place.open(&sim, 32 * MIB);
    for _ in 0..8 {
        data.delete_range(..).unwrap();
        fill(&data, 0..1000, 1000);
        db.wait_idle().unwrap();
    }
    assert_at_most(stats(&db).remote.unwrap().cache_bytes, 4 * MIB as u64);
}

#[test]
fn an_object_that_is_damaged_cut_or_missing_is_corrupt_and_named() {
    let place = Place::hooked();
    place.publish_filled(0..100, 1000);
    let [part] = place.parts().try_into().unwrap();
    let sound = place.objects.read(&part).unwrap();
    let flipped = sound.iter().map(|byte| !byte).collect();
    for damaged in [Some(flipped), Some(sound[..sound.len() - 1].to_vec()), Some(vec![0]), None] {
        let (_db, data) = place.open(&machine(), MIB);
        assert!(match damaged {
            Some(bytes) => place.objects.write(&part, bytes),
            None => place.objects.remove(&part),
        });
        assert_mentions(&assert_fails(data.get(key(5)), ErrorKind::Corruption), &[&part]);
        assert_fails(try_scan(data.cursor()), ErrorKind::Corruption);
        assert!(place.objects.write(&part, sound.clone()));
        assert_filled(&data, 0..100, 1000);
    }
}
