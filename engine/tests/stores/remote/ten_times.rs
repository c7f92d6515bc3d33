//! A database of ten times its local disk, through its whole life. Each stage is a process of its
//! own on the real disk, so that its memory can be measured and the first can be killed.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use tarndb::{Budget, CheckpointId, CheckpointStore, Db, Durability, Family, Options};

use crate::place::*;
use crate::support::*;

const STAGE: &str = "TARNDB_TEST_STAGE";
const LOCATION: &str = "TARNDB_TEST_LOCATION";
const FOLDER: &str = "TARNDB_TEST_FOLDER";
const DONE: &str = "within its limits";

const BUDGET: usize = 32 * MIB;
const DISK: usize = 12 * MIB;
const LEN: usize = 1000;
const KEYS: usize = 10 * DISK / LEN;

struct Stage {
    store: CheckpointStore,
    folder: String,
    peak_disk_bytes: u64,
}

fn folder_bytes(folder: &Path) -> u64 {
    let sizes = fs::read_dir(folder).unwrap().filter_map(|file| file.ok()?.metadata().ok());
    sizes.map(|file| file.len()).sum()
}

fn status_bytes(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() * KIB
}

impl Stage {
    fn options(&self, name: &str) -> Options {
        let options =
            Options::default().budget(Budget::new(BUDGET)).durability(Durability::Process);
        options.remote(self.store.clone(), name, DISK as u64)
    }

    /// A listing is not of one moment: it can count both a file and what takes its place.
    fn look_at_disk(&mut self, step: usize) {
        if step.is_multiple_of(500) {
            let bytes = (0..3).map(|_| folder_bytes(self.folder.as_ref())).min().unwrap();
            self.peak_disk_bytes = self.peak_disk_bytes.max(bytes);
        }
    }

    fn verify(&mut self, data: &Family, numbers: Range<usize>) {
        let mut cursor = data.range(..key(KEYS));
        for number in numbers.clone() {
            let (found, value) = cursor.next().unwrap().unwrap();
            assert!(found == key(number).as_bytes() && value == noise(number, LEN), "key {number}");
            self.look_at_disk(number);
        }
        assert!(cursor.next().unwrap().is_none());
        assert_gets(data, numbers.step_by(997), LEN);
    }

    fn report(&self, db: &Db) {
        let (stats, resident) = (stats(db), status_bytes("VmHWM:"));
        let (stored, disk, traffic) =
            (stats.disk_bytes, self.peak_disk_bytes, self.store.traffic());
        println!("{stored} bytes; at their peaks {disk} on disk, {resident} resident; {traffic:?}");
        assert_at_most(disk, DISK as u64);
        // The code of a debug build alone would take most of the allowance.
        let code = if cfg!(debug_assertions) { status_bytes("RssFile:") } else { 0 };
        assert_at_most(resident - code.saturating_sub(4 * MIB), BUDGET + BUDGET / 10 + 16 * MIB);
        println!("{DONE}");
    }

    fn write_until_killed(&mut self, passes: usize) {
        let (db, data) = with_data(Db::open(&self.folder, self.options(NAME)).unwrap());
        for (step, number) in (0..passes).flat_map(|pass| (pass..KEYS).step_by(passes)).enumerate()
        {
            fill(&data, [number], LEN);
            self.look_at_disk(step);
        }
        db.publish().unwrap();
        assert!(stats(&db).disk_bytes >= 10 * DISK as u64);
        self.report(&db);
        fill(&data, KEYS..2 * KEYS, LEN);
    }

    fn take_over(&mut self) {
        let (db, data) = with_data(Db::open(&self.folder, self.options(NAME)).unwrap());
        self.verify(&data, 0..KEYS);
        let unpublished = keys_of(data.range(key(KEYS)..));
        assert_eq!(unpublished, keys(KEYS..KEYS + unpublished.len()));
        self.store.save(&db.checkpoint().unwrap()).unwrap();
        self.report(&db);
    }

    fn rescale(&mut self, name: &str, numbers: Range<usize>) {
        let ids: Vec<CheckpointId> = self.store.list().unwrap().iter().map(|it| it.id).collect();
        let range = key(numbers.start)..key(numbers.end);
        let half = self.store.restore_range(&ids, range, &self.folder, self.options(name)).unwrap();
        self.verify(&family(&half, "data"), numbers);
        self.report(&half);
    }
}

/// Runs the calling test as `stage` on an empty disk, and kills it once it has reported.
fn run(place: &Place, stage: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .envs([(STAGE, stage), (LOCATION, &place.location)])
        .env(FOLDER, folder.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let is_done =
        lines.by_ref().inspect(|line| println!("{stage}: {line}")).any(|line| line == DONE);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(is_done, "the stage {stage:?} has failed");
}

#[test]
fn it_is_written_killed_taken_over_rescaled_and_verified_within_its_limits() {
    live(4);
}

#[test]
fn it_stays_within_its_limits_when_all_its_flushes_overlap() {
    live(1000);
}

/// The keys are written in this many ascending `passes`, whose tables overlap.
fn live(passes: usize) {
    if let Ok(name) = env::var(STAGE) {
        let (store, folder) = (connect(&env::var(LOCATION).unwrap()), env::var(FOLDER).unwrap());
        let mut stage = Stage { store, folder, peak_disk_bytes: 0 };
        return match &*name {
            "write" => stage.write_until_killed(passes),
            "take over" => stage.take_over(),
            "lower" => stage.rescale(&name, 0..KEYS / 2),
            _ => stage.rescale(&name, KEYS / 2..KEYS),
        };
    }
    let place = Place::plain();
    run(&place, "write");
    run(&place, "take over");
    place.store.release_database(NAME).unwrap();
    assert!(place.store.verify(place.ids()[0]).unwrap() >= 10 * DISK as u64);
    run(&place, "lower");
    run(&place, "upper");

    place.store.keep_last(0).unwrap();
    for name in ["lower", "upper"] {
        place.store.release_database(name).unwrap();
    }
    place.store.collect().unwrap();
    place.assert_empty();
}
