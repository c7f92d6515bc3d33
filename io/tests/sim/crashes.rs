//! What survives a crash.

use std::collections::BTreeSet;

use tarndb_io::sim::{Crash, Effect, Fault, SECTOR_BYTES, SimDisk};
use tarndb_io::{FileSystem, LockMode};

use crate::{FILE, disk_with, outcomes, path};

#[test]
fn power_loss_leaves_each_sector_as_it_once_was() {
    let found = outcomes(|seed| {
        let (disk, file) = disk_with(seed, &[0; 2 * SECTOR_BYTES]);
        file.write_at(0, &[1; 2 * SECTOR_BYTES]).unwrap();
        file.write_at(0, &[2; 2 * SECTOR_BYTES]).unwrap();
        let bytes = disk.power_loss().read_file(FILE).unwrap();
        assert!(bytes.chunks(SECTOR_BYTES).all(|sector| sector == [sector[0]; SECTOR_BYTES]));
        (bytes[0], bytes[SECTOR_BYTES])
    });
    assert_eq!(found.len(), 9);
}

#[test]
fn writes_to_one_sector_survive_in_order() {
    let found = outcomes(|seed| {
        let (disk, file) = disk_with(seed, b"..");
        file.write_at(0, b"a").unwrap();
        file.write_at(1, b"b").unwrap();
        disk.power_loss().read_file(FILE).unwrap()
    });
    assert_eq!(found, [b"..", b"a.", b"ab"].map(Vec::from).into());
}

#[test]
fn power_loss_leaves_any_length_from_the_synced_one() {
    let found = outcomes(|seed| {
        let (disk, file) = disk_with(seed, b"kept");
        file.write_at(4, b"maybe").unwrap();
        let bytes = disk.power_loss().read_file(FILE).unwrap();
        assert!(bytes.starts_with(b"kept"));
        bytes.len()
    });
    assert_eq!(found, (4..=9).collect());
}

#[test]
fn power_loss_keeps_any_subset_of_unsynced_names() {
    let found = outcomes(|seed| {
        let (disk, _file) = disk_with(seed, b"");
        disk.create(path("db/a")).unwrap().sync().unwrap();
        disk.create(path("db/b")).unwrap();
        disk.remove(path(FILE)).unwrap();
        disk.power_loss().files()
    });
    assert_eq!(found.len(), 8);
}

#[test]
fn a_rename_is_atomic_and_durable_once_its_folder_is_synced() {
    let found = outcomes(|seed| {
        let (disk, _file) = disk_with(seed, b"old");
        let new = disk.create(path("db/new")).unwrap();
        new.write_at(0, b"new").unwrap();
        new.sync().unwrap();
        disk.rename(path("db/new"), path(FILE)).unwrap();
        let early = disk.crashed_copy(Crash::PowerLoss, seed);
        disk.sync_dir(path("db")).unwrap();
        assert_eq!(disk.power_loss().read_file(FILE).unwrap(), b"new");
        (early.read_file(FILE).unwrap(), early.files().len())
    });
    assert_eq!(found, [(b"old".into(), 1), (b"old".into(), 2), (b"new".into(), 1)].into());
}

#[test]
fn a_kill_keeps_the_page_cache_but_does_not_sync_it() {
    let found = outcomes(|seed| {
        let (disk, file) = disk_with(seed, b"old");
        file.write_at(0, b"new").unwrap();
        let next = disk.kill();
        assert_eq!(next.read_file(FILE).unwrap(), b"new");
        next.power_loss().read_file(FILE).unwrap()
    });
    assert_eq!(found, [b"old", b"new"].map(Vec::from).into());
}

#[test]
fn a_dead_process_cannot_touch_the_survivor() {
    for crash in [Crash::Kill, Crash::PowerLoss] {
        let (disk, file) = disk_with(0, b"kept");
        let reader = disk.open(path(FILE)).unwrap();
        let old_lock = disk.lock(path("db"), LockMode::Exclusive).unwrap();
        let next = disk.crash(crash);
        let _lock = next.lock(path("db"), LockMode::Exclusive).unwrap();
        drop(old_lock);

        assert!(file.write_at(0, b"late").is_err() && file.sync().is_err());
        assert!(file.appender(0).append(&[b"late"]).is_err());
        assert!(reader.read_at(0, &mut [0]).is_err() && disk.remove(path(FILE)).is_err());
        assert!(next.lock(path("db"), LockMode::Shared).is_err());
        assert_eq!(next.read_file(FILE).unwrap(), b"kept");
        assert_eq!((disk.crashed(), next.crashed()), (Some(crash), None));
    }
}

#[test]
fn an_injected_crash_strikes_its_call_and_is_not_softened_later() {
    let found = outcomes(|seed| {
        let (disk, file) = disk_with(seed, b"0");
        disk.inject(Fault::crash(Crash::PowerLoss).after(1).effect(Effect::None));
        file.write_at(0, b"1").unwrap();
        assert!(file.write_at(0, b"2").is_err());
        assert_eq!(disk.crashed(), Some(Crash::PowerLoss));
        disk.kill().read_file(FILE).unwrap()[0]
    });
    assert_eq!(found, BTreeSet::from(*b"01"));
}

#[test]
fn a_kill_during_a_sync_loses_nothing() {
    outcomes(|seed| {
        let (disk, file) = disk_with(seed, b"old");
        file.write_at(0, b"new").unwrap();
        disk.inject(Fault::crash(Crash::Kill));
        assert!(file.sync().is_err());
        assert_eq!(disk.kill().read_file(FILE).unwrap(), b"new");
    });
}

#[test]
fn a_sync_covers_appended_records() {
    let lengths = outcomes(|seed| {
        let (disk, file) = disk_with(seed, b"head");
        let mut appender = file.clone().appender(4);
        appender.append(&[b"one", b"two"]).unwrap();
        file.sync().unwrap();
        let bytes = disk.power_loss().read_file(FILE).unwrap();
        assert!(bytes.strip_prefix(b"headonetwo").unwrap().iter().all(|&byte| byte == 0));
        bytes.len()
    });
    assert!(lengths.contains(&10) && lengths.len() > 1, "only some appenders pad");
}

#[test]
fn a_seed_replays_whatever_copies_are_taken() {
    let run = |seed, observe: fn(&SimDisk)| {
        let (disk, file) = disk_with(seed, b"");
        let mut appender = file.appender(0);
        for record in 1..50 {
            appender.append(&[&[record; 100]]).unwrap();
            observe(&disk);
        }
        disk.power_loss().read_file(FILE).unwrap()
    };
    for seed in 0..50 {
        let meddle = |disk: &SimDisk| {
            disk.crashed_copy(Crash::PowerLoss, 9).write_file(FILE, "other").unwrap()
        };
        assert_eq!(run(seed, |_| {}), run(seed, meddle));
    }
}
