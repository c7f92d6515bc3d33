//! Hands each command to its module.

mod checkpoint;
mod dump;
mod keys;
mod load;
mod salvage;
mod savepoint;
mod stats;

use anyhow::Result;

use crate::args::{Args, Command, SavepointCommand};
use crate::database;

/// How a command ends that could do its work.
pub enum Answer {
    Yes,
    /// There is no such key, or a database or checkpoint is not sound.
    No,
}

pub fn run(args: Args) -> Result<Answer> {
    let options = database::options(args.budget_bytes());
    match args.command {
        Command::Get { at, no_newline } => return keys::get(&at, no_newline, options),
        Command::Check { db } => return salvage::check(&db, options),
        Command::Checkpoint(command) => return checkpoint::run(command, options),
        Command::Put { at, value } => keys::put(&at, &value, options)?,
        Command::Delete(at) => keys::delete(&at, options)?,
        Command::Scan(scan) => keys::scan(&scan, options)?,
        Command::Stats { db, json } => stats::stats(&db, json, options)?,
        Command::Load { db, file, family } => load::load(&db, &file, family.as_deref(), options)?,
        Command::Dump { db, family } => dump::dump(&db, family.as_deref(), options)?,
        Command::Repair { db, out } => salvage::repair(&db, &out, options)?,
        Command::Savepoint(SavepointCommand::Export { db, file }) => {
            savepoint::export(&db, &file, options)?
        }
        Command::Savepoint(SavepointCommand::Import { file, db }) => {
            savepoint::import(&file, &db, options)?
        }
    }
    Ok(Answer::Yes)
}
