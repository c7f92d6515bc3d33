//! `checkpoint list`.

use std::io::Write;

use anyhow::Result;
use chrono::{DateTime, SecondsFormat};
use indicatif::{HumanBytes, HumanCount};
use serde_json::json;
use tarndb::{CheckpointInfo, Timestamp};

use super::store::open_existing;
use crate::output::print;
use crate::records::write_json;
use crate::table;
use crate::text::Escaped;

const HEADINGS: [&str; 5] = ["id", "name", "time", "files", "size"];

pub fn list(location: &str, json: bool) -> Result<()> {
    let all = open_existing(location)?.list()?;
    print(|out| {
        if json {
            write_json(out, &all.iter().map(object).collect::<Vec<_>>())?;
            Ok(writeln!(out)?)
        } else if all.is_empty() {
            Ok(writeln!(out, "no checkpoints")?)
        } else {
            Ok(table::write(out, HEADINGS, 3, all.iter().map(row))?)
        }
    })
}

fn object(checkpoint: &CheckpointInfo) -> serde_json::Value {
    json!({
        "id": checkpoint.id.to_string(),
        "name": checkpoint.name,
        "time": date(checkpoint.time, SecondsFormat::Millis),
        "files": checkpoint.files,
        "total_bytes": checkpoint.total_bytes,
    })
}

fn row(checkpoint: &CheckpointInfo) -> [String; HEADINGS.len()] {
    [
        checkpoint.id.to_string(),
        Escaped(checkpoint.name.as_bytes()).to_string(),
        date(checkpoint.time, SecondsFormat::Secs),
        HumanCount(checkpoint.files as u64).to_string(),
        HumanBytes(checkpoint.total_bytes).to_string(),
    ]
}

/// A host's own clock may give a time that is in no calendar, which stays a number.
fn date(time: Timestamp, precision: SecondsFormat) -> String {
    let date = time.try_into().ok().and_then(DateTime::from_timestamp_millis);
    date.map_or_else(|| time.to_string(), |date| date.to_rfc3339_opts(precision, true))
}
