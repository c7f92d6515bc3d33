//! A checkpoint without a store: its moment, its files, and databases made of them.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use tarndb::{Checkpoint, Db, ErrorKind, FamilyOptions, Options, Rebuild};
use tarndb_io::sim::{CallKind, Fault};

use crate::place::*;
use crate::support::*;

/// Copies the files of `checkpoint` to `folder` on `sim`, as a host would.
fn carry(checkpoint: &Checkpoint, sim: &Sim, folder: &str) {
    tarndb_io::FileSystem::create_dir(&sim.disk, folder.as_ref()).unwrap();
    for file in checkpoint.files().unwrap() {
        let mut bytes = Vec::new();
        file.reader().unwrap().read_to_end(&mut bytes).unwrap();
        assert_eq!(bytes.len() as u64, file.size());
        sim.disk.write_file(format!("{folder}/{}", file.name()), bytes).unwrap();
    }
}

fn rebuilt(checkpoint: &Checkpoint) -> Db {
    let sim = machine();
    carry(checkpoint, &sim, PATH);
    Rebuild::new(&[checkpoint.metadata().unwrap()], ..).unwrap().open(PATH, sim.options()).unwrap()
}

#[test]
fn taking_one_waits_for_no_flush_and_another_thread_can() {
    for durability in DURABILITIES {
        let (db, data) = machine().durability(durability).open_data();
        fill(&data, 0..1000, 100);
        let checkpoint = db.checkpoint().unwrap();
        assert!(!checkpoint.is_ready());
        assert_eq!(stats(&db).table_bytes_written, 0);
        std::thread::scope(|scope| scope.spawn(|| checkpoint.wait()).join()).unwrap().unwrap();
        assert!(checkpoint.is_ready());
        assert_filled(&family(&rebuilt(&checkpoint), "data"), 0..1000, 100);
    }
}

#[test]
fn nothing_that_happens_before_its_flush_reaches_it() {
    let (db, data) = machine().open_data();
    let (list, gone) = (db.family("list", lists()).unwrap(), family(&db, "gone"));
    fill(&data, 0..100, 10);
    list.merge("key", "a").unwrap();
    gone.put("key", "value").unwrap();
    let checkpoint = db.checkpoint().unwrap();

    fill(&data, 0..200, 11);
    data.delete_range(key(10)..key(20)).unwrap();
    list.merge("key", "b").unwrap();
    family(&db, "new").put("key", "value").unwrap();
    db.family("data", FamilyOptions::default().max_value_len(11)).unwrap();
    db.drop_family("gone").unwrap();
    data.compact().unwrap();

    let (copy, data) = with_data(rebuilt(&checkpoint));
    assert_eq!(copy.family_names().unwrap(), ["data", "gone", "list"]);
    assert_filled(&data, 0..100, 10);
    assert_value(&family(&copy, "list"), "key", "a");
    assert_value(&family(&copy, "gone"), "key", "value");
    data.put("long", [0; 12]).unwrap();
}

#[test]
fn a_flush_that_failed_is_tried_again_by_the_next_wait() {
    let sim = machine();
    let (db, data) = sim.open_data();
    fill(&data, 0..100, 10);
    let checkpoint = db.checkpoint().unwrap();
    sim.disk.inject(Fault::error(ErrorKind::NoSpace).on(CallKind::Write).forever());
    assert_fails(checkpoint.wait(), ErrorKind::NoSpace);
    sim.disk.clear_faults();
    assert_filled(&family(&rebuilt(&checkpoint), "data"), 0..100, 10);
}

#[test]
fn its_files_stay_until_it_is_dropped() {
    let sim = machine();
    let (db, data) = sim.open_data();
    fill(&data, 0..1000, 1000);
    let checkpoint = db.checkpoint().unwrap();
    data.delete_range(..).unwrap();
    data.compact().unwrap();
    assert_filled(&family(&rebuilt(&checkpoint), "data"), 0..1000, 1000);
    drop(checkpoint);
    db.wait_idle().unwrap();
    assert_at_most(sim.used_bytes(), 300 * KIB);
}

#[test]
fn databases_that_are_empty_in_memory_read_only_or_remote_have_checkpoints() {
    assert!(rebuilt(&machine().open().checkpoint().unwrap()).family_names().unwrap().is_empty());
    let (sim, place) = (machine(), Place::plain());
    let in_memory = Db::in_memory(Options::default()).unwrap();
    let (local, remote) = (sim.open(), place.open(&machine(), MIB).0);
    for db in [&in_memory, &local, &remote] {
        fill(&family(db, "data"), 0..100, 5000);
    }
    local.close().unwrap();
    remote.publish().unwrap();
    for db in [in_memory, Db::open(PATH, sim.options().read_only(true)).unwrap(), remote] {
        assert_filled(&family(&rebuilt(&db.checkpoint().unwrap()), "data"), 0..100, 5000);
        assert_filled(&Place::restore(&place, place.save(&db)).1, 0..100, 5000);
    }
}

#[test]
fn write_to_links_its_files_and_the_copy_goes_its_own_way() {
    let folder = tempfile::tempdir().unwrap();
    let (db, data) = with_data(Db::open(folder.path().join("db"), Options::default()).unwrap());
    fill(&data, 0..10, 5000);
    let (checkpoint, path) = (db.checkpoint().unwrap(), folder.path().join("copy"));
    checkpoint.write_to(&path).unwrap();
    for file in checkpoint.files().unwrap() {
        let inode = |path: &std::path::Path| path.metadata().unwrap().ino();
        assert_eq!(inode(&path.join(file.name())), inode(file.path().unwrap()));
    }
    assert_fails(checkpoint.write_to(&path), ErrorKind::Conflict);

    let (_copy, copied) = with_data(Db::open(&path, Options::default()).unwrap());
    assert_filled(&copied, 0..10, 5000);
    copied.delete_range(..).unwrap();
    copied.compact().unwrap();
    assert_filled(&data, 0..10, 5000);
}

#[test]
fn write_to_survives_power_loss_also_from_a_remote_database() {
    let place = Place::plain();
    for is_remote in [false, true] {
        let sim = machine();
        let (db, data) = if is_remote { place.open(&sim, MIB) } else { sim.open_data() };
        fill(&data, 0..2000, 1000);
        db.checkpoint().unwrap().write_to("copy").unwrap();
        for sim in sim.power_losses().take(3) {
            assert_filled(
                &family(&Db::open("copy", sim.options()).unwrap(), "data"),
                0..2000,
                1000,
            );
        }
    }
}

#[test]
fn a_rebuild_takes_files_from_other_folders_and_names_one_that_is_missing() {
    let (db, data) = machine().open_data();
    fill(&data, 0..100, 100);
    let (checkpoint, sim) = (db.checkpoint().unwrap(), machine());
    carry(&checkpoint, &sim, "carried");
    let rebuild = Rebuild::new(&[checkpoint.metadata().unwrap()], key(50)..).unwrap();

    let message = assert_fails(rebuild.open(PATH, sim.options()), ErrorKind::Corruption);
    assert_mentions(&message, &[&rebuild.files()[0].name]);
    let half = rebuild.open(PATH, sim.options().reuse_files_from("carried")).unwrap();
    assert_filled(&family(&half, "data"), 50..100, 100);
    assert!(Rebuild::new(&[checkpoint.metadata().unwrap()], "a"..).unwrap().files().is_empty());
}

#[test]
fn a_rebuild_can_open_as_a_remote_database() {
    let (db, data) = machine().open_data();
    fill(&data, 0..3000, 1000);
    let (checkpoint, sim, place) = (db.checkpoint().unwrap(), machine(), Place::plain());
    carry(&checkpoint, &sim, PATH);
    let rebuild = Rebuild::new(&[checkpoint.metadata().unwrap()], ..).unwrap();
    rebuild.open(PATH, place.remote(&sim, MIB)).unwrap().close().unwrap();
    assert_at_most(sim.used_bytes(), MIB);
    assert_filled(&place.open(&machine(), MIB).1, 0..3000, 1000);
}

#[test]
fn metadata_that_is_damaged_or_cut_anywhere_is_refused() {
    let (db, data) = machine().open_with(lists().ttl(Duration::from_secs(60)));
    fill(&data, 0..10, 10);
    let metadata = db.checkpoint().unwrap().metadata().unwrap();
    for offset in 0..metadata.len() {
        let mut flipped = metadata.clone();
        flipped[offset] ^= 0x10;
        assert_fails(Rebuild::new(&[flipped], ..), ErrorKind::Corruption);
        assert_fails(Rebuild::new(&[&metadata[..offset]], ..), ErrorKind::Corruption);
    }
}

#[test]
fn a_checkpoint_after_every_timer_keeps_files_and_metadata_few() {
    let sim = machine();
    let (db, timers) = with_data(Db::open(PATH, sim.options().max_open_files(8)).unwrap());
    for round in 0..5000 {
        timers.put(key(round + 3), "").unwrap();
        timers.delete(key(round)).unwrap();
        let checkpoint = db.checkpoint().unwrap();
        assert_at_most(checkpoint.files().unwrap().len(), 32);
        assert_at_most(checkpoint.metadata().unwrap().len(), 8 * KIB);
        sim.run_due_work();
    }
    assert_at_most(sim.disk.files().len(), 40);
    assert_eq!(keys_of(timers.cursor()), keys(5000..5003));
}
