//! Damaged, shortened and missing files give `Corruption`, never a wrong answer.

use std::path::Path;

use tarndb::{Durability, ErrorKind, Result};

use crate::support::*;

fn read_all(sim: &Sim) -> Result<Entries> {
    let data = sim.try_open()?.family("data", lists())?;
    let entries = try_scan(data.cursor())?;
    for (key, value) in &entries {
        assert_eq!(data.get(key)?.as_deref(), Some(&value[..]));
    }
    Ok(entries)
}

/// A crashed machine with one file of each kind, all synced, and what it holds.
fn with_every_kind_of_file() -> (Sim, Entries) {
    let sim = Sim::new().budget(MIB);
    let (db, data) = sim.open_with(lists());
    fill(&data, 0..10, 10);
    data.put("large", [7; 5000]).unwrap();
    db.flush().unwrap();
    data.merge(key(1), "appended").unwrap();
    data.delete_range(key(3)..key(5)).unwrap();
    db.sync().unwrap();
    assert_eq!(sim.disk.files().len(), 4);
    (sim.killed(), scan(data.cursor()))
}

/// Applies `damage` at each offset of each file in turn.
fn assert_right_or_corrupt(damage: impl Fn(&Sim, &Path, u64)) {
    let (intact, entries) = with_every_kind_of_file();
    for (path, bytes) in intact.image() {
        for offset in 0..bytes.len() as u64 {
            let sim = intact.killed();
            damage(&sim, &path, offset);
            match read_all(&sim) {
                Ok(read) => assert!(read == entries, "{path:?} at {offset} gave a wrong answer"),
                failed => {
                    let message = assert_fails(failed, ErrorKind::Corruption);
                    assert_mentions(&message, &[path.to_str().unwrap(), "offset"]);
                }
            }
        }
    }
}

#[test]
fn a_flipped_bit_anywhere_is_harmless_or_reported() {
    assert_right_or_corrupt(|sim, path, at| sim.disk.flip(path, at, 1 << (at % 8)).unwrap());
}

#[test]
fn a_file_cut_anywhere_is_harmless_or_reported() {
    assert_right_or_corrupt(|sim, path, len| sim.disk.truncate(path, len).unwrap());
}

#[test]
fn a_missing_file_fails_the_open_and_nothing_is_cleared_away() {
    let (intact, _) = with_every_kind_of_file();
    for path in intact.disk.files() {
        let sim = intact.killed();
        sim.disk.delete(&path).unwrap();
        let before = sim.image();
        let message = assert_fails(sim.try_open(), ErrorKind::Corruption);
        assert_mentions(&message, &[path.to_str().unwrap()]);
        assert!(sim.image() == before);
    }
}

#[test]
fn damage_amid_synced_records_is_not_taken_for_a_torn_tail() {
    for durability in [Durability::Sync, Durability::Process] {
        let sim = Sim::new().durability(durability);
        let (db, data) = sim.open_data();
        fill(&data, 0..100, 40);
        db.sync().unwrap();
        for sim in sim.power_losses().chain([sim.killed()]) {
            let log = sim.only_file(".log");
            let bytes = sim.disk.read_file(&log).unwrap();
            let offset = bytes.windows(40).position(|window| window == noise(50, 40)).unwrap();
            sim.disk.flip(&log, offset as u64, 1).unwrap();
            let before = sim.image();
            let message = assert_fails(sim.try_open(), ErrorKind::Corruption);
            assert_mentions(&message, &[log.to_str().unwrap(), "offset"]);
            assert!(sim.image() == before);
        }
    }
}

#[test]
fn one_table_in_the_place_of_another_is_noticed() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    for value in ["old", "new"] {
        data.put("key", value).unwrap();
        db.flush().unwrap();
    }
    db.close().unwrap();
    let tables = sim.files(".table");
    sim.disk.write_file(&tables[0], sim.disk.read_file(&tables[1]).unwrap()).unwrap();
    assert_fails(read_all(&sim), ErrorKind::Corruption);
}

#[test]
fn compaction_reports_a_damaged_block_and_the_rest_stays_readable() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    fill(&data, 0..1000, 100);
    db.flush().unwrap();
    sim.disk.flip(sim.only_file(".table"), 50_000, 1).unwrap();
    fill(&data, (0..1000).step_by(3), 100);
    db.flush().unwrap();
    assert_fails(db.wait_idle(), ErrorKind::Corruption);
    assert_fails(try_scan(data.cursor()), ErrorKind::Corruption);
    fill(&data, 1000..1010, 100);
    assert_gets(&data, (0..300).chain(700..1010), 100);
}
