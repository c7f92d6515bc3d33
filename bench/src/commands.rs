//! The `checkpoints` and `far` commands: their options, and the order of their runs.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, value_parser};
use tarndb_bench::data::KeyShape;
use tarndb_bench::engines::EngineKind;
use tarndb_bench::report::TrialReport;
use tarndb_bench::runner::Isolation;
use tarndb_bench::trials::{self, Line, Link, Location, Pace, Runner, Scale, Trial};
use wildmatch::WildMatch;

use crate::args::positive;

const ENDPOINT: &str = "TARNDB_TEST_S3";
const CACHED_OPS_PER_MIB: f64 = 12_000.0;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// The writer's pause, bytes uploaded and rescaling, beside RocksDB
    Checkpoints(Checkpoints),
    /// Restores and reads from an S3 server behind a slow link
    Far(Far),
}

#[derive(Debug, Args)]
pub struct Checkpoints {
    /// Keys in the state
    #[arg(long, default_value = "20000000", value_parser = value_parser!(u64).range(100..))]
    records: u64,
    /// Memory for each database
    #[arg(short, long, value_name = "MIB", default_value = "256")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    budget: u32,
    /// Puts between two checkpoints, for each hundred keys
    #[arg(long, value_name = "PERCENT", default_value = "2", value_parser = positive)]
    changed: f64,
    /// The time that those puts are spread over [default: 100,000 puts a second]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    interval: Option<f64>,
    /// Checkpoints that are counted
    #[arg(long, default_value = "30", value_parser = value_parser!(u32).range(1..))]
    checkpoints: u32,
    /// Checkpoints before those, to reach the steady state
    #[arg(long, value_name = "CHECKPOINTS", default_value = "20")]
    lead_in: u32,
    /// Only these engines [default: tarndb, and rocksdb if it is built in]
    #[arg(short, long, value_delimiter = ',', value_name = "ENGINE")]
    engines: Vec<EngineKind>,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
pub struct Far {
    /// Keys in the state; the default stores about 2 GB. The cached rows go by the budget instead
    #[arg(long, default_value = "11000000", value_parser = value_parser!(u64).range(100..))]
    records: u64,
    /// Memory for each database
    #[arg(short, long, value_name = "MIB", default_value = "128")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    budget: u32,
    /// Multiplies the cached rows' number of operations
    #[arg(long, value_name = "TIMES", default_value = "1", value_parser = positive)]
    length: f64,
    /// The time added to each request
    #[arg(long, value_name = "MS", default_value = "20")]
    delay: u16,
    /// The link's rate in each direction
    #[arg(long, value_name = "MBIT/S", default_value = "1000")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    rate: u32,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
struct Common {
    /// The shape of keys
    #[arg(long, default_value = "binary")]
    keys: KeyShape,
    /// The length of values
    #[arg(long, value_name = "BYTES", default_value = "300")]
    value_len: usize,
    /// Only these rows; `*` stands for any text
    #[arg(short, long, value_delimiter = ',', value_name = "NAME")]
    rows: Vec<String>,
    /// Runs of each row on each side [default: 3]
    #[arg(short = 'n', long, value_parser = value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Print the selected rows instead of running them
    #[arg(long)]
    list: bool,
    /// Where to write the results as JSON [default: DIR/COMMAND.json]
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The folder for databases, on the disk to be measured
    #[arg(long, default_value = "target/bench", help_heading = "Profiling")]
    dir: PathBuf,
    /// Keep filled states in DIR/prepared, and reuse those that are there
    #[arg(long, help_heading = "Profiling")]
    keep: bool,
    /// Start no child processes, and run each row once
    #[arg(long, help_heading = "Profiling")]
    in_process: bool,
}

impl Command {
    pub fn run(&self) -> Result<()> {
        match self {
            Self::Checkpoints(args) => args.run(),
            Self::Far(args) => args.run(),
        }
    }
}

impl Checkpoints {
    fn run(&self) -> Result<()> {
        let Self { common, lead_in, checkpoints, .. } = self;
        let puts = ((self.records as f64 * self.changed / 100.0) as u64).max(1);
        let interval = Duration::try_from_secs_f64(self.interval.unwrap_or(puts as f64 / 1e5))?;
        let pace = Pace { lead_in: *lead_in, checkpoints: *checkpoints, puts, interval };
        let lines = common.select(trials::checkpoint_lines(pace))?;
        if common.list {
            return list(&lines);
        }
        let mut built = EngineKind::built();
        built.retain(|&engine| engine != EngineKind::Fjall);
        for engine in &self.engines {
            ensure!(built.contains(engine), "this build has no checkpoints of {engine}");
        }
        let engines = if self.engines.is_empty() { &built } else { &self.engines };
        let scale = common.scale(self.records, self.budget);
        let conditions = format!(
            "{checkpoints} checkpoints after {lead_in} uncounted, with {puts} puts over {interval:?} before each. Warm."
        );
        let report = TrialReport::new("Checkpoints", scale, conditions, common.runs());
        common.run(common.runner(scale)?, &lines, engines, report, "checkpoints.json")
    }
}

impl Far {
    fn run(&self) -> Result<()> {
        let Self { common, delay, rate, .. } = self;
        let bytes_per_second = f64::from(*rate) * 1e6 / 8.0;
        let link = Link { delay: Duration::from_millis((*delay).into()), bytes_per_second };
        let ops = ((CACHED_OPS_PER_MIB * f64::from(self.budget) * self.length) as u64).max(1);
        let lines = common.select(trials::far_lines(link, ops))?;
        if common.list {
            return list(&lines);
        }
        ensure!(cfg!(feature = "s3"), "this build lacks the `s3` feature; use bench/run far");
        let endpoint =
            env::var(ENDPOINT).context(format!("{ENDPOINT} is needed; use bench/run far"))?;
        let scale = common.scale(self.records, self.budget);
        let runner = common.runner(scale)?.with_store(Location::on_server(&endpoint)?, link)?;
        let conditions = format!(
            "An S3 server with {delay} ms added to each request and {rate} Mbit/s each way. \
             The cached rows have state four times the budget."
        );
        let report = TrialReport::new("Far", scale, conditions, common.runs());
        common.run(runner, &lines, &[EngineKind::Tarndb], report, "far.json")
    }
}

impl Common {
    fn runs(&self) -> u32 {
        self.runs.unwrap_or(if self.in_process { 1 } else { 3 })
    }

    fn scale(&self, records: u64, budget_mib: u32) -> Scale {
        let budget = (budget_mib as usize) << 20;
        Scale { records, keys: self.keys, value_len: self.value_len, budget }
    }

    fn runner(&self, scale: Scale) -> Result<Runner> {
        Runner::new(&self.dir, Isolation::new(self.in_process)?, self.keep, scale)
    }

    fn select(&self, mut lines: Vec<Line>) -> Result<Vec<Line>> {
        let patterns: Vec<_> = self.rows.iter().map(|name| WildMatch::new(name)).collect();
        for pattern in &patterns {
            let known = lines.iter().any(|line| pattern.matches(line.row));
            ensure!(known, "this table has no row `{pattern}`; see --list");
        }
        lines.retain(|line| patterns.is_empty() || patterns.iter().any(|it| it.matches(line.row)));
        Ok(lines)
    }

    fn run(
        &self,
        mut runner: Runner,
        lines: &[Line],
        engines: &[EngineKind],
        mut report: TrialReport,
        json: &str,
    ) -> Result<()> {
        for line in lines {
            let is_due = |trial: &Trial| engines.contains(&trial.engine()) && !report.has(*trial);
            let due: Vec<_> = line.trials().filter(is_due).collect();
            // The two sides take turns, so that a slow spell of the machine falls on both.
            for run in 1..=self.runs() {
                for &trial in &due {
                    let (start, outcome) = (Instant::now(), runner.reading(trial));
                    let progress = match &outcome {
                        Ok(reading) => format!("{:.1?}", reading.figures),
                        Err(error) => format!("failed: {error:#}"),
                    };
                    let (name, runs, took) = (trial.name(), self.runs(), start.elapsed().as_secs());
                    eprintln!("{name:24} {run}/{runs} {took:4} s {progress}");
                    report.record(trial, outcome);
                }
            }
            report.judge(*line);
        }
        let json = self.json.clone().unwrap_or_else(|| self.dir.join(json));
        crate::publish(&report, &json, &report.failures())
    }
}

fn list(lines: &[Line]) -> Result<()> {
    for line in lines {
        writeln!(io::stdout(), "{:20} {}", line.row, line.measure.label())?;
    }
    Ok(())
}
