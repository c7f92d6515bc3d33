//! The workloads of the Engine table on a remote database whose disk cache holds all of it.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::far::Far;
use super::{Measure, Reading, Scale, Tables};
use crate::engines::{Durability, Engine};
use crate::workloads::{Inputs, Spec, Worker, Workload};

/// The state, as a multiple of the budget.
const STATE: f64 = 4.0;
/// The disk over the stored state: room for overwrites, compactions and what is not yet sent.
const DISK_PER_STATE: u64 = 8;

/// The state of these trials, which goes by the budget alone.
pub fn scale(of: &Scale) -> Scale {
    Scale { records: of.shape(STATE).records(of.budget), ..*of }
}

pub fn run(far: &Far, tables: Tables, workload: Workload, ops: u64, dir: &Path) -> Result<Reading> {
    let spec = &Spec {
        workload,
        shape: far.scale.shape(STATE),
        budget: far.scale.budget,
        ops,
        threads: 1,
        durability: Durability::None,
        cold: false,
    };
    let engine = far.open(tables, .., DISK_PER_STATE * far.stored.bytes)?;
    // This waits until the disk cache is warm.
    engine.settle()?;
    Worker::new(engine.client(), spec, Inputs::untimed(spec)).warm_up()?;
    let inputs = Inputs::for_thread(spec, 0);

    let (before, start) = (far.store.traffic(), Instant::now());
    let tally = Worker::new(engine.client(), spec, inputs).run(dir)?;
    if workload.writes() {
        engine.settle()?;
    }
    let time = (Measure::OperationNs, start.elapsed().as_secs_f64() * 1e9 / tally.ops as f64);
    let reading = far.reading(tally.digest, time, before);

    let mut digest = Worker::new(engine.client(), spec, Inputs::untimed(spec)).read_back()?;
    digest.number(tally.digest.finish());
    engine.close()?;
    Ok(Reading { digest: digest.finish(), ..reading })
}
