//! `check` and `repair`, which print the engine's reports.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use indicatif::HumanBytes;
use tarndb::{CheckReport, FamilyRepair, KeyRange, Options};

use super::Answer;
use crate::output::{count, is_closed_pipe, print, progress};
use crate::text::{Escaped, Harmless};

pub fn check(path: &Path, options: Options) -> Result<Answer> {
    let bar = progress("{spinner} checking for {elapsed}", None)?;
    let report = tarndb::check(path, options)?;
    drop(bar);
    // The verdict stands even if nobody reads the list.
    print_lines(describe_check(&report))
        .or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    Ok(if report.problems.is_empty() { Answer::Yes } else { Answer::No })
}

pub fn repair(path: &Path, out: &Path, options: Options) -> Result<()> {
    let bar = progress("{spinner} repairing for {elapsed}", None)?;
    let report = tarndb::repair(path, out, options)?;
    drop(bar);
    let mut lines = describe_check(&report.check);
    if report.lost_manifest {
        lines.push(
            "without a manifest, empty families are lost and dropped ones may be back".into(),
        );
    }
    lines.extend(report.families.iter().flat_map(describe_family));
    lines.push(format!("the repaired database is at {}", out.display()));
    print_lines(lines)
}

fn print_lines(lines: Vec<String>) -> Result<()> {
    print(|out| Ok(lines.iter().try_for_each(|line| writeln!(out, "{}", Harmless(line)))?))
}

fn describe_check(report: &CheckReport) -> Vec<String> {
    let verdict = match report.problems.len() {
        0 => "ok".to_owned(),
        problems => count(problems as u64, "problem", "problems"),
    };
    let summary = format!(
        "{verdict}: checked {} in {}, with {}, {} and {}",
        HumanBytes(report.bytes),
        count(report.files as u64, "file", "files"),
        count(report.families as u64, "family", "families"),
        count(report.entries, "entry", "entries"),
        count(report.log_records, "log record", "log records"),
    );
    let notes = report.notes.iter().map(|note| format!("note: {note}"));
    report.problems.iter().map(ToString::to_string).chain(notes).chain([summary]).collect()
}

fn describe_family(family: &FamilyRepair) -> impl Iterator<Item = String> {
    let verdict = match family.suspect.is_empty() {
        true => "nothing is lost",
        false => "these may have lost data or show older values:",
    };
    let heading = format!(
        "family {:?}: saved {} and {}; {verdict}",
        family.name,
        count(family.keys, "key", "keys"),
        count(family.logged_changes, "logged change", "logged changes"),
    );
    let ranges = family.suspect.iter().map(|range| format!("  {}", describe_range(range)));
    [heading].into_iter().chain(ranges)
}

fn describe_range(range: &KeyRange) -> String {
    let start = Escaped(&range.start);
    let Some(end) = range.end() else {
        let is_all = range.start.is_empty();
        return if is_all { "all keys".to_owned() } else { format!(r#"keys from "{start}" on"#) };
    };
    // The key right after another is that one and a zero.
    match end.strip_suffix(&[0]) {
        Some(last) if *last == *range.start => format!(r#"key "{start}""#),
        Some(last) => format!(r#"keys from "{start}" through "{}""#, Escaped(last)),
        None => format!(r#"keys from "{start}" to before "{}""#, Escaped(end)),
    }
}
