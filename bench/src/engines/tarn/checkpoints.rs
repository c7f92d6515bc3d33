//! tarndb's checkpoints: saved to a folder store, and rescaled by `Rebuild`.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tarndb::{Checkpoint, CheckpointStore, KeyBounds, Rebuild};

use super::Tarn;
use crate::engines::checkpoints::{Checkpoints, FirstRead, RETAINED, Store, database_in};
use crate::engines::{Engine, Setup};

const METADATA: &str = "metadata";

impl Checkpoints for Tarn {
    type Taken = Checkpoint;
    type Store = CheckpointStore;

    fn take(&self, _: &Path) -> Result<Checkpoint> {
        Ok(self.db.checkpoint()?)
    }

    fn export(&self, to: &Path) -> Result<()> {
        let checkpoint = self.db.checkpoint()?;
        checkpoint.write_to(database_in(to))?;
        Ok(fs::write(to.join(METADATA), checkpoint.metadata()?)?)
    }

    fn split(
        source: &Path,
        range: &Range<Vec<u8>>,
        dir: &Path,
        setup: &Setup,
        key: &[u8],
    ) -> Result<FirstRead> {
        rebuild(&[source.to_owned()], range.clone(), dir, setup, key)
    }

    fn merge(sources: &[PathBuf], dir: &Path, setup: &Setup, key: &[u8]) -> Result<FirstRead> {
        rebuild(sources, .., dir, setup, key)
    }
}

fn rebuild(
    sources: &[PathBuf],
    range: impl KeyBounds,
    dir: &Path,
    setup: &Setup,
    key: &[u8],
) -> Result<FirstRead> {
    let metadata = sources.iter().map(|source| fs::read(source.join(METADATA)));
    let rebuild = Rebuild::new(&metadata.collect::<Result<Vec<_>, _>>()?, range)?;
    let engine = Tarn::open_by(setup, |options| {
        let folders = sources.iter().map(|source| database_in(source));
        rebuild.open(dir, folders.fold(options, |options, it| options.reuse_files_from(it)))
    })?;
    let first = engine.first_read(key)?;
    engine.close().map(|()| first)
}

impl Tarn {
    pub fn first_read(&self, key: &[u8]) -> Result<FirstRead> {
        Ok(FirstRead::now(self.family.get(key)?.as_deref().map(<[u8]>::to_vec)))
    }
}

impl Store<Checkpoint> for CheckpointStore {
    fn open(dir: &Path) -> Result<Self> {
        Ok(Self::open(dir.to_str().context("the store's path is not UTF-8")?)?)
    }

    fn upload(&mut self, checkpoint: Checkpoint) -> Result<u64> {
        let before = self.traffic().bytes_written;
        self.save(&checkpoint)?;
        self.keep_last(RETAINED)?;
        Ok(self.traffic().bytes_written - before)
    }

    fn restore(&self, dir: &Path, setup: &Setup) -> Result<()> {
        let last = self.list()?.pop().context("the store has no checkpoint")?;
        Tarn::open_by(setup, |options| self.restore(last.id, dir, options))?.close()
    }
}
