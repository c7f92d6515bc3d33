//! `savepoint export` and `savepoint import`.

use std::fs;
use std::process::Stdio;

use crate::{Shell, assert_says, numbered};

#[test]
fn a_savepoint_carries_all_families_through_a_file_or_a_pipe() {
    let shell = Shell::loaded(numbered(2000));
    shell.ok("put db ada admin --family users");
    let before = shell.files();
    shell.ok("savepoint export db input");
    assert_eq!(shell.files(), before);
    shell.ok("savepoint import input copy");
    assert_eq!(shell.ok("dump copy"), shell.ok("dump db"));

    let mut export = shell.command("savepoint export db -");
    let mut export = export.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let import =
        shell.command("savepoint import - piped").stdin(export.stdout.take().unwrap()).output();
    assert_says(&String::from_utf8(import.unwrap().stderr).unwrap(), "imported 2,001 keys");
    assert!(export.wait().unwrap().success());
    assert_eq!(shell.ok("dump piped"), shell.ok("dump db"));
}

#[test]
fn a_failed_export_leaves_no_file_and_spares_an_old_one() {
    let shell = Shell::loaded(numbered(2000));
    assert_says(&shell.error("savepoint export db nowhere/out"), "cannot write nowhere/out");
    assert_says(&shell.error("savepoint export db db"), "cannot write db");
    let (path, mut bytes) = shell.files().into_iter().max_by_key(|(_, bytes)| bytes.len()).unwrap();
    bytes[40] ^= 1;
    fs::write(&path, bytes).unwrap();

    let before = shell.below("");
    for file in ["input", "new"] {
        assert_says(&shell.error(&format!("savepoint export db {file}")), "damaged");
        assert_says(&shell.error(&format!("savepoint export gone {file}")), "no database at gone");
    }
    assert_eq!(shell.below(""), before);
    assert_eq!(fs::read_to_string(shell.path("input")).unwrap(), numbered(2000));
}

#[cfg(unix)]
#[test]
fn an_export_keeps_a_link_and_the_permissions_of_the_file_that_it_replaces() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let shell = Shell::loaded(numbered(10));
    fs::set_permissions(shell.path("input"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("input", shell.path("link")).unwrap();
    shell.ok("savepoint export db link");
    assert!(shell.path("link").is_symlink());
    assert_eq!(shell.path("input").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    shell.ok("savepoint import input copy");
}

#[test]
fn a_failed_import_leaves_things_as_they_were() {
    let shell = Shell::loaded(numbered(50_000));
    shell.ok("savepoint export db whole");
    let whole = fs::read(shell.path("whole")).unwrap();
    fs::write(shell.path("short"), &whole[..whole.len() - 100]).unwrap();
    fs::create_dir(shell.path("notes")).unwrap();
    fs::write(shell.path("notes/mine"), "text").unwrap();
    shell.ok("put other ada admin --family users");
    let other = shell.ok("dump other");

    for (file, cause) in
        [("short", "ends too soon"), ("input", "no savepoint"), ("gone", "read gone")]
    {
        for db in ["new/deep", "notes", "other"] {
            assert_says(&shell.error(&format!("savepoint import {file} {db}")), cause);
        }
    }
    assert!(!shell.path("new").exists());
    assert_eq!(shell.below("notes"), [shell.path("notes/mine")]);
    assert_eq!(shell.ok("dump other"), other);

    shell.ok("savepoint import whole other");
    assert_says(&shell.error("savepoint import whole other"), "\"default\"");
    assert_eq!(shell.ok("dump other"), numbered(50_000) + &other);
}
