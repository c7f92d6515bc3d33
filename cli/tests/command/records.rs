//! `load` and `dump`.

use std::fs::File;

use tarndb::{Db, FamilyOptions, Options};

use crate::{Shell, assert_says, numbered};

const VARIED: &str = r#"{"family":"a\"b","key":"k","value":"v"}
{"key":"","value":""}
{"key":"controls","value":"\u0000\n\u001b\u007f\u009b\u202e\\"}
{"key":"text","value":"Grüße 😀"}
{"key_base64":"/wA=","value_base64":"gA=="}
{"family":"empty"}
{"family":"users","key":"ada","value_base64":"/w=="}
"#;

#[test]
fn families_and_bytes_of_every_kind_dump_back_identical() {
    let shell = Shell::loaded(VARIED);
    assert_eq!(shell.ok("dump db"), VARIED);
    assert_eq!(shell.run("get db ada -n -f users", 0).stdout, [0xff]);
}

#[test]
fn standard_input_larger_than_the_budget_dumps_back_identical() {
    let shell = Shell::new();
    shell.write_input(numbered(60_000));
    let input = File::open(shell.path("input")).unwrap();
    let output = shell.command("load db - --budget 512KiB").stdin(input).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "loaded 60,000 records\n");
    assert!(shell.ok("dump db --budget 512KiB") == numbered(60_000));
}

#[test]
fn the_family_option_stands_for_the_family_that_records_do_not_name() {
    let shell = Shell::new();
    shell.write_input(numbered(1));
    shell.ok("load db input --family users");
    assert_eq!(shell.ok("dump db"), numbered(1).replace('{', r#"{"family":"users","#));
    assert_eq!(shell.ok("dump db --family users"), numbered(1));
}

#[test]
fn files_load_however_they_were_saved() {
    let text = numbered(3);
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 6] = [
        text.replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").into(),
        text.replace('\n', "\n\n \t\n").into(),
        text.replace(':', ": ").replace('{', "  { ").into(),
        text.trim_end().into(),
        utf16,
    ];
    for form in forms {
        assert_eq!(Shell::loaded(form).ok("dump db"), text);
    }
}

#[test]
fn a_bad_record_is_named_and_all_before_it_is_kept() {
    let cases: [(&[u8], &str); 10] = [
        (br#"{"key":"a","value":"#, "EOF while parsing a value at column 19"),
        (br#"{"key":"a"}"#, r#""value" is missing"#),
        (br#"{"value":"a"}"#, r#""key" is missing"#),
        (br#"{"key":"a","value":1}"#, "expected a string"),
        (br#"{"key":"a","\u001b":"b"}"#, r"unknown field `\x1b`"),
        (br#"{"key":"a","value_base64":"*"}"#, "not base64"),
        (br#"{"key":"a","key_base64":"","value":""}"#, "both"),
        (br#"["a","b"]"#, "one object"),
        (b"{\"key\":\"a\",\"value\":\"\xe9\"}", "not UTF-8"),
        (br#"{"key":"a","value":"b"}{"key":"c","value":"d"}"#, "trailing characters"),
    ];
    let existing = "{\"key\":\"old\",\"value\":\"kept\"}\n";
    for (line, cause) in cases {
        let shell = Shell::loaded(existing);
        let after = br#"{"key":"later","value":""}"#;
        shell.write_input([numbered(1200).as_bytes(), b"\n", line, b"\n", after].concat());
        let message = shell.error("load db input");
        for part in ["input, line 1202: ", cause, "loaded 1,200 records before it"] {
            assert_says(&message, part);
        }
        assert!(shell.ok("dump db") == numbered(1200) + existing);
    }
}

#[test]
fn a_record_that_its_family_refuses_is_named_too() {
    let shell = Shell::new();
    let db = Db::open(shell.path("db"), Options::default()).unwrap();
    db.family("default", FamilyOptions::default().max_value_len(2)).unwrap();
    db.close().unwrap();
    shell.write_input(numbered(20));
    let message = shell.error("load db input");
    ["line 11: ", "past the limit of 2"].iter().for_each(|part| assert_says(&message, part));
    assert_eq!(shell.ok("dump db"), numbered(10));
}

#[test]
fn an_input_that_cannot_be_read_creates_no_database() {
    let shell = Shell::new();
    for input in ["missing", "."] {
        assert_says(&shell.error(&format!("load db {input}")), &format!("cannot read {input}"));
        assert!(!shell.path("db").exists());
    }
}
