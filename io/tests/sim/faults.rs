//! Calls that fail while the process lives on.

use std::collections::BTreeSet;

use tarndb_io::sim::{CallKind, Effect, Fault, SECTOR_BYTES};
use tarndb_io::{ErrorKind, FileSystem, LockMode};

use crate::{FILE, disk_with, outcomes, path};

#[test]
fn a_fault_strikes_the_nth_call_once_or_for_ever() {
    let (disk, file) = disk_with(0, b"");
    let failures = || [(); 4].map(|()| file.sync().is_err());
    disk.inject(Fault::error(ErrorKind::Io).after(2));
    assert_eq!(failures(), [false, false, true, false]);
    disk.inject(Fault::error(ErrorKind::Io).after(1).forever());
    assert_eq!(failures(), [false, true, true, true]);
    disk.clear_faults();
    assert_eq!(failures(), [false; 4]);
    assert_eq!(disk.counters().faults, 4);
}

#[test]
fn a_fault_counts_only_the_calls_that_it_matches() {
    let (disk, other) = disk_with(0, b"");
    disk.inject(Fault::error(ErrorKind::NoSpace).on(CallKind::Write).suffix(".log").after(1));
    let log = disk.create(path("db/1.log")).unwrap();
    log.write_at(0, b"a").unwrap();
    log.sync().unwrap();
    other.write_at(0, b"a").unwrap();
    let error = log.appender(1).append(&[b"b"]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoSpace);
    assert!(error.to_string().contains("db/1.log"));
}

#[test]
fn a_failed_call_may_or_may_not_have_taken_effect() {
    let found = outcomes(|seed| {
        let (disk, file) = disk_with(seed, b"");
        disk.inject(Fault::error(ErrorKind::Io).forever());
        assert!(file.write_at(0, &[1; 2 * SECTOR_BYTES]).is_err());
        let len = disk.read_file(FILE).unwrap().len();
        assert!(disk.remove(path(FILE)).is_err());
        (len, disk.files().len())
    });
    assert_eq!(
        found,
        [0, SECTOR_BYTES, 2 * SECTOR_BYTES]
            .into_iter()
            .flat_map(|len| [(len, 0), (len, 1)])
            .collect()
    );
}

#[test]
fn a_failed_call_leaves_no_handle_or_lock_behind() {
    let (disk, _file) = disk_with(0, b"");
    disk.inject(Fault::error(ErrorKind::Io).forever().effect(Effect::Full));
    assert!(disk.open(path(FILE)).is_err() && disk.create(path("db/g")).is_err());
    assert!(disk.lock(path("db"), LockMode::Exclusive).is_err());
    disk.clear_faults();
    disk.lock(path("db"), LockMode::Exclusive).unwrap();
    assert_eq!(disk.counters().open_handles, 1);
}

#[test]
fn what_a_failed_sync_dropped_is_never_durable_but_may_be_read() {
    for synced in [&b""[..], b"\0"] {
        let seen = outcomes(|seed| {
            let (disk, file) = disk_with(seed, synced);
            file.write_at(0, b"x").unwrap();
            disk.inject(Fault::error(ErrorKind::Io).effect(Effect::None));
            assert!(file.sync().is_err());
            file.write_at(SECTOR_BYTES as u64, b"y").unwrap();
            file.sync().unwrap();
            let seen = disk.read_file(FILE).unwrap()[0];
            let durable = disk.power_loss().read_file(FILE).unwrap();
            assert_eq!((durable[0], durable[SECTOR_BYTES]), (0, b'y'));
            seen
        });
        assert_eq!(seen, BTreeSet::from([0, b'x']));
    }
}

#[test]
fn a_failed_sync_may_have_persisted_any_of_its_sectors() {
    let found = outcomes(|seed| {
        let (disk, file) = disk_with(seed, &[0; 2 * SECTOR_BYTES]);
        file.write_at(0, &[1; 2 * SECTOR_BYTES]).unwrap();
        disk.inject(Fault::error(ErrorKind::Io));
        assert!(file.sync().is_err());
        let bytes = disk.power_loss().read_file(FILE).unwrap();
        (bytes[0], bytes[SECTOR_BYTES])
    });
    assert_eq!(found.len(), 4);
}

#[test]
fn a_full_disk_writes_what_fits_and_recovers() {
    let (disk, file) = disk_with(0, b"1234");
    disk.set_capacity(Some(6));
    assert_eq!(file.write_at(4, b"5678").unwrap_err().kind(), ErrorKind::NoSpace);
    file.write_at(0, b"ab").unwrap();
    assert_eq!(disk.read_file(FILE).unwrap(), b"ab3456");
    disk.set_capacity(Some(8));
    file.clone().appender(6).append(&[b"78"]).unwrap();
    assert_eq!(file.appender(8).append(&[b"9"]).unwrap_err().kind(), ErrorKind::NoSpace);
    assert!(disk.kill().create(path("db/g")).unwrap().write_at(0, b"a").is_err());
}

#[test]
fn a_removed_file_takes_space_until_it_is_closed() {
    let (disk, file) = disk_with(0, b"1234");
    disk.remove(path(FILE)).unwrap();
    assert_eq!(disk.used_bytes(), 4);
    drop(file);
    assert_eq!(disk.used_bytes(), 0);
}
