//! Gives each trial what it starts from, an empty folder and a process of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::far::{DATABASE, Stored};
use super::job::Work;
use super::relay::Relay;
use super::{Job, Link, Location, PARTS, Reading, Scale, Tables, Trial, cached};
use crate::engines::checkpoints::{Checkpoints, database_in};
use crate::engines::tarn::Tarn;
use crate::engines::{Engine, EngineKind};
use crate::runner::{Isolation, Workspace};
use crate::system::files;

/// Runs trials. Each state is filled once, and saved to the store once.
pub struct Runner {
    workspace: Workspace,
    isolation: Isolation,
    scale: Scale,
    store: Option<FarStore>,
}

struct FarStore {
    /// For what is not timed.
    direct: Location,
    distant: Location,
    _relay: Option<Relay>,
    /// By their number of records.
    checkpoints: BTreeMap<u64, Stored>,
}

impl Runner {
    /// A runner that works under `dir`. With `keep`, filled states outlive it and are reused.
    pub fn new(dir: &Path, isolation: Isolation, keep: bool, scale: Scale) -> Result<Self> {
        Ok(Self { workspace: Workspace::new(dir, keep)?, isolation, scale, store: None })
    }

    /// Gives it the store that far trials need. They reach a server over `link`.
    pub fn with_store(self, direct: Location, link: Link) -> Result<Self> {
        let (mut distant, mut relay) = (direct.clone(), None);
        if let Location::S3 { address, .. } = &mut distant {
            *address = relay.insert(Relay::start(*address, link)?).address();
        }
        let store = FarStore { direct, distant, _relay: relay, checkpoints: BTreeMap::new() };
        Ok(Self { store: Some(store), ..self })
    }

    /// Runs `trial` once.
    pub fn reading(&mut self, trial: Trial) -> Result<Reading> {
        let scale = self.scale;
        match trial {
            Trial::Steady(engine, _) | Trial::Split(engine) => {
                self.run(Work::Local(trial, vec![self.filled(engine, scale, None)?]), scale)
            }
            Trial::Merge(engine) => {
                let parts = (0..PARTS).map(|part| self.filled(engine, scale, Some(part)));
                self.run(Work::Local(trial, parts.collect::<Result<_>>()?), scale)
            }
            Trial::CachedGets(..) | Trial::CachedUpdates(..) => {
                self.far(trial, cached::scale(&scale))
            }
            _ => self.far(trial, scale),
        }
    }

    fn far(&mut self, trial: Trial, scale: Scale) -> Result<Reading> {
        let mut stored = self.stored(scale)?;
        let FarStore { direct, distant, .. } = self.store.as_ref().context("there is no store")?;
        // These download before their clock starts.
        if !matches!(
            trial,
            Trial::CachedGets(Tables::Local, _) | Trial::CachedUpdates(Tables::Local, _)
        ) {
            stored.location = distant.clone();
        }
        let reading = self.run(Work::Far(trial, stored), scale);
        let store = direct.open()?;
        if !store.databases()?.is_empty() {
            store.release_database(DATABASE)?;
        }
        reading
    }

    fn run(&self, work: Work, scale: Scale) -> Result<Reading> {
        let dir = self.workspace.folder()?;
        // So that no write-back of earlier work competes with this.
        files::write_back(dir.path())?;
        self.execute(&Job { work, scale, dir: dir.path().into() })
    }

    fn execute(&self, job: &Job) -> Result<Reading> {
        self.isolation.execute("--trial", job, Job::execute)
    }

    /// An exported checkpoint of one part of the state, or of all.
    fn filled(&self, engine: EngineKind, scale: Scale, part: Option<u64>) -> Result<PathBuf> {
        let Scale { records, keys, value_len, budget } = scale;
        let which = part.map_or("whole".to_owned(), |part| format!("part{part}"));
        let name = format!("{engine}-{which}-{keys:?}-{value_len}-{records}-{budget}");
        self.workspace.prepared(&name, |dir| {
            self.execute(&Job { work: Work::Fill(engine, part), scale, dir: dir.into() }).map(drop)
        })
    }

    fn stored(&mut self, scale: Scale) -> Result<Stored> {
        let source = self.filled(EngineKind::Tarndb, scale, None)?;
        let store = self.store.as_mut().context("there is no store")?;
        if let Some(stored) = store.checkpoints.get(&scale.records) {
            return Ok(stored.clone());
        }
        let stored = save(&source, &scale, &store.direct, &self.workspace.folder()?)?;
        Ok(store.checkpoints.entry(scale.records).or_insert(stored).clone())
    }
}

/// Saves from a copy, as opening a database changes its folder.
fn save(source: &Path, scale: &Scale, location: &Location, copy: &TempDir) -> Result<Stored> {
    files::copy(&database_in(source), copy.path())?;
    let engine = Tarn::open(copy.path(), &scale.setup())?;
    let saved = location.open()?.save(&engine.take(copy.path())?)?;
    engine.close()?;
    Ok(Stored { location: location.clone(), id: saved.id, bytes: saved.total_bytes })
}
