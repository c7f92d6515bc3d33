//! The folders that runs work in, and the databases that they start from.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

/// A scratch folder, which is removed when this is dropped.
#[derive(Debug)]
pub struct Workspace {
    scratch: TempDir,
    prepared: PathBuf,
}

impl Workspace {
    /// One under `dir`. With `keep`, what is prepared outlives it and is reused.
    pub fn new(dir: &Path, keep: bool) -> Result<Self> {
        let scratch = fs::create_dir_all(dir)
            .and_then(|()| TempDir::with_prefix_in("run-", dir))
            .with_context(|| format!("cannot work in {}", dir.display()))?;
        let prepared = if keep { dir } else { scratch.path() }.join("prepared");
        fs::create_dir_all(&prepared)?;
        Ok(Self { scratch, prepared })
    }

    /// An empty folder for one run.
    pub fn folder(&self) -> Result<TempDir> {
        Ok(TempDir::new_in(&self.scratch)?)
    }

    /// The folder called `name`, which `build` fills on first use.
    pub fn prepared(&self, name: &str, build: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.prepared.join(name);
        if !path.exists() {
            // Built elsewhere and renamed, so that an interrupted build is never reused.
            let dir = self.scratch.path().join("preparing");
            let _ = fs::remove_dir_all(&dir);
            fs::create_dir(&dir)?;
            build(&dir).context("preparing the database")?;
            fs::rename(&dir, &path)?;
        }
        Ok(path)
    }
}
