//! `checkpoint save`, `list`, `restore` and `verify`.

use std::fs;

use serde_json::Value;
use tarndb::{Db, FamilyOptions, Options};

use crate::{Shell, assert_says, numbered};

#[test]
fn a_save_uploads_only_what_is_new_and_each_checkpoint_restores_its_own_moment() {
    let shell = Shell::loaded(numbered(2000));
    let before = shell.files();
    let first = shell.save("db store");
    assert_says(&shell.ok("checkpoint save db store"), " uploaded 0 B of ");
    assert_eq!(shell.files(), before);
    shell.ok("put db new value");
    shell.save("db store");

    shell.ok(&format!("checkpoint restore store {first} old"));
    assert_eq!(shell.ok("dump old"), numbered(2000));
    shell.ok("checkpoint restore store latest new");
    assert_eq!(shell.ok("dump new"), shell.ok("dump db"));
    assert_says(&shell.error("checkpoint restore store latest old"), "already holds a database");
    assert_eq!(shell.ok("dump old"), numbered(2000));
}

#[test]
fn a_save_includes_the_writes_that_a_crash_left_in_the_log() {
    let shell = Shell::new();
    let db = Db::open(shell.path("live"), Options::default()).unwrap();
    db.family("default", FamilyOptions::default()).unwrap().put("ada", "admin").unwrap();
    fs::create_dir(shell.path("db")).unwrap();
    for file in shell.below("live") {
        fs::copy(&file, shell.path("db").join(file.file_name().unwrap())).unwrap();
    }
    shell.save("db store");
    shell.ok("checkpoint restore store latest copy");
    assert_eq!(shell.ok("get copy ada"), "admin\n");
}

#[test]
fn a_list_keeps_names_as_text_and_escapes_them() {
    let shell = Shell::loaded(numbered(10));
    let ids = ["007", "a\x1bb"].map(|name| shell.save(&format!("db store --name {name}")));
    let table = shell.ok("checkpoint list store");
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(rows[0], ["id", "name", "time", "files", "size"]);
    assert_eq!([&rows[1][..2], &rows[2][..2]], [[&ids[0], "007"], [&ids[1], r"a\x1bb"]]);

    let url = url::Url::from_file_path(shell.path("store")).unwrap();
    let json: Value =
        serde_json::from_str(&shell.ok(&format!("checkpoint list {url} --json"))).unwrap();
    assert_eq!([&json[0]["id"], &json[0]["name"], &json[1]["name"]], [&ids[0], "007", "a\x1bb"]);
    let stored: u64 =
        shell.below("store/files").iter().map(|it| it.metadata().unwrap().len()).sum();
    assert_eq!(json[0]["total_bytes"], stored);
}

#[test]
fn a_restore_splits_by_the_bounds_of_scan_and_joins_what_does_not_overlap() {
    let shell = Shell::loaded(numbered(2000));
    let whole = shell.save("db store --name whole");
    for (name, bounds) in [("left", "--to k000700"), ("right", "--hex --from 6b303030373030")] {
        shell.ok(&format!("checkpoint restore store {whole} {name} {bounds}"));
        assert_eq!(
            shell.ok(&format!("dump {name}")),
            shell.ok(&format!("scan db --json {bounds}"))
        );
        shell.save(&format!("{name} store --name {name}"));
    }
    shell.ok("checkpoint restore store latest:right latest:left joined");
    assert_eq!(shell.ok("dump joined"), numbered(2000));
    shell
        .ok("checkpoint restore store latest:left latest:right middle --from k000699 --to k000701");
    assert_eq!(shell.ok("scan middle"), "k000699\tv699\nk000700\tv700\n");

    let overlap = shell.error("checkpoint restore store latest:left latest:whole bad");
    [&whole, "overlap"].iter().for_each(|part| assert_says(&overlap, part));
    assert_says(
        &shell.error("checkpoint restore store latest bad"),
        r#"["left", "right", "whole"]"#,
    );
    assert!(!shell.path("bad").exists());
}

#[test]
fn damage_is_named_by_verify_fails_a_restore_and_is_avoided_by_reuse() {
    let shell = Shell::loaded(numbered(2000));
    let damaged = shell.save("db store");
    let object = shell.below("store/files").remove(0);
    shell.ok("put other key value");
    let sound = shell.save("other store");
    assert_eq!(shell.ok("checkpoint verify store").matches(" ok: ").count(), 2);

    let mut bytes = fs::read(&object).unwrap();
    bytes[40] ^= 1;
    fs::write(&object, bytes).unwrap();
    let name = object.file_name().unwrap().to_str().unwrap();
    let report = String::from_utf8(shell.run("checkpoint verify store", 1).stdout).unwrap();
    for part in [&format!("{damaged} damaged: "), name, &format!("{sound} ok: ")] {
        assert_says(&report, part);
    }
    shell.ok(&format!("checkpoint verify store {sound}"));

    assert_says(&shell.error(&format!("checkpoint restore store {damaged} copy")), name);
    assert!(!shell.path("copy").exists());
    let restored = shell.run(&format!("checkpoint restore store {damaged} copy --reuse db"), 0);
    assert_says(&String::from_utf8(restored.stderr).unwrap(), "downloaded 0 B");
    assert_eq!(shell.ok("dump copy"), numbered(2000));
}

#[test]
fn a_missing_store_or_database_is_an_error_and_is_not_created() {
    let shell = Shell::new();
    let url = url::Url::from_file_path(shell.path("store")).unwrap();
    for store in ["store", url.as_str()] {
        for line in ["list @", "verify @", "gc @", "delete @ --keep 1", "restore @ latest db"] {
            let error = shell.error(&format!("checkpoint {}", line.replace('@', store)));
            assert_says(&error, &format!("there is no store at {store}"));
        }
    }
    assert_says(&shell.error("checkpoint save db store"), "there is no database at db");
    assert_eq!(fs::read_dir(shell.path("")).unwrap().count(), 0);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let shell = Shell::loaded(numbered(10));
    shell.save("db store --name a");
    fs::create_dir(shell.path("empty")).unwrap();
    for (line, status, cause) in [
        ("restore store newest copy", 2, "is no id"),
        ("save db store --keep 0", 2, "--keep"),
        ("delete store", 2, "required"),
        ("delete store latest --keep 1", 2, "cannot be used with"),
        ("delete store latest --name a", 2, "cannot be used with"),
        ("restore store 9-0000000000000000 copy", 3, "no checkpoint 9-0000000000000000"),
        ("verify store 9-0000000000000000", 3, "no checkpoint 9-0000000000000000"),
        ("restore store latest:b copy", 3, r#"no series "b"; the series are ["a"]"#),
        ("restore empty latest copy", 3, "no checkpoints"),
        ("restore store latest copy --from b --to a", 3, "--to must be above --from"),
        ("restore store latest copy --hex --to xy", 3, "not hexadecimal"),
        ("restore store latest copy --reuse gone", 3, "cannot reuse gone"),
        ("list input", 3, "not a folder"),
        ("list nonsense://store", 3, "no file:, s3:, gs: or az: URL"),
    ] {
        let output = shell.run(&format!("checkpoint {line}"), status);
        assert_says(&String::from_utf8(output.stderr).unwrap(), cause);
    }
    assert!(!shell.path("copy").exists() && shell.ids().len() == 1);
}
