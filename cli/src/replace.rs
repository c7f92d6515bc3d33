//! Writes a file whole or not at all.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};

/// Lends `write` a file that takes the place of `path`, durably, if it succeeds.
pub fn replace<T>(path: &Path, write: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let failed = || format!("cannot write {}", path.display());
    let old = fs::metadata(path).ok();
    // A rename would put a file in the place of a pipe or device.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(&File::options().write(true).open(path).with_context(failed)?);
    }
    // A symbolic link stays, and leads to the new file.
    let target = path.canonicalize().or_else(|_| std::path::absolute(path)).with_context(failed)?;
    let folder = target.parent().with_context(failed)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix("tarndb-").suffix(".partial");
    let new = builder.make_in(folder, |path| File::create_new(path)).with_context(failed)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions()).with_context(failed)?;
    }
    let outcome = write(new.as_file())?;
    new.as_file().sync_all().with_context(failed)?;
    new.persist(&target).map_err(|refusal| refusal.error).with_context(failed)?;
    if cfg!(unix) {
        File::open(folder).and_then(|folder| folder.sync_all()).with_context(failed)?;
    }
    Ok(outcome)
}
