//! `check` finds any damage, and `repair` saves all that lies outside the ranges that it names.

#![cfg(test)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tarndb::{
    Budget, Db, Durability, Env, ErrorKind, FamilyOptions, KeyRange, ManualClock, Merge, Options,
    Prefix, RepairReport, check, repair,
};
use tarndb_io::sim::{Crash, SimDisk};

const DB: &str = "/db";
const OUT: &str = "/out";
const MANIFEST: &str = "/db/manifest";

type Contents = BTreeMap<(String, Vec<u8>), Vec<u8>>;

struct World {
    disk: SimDisk,
    clock: Arc<ManualClock>,
}

impl World {
    fn new() -> Self {
        Self { disk: SimDisk::new(1), clock: Arc::new(ManualClock::new(1_000_000)) }
    }

    /// The world as a kill of the process would leave it now.
    fn copy(&self) -> Self {
        let disk = self.disk.crashed_copy(Crash::Kill, 1);
        Self { disk, clock: self.clock.clone() }
    }

    fn options(&self) -> Options {
        let env =
            Env::default().with_fs(Arc::new(self.disk.clone())).with_clock(self.clock.clone());
        Options::default().env(env).budget(Budget::with_threads(1 << 20, 0))
    }

    fn open(&self, path: &str) -> Db {
        Db::open(path, self.options().durability(Durability::Process)).unwrap()
    }

    fn contents(&self, path: &str) -> Contents {
        let db = Db::open(path, self.options().read_only(true)).unwrap();
        let mut contents = Contents::new();
        for name in db.family_names().unwrap() {
            let mut cursor = db.family(&name, options_of(&name)).unwrap().cursor();
            while let Some((key, value)) = cursor.next().unwrap() {
                contents.insert((name.clone(), key.to_vec()), value.to_vec());
            }
        }
        contents
    }

    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = self.disk.files().into_iter().filter(|path| path.starts_with(DB));
        paths.map(|path| (path.clone(), self.disk.read_file(path).unwrap())).collect()
    }

    /// The largest file whose name ends in `extension`, and its size.
    fn largest(&self, extension: &str) -> (PathBuf, u64) {
        let files = self.files().into_iter().map(|(path, bytes)| (path, bytes.len() as u64));
        let files = files.filter(|(path, _)| path.extension().is_some_and(|it| it == extension));
        files.max_by_key(|(_, size)| *size).unwrap()
    }

    /// Repairs, and asserts all that a repair promises.
    fn repair(&self, before: &Contents) -> RepairReport {
        let files = self.files();
        let report = repair(DB, OUT, self.options()).unwrap();
        assert!(self.files() == files, "the original has changed");
        assert_eq!(check(OUT, self.options()).unwrap().problems.len(), 0);
        let after = self.contents(OUT);
        for place @ (name, key) in before.keys().chain(after.keys()) {
            let family = report.families.iter().find(|family| family.name == *name);
            let is_suspect = report.lost_manifest
                || family.unwrap().suspect.iter().any(|range| range.contains(key));
            assert!(is_suspect || before.get(place) == after.get(place), "{place:?} {report:?}");
        }
        report
    }
}

fn options_of(name: &str) -> FamilyOptions {
    let join = |_: &[u8], existing: Option<&[u8]>, operands: &[&[u8]]| {
        [existing.unwrap_or(b"^"), &operands.concat()].concat()
    };
    match name {
        "custom" => FamilyOptions::default().merge(Merge::custom("join", join)),
        _ => FamilyOptions::default(),
    }
}

fn key(number: usize) -> String {
    format!("key{number:06}")
}

fn noise(seed: usize, len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    (0..len).map(|_| rng.u8(..)).collect()
}

/// Every kind of entry, in two generations of tables and a synced log.
fn varied() -> World {
    let world = World::new();
    let db = world.open(DB);
    let family = |name, options| db.family(name, options).unwrap();
    let plain = family("plain", FamilyOptions::default().prefix(Prefix::Fixed(8)));
    let ttl = Duration::from_secs(100);
    let lists = family("lists", FamilyOptions::default().merge(Merge::Append).ttl(ttl));
    let sums = family("sums", FamilyOptions::default().merge(Merge::Add));
    let custom = family("custom", options_of("custom"));
    family("empty", FamilyOptions::default().max_value_len(3));
    for round in 0..3 {
        for number in (0..60).step_by(1 + 3 * round) {
            plain.put(key(number), noise(round + number, 30)).unwrap();
        }
        plain.delete(key(round + 1)).unwrap();
        plain.delete_range(key(20 * round + 5)..key(20 * round + 9)).unwrap();
        plain.put("large", vec![round as u8; 5000]).unwrap();
        lists.merge("list", format!("element{round};")).unwrap();
        lists.merge("long", vec![round as u8; 5000]).unwrap();
        sums.merge("sum", 5_u64.to_le_bytes()).unwrap();
        custom.merge("joined", round.to_string()).unwrap();
        if round < 2 { db.flush() } else { db.sync() }.unwrap();
        world.clock.advance(Duration::from_secs(10));
    }
    world.copy()
}

/// One table of several sections.
fn plain() -> World {
    let world = World::new();
    let db = Db::open(DB, world.options().budget(Budget::with_threads(16 << 20, 0))).unwrap();
    let family = db.family("plain", FamilyOptions::default()).unwrap();
    (0..3000).for_each(|number| family.put(key(number), noise(number, 100)).unwrap());
    db.close().unwrap();
    world
}

fn names(report: &RepairReport, path: &Path) -> bool {
    let place = format!("{} is damaged at offset", path.display());
    report.check.problems.iter().any(|problem| problem.to_string().starts_with(&place))
}

#[test]
fn a_sound_database_checks_clean_and_stays_as_it_is() {
    let world = varied();
    let files = world.files();
    let report = check(DB, world.options()).unwrap();
    assert!(report.problems.is_empty() && report.notes.is_empty(), "{report:?}");
    assert_eq!((report.families, report.files), (5, files.len()));
    assert_eq!(report.bytes, files.values().map(|bytes| bytes.len() as u64).sum::<u64>());
    assert!(report.entries > 60 && report.log_records > 0);
    assert!(world.files() == files);
}

#[test]
fn a_repair_keeps_options_elements_operands_and_stamps() {
    let world = varied();
    let report = world.repair(&world.contents(DB));
    assert!(report.families.iter().all(|family| family.suspect.is_empty()));

    let db = world.open(OUT);
    let stored = |name| db.family(name, FamilyOptions::default()).unwrap();
    assert_eq!(stored("empty").put("k", "long").unwrap_err().kind(), ErrorKind::TooLarge);
    assert_eq!(stored("custom").get("joined").unwrap_err().kind(), ErrorKind::Unsupported);
    world.clock.advance(Duration::from_secs(65));
    for left in ["element0;element1;element2;", "element1;element2;", "element2;"] {
        assert_eq!(stored("lists").get("list").unwrap().as_deref(), Some(left.as_bytes()));
        world.clock.advance(Duration::from_secs(10));
    }
}

#[test]
fn a_flipped_bit_anywhere_is_found_and_its_cost_is_named() {
    let sound = varied();
    let before = sound.contents(DB);
    for (path, bytes) in sound.files() {
        // A log ends in zeros, where no write has been.
        let used = bytes.iter().rposition(|&byte| byte != 0).unwrap() + 1;
        for offset in (0..used as u64).filter(|offset| *offset < 64 || offset % 7 == 0) {
            let world = sound.copy();
            world.disk.flip(&path, offset, 1 << (offset % 8)).unwrap();
            let report = world.repair(&before);
            assert!(names(&report, &path), "{path:?} at {offset}: {report:?}");
            assert_eq!(report.check.problems.len(), 1, "{path:?} at {offset}: {report:?}");
        }
    }
}

#[test]
fn a_missing_or_shortened_file_is_found_and_its_cost_is_named() {
    let sound = varied();
    let before = sound.contents(DB);
    for (path, bytes) in sound.files() {
        let used = bytes.iter().rposition(|&byte| byte != 0).unwrap() as u64;
        for len in [None, Some(0), Some(40), Some(used / 2), Some(used)] {
            let world = sound.copy();
            len.map_or_else(|| world.disk.delete(&path), |len| world.disk.truncate(&path, len))
                .unwrap();
            assert!(names(&world.repair(&before), &path), "{path:?} cut to {len:?}");
        }
    }
}

#[test]
fn each_damaged_block_is_listed_and_costs_only_its_own_keys() {
    let world = plain();
    let (before, (table, size)) = (world.contents(DB), world.largest("table"));
    for offset in [100, size / 4, size / 2] {
        world.disk.flip(&table, offset, 1).unwrap();
    }
    let report = world.repair(&before);
    assert_eq!((report.check.problems.len(), report.families[0].suspect.len()), (3, 3));
    let is_suspect = |key| report.families[0].suspect.iter().any(|range| range.contains(key));
    let suspects = before.keys().filter(|(_, key)| is_suspect(key)).count() as u64;
    assert!(suspects < 40);
    assert_eq!(report.families[0].keys, 3000 - suspects);
}

#[test]
fn a_damaged_index_filter_outline_or_footer_costs_nothing() {
    let sound = plain();
    let (before, (table, size)) = (sound.contents(DB), sound.largest("table"));
    let (bytes, last_value) = (sound.disk.read_file(&table).unwrap(), noise(2999, 100));
    let blocks_end = bytes.windows(20).rposition(|it| it == &last_value[70..90]).unwrap() + 80;
    for offset in (blocks_end as u64..size).step_by(150) {
        let world = sound.copy();
        world.disk.flip(&table, offset, 1).unwrap();
        let report = world.repair(&before);
        assert!(names(&report, &table) && report.families[0].suspect.is_empty(), "{report:?}");
    }
}

#[test]
fn a_table_that_is_cut_short_keeps_its_front() {
    let world = plain();
    let (before, (table, size)) = (world.contents(DB), world.largest("table"));
    world.disk.truncate(&table, size * 3 / 4).unwrap();
    let report = world.repair(&before);
    assert!(report.families[0].keys > 2200 && report.check.problems.len() == 1, "{report:?}");
}

#[test]
fn records_behind_a_damaged_one_are_saved() {
    let world = varied();
    let before = world.contents(DB);
    world.disk.flip(world.largest("log").0, 70, 1).unwrap();
    let report = world.repair(&before);
    assert!(report.families.iter().all(|family| family.suspect == [KeyRange::default()]));
    let after = world.contents(OUT);
    assert_eq!(before.iter().filter(|(place, value)| after.get(place) != Some(value)).count(), 1);
}

#[test]
fn what_a_power_loss_leaves_is_no_damage() {
    let world = varied();
    let db = world.open(DB);
    let family = db.family("plain", FamilyOptions::default()).unwrap();
    (0..500).for_each(|number| family.put(key(number), noise(number, 100)).unwrap());
    for seed in 0..20 {
        let disk = world.disk.crashed_copy(Crash::PowerLoss, seed);
        let crashed = World { disk, clock: world.clock.clone() };
        let report = crashed.repair(&crashed.contents(DB));
        assert!(report.check.problems.is_empty(), "{report:?}");
        assert!(report.families.iter().all(|family| family.suspect.is_empty()));
    }
}

#[test]
fn a_database_in_the_middle_of_compactions_is_copied_exactly() {
    let world = World::new();
    let budget = Budget::with_threads(128 << 10, 0);
    let options = world.options().budget(budget.clone()).durability(Durability::Process);
    let db = Db::open(DB, options).unwrap();
    let lists = db.family("lists", FamilyOptions::default().merge(Merge::Append)).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for step in 1..=12_000 {
        let number = rng.usize(..3000);
        match rng.u8(..) {
            0 => lists.delete_range(key(number)..key(number + 20)),
            1 => lists.put(key(number), noise(step, 5000)),
            2..20 => lists.delete(key(number)),
            _ => lists.merge(key(number), noise(step, 60)),
        }
        .unwrap();
        if step % 500 == 0 {
            budget.step(0);
            let copy = world.copy();
            let report = copy.repair(&copy.contents(DB));
            assert!(report.check.problems.is_empty(), "{report:?}");
            assert!(report.families[0].suspect.is_empty());
        }
    }
}

#[test]
fn footers_and_logs_stand_in_for_a_lost_manifest() {
    let world = varied();
    let before = world.contents(DB);
    world.disk.delete(MANIFEST).unwrap();
    let report = world.repair(&before);
    assert!(report.lost_manifest && names(&report, MANIFEST.as_ref()));
    assert!(world.contents(OUT) == before);
}

#[test]
fn without_a_manifest_a_log_that_was_flushed_does_not_count_twice() {
    let world = varied();
    let (before, (log, _)) = (world.contents(DB), world.largest("log"));
    let records = world.disk.read_file(&log).unwrap();
    world.open(DB).close().unwrap();
    world.disk.write_file(log, records).unwrap();
    world.disk.delete(MANIFEST).unwrap();
    world.repair(&before);
    assert!(world.contents(OUT) == before);
}

#[test]
fn a_family_that_only_the_lost_manifest_named_gets_a_new_name() {
    let world = World::new();
    let db = world.open(DB);
    db.family("users", FamilyOptions::default()).unwrap().put("ada", "admin").unwrap();
    let world = world.copy();
    world.disk.delete(MANIFEST).unwrap();
    world.repair(&Contents::new());
    let expected = [(("unnamed-0".to_owned(), b"ada".to_vec()), b"admin".to_vec())];
    assert_eq!(world.contents(OUT), expected.into());
}

#[test]
fn a_repair_overwrites_nothing_and_needs_a_database_at_rest() {
    let world = varied();
    world.open(OUT).close().unwrap();
    let files = world.disk.files();
    let refusal = |path, out| repair(path, out, world.options()).unwrap_err().kind();
    for out in [OUT, DB, "/db/inside"] {
        assert_eq!(refusal(DB, out), ErrorKind::InvalidInput);
    }
    assert_eq!(refusal("/nowhere", "/new"), ErrorKind::NotFound);
    assert_eq!(world.disk.files(), files);
    let _writer = world.open(DB);
    assert_eq!(check(DB, world.options()).unwrap_err().kind(), ErrorKind::Locked);
}
