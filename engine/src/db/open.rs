//! Opening: finds the manifest, replays the logs that it names, and clears away the rest.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use tarndb_io::{DirLock, Error, ErrorKind, LockMode, Result};
use tarndb_sst::file::{FileKind, Folder};

use super::{Core, Options};
use crate::background::Schedule;
use crate::manifest::{Catalog, Manifest, NEW_MANIFEST_NAME};
use crate::write::Writer;
use crate::{Budget, log};

pub(super) fn open(path: &Path, options: Options) -> Result<Arc<Core>> {
    static OPENINGS: AtomicU64 = AtomicU64::new(0);
    let budget = options.budget.clone().unwrap_or_default();
    let folder = folder_at(path, &options, &budget)?;
    let (hold, names, manifest) = hold_and_read(&folder, &options)?;
    let core = Arc::new(assemble(
        folder,
        budget,
        &options,
        hold,
        &manifest,
        OPENINGS.fetch_add(1, Relaxed),
    )?);
    core.buffers.set_most_runs(
        manifest.families.iter().map(|family| family.runs.len()).max().unwrap_or_default(),
    );

    let mut writer = core.writer.lock();
    log::replay(&core.folder, &manifest.logs, |record| writer.replay(&core, record))?;
    writer.end_replay(&core, !manifest.logs.is_empty());
    drop(writer);

    if !core.read_only {
        remove_strays(&core.folder, &names, &manifest)?;
        core.budget.pool().join(&core)?;
    }
    Ok(core)
}

pub(crate) fn folder_at(path: &Path, options: &Options, budget: &Budget) -> Result<Arc<Folder>> {
    if options.max_open_files == 0 {
        return Err(Error::new(ErrorKind::InvalidInput, "max_open_files must be at least 1"));
    }
    Ok(Folder::new(path, options.env.clone(), budget.cache().clone(), options.max_open_files))
}

pub(crate) fn no_database(path: &Path) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no database at {}", path.display()))
}

pub(crate) fn hold(folder: &Folder, mode: LockMode) -> Result<DirLock> {
    folder.env().fs.lock(folder.path(), mode).map_err(|error| match error.kind() {
        ErrorKind::NotFound => no_database(folder.path()),
        _ => error,
    })
}

fn hold_and_read(folder: &Folder, options: &Options) -> Result<(DirLock, Vec<String>, Manifest)> {
    let (fs, path) = (&folder.env().fs, folder.path());
    let creates = options.create_if_missing && !options.read_only;
    if creates {
        fs.create_dir(path)?;
    }
    let mode = if options.read_only { LockMode::Shared } else { LockMode::Exclusive };
    let hold = hold(folder, mode)?;
    let names = fs.list(path)?;
    let manifest = if names.contains(&Manifest::name()) {
        // A process may have died just after renaming it into place. What is done on the strength
        // of this manifest must not outlive it.
        if !options.read_only {
            folder.sync()?;
        }
        Manifest::read(folder)?
    } else if names.iter().any(|name| FileKind::parse(name).is_some()) {
        return Err(Error::corruption(
            &path.join(Manifest::name()),
            0,
            "the file is missing, and others are not",
        ));
    } else if creates {
        let manifest = Manifest::default();
        manifest.stage(folder)?;
        Manifest::publish(folder)?;
        manifest
    } else {
        return Err(no_database(path));
    };
    Ok((hold, names, manifest))
}

fn assemble(
    folder: Arc<Folder>,
    budget: Budget,
    options: &Options,
    hold: DirLock,
    manifest: &Manifest,
    identity: u64,
) -> Result<Core> {
    let catalog = Catalog::load(&folder, manifest)?;
    let (mut writer, mut schedule) = (Writer::new(manifest.generation + 1), Schedule::default());
    for family in catalog.families() {
        writer.add_family(family, budget.memory());
        schedule.add_family(family);
    }
    Ok(Core {
        hold: Mutex::new(Some(hold)),
        family_changes: Mutex::new(()),
        queue: Default::default(),
        writer: Mutex::new(writer).into(),
        catalog: Mutex::new(catalog),
        schedule: Mutex::new(schedule),
        identity,
        folder,
        budget,
        durability: options.durability,
        read_only: options.read_only,
        in_memory: options.in_memory,
        closed: AtomicBool::new(false),
        needs_attention: AtomicBool::new(true),
        manifest_in_doubt: AtomicBool::new(false),
        buffers: Default::default(),
        time: AtomicU64::new(manifest.time),
        time_is_held: AtomicBool::new(false),
        work: Default::default(),
    })
}

/// Removes the files of ours that the manifest does not name: those of work that a crash cut short.
fn remove_strays(folder: &Folder, names: &[String], manifest: &Manifest) -> Result<()> {
    let named: BTreeSet<_> = manifest
        .files
        .iter()
        .map(|file| file.id)
        .chain(manifest.logs.iter().map(|log| log.id))
        .collect();
    let is_stray = |name: &&String| {
        FileKind::parse(name).map_or(*name == NEW_MANIFEST_NAME, |(_, id)| !named.contains(&id))
    };
    names.iter().filter(is_stray).try_for_each(|name| {
        match folder.env().fs.remove(&folder.path().join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    })
}
