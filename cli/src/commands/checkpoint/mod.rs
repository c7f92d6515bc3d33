//! Hands each `checkpoint` command to its module.

mod gc;
mod list;
mod retention;
mod store;
mod transfers;

use anyhow::Result;
use tarndb::Options;

use super::Answer;
use crate::args::CheckpointCommand;

pub fn run(command: CheckpointCommand, options: Options) -> Result<Answer> {
    match command {
        CheckpointCommand::Verify { store, ids } => return transfers::verify(&store, &ids),
        CheckpointCommand::Save(args) => transfers::save(&args, options)?,
        CheckpointCommand::Restore(args) => transfers::restore(&args, options)?,
        CheckpointCommand::List { store, json } => list::list(&store, json)?,
        CheckpointCommand::Delete { store, keep: Some(keep), name, .. } => {
            retention::keep(&store, keep, name.as_deref())?;
        }
        CheckpointCommand::Delete { store, ids, .. } => retention::delete(&store, &ids)?,
        CheckpointCommand::Gc(args) => gc::gc(&args)?,
    }
    Ok(Answer::Yes)
}
