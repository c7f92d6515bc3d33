//! `put`, `get`, `delete`, `scan` and `stats`, and what all commands have in common.

use std::process::Stdio;

use crate::{Shell, assert_says, numbered};

#[test]
fn a_key_is_put_read_and_deleted_in_its_own_family() {
    let shell = Shell::new();
    shell.ok("put db ada -1 --family users");
    shell.run("get db ada", 1);
    shell.ok("put db ada admin");
    assert_eq!(shell.ok("get db ada"), "admin\n");
    shell.ok("delete db ada");
    assert_eq!(shell.run("get db ada", 1).stdout, b"");
    assert_eq!(shell.ok("get db ada -n --family users"), "-1");
}

#[test]
fn an_unknown_family_is_an_error_and_is_not_created() {
    let shell = Shell::loaded(numbered(1));
    for line in ["get db k", "delete db k", "scan db", "dump db"] {
        assert_says(&shell.error(&format!("{line} -f usres")), r#"no family "usres""#);
    }
    assert_eq!(shell.ok("dump db"), numbered(1));
}

#[test]
fn a_scan_keeps_to_its_prefix_range_direction_and_limit() {
    let shell = Shell::loaded(numbered(30));
    let values = |conditions: &str| {
        let rows = shell.ok(&format!("scan db {conditions}"));
        rows.lines().map(|row| row.split_once('\t').unwrap().1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(values("--limit 2"), "v0 v1");
    assert_eq!(values("--from k000003 --to k000005"), "v3 v4");
    assert_eq!(values("--prefix k00001 --reverse --limit 2"), "v19 v18");
    assert_eq!(values("--prefix k00001 --from k000018 --to z"), "v18 v19");
    assert_eq!(values("--from z --to a"), "");
    assert_eq!(shell.ok("scan db --json"), numbered(30));
}

#[test]
fn any_bytes_go_in_as_hex_and_come_out_escaped() {
    let shell = Shell::new();
    shell.ok("put db --hex 1b09FF 5c0a7fc29bc3a9");
    assert_eq!(shell.ok("scan db"), "\\x1b\\t\\xff\t\\\\\\n\\x7f\\xc2\\x9bé\n");
    assert_eq!(shell.ok("scan db --hex"), "1b09ff\t5c0a7fc29bc3a9\n");
    assert_eq!(shell.ok("get db --hex 1b09ff"), "5c0a7fc29bc3a9\n");
    assert_says(&shell.error("get db --hex xy"), "not hexadecimal");
}

#[test]
fn stats_describe_each_family() {
    let shell = Shell::loaded(numbered(1500));
    shell.ok("put db k v -f a\x1bb");
    let text = shell.ok("stats db");
    ["2 families", "1,500", "a\\x1bb"].iter().for_each(|part| assert_says(&text, part));
    let json: serde_json::Value = serde_json::from_str(&shell.ok("stats db --json")).unwrap();
    assert_eq!(json["families"][1]["entries"], 1500);
}

#[test]
fn a_path_without_a_database_is_an_error_and_stays_so() {
    let shell = Shell::new();
    let lines = ["get @ k", "delete @ k", "scan @", "stats @", "dump @", "check @", "repair @ out"];
    for (line, path) in lines.iter().flat_map(|line| [(line, "missing"), (line, ".")]) {
        assert_says(&shell.error(&line.replace('@', path)), "there is no database");
    }
    assert_eq!(shell.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn reading_changes_nothing() {
    let shell = Shell::loaded(numbered(10));
    let files = shell.files();
    for line in ["get db k000001", "scan db", "stats db", "dump db", "check db", "repair db out"] {
        shell.ok(line);
        assert!(shell.files() == files, "{line}");
    }
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let shell = Shell::loaded(numbered(20_000));
    for line in ["dump db", "scan db"] {
        let mut command = shell.command(line);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn a_budget_without_its_unit_is_bad_usage() {
    let output = Shell::new().run("put db k v --budget 64", 2);
    assert_says(&String::from_utf8_lossy(&output.stderr), "give a unit");
}
