//! Gives each run a fresh copy of its prepared database and a process of its own.

mod job;
mod workspace;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::job::Phase;
pub use self::job::{Job, Sample};
pub(crate) use self::workspace::Workspace;
use crate::data::Shape;
use crate::engines::EngineKind;
use crate::rows::memory_allowance;
use crate::system::cgroup::MemoryLimit;
use crate::system::{disk_rate, files};
use crate::workloads::{Dataset, Spec};

/// Where jobs run.
#[derive(Clone, Debug)]
pub enum Isolation {
    /// Each in a new process of this program, which takes the job and prints the result as JSON.
    Child(PathBuf),
    /// In this process, for profilers and tests. Peak memory then covers all jobs so far, and cold
    /// runs have no memory limit.
    InProcess,
}

impl Isolation {
    /// Processes of this program, unless `in_process`.
    pub fn new(in_process: bool) -> Result<Self> {
        Ok(if in_process { Self::InProcess } else { Self::Child(env::current_exe()?) })
    }

    /// Does `job` by calling `here`, or in a child that gets it after `flag`.
    pub(crate) fn execute<J: Serialize, T: DeserializeOwned>(
        &self,
        flag: &str,
        job: &J,
        here: fn(&J) -> Result<T>,
    ) -> Result<T> {
        let Self::Child(program) = self else { return here(job) };
        let output = Command::new(program)
            .args([flag, &serde_json::to_string(job)?])
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(output.status.success(), "its process ended with {}", output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

/// Runs rows in a scratch folder, which it removes when dropped.
#[derive(Debug)]
pub struct Runner {
    workspace: Workspace,
    isolation: Isolation,
}

impl Runner {
    /// A runner that works under `dir`. With `keep`, prepared databases outlive it and are reused.
    pub fn new(dir: &Path, isolation: Isolation, keep: bool) -> Result<Self> {
        Ok(Self { workspace: Workspace::new(dir, keep)?, isolation })
    }

    /// Runs `spec` once on `engine`.
    pub fn sample(&self, engine: EngineKind, spec: &Spec) -> Result<Sample> {
        let dir = self.workspace.folder()?;
        if spec.workload.dataset() != Dataset::Empty {
            files::copy(&self.prepared(engine, spec)?, dir.path())?;
        }
        let limit = self.memory_limit(spec);
        let cgroup = limit.as_ref().map(|limit| limit.path().to_owned());
        let job =
            Job { phase: Phase::Measure, engine, spec: *spec, dir: dir.path().into(), cgroup };
        self.execute(&job)?.context("the run gave no sample")
    }

    /// Says what the page cache holds while `spec` runs.
    pub fn cache_label(&self, spec: &Spec) -> &'static str {
        match (spec.cold, self.memory_limit(spec)) {
            (false, _) => "warm",
            (true, Some(_)) => "cold",
            (true, None) => "cold at the start",
        }
    }

    /// Random reads a second that the disk under the scratch folder serves in parallel.
    pub fn disk_read_rate(&self) -> Result<f64> {
        disk_rate::measure(self.workspace.folder()?.path())
    }

    /// Leaves the page cache one budget beyond what the process itself may use.
    fn memory_limit(&self, spec: &Spec) -> Option<MemoryLimit> {
        let limited = spec.cold && matches!(self.isolation, Isolation::Child(_));
        limited.then(|| MemoryLimit::new(memory_allowance(spec.budget) + spec.budget as u64))?
    }

    /// The database that `spec` starts from, which is built on first use.
    fn prepared(&self, engine: EngineKind, spec: &Spec) -> Result<PathBuf> {
        let Shape { keys, value_len, .. } = spec.shape;
        let (dataset, records, budget) = (spec.workload.dataset(), spec.records(), spec.budget);
        let name = format!("{engine}-{dataset:?}-{keys:?}-{value_len}-{records}-{budget}");
        self.workspace.prepared(&name, |dir| {
            let (phase, dir) = (Phase::Prepare, dir.to_owned());
            self.execute(&Job { phase, engine, spec: *spec, dir, cgroup: None }).map(drop)
        })
    }

    fn execute(&self, job: &Job) -> Result<Option<Sample>> {
        self.isolation.execute("--job", job, Job::execute)
    }
}
