//! Savepoints: what they carry, their format, and bytes that are not one.

use std::io::{self, Read, Write};
use std::time::Duration;

use lz4_flex::frame::{FrameDecoder, FrameEncoder};
use tarndb::{Db, ErrorKind, FamilyOptions, Merge, Prefix};

use crate::place::*;
use crate::support::*;

fn export(db: &Db) -> Vec<u8> {
    let mut bytes = Vec::new();
    db.export_savepoint(&mut bytes).unwrap();
    bytes
}

fn unpacked(savepoint: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    FrameDecoder::new(savepoint).read_to_end(&mut bytes).unwrap();
    bytes
}

fn packed(bytes: &[u8]) -> Vec<u8> {
    let mut frame = FrameEncoder::new(Vec::new());
    frame.write_all(bytes).unwrap();
    frame.finish().unwrap()
}

/// A small savepoint with every kind of record.
fn sample() -> Vec<u8> {
    let db = machine().open();
    fill(&family(&db, "data"), 0..3, 5);
    db.family("list", lists().ttl(Duration::from_secs(9))).unwrap().merge("key", "a").unwrap();
    db.family("sums", sums().prefix(Prefix::Fixed(2))).unwrap().merge("key", [1; 8]).unwrap();
    export(&db)
}

#[test]
fn keys_options_and_the_age_of_each_element_make_the_trip() {
    let sim = machine();
    let (db, data) = sim.open_data();
    fill(&data, 0..300, 5000);
    db.flush().unwrap();
    data.delete_range(key(100)..).unwrap();
    family(&db, "empty");
    family(&db, "odd").put("", "").unwrap();
    let list = db.family("list", lists().ttl(Duration::from_secs(60)).max_value_len(3)).unwrap();
    let sum = db.family("sums", sums()).unwrap();
    list.merge("expired", "a").unwrap();
    for element in ["a", "b", "c"] {
        list.merge("key", element).unwrap();
        sum.merge("key", 2_u64.to_le_bytes()).unwrap();
        sim.clock.advance(Duration::from_secs(20));
    }

    let copy = Db::open("copy", sim.options()).unwrap();
    assert_eq!(copy.import_savepoint(&export(&db)[..]).unwrap(), 103);
    assert_eq!(copy.family_names().unwrap(), db.family_names().unwrap());
    assert!(export(&copy) == export(&db));
    assert_filled(&family(&copy, "data"), 0..100, 5000);
    assert_value(&family(&copy, "odd"), "", "");
    let (list, sum) = (family(&copy, "list"), family(&copy, "sums"));
    sum.merge("key", 1_u64.to_le_bytes()).unwrap();
    assert_eq!(number(&read(&sum, "key").unwrap()), 7);
    assert_fails(list.merge("key", "de"), ErrorKind::TooLarge);
    assert_value(&list, "key", "bc");
    sim.clock.advance(Duration::from_secs(20));
    assert_value(&list, "key", "c");
}

#[test]
fn operands_of_a_custom_operator_make_the_trip_without_its_code() {
    let joined = || {
        FamilyOptions::default().merge(Merge::custom("joined", |_, old, operands| {
            old.into_iter().chain(operands.iter().copied()).collect::<Vec<_>>().join(&b'+')
        }))
    };
    let sim = machine();
    let (db, data) = sim.open_with(joined());
    data.put("key", "a").unwrap();
    db.close().unwrap();
    let (db, data) = sim.open_data();
    data.merge("key", "b").unwrap();
    let copy = machine().open();
    copy.import_savepoint(&export(&db)[..]).unwrap();
    assert_value(&copy.family("data", joined()).unwrap(), "key", "a+b");
}

#[test]
fn the_format_is_the_documented_one() {
    let (db, data) = machine().open_with(FamilyOptions::default().max_value_len(9));
    data.put("k", "v").unwrap();
    let family = [&b"F\x04\0\0\0data\0\0"[..], &[0; 24], &9_u64.to_le_bytes()].concat();
    let rest = b"V\x01\0\0\0k\x01\0\0\0vE\x01\0\0\0\0\0\0\0";
    assert_eq!(unpacked(&export(&db)), [&b"tarndb savepoint\x01"[..], &family, rest].concat());
}

#[test]
fn a_savepoint_that_is_damaged_at_any_offset_is_corrupt_and_leaves_no_family() {
    let (savepoint, db) = (sample(), machine().open());
    for offset in 0..savepoint.len() {
        for mask in [0x01, 0x80] {
            let mut damaged = savepoint.clone();
            damaged[offset] ^= mask;
            let outcome = db.import_savepoint(&damaged[..]).map_err(|error| error.kind());
            assert_eq!(outcome, Err(ErrorKind::Corruption), "at {offset}");
            assert!(db.family_names().unwrap().is_empty());
        }
    }
    assert_eq!(db.import_savepoint(&savepoint[..]).unwrap(), 5);
}

#[test]
fn a_savepoint_that_is_cut_at_any_offset_is_corrupt_and_leaves_no_family() {
    let (savepoint, db) = (sample(), machine().open());
    for len in 0..savepoint.len() {
        let outcome = db.import_savepoint(&savepoint[..len]).map_err(|error| error.kind());
        assert_eq!(outcome, Err(ErrorKind::Corruption), "at {len} of {}", savepoint.len());
        assert!(db.family_names().unwrap().is_empty());
    }
}

#[test]
fn wrong_records_under_right_checksums_are_refused_or_can_be_read() {
    let records = unpacked(&sample());
    for offset in 0..records.len() {
        for mask in [0x01, 0x02, 0x03, 0xff] {
            let (mut wrong, db) = (records.clone(), machine().open());
            wrong[offset] ^= mask;
            if db.import_savepoint(&packed(&wrong)[..]).is_err() {
                assert!(db.family_names().unwrap().is_empty());
            }
            for name in db.family_names().unwrap() {
                let outcome = try_scan(family(&db, &name).cursor());
                // A value of another length may be older than its family's `Merge::Add`.
                let is_no_sum = |error: &tarndb::Error| error.to_string().contains("is a sum of");
                assert!(
                    outcome.as_ref().err().is_none_or(is_no_sum),
                    "{mask} at {offset}: {outcome:?}"
                );
            }
        }
    }
}

#[test]
fn other_files_and_later_formats_are_refused() {
    let db = machine().open();
    let metadata = db.checkpoint().unwrap().metadata().unwrap();
    for file in [b"key,value\n".to_vec(), noise(1, 1000), packed(&noise(1, 1000)), metadata] {
        let message = assert_fails(db.import_savepoint(&file[..]), ErrorKind::Corruption);
        assert_mentions(&message, &["no savepoint"]);
    }
    assert_fails(db.import_savepoint(&packed(b"tarndb savepoint\x02")[..]), ErrorKind::Unsupported);
}

#[test]
fn an_import_touches_no_family_that_exists() {
    let db = machine().open();
    family(&db, "list").put("mine", "kept").unwrap();
    let message = assert_fails(db.import_savepoint(&sample()[..]), ErrorKind::Conflict);
    assert_mentions(&message, &["list"]);
    assert_eq!(db.family_names().unwrap(), ["list"]);
    assert_eq!(keys_of(family(&db, "list").cursor()), ["mine"]);
}

/// Calls a function for each write, and reads nothing but failures.
struct Pipe<F>(F);

impl<F: FnMut(&[u8]) -> io::Result<()>> Write for Pipe<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Pipe<()> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("unplugged"))
    }
}

#[test]
fn an_export_sees_no_write_that_is_made_while_it_runs() {
    let (db, data) = machine().open_data();
    let last = family(&db, "last");
    for family in [&data, &last] {
        fill(family, 0..1000, 1000);
    }
    let mut savepoint = Vec::new();
    let meddling = Pipe(|bytes: &[u8]| {
        for family in [&data, &last] {
            family.put(key(999), "later").unwrap();
        }
        savepoint.write_all(bytes)
    });
    assert_eq!(db.export_savepoint(meddling).unwrap(), 2000);
    let copy = machine().open();
    copy.import_savepoint(&savepoint[..]).unwrap();
    for name in ["data", "last"] {
        assert_filled(&family(&copy, name), 0..1000, 1000);
    }
}

#[test]
fn a_reader_or_writer_that_fails_is_reported_as_such() {
    let db = machine().open();
    let full = Pipe(|_: &[u8]| Err(io::ErrorKind::StorageFull.into()));
    assert_fails(db.export_savepoint(full), ErrorKind::NoSpace);
    let message = assert_fails(db.import_savepoint(sample()[..50].chain(Pipe(()))), ErrorKind::Io);
    assert_mentions(&message, &["unplugged"]);
}
