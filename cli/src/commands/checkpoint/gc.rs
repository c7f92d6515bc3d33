//! `checkpoint gc`.

use std::io::Write;

use anyhow::Result;
use indicatif::HumanBytes;
use tarndb::{CheckpointStore, ErrorKind, Unfinished};

use super::store::open_existing;
use crate::args::GcArgs;
use crate::output::{Out, count, print, tell};
use crate::text::{Escaped, Harmless};

pub fn gc(args: &GcArgs) -> Result<()> {
    let store = open_existing(&args.store)?;
    for &id in &args.release {
        store.release(id)?;
        report_release(&id.to_string());
    }
    for name in &args.release_database {
        store.release_database(name)?;
        report_release(&format!("the database {name:?}"));
    }
    let mut collected = store.collect()?;
    if args.release_unfinished {
        collected.unfinished.drain(..).try_for_each(|work| release(&store, &work))?;
        // A put that was cut short is found only by a collection, once nothing pins it.
        let rest = store.collect()?;
        collected.objects += rest.objects;
        collected.bytes += rest.bytes;
        collected.unfinished = rest.unfinished;
    }
    let databases = store.databases()?;
    print(|out| {
        let objects = count(collected.objects as u64, "stray object", "stray objects");
        writeln!(out, "removed {objects}, {}", HumanBytes(collected.bytes))?;
        write_left(out, &collected.unfinished, &databases)
    })
}

fn release(store: &CheckpointStore, Unfinished { id, what, .. }: &Unfinished) -> Result<()> {
    match store.release(*id) {
        Ok(()) => report_release(&format!("{id}, {what}")),
        // It has ended by itself.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Conflict) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

fn report_release(what: &str) {
    tell(format_args!("released {what}, and removed the files that only it referred to"));
}

fn write_left(out: &mut Out, unfinished: &[Unfinished], databases: &[String]) -> Result<()> {
    if !unfinished.is_empty() {
        writeln!(out, "\nUnfinished work, which is running or was killed, keeps its files:")?;
        for Unfinished { id, what, .. } in unfinished {
            writeln!(out, "  {id}  {}", Harmless(what))?;
        }
        writeln!(out, "If it is dead, run gc with --release ID or --release-unfinished.")?;
    }
    if !databases.is_empty() {
        writeln!(out, "\nRemote databases keep their files:")?;
        for name in databases {
            writeln!(out, "  {}", Escaped(name.as_bytes()))?;
        }
        writeln!(out, "To delete one for good, run gc with --release-database NAME.")?;
    }
    Ok(())
}
