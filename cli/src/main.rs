//! The `tarndb` command.

mod args;
mod commands;
mod database;
mod interrupt;
mod output;
mod records;
mod replace;
mod table;
mod text;

use std::process::ExitCode;

use clap::Parser;

use args::Args;
use commands::Answer;

/// Clap exits with 2 for a command line that it cannot parse.
const NO: u8 = 1;
const FAILED: u8 = 3;

fn main() -> ExitCode {
    match commands::run(Args::parse()) {
        Ok(Answer::Yes) => ExitCode::SUCCESS,
        Ok(Answer::No) => NO.into(),
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(_) if interrupt::has_come() => {
            output::tell("tarndb: cancelled");
            interrupt::STATUS.into()
        }
        Err(error) => {
            output::tell(format_args!("tarndb: {error:#}"));
            FAILED.into()
        }
    }
}
