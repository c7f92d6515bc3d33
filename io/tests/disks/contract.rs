//! One contract, run against the simulated disk and each mode of the real one.

use std::sync::Arc;
use std::thread;

use tarndb_io::{Disk, ErrorKind, LockMode};

use crate::fixture::{Fixture, noise, read_whole};

macro_rules! contract {
    ($($test:ident),* $(,)?) => {
        contract!(@on simulated, Fixture::simulated(), $($test)*);
        contract!(@on real, Fixture::real(Disk::default()), $($test)*);
        contract!(@on without_io_uring, Fixture::real(Disk::default().io_uring(false)), $($test)*);
        contract!(@on mapped, Fixture::real(Disk::default().mapped_reads(true)), $($test)*);
    };
    (@on $disk:ident, $fixture:expr, $($test:ident)*) => {
        mod $disk {
            use super::*;
            $(#[test]
            fn $test() {
                super::$test(&$fixture);
            })*
        }
    };
}

contract!(
    folders_are_created_with_their_parents_and_listed_in_order,
    a_missing_path_is_not_found_and_named,
    files_and_folders_are_not_taken_for_each_other,
    writes_overwrite_and_leave_zeros_in_gaps,
    reading_past_the_end_is_corruption,
    an_empty_file_can_be_read,
    handles_outlive_the_name_of_their_file,
    locks_exclude_until_dropped,
    batches_of_any_size_read_the_right_bytes,
    a_batch_that_passes_the_end_is_corruption,
    hints_of_any_range_are_harmless,
    records_of_any_size_are_appended_in_order,
    a_header_can_be_rewritten_and_synced_during_appends,
);

fn folders_are_created_with_their_parents_and_listed_in_order(it: &Fixture) {
    it.fs.create_dir(&it.path("b/c/d")).unwrap();
    it.fs.create_dir(&it.path("b/c/")).unwrap();
    it.fs.create(&it.path("z")).unwrap();
    it.fs.create(&it.path("a")).unwrap();
    it.fs.sync_dir(&it.dir).unwrap();
    assert_eq!(it.fs.list(&it.dir).unwrap(), ["a", "b", "z"]);
    assert_eq!(it.fs.list(&it.path("b/c")).unwrap(), ["d"]);
    assert!(it.fs.list(&it.path("b/c/d")).unwrap().is_empty());
}

fn a_missing_path_is_not_found_and_named(it: &Fixture) {
    let missing = it.path("missing");
    for error in [
        it.fs.list(&missing).err(),
        it.fs.lock(&missing, LockMode::Shared).err(),
        it.fs.create(&missing.join("file")).err(),
        it.fs.open(&missing).err(),
        it.fs.rename(&missing, &it.path("other")).err(),
        it.fs.remove(&missing).err(),
        it.fs.sync_dir(&missing).err(),
    ] {
        let error = error.unwrap();
        assert_eq!(error.kind(), ErrorKind::NotFound, "{error}");
        assert!(error.to_string().contains(missing.to_str().unwrap()), "{error}");
    }
    assert!(it.fs.list(&it.dir).unwrap().is_empty());
}

fn files_and_folders_are_not_taken_for_each_other(it: &Fixture) {
    let (file, folder) = (it.path("file"), it.path("folder"));
    it.fs.create(&file).unwrap();
    it.fs.create_dir(&folder).unwrap();
    for error in [
        it.fs.create_dir(&file).err(),
        it.fs.create_dir(&file.join("below")).err(),
        it.fs.list(&file).err(),
        it.fs.lock(&file, LockMode::Shared).err(),
        it.fs.create(&folder).err(),
        it.fs.open(&folder).err(),
        it.fs.remove(&folder).err(),
    ] {
        assert_eq!(error.unwrap().kind(), ErrorKind::Io);
    }
}

fn writes_overwrite_and_leave_zeros_in_gaps(it: &Fixture) {
    let file = it.fs.create(&it.path("f")).unwrap();
    file.write_at(0, b"abcd").unwrap();
    file.write_at(6, b"gh").unwrap();
    file.write_at(1, b"BC").unwrap();
    file.write_at(100, b"").unwrap();
    assert_eq!(it.read("f"), b"aBCd\0\0gh");
}

fn reading_past_the_end_is_corruption(it: &Fixture) {
    let file = it.cold_file("table", &noise(0, 1000));
    for offset in [991, 1000, 5000, i64::MAX as u64, u64::MAX] {
        let error = file.read_at(offset, &mut [0; 10]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Corruption, "{error}");
        assert!(
            error.to_string().contains(&format!("table is damaged at offset {}", offset.max(1000))),
            "{error}"
        );
    }
}

fn an_empty_file_can_be_read(it: &Fixture) {
    let file = it.cold_file("f", b"");
    file.read_ahead(0, 10);
    assert_eq!(read_whole(&*file), b"");
    assert_eq!(file.read_at(0, &mut [0]).unwrap_err().kind(), ErrorKind::Corruption);
}

fn handles_outlive_the_name_of_their_file(it: &Fixture) {
    let first = it.cold_file("f", b"first");
    let second = it.cold_file("f", b"two");
    let third = it.cold_file("new", b"third");
    it.fs.rename(&it.path("new"), &it.path("f")).unwrap();
    assert_eq!(it.read("f"), b"third");
    it.fs.remove(&it.path("f")).unwrap();
    it.fs.sync_dir(&it.dir).unwrap();
    assert!(it.fs.list(&it.dir).unwrap().is_empty());
    assert_eq!(
        [first, second, third].map(|file| read_whole(&*file)),
        [&b"first"[..], b"two", b"third"]
    );
}

fn locks_exclude_until_dropped(it: &Fixture) {
    let lock = |mode| it.fs.lock(&it.dir, mode).map_err(|error| error.kind());
    let exclusive = lock(LockMode::Exclusive).unwrap();
    assert_eq!(lock(LockMode::Exclusive).err(), Some(ErrorKind::Locked));
    assert_eq!(lock(LockMode::Shared).err(), Some(ErrorKind::Locked));
    assert!(it.fs.list(&it.dir).unwrap().is_empty());
    drop(exclusive);

    for shared in [lock(LockMode::Shared).unwrap(), lock(LockMode::Shared).unwrap()] {
        assert_eq!(lock(LockMode::Exclusive).err(), Some(ErrorKind::Locked));
        drop(shared);
    }
    lock(LockMode::Exclusive).unwrap();
}

fn batches_of_any_size_read_the_right_bytes(it: &Fixture) {
    for count in [0, 1, 2, 3, 128, 129, 1000] {
        it.check_batches(count);
    }
}

fn a_batch_that_passes_the_end_is_corruption(it: &Fixture) {
    let bytes = noise(0, 1 << 20);
    for (index, offset) in [
        (0, (1 << 20) - 10),
        (100, (1 << 20) - 10),
        (100, 1 << 20),
        (100, u64::MAX),
        (199, 1 << 30),
    ] {
        let file = it.cold_file("f", &bytes);
        let mut reads: Vec<_> = (0..200).map(|page| (&*file, page * 4096, 100)).collect();
        reads[index].1 = offset;
        assert_eq!(it.read_many(&reads).unwrap_err().kind(), ErrorKind::Corruption);
    }
    it.check_batches(200);
}

fn hints_of_any_range_are_harmless(it: &Fixture) {
    it.fs.create(&it.path("written")).unwrap().write_back(u64::MAX, u64::MAX);
    let file = it.cold_file("f", &noise(0, 1 << 20));
    for _ in 0..300 {
        for (offset, len) in
            [(0, 0), (1, u64::MAX), (u64::MAX, u64::MAX), (1 << 20, 1), (12_345, 300_000)]
        {
            file.read_ahead(offset, len);
        }
    }
    drop(file);
    it.check_batches(500);
}

fn records_of_any_size_are_appended_in_order(it: &Fixture) {
    let mut rng = fastrand::Rng::with_seed(3);
    let source = noise(0, 3 << 20);
    let mut expected = source[..61].to_vec();
    let file = it.fs.create(&it.path("log")).unwrap();
    file.write_at(0, &expected).unwrap();
    let mut appender = file.appender(61);
    for record in 0..10_000 {
        let longest = match record {
            5000 => source.len(),
            _ if record % 200 == 0 => 100_000,
            _ => 200,
        };
        let parts: Vec<_> =
            (0..record % 3 + 1).map(|_| &source[source.len() - rng.usize(..longest)..]).collect();
        appender.append(&parts).unwrap();
        expected.extend(parts.concat());
    }
    appender.append(&[]).unwrap();
    // The appender still lives, as it would when a process dies.
    assert_is_padded(&it.read("log"), &expected);
}

fn a_header_can_be_rewritten_and_synced_during_appends(it: &Fixture) {
    let records = noise(0, 2_600_000);
    let file = it.fs.create(&it.path("log")).unwrap();
    let mut appender = Arc::clone(&file).appender(64);
    thread::scope(|scope| {
        scope.spawn(|| records.chunks(130).for_each(|record| appender.append(&[record]).unwrap()));
        for round in 1..=10 {
            file.write_at(0, &[round; 64]).unwrap();
            file.write_back(0, 1 << 20);
            file.sync().unwrap();
        }
    });
    assert_is_padded(&it.read("log"), &[&[10; 64][..], &records].concat());
}

#[track_caller]
fn assert_is_padded(found: &[u8], expected: &[u8]) {
    let padding = found.strip_prefix(expected).unwrap();
    assert!(padding.len() <= 2 << 20 && padding.iter().all(|&byte| byte == 0));
}
