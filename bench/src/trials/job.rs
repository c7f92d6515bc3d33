//! The unit that gets a process to itself: a trial, or the fill before it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::far::{Far, Stored};
use super::records::Records;
use super::{Measure, Reading, Scale, Trial, cached, rescale, steady};
use crate::engines::EngineKind;
use crate::engines::checkpoints::Checkpoints;
use crate::engines::tarn::Tarn;
use crate::report::mib;
use crate::system::usage;
use crate::workloads::Workload;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Work {
    /// Leaves an exported checkpoint of one part of the state, or of all.
    Fill(EngineKind, Option<u64>),
    /// A trial that starts from exported checkpoints.
    Local(Trial, Vec<PathBuf>),
    /// A trial that starts from a store.
    Far(Trial, Stored),
}

/// Work in one empty folder.
#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub(super) work: Work,
    pub(super) scale: Scale,
    pub(super) dir: PathBuf,
}

impl Job {
    /// Does the work in this process.
    pub fn execute(&self) -> Result<Reading> {
        let cpu_before = usage::cpu_seconds();
        let engine = match &self.work {
            Work::Fill(engine, _) => *engine,
            Work::Local(trial, _) | Work::Far(trial, _) => trial.engine(),
        };
        let mut reading = match engine {
            EngineKind::Tarndb => self.on::<Tarn>(),
            #[cfg(feature = "rocksdb")]
            EngineKind::Rocksdb => self.on::<crate::engines::rocks::Rocks>(),
            other => bail!("this build has no checkpoints of {other}"),
        }?;
        reading.figures.insert(Measure::CpuSeconds, usage::cpu_seconds() - cpu_before);
        reading.figures.extend(usage::peak_rss_bytes().map(|peak| (Measure::PeakMib, mib(peak))));
        Ok(reading)
    }

    fn on<E: Checkpoints>(&self) -> Result<Reading> {
        let Self { work, scale, dir } = self;
        match work {
            Work::Fill(_, part) => fill::<E>(scale, *part, dir).map(|()| Reading::default()),
            Work::Local(trial, sources) => {
                let first = sources.first().context("the trial has no source")?;
                match *trial {
                    Trial::Steady(_, pace) => steady::run::<E>(scale, pace, first, dir),
                    Trial::Split(_) => rescale::split::<E>(scale, first, dir),
                    Trial::Merge(_) => rescale::merge::<E>(scale, sources, dir),
                    _ => bail!("{} needs a store", trial.name()),
                }
            }
            Work::Far(trial, stored) => {
                let far = Far::new(stored, scale, dir)?;
                let cached = |tables, workload, ops| cached::run(&far, tables, workload, ops, dir);
                match *trial {
                    Trial::Restore(tables) => far.restore(tables, None),
                    // An inner part, which is clipped at both ends.
                    Trial::RestorePart(tables) => far.restore(tables, Some(1)),
                    Trial::CachedGets(tables, ops) => cached(tables, Workload::Get, ops),
                    Trial::CachedUpdates(tables, ops) => cached(tables, Workload::GetAndPut, ops),
                    Trial::ColdGetMany => far.get_many(),
                    Trial::ColdGets => far.get_singly(),
                    Trial::ColdScan => far.scan(),
                    _ => bail!("{} needs local checkpoints", trial.name()),
                }
            }
        }
    }
}

fn fill<E: Checkpoints>(scale: &Scale, part: Option<u64>, dir: &Path) -> Result<()> {
    let live = dir.join("live");
    let engine = E::open(&live, &scale.setup())?;
    Records::new(scale).fill(&mut engine.client(), part)?;
    engine.settle()?;
    engine.export(dir)?;
    engine.close()?;
    Ok(fs::remove_dir_all(live)?)
}
