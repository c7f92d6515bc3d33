//! `checkpoint save`, `restore` and `verify`, which show their progress and can be cancelled.

use std::io::Write;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indicatif::{HumanBytes, ProgressBar};
use tarndb::{Checkpoint, CheckpointStore, Db, ErrorKind, Options, Transfer};

use super::retention::keep_beside;
use super::store::{open_existing, resolve};
use crate::args::{RestoreArgs, SaveArgs, Which};
use crate::commands::Answer;
use crate::database::open_to_read;
use crate::interrupt;
use crate::output::{BYTES_BAR, count, is_closed_pipe, print, progress, tell};
use crate::text::Harmless;

pub fn save(args: &SaveArgs, options: Options) -> Result<()> {
    let mut checkpoint = take_checkpoint(&args.db, options)?;
    if let Some(name) = &args.name {
        checkpoint = checkpoint.named(name);
    }
    let store = CheckpointStore::open(&args.store)?;
    let (saved, _) = watched(&store, &interrupt::catch()?, |store| store.save(&checkpoint))?;
    let saved = saved?;
    drop(checkpoint);
    let (uploaded, total) = (HumanBytes(saved.uploaded_bytes), HumanBytes(saved.total_bytes));
    let printed = print(|out| Ok(writeln!(out, "{} uploaded {uploaded} of {total}", saved.id)?));
    if let Some(keep) = args.keep {
        keep_beside(&store, saved.id, keep)
            .context("the checkpoint is saved, but older ones could not be deleted")?;
    }
    printed
}

/// Opens the database for writing only if a crash has left a log, which has to be flushed.
fn take_checkpoint(path: &Path, options: Options) -> Result<Checkpoint> {
    let taken = open_to_read(path, options.clone())?.checkpoint();
    match taken {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            Ok(Db::open(path, options.create_if_missing(false))?.checkpoint()?)
        }
        taken => Ok(taken?),
    }
}

pub fn restore(args: &RestoreArgs, mut options: Options) -> Result<()> {
    let range = args.range()?;
    let bounds = (Included(&*range.start), range.end().map_or(Unbounded, Excluded));
    for folder in &args.reuse {
        ensure!(folder.is_dir(), "cannot reuse {}: there is no such folder", folder.display());
        options = options.reuse_files_from(folder);
    }
    let store = open_existing(&args.store)?;
    let ids = resolve(&store, &args.ids)?;
    let (db, downloaded_bytes) = watched(&store, &interrupt::catch()?, |store| {
        store.restore_range(&ids, bounds, &args.db, options)
    })?;
    db?.close()?;
    let ids: Vec<_> = ids.iter().map(ToString::to_string).collect();
    tell(format_args!("restored {}; downloaded {}", ids.join(", "), HumanBytes(downloaded_bytes)));
    Ok(())
}

pub fn verify(location: &str, named: &[Which]) -> Result<Answer> {
    let store = open_existing(location)?;
    let ids = match named {
        [] => store.list()?.iter().map(|checkpoint| checkpoint.id).collect(),
        _ => resolve(&store, named)?,
    };
    let (transfer, mut sound, mut damaged) = (interrupt::catch()?, 0, 0);
    for id in ids {
        let finding = match watched(&store, &transfer, |store| store.verify(id))?.0 {
            Ok(bytes) => {
                sound += 1;
                format!("ok: {}", HumanBytes(bytes))
            }
            Err(error) if error.kind() == ErrorKind::Corruption => {
                damaged += 1;
                format!("damaged: {}", Harmless(error))
            }
            // It has been deleted since the listing.
            Err(error) if error.kind() == ErrorKind::NotFound && named.is_empty() => continue,
            Err(error) => return Err(error.into()),
        };
        match print(|out| Ok(writeln!(out, "{id} {finding}")?)) {
            // The exit status has to tell of damage even if nobody reads on.
            Err(error) if is_closed_pipe(&error) => {}
            printed => printed?,
        }
    }
    let verified = count(sound + damaged, "checkpoint", "checkpoints");
    tell(format_args!("verified {verified}, {damaged} damaged"));
    Ok(if damaged == 0 { Answer::Yes } else { Answer::No })
}

/// Runs `work` under a progress bar. Returns its outcome, and the bytes that it moved.
fn watched<T>(
    store: &CheckpointStore,
    transfer: &Transfer,
    work: impl FnOnce(&CheckpointStore) -> T,
) -> Result<(T, u64)> {
    let bar = progress(BYTES_BAR, None)?;
    let moving = ProgressBar::clone(&bar);
    let outcome = work(&store.with_transfer(transfer.clone().on_progress(move |progress| {
        moving.set_length(progress.total_bytes);
        moving.set_position(progress.done_bytes);
    })));
    let moved_bytes = bar.position();
    bar.finish_and_clear();
    Ok((outcome, moved_bytes))
}
