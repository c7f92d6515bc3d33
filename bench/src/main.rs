//! The `tarndb-bench` command. Progress goes to standard error and the tables to standard output.

mod args;
mod commands;

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde::Serialize;
use tarndb_bench::report::{Report, RowReport};
use tarndb_bench::rows::{Goal, Row};
use tarndb_bench::runner::{Isolation, Job, Runner};
use tarndb_bench::trials;

use crate::args::Args;

fn main() -> ExitCode {
    match command(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn command(args: &Args) -> Result<()> {
    if let Some(job) = &args.job {
        let sample = serde_json::from_str::<Job>(job)?.execute()?;
        return Ok(serde_json::to_writer(io::stdout(), &sample)?);
    }
    if let Some(job) = &args.trial {
        let reading = serde_json::from_str::<trials::Job>(job)?.execute()?;
        return Ok(serde_json::to_writer(io::stdout(), &reading)?);
    }
    if let Some(command) = &args.command {
        return command.run();
    }
    let rows = args.rows()?;
    if args.list {
        for row in &rows {
            let spec = row.spec(args.budget(), args.length);
            writeln!(io::stdout(), "{:20} {:>9} operations on {}", row.name, spec.ops, spec.shape)?;
        }
        return Ok(());
    }

    let report = run(args, &rows)?;
    publish(&report, &args.json(), &report.failures())
}

/// Prints a report and writes its JSON, also when it has `failures`.
fn publish(report: &(impl Display + Serialize), json: &Path, failures: &[String]) -> Result<()> {
    write!(io::stdout(), "{report}")?;
    fs::write(json, serde_json::to_string_pretty(report)?)
        .with_context(|| format!("cannot write {}", json.display()))?;
    eprintln!("\nWrote {}", json.display());
    ensure!(failures.is_empty(), "these results are not valid:\n{}", failures.join("\n"));
    Ok(())
}

fn run(args: &Args, rows: &[Row]) -> Result<Report> {
    let mut report = Report {
        table: args.table,
        engines: args.engines()?,
        runs: args.runs(),
        budget: args.budget(),
        disk_read_rate: None,
        rows: Vec::new(),
        summary: Vec::new(),
    };
    let runner = Runner::new(&args.dir, Isolation::new(args.in_process)?, args.keep)?;
    for row in rows {
        if row.goals.iter().any(|goal| matches!(goal, Goal::DiskRate(_))) {
            let warn = |error: &_| eprintln!("The disk's read rate was not measured: {error:#}");
            report.disk_read_rate = runner.disk_read_rate().inspect_err(warn).ok();
        }
        let spec = row.spec(report.budget, args.length);
        let mut results = RowReport::new(row, spec, runner.cache_label(&spec));
        // The engines take turns, so that a slow spell of the machine falls on all of them.
        for run in 1..=report.runs {
            for &engine in report.engines.iter().filter(|e| e.supports(spec.workload.content())) {
                let outcome = runner.sample(engine, &spec);
                let progress = match &outcome {
                    Ok(sample) => format!("{:9.0} ns {:6.2} s", sample.ns_per_op(), sample.seconds),
                    Err(error) => format!("failed: {error:#}"),
                };
                eprintln!("{:20} {run}/{} {engine:8} {progress}", row.name, report.runs);
                results.record(engine, outcome);
            }
        }
        report.rows.push(results);
    }
    report.judge();
    Ok(report)
}
