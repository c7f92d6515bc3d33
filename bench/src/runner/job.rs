//! One phase of one row on one engine: the unit that gets a process to itself.

use std::path::PathBuf;
use std::thread;
use std::time::Instant;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::engines::{self, Durability, Engine, EngineKind, Setup};
use crate::system::{cgroup, files, usage};
use crate::workloads::{Inputs, Spec, Tally, Worker};

/// What one run measured.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    /// Operations done.
    pub ops: u64,
    /// Time until they, and the flushes and compactions they caused, were complete.
    pub seconds: f64,
    /// Processor time of all threads over that span.
    pub cpu_seconds: f64,
    /// Bytes sent toward the disk over that span.
    pub written_bytes: Option<u64>,
    /// The most memory that the process held.
    pub peak_rss_bytes: Option<u64>,
    /// The size of the closed database.
    pub disk_bytes: u64,
    /// A checksum of everything read.
    pub digest: u64,
    /// The p99.9 of a write, where calls are timed.
    pub write_p999_ns: Option<u64>,
    /// The p99.9 of a read, where calls are timed.
    pub read_p999_ns: Option<u64>,
    /// Peak size on disk in the run's last quarter over the peak before, where sizes are sampled.
    pub disk_growth: Option<f64>,
}

impl Sample {
    /// Nanoseconds for an operation.
    pub fn ns_per_op(&self) -> f64 {
        self.seconds * 1e9 / self.ops as f64
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Phase {
    Prepare,
    Measure,
}

/// Work on the database in one folder.
#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub(super) phase: Phase,
    pub(super) engine: EngineKind,
    pub(super) spec: Spec,
    pub(super) dir: PathBuf,
    pub(super) cgroup: Option<PathBuf>,
}

impl Job {
    /// Does the work in this process. Preparing a database gives no sample.
    pub fn execute(&self) -> Result<Option<Sample>> {
        if let Some(path) = &self.cgroup {
            cgroup::join(path)?;
        }
        match self.engine {
            EngineKind::Tarndb => self.on::<engines::tarn::Tarn>(),
            EngineKind::Btree => self.on::<engines::btree::Btree>(),
            #[cfg(feature = "rocksdb")]
            EngineKind::Rocksdb => self.on::<engines::rocks::Rocks>(),
            #[cfg(feature = "fjall")]
            EngineKind::Fjall => self.on::<engines::fjall::Fjall>(),
            #[cfg(not(all(feature = "rocksdb", feature = "fjall")))]
            peer => Err(anyhow!("this build lacks the `{peer}` feature; use bench/run")),
        }
    }

    fn on<E: Engine>(&self) -> Result<Option<Sample>> {
        match self.phase {
            Phase::Prepare => self.prepare::<E>().map(|()| None),
            Phase::Measure => self.measure::<E>().map(Some),
        }
    }

    fn prepare<E: Engine>(&self) -> Result<()> {
        let spec = &self.spec;
        let setup = Setup { durability: Durability::None, writers: 1, ..spec.setup() };
        let engine = E::open(&self.dir, &setup)?;
        Worker::new(engine.client(), spec, Inputs::untimed(spec)).prepare()?;
        engine.settle()?;
        engine.close()
    }

    fn measure<E: Engine>(&self) -> Result<Sample> {
        let spec = &self.spec;
        if spec.cold { files::evict(&self.dir) } else { files::cache(&self.dir) }?;
        let engine = E::open(&self.dir, &spec.setup())?;
        Worker::new(engine.client(), spec, Inputs::untimed(spec)).warm_up()?;
        engine.settle()?;
        if spec.cold {
            files::evict(&self.dir)?;
        }
        let inputs = (0..spec.threads).map(|thread| Inputs::for_thread(spec, thread)).collect();

        let (cpu_before, written_before) = (usage::cpu_seconds(), usage::written_bytes());
        let start = Instant::now();
        let tallies = self.run_threads(&engine, inputs)?;
        if spec.workload.writes() {
            engine.settle()?;
        }
        let seconds = start.elapsed().as_secs_f64();
        let cpu_seconds = usage::cpu_seconds() - cpu_before;
        let written_bytes = usage::written_bytes().zip(written_before).map(|(now, was)| now - was);
        let peak_rss_bytes = usage::peak_rss_bytes();

        let mut digest = Worker::new(engine.client(), spec, Inputs::untimed(spec)).read_back()?;
        tallies.iter().for_each(|tally| digest.number(tally.digest.finish()));
        engine.close()?;
        // The workloads that time calls or sample sizes have one thread.
        let Tally { write_p999_ns, read_p999_ns, disk_growth, .. } = tallies[0];
        Ok(Sample {
            ops: tallies.iter().map(|tally| tally.ops).sum(),
            seconds,
            cpu_seconds,
            written_bytes,
            peak_rss_bytes,
            disk_bytes: files::size(&self.dir)?,
            digest: digest.finish(),
            write_p999_ns,
            read_p999_ns,
            disk_growth,
        })
    }

    /// The thread that warmed up takes the first share. A new thread would get a new `malloc` arena,
    /// and the cache would be resident twice: once freed in the old arena, once live in the new.
    fn run_threads(&self, engine: &impl Engine, inputs: Vec<Inputs>) -> Result<Vec<Tally>> {
        let work = |inputs| Worker::new(engine.client(), &self.spec, inputs).run(&self.dir);
        let mut inputs = inputs.into_iter();
        let first = inputs.next();
        thread::scope(|scope| {
            let others: Vec<_> = inputs.map(|inputs| scope.spawn(move || work(inputs))).collect();
            let others = others.into_iter().map(|thread| thread.join());
            let others = others.map(|tally| tally.map_err(|_| anyhow!("the workload panicked"))?);
            first.map(work).into_iter().chain(others).collect()
        })
    }
}
