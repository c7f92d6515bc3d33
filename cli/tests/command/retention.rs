//! `--keep`, `checkpoint delete` and `checkpoint gc`.

use std::fs;

use tarndb::{CheckpointStore, Db, FamilyOptions, Options};

use crate::{Shell, assert_says, numbered};

#[test]
fn a_save_thins_out_only_its_own_series() {
    let shell = Shell::loaded(numbered(10));
    let ids = ["--name a", "--name a", "--name b", "--name b", "--name b --keep 2", "--keep 1"]
        .map(|options| shell.save(&format!("db store {options}")));
    let unnamed = shell.save("db store --keep 1");
    assert_eq!(shell.ids(), [&ids[0], &ids[1], &ids[3], &ids[4], &unnamed].map(String::as_str));
}

#[test]
fn a_delete_goes_by_id_or_by_count_and_the_last_one_empties_the_store() {
    let shell = Shell::loaded(numbered(10));
    let ids = ["a", "a", "a", "b", "b", "b"].map(|it| shell.save(&format!("db store --name {it}")));
    shell.ok("checkpoint delete store --keep 2 --name a");
    assert_eq!(shell.ids(), ids[1..]);
    shell.ok("checkpoint delete store --keep 1");
    assert_eq!(shell.ids(), [&ids[2], &ids[5]].map(String::as_str));
    shell.ok("checkpoint verify store");
    assert_says(&shell.error(&format!("checkpoint delete store {}", ids[0])), "no checkpoint");

    shell.ok(&format!("checkpoint delete store {} latest:b latest:a", ids[2]));
    assert_eq!(shell.ok("checkpoint list store"), "no checkpoints\n");
    assert!(shell.below("store").is_empty());
}

/// Leaves what a save does that is killed just before its last step, and returns its id.
fn killed_save(shell: &Shell) -> String {
    let id = shell.save("db store --name job");
    fs::remove_file(shell.path(&format!("store/records/{id}.checkpoint"))).unwrap();
    id
}

#[test]
fn gc_keeps_unfinished_saves_until_they_are_released() {
    let shell = Shell::loaded(numbered(10));
    let ids = [(); 3].map(|()| killed_save(&shell));
    let stored = shell.below("store");
    let report = shell.ok("checkpoint gc store");
    for part in ["removed 0 ", &format!("{}  a save of \"job\"", ids[0]), "--release ID"] {
        assert_says(&report, part);
    }
    assert_eq!(shell.below("store"), stored);

    let report = shell.ok(&format!("checkpoint gc store --release {}", ids[0]));
    assert_eq!(ids.map(|id| report.contains(&id)), [false, true, true]);
    assert!(!shell.ok("checkpoint gc store --release-unfinished").contains("Unfinished"));
    assert!(shell.below("store").is_empty());
}

#[test]
fn gc_removes_what_nothing_refers_to_and_never_a_checkpoint() {
    let shell = Shell::loaded(numbered(10));
    let gone = killed_save(&shell);
    fs::remove_file(shell.path(&format!("store/records/{gone}.pin"))).unwrap();
    let whole = shell.save("db store");
    assert_says(&shell.ok("checkpoint gc store --release-unfinished"), "removed 1 stray object, ");
    assert_says(
        &shell.error(&format!("checkpoint gc store --release {whole}")),
        "whole checkpoint",
    );
    assert_says(&shell.ok("checkpoint verify store"), &format!("{whole} ok"));
}

#[test]
fn gc_keeps_a_remote_database_until_it_is_released() {
    let shell = Shell::new();
    let store = CheckpointStore::open(shell.path("store").to_str().unwrap()).unwrap();
    let db = Db::open(shell.path("db"), Options::default().remote(store, "job", 8 << 20)).unwrap();
    db.family("users", FamilyOptions::default()).unwrap().put("ada", "admin").unwrap();
    db.close().unwrap();

    let report = shell.ok("checkpoint gc store --release-unfinished");
    ["\n  job\n", "--release-database NAME"].iter().for_each(|part| assert_says(&report, part));
    assert!(!shell.below("store/files").is_empty());
    assert_says(&shell.error("checkpoint gc store --release-database jbo"), "no database \"jbo\"");
    assert!(!shell.ok("checkpoint gc store --release-database job").contains("Remote"));
    assert!(shell.below("store").is_empty());
}
