//! The command line, and the rows that it selects.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use tarndb_bench::data::{Distribution, KeyShape, Shape};
use tarndb_bench::engines::EngineKind;
use tarndb_bench::rows::{Group, Row, Table};
use wildmatch::WildMatch;

use crate::commands::Command;

/// Runs tarndb beside RocksDB and fjall, and prints each ratio beside its target.
#[derive(Debug, Parser)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The table to run
    #[arg(default_value = "engine")]
    pub table: Table,
    /// Only these rows; `*` stands for any text
    #[arg(short, long, value_delimiter = ',', value_name = "NAME")]
    rows: Vec<String>,
    /// Only these engines [default: tarndb and the peers built in]
    #[arg(short, long, value_delimiter = ',', value_name = "ENGINE")]
    engines: Vec<EngineKind>,
    /// One run of each row, without fjall and the rows on other data
    #[arg(short, long)]
    quick: bool,
    /// Print the selected rows instead of running them
    #[arg(long)]
    pub list: bool,
    /// Where to write the results as JSON [default: DIR/TABLE.json]
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Runs of each row on each engine [default: 3]
    #[arg(short = 'n', long, value_parser = value_parser!(u32).range(1..), help_heading = "Size")]
    runs: Option<u32>,
    /// Memory for each engine; state and operations grow with it
    #[arg(short, long, value_name = "MIB", default_value = "32", help_heading = "Size")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    budget: u32,
    /// Multiplies each row's number of operations
    #[arg(long, value_name = "TIMES", default_value = "1", value_parser = positive)]
    #[arg(help_heading = "Size")]
    pub length: f64,

    /// The shape of keys
    #[arg(long, help_heading = DATA)]
    keys: Option<KeyShape>,
    /// The length of values
    #[arg(long, value_name = "BYTES", help_heading = DATA)]
    value_len: Option<usize>,
    /// How operations choose their record
    #[arg(long, help_heading = DATA)]
    distribution: Option<Distribution>,
    /// The size of the state, as a multiple of the budget
    #[arg(long, value_name = "TIMES", value_parser = positive, help_heading = DATA)]
    state: Option<f64>,

    /// The folder for databases, on the disk to be measured
    #[arg(long, default_value = "target/bench", help_heading = "Profiling")]
    pub dir: PathBuf,
    /// Keep prepared databases in DIR/prepared, and reuse those that are there
    #[arg(long, help_heading = "Profiling")]
    pub keep: bool,
    /// Start no child processes, and run each row once
    #[arg(long, help_heading = "Profiling")]
    pub in_process: bool,

    /// What a child process is to do.
    #[arg(long, hide = true)]
    pub job: Option<String>,
    /// The same, for the commands.
    #[arg(long, hide = true)]
    pub trial: Option<String>,
}

const DATA: &str = "Data, in place of each row's own";

impl Args {
    pub fn runs(&self) -> u32 {
        self.runs.unwrap_or(if self.quick || self.in_process { 1 } else { 3 })
    }

    pub fn budget(&self) -> usize {
        (self.budget as usize) << 20
    }

    pub fn json(&self) -> PathBuf {
        let default = || self.dir.join(format!("{:?}.json", self.table).to_lowercase());
        self.json.clone().unwrap_or_else(default)
    }

    pub fn engines(&self) -> Result<Vec<EngineKind>> {
        let mut built = EngineKind::built();
        for engine in &self.engines {
            let available = *engine == EngineKind::Btree || built.contains(engine);
            ensure!(available, "this build lacks the `{engine}` feature; use bench/run");
        }
        built.retain(|&engine| !self.quick || engine != EngineKind::Fjall);
        let mut engines = if self.engines.is_empty() { built } else { self.engines.clone() };
        engines.sort_unstable();
        engines.dedup();
        Ok(engines)
    }

    pub fn rows(&self) -> Result<Vec<Row>> {
        let mut rows = self.table.rows();
        let patterns: Vec<_> = self.rows.iter().map(|name| WildMatch::new(name)).collect();
        for pattern in &patterns {
            let known = rows.iter().any(|row| pattern.matches(&row.name));
            ensure!(known, "the {:?} table has no row `{pattern}`; see --list", self.table);
        }
        if !patterns.is_empty() {
            rows.retain(|row| patterns.iter().any(|pattern| pattern.matches(&row.name)));
        } else if self.quick || rows.iter().any(|row| self.reshape(row.shape) != row.shape) {
            rows.retain(|row| row.group != Group::Variant);
        }
        rows.iter_mut().for_each(|row| row.shape = self.reshape(row.shape));
        Ok(rows)
    }

    fn reshape(&self, shape: Shape) -> Shape {
        Shape {
            keys: self.keys.unwrap_or(shape.keys),
            value_len: self.value_len.unwrap_or(shape.value_len),
            distribution: self.distribution.unwrap_or(shape.distribution),
            state: self.state.unwrap_or(shape.state),
        }
    }
}

pub fn positive(text: &str) -> Result<f64> {
    let number: f64 = text.parse()?;
    ensure!(number > 0.0 && number.is_finite(), "it must be above zero");
    Ok(number)
}
