//! `check` and `repair`.

use std::fs;

use crate::{Shell, assert_says, numbered};

#[test]
fn damage_fails_a_dump_is_listed_by_check_and_is_left_behind_by_repair() {
    let shell = Shell::loaded(numbered(2000));
    assert!(shell.ok("check db").starts_with("ok: "));
    let (path, mut bytes) = shell.files().into_iter().max_by_key(|(_, bytes)| bytes.len()).unwrap();
    bytes[40] ^= 1;
    fs::write(&path, bytes).unwrap();

    let place = format!("{} is damaged at offset 28", path.file_name().unwrap().display());
    assert_says(&shell.error("dump db"), &place);
    assert_says(&String::from_utf8(shell.run("check db", 1).stdout).unwrap(), &place);

    let report = shell.ok("repair db out");
    shell.ok("check out");
    let saved = shell.ok("dump out");
    assert!(numbered(2000).ends_with(&saved) && saved.lines().count() > 1900);
    let first_saved = 2000 - saved.lines().count();
    assert_says(&report, r#"keys from "k000000" to before "k0000"#);
    assert_eq!(shell.ok(&format!("get out k{first_saved:06}")), format!("v{first_saved}\n"));
    assert_says(&shell.error("repair db out"), "not empty");
}

#[test]
fn a_repair_does_without_the_manifest_and_says_so() {
    let shell = Shell::loaded(numbered(10));
    fs::remove_file(shell.path("db/manifest")).unwrap();
    let report = shell.ok("repair db out");
    ["without a manifest", "all keys"].iter().for_each(|part| assert_says(&report, part));
    assert_eq!(shell.ok("dump out"), numbered(10));
}
