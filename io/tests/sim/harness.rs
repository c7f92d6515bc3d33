//! The means to watch the disk and to damage it.

use std::sync::mpsc;

use tarndb_io::sim::{CallKind, Crash, SimDisk};
use tarndb_io::{ErrorKind, FileSystem};

use crate::{FILE, disk_with, path};

#[test]
fn the_hook_sees_the_disk_before_each_call() {
    let (disk, file) = disk_with(0, b"0");
    let (sender, seen) = mpsc::channel();
    disk.set_hook(move |disk, call| {
        let byte = disk.crashed_copy(Crash::Kill, call.index).read_file(call.path).unwrap()[0];
        sender.send((call.index, call.kind, byte)).unwrap();
    });
    let first = disk.calls();
    file.write_at(0, b"1").unwrap();
    file.sync().unwrap();
    disk.clear_hook();
    file.sync().unwrap();
    assert_eq!(
        Vec::from_iter(seen),
        [(first, CallKind::Write, b'0'), (first + 1, CallKind::Sync, b'1')]
    );
}

#[test]
fn the_hook_may_own_handles_do_io_and_crash_the_disk() {
    let (disk, file) = disk_with(0, b"0");
    disk.set_hook(move |disk, call| match call.kind {
        CallKind::List => file.write_at(0, b"1").unwrap(),
        CallKind::Remove => drop(disk.kill()),
        _ => {}
    });
    disk.list(path("db")).unwrap();
    assert!(disk.remove(path(FILE)).is_err());
    assert_eq!(disk.counters().open_handles, 0);
    assert_eq!(disk.kill().read_file(FILE).unwrap(), b"1");
}

#[test]
fn work_is_counted() {
    let (disk, file) = disk_with(0, &[7; 100]);
    let reader = disk.open(path(FILE)).unwrap();
    reader.read_ahead(0, 100);
    (0..10).for_each(|_| reader.read_at(10, &mut [0; 30]).unwrap());
    drop(file);
    let counters = disk.counters();
    assert_eq!((counters.calls, counters.writes, counters.syncs, counters.reads), (16, 1, 1, 10));
    assert_eq!((counters.bytes_written, counters.bytes_read, counters.read_aheads), (100, 300, 1));
    assert_eq!((counters.open_handles, counters.peak_open_handles), (1, 2));
}

#[test]
fn damage_is_durable_and_reaches_open_handles() {
    let disk = SimDisk::new(0);
    disk.write_file(FILE, "abcdef").unwrap();
    disk.write_file("db/gone", "").unwrap();
    let reader = disk.open(path(FILE)).unwrap();
    disk.flip(FILE, 0, 0x20).unwrap();
    disk.overwrite(FILE, 1, b"--").unwrap();
    disk.truncate(FILE, 4).unwrap();
    disk.delete("db/gone").unwrap();
    assert!(
        disk.flip(FILE, 4, 1).is_err()
            && disk.overwrite(FILE, 3, b"--").is_err()
            && disk.truncate(FILE, 5).is_err()
    );
    assert_eq!(disk.calls(), 1);
    assert_eq!(reader.read_at(0, &mut [0; 6]).unwrap_err().kind(), ErrorKind::Corruption);

    let next = disk.power_loss();
    assert_eq!(next.files(), [path(FILE)]);
    assert_eq!(next.read_file(FILE).unwrap(), b"A--d");
}
