//! `stats`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};
use serde_json::json;
use tarndb::{FamilyStats, Options, Stats};

use crate::database::open_to_read;
use crate::output::{Out, count, print};
use crate::records::write_json;
use crate::table;
use crate::text::Escaped;

const HEADINGS: [&str; 7] =
    ["family", "entries", "runs", "tables", "in tables", "large values", "unflushed"];

pub fn stats(path: &Path, json: bool, options: Options) -> Result<()> {
    // The rest counts the work since the opening, and there has been none.
    let Stats { families, files, disk_bytes, .. } = open_to_read(path, options)?.stats()?;
    print(|out| {
        if json {
            write_json(
                out,
                &json!({ "families": families, "files": files, "disk_bytes": disk_bytes }),
            )?;
            return Ok(writeln!(out)?);
        }
        let families_count = count(families.len() as u64, "family", "families");
        let files = count(files as u64, "file", "files");
        writeln!(out, "{families_count}, {} in {files}", HumanBytes(disk_bytes))?;
        if families.is_empty() { Ok(()) } else { write_table(out, &families) }
    })
}

fn write_table(out: &mut Out, families: &[FamilyStats]) -> Result<()> {
    let rows = families.iter().map(|family| {
        [
            Escaped(family.name.as_bytes()).to_string(),
            HumanCount(family.entries).to_string(),
            family.runs.to_string(),
            family.tables.to_string(),
            HumanBytes(family.table_bytes).to_string(),
            HumanBytes(family.large_value_bytes).to_string(),
            HumanBytes(family.memtable_bytes as u64).to_string(),
        ]
    });
    writeln!(out)?;
    Ok(table::write(out, HEADINGS, 1, rows)?)
}
