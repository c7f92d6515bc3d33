//! The command line.

mod checkpoint;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{ColorChoice, Parser, Subcommand};
use data_encoding::HEXLOWER_PERMISSIVE;

pub use checkpoint::{CheckpointCommand, GcArgs, RestoreArgs, SaveArgs, Which};

/// The family of keys and records that name none.
pub const DEFAULT_FAMILY: &str = "default";

const MIN_BUDGET_BYTES: usize = 64 << 10;
const BUDGET_BYTES: usize = 256 << 20;
/// A scan reads each block once, so a larger cache would only cost the time to fill it.
const SCAN_BUDGET_BYTES: usize = 16 << 20;

/// Reads, writes, loads, dumps, checks, repairs and checkpoints tarndb databases.
#[derive(Parser)]
// Without colour, clap strips escape sequences from the arguments that its messages quote.
#[command(name = "tarndb", version, color = ColorChoice::Never)]
#[command(
    after_help = "Exit status: 0 done, 1 no such key or damage found, 2 bad usage, 3 failed, \
                  130 cancelled."
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// The memory to use, such as 64MiB or 2GB [default: 256MiB; 16MiB for scan, dump and export]
    #[arg(long, global = true, value_name = "SIZE", value_parser = budget)]
    budget: Option<usize>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Set the value of a key, creating the database and the family if need be
    Put {
        #[command(flatten)]
        at: KeyArgs,
        /// The value
        #[arg(allow_negative_numbers = true)]
        value: OsString,
    },
    /// Print the value of a key: escaped on a terminal, and otherwise as it is
    Get {
        #[command(flatten)]
        at: KeyArgs,
        /// Print no newline after the value
        #[arg(short, long)]
        no_newline: bool,
    },
    /// Remove a key, if it is there
    Delete(KeyArgs),
    /// Print keys and values in order, escaped and with a tab between them
    Scan(ScanArgs),
    /// Show what a database holds
    Stats {
        /// The database's folder
        db: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Put the records of a JSON Lines file: {"key": "…", "value": "…"}
    Load {
        /// The database's folder, which is created if need be
        db: PathBuf,
        /// The file, or - for standard input
        file: PathBuf,
        /// The family of the records that name none [default: default]
        #[arg(short, long)]
        family: Option<String>,
    },
    /// Print all families as JSON Lines that `load` takes
    Dump {
        /// The database's folder
        db: PathBuf,
        /// Print only this family, as records that name none
        #[arg(short, long)]
        family: Option<String>,
    },
    /// Verify every stored byte, and list all damage
    Check {
        /// The database's folder
        db: PathBuf,
    },
    /// Save what can be read into a new database, and say which keys may have suffered
    Repair {
        /// The database's folder, which is left as it is
        db: PathBuf,
        /// The new database's folder, which must be missing or empty
        out: PathBuf,
    },
    /// Keep checkpoints, which share their files, in a folder or object store
    #[command(subcommand)]
    Checkpoint(CheckpointCommand),
    /// Carry a whole database in one portable file
    #[command(subcommand)]
    Savepoint(SavepointCommand),
}

#[derive(Subcommand)]
pub enum SavepointCommand {
    /// Write all families, with their options, to a savepoint
    Export {
        /// The database's folder
        db: PathBuf,
        /// The file, which is replaced only by a whole savepoint, or - for standard output
        file: PathBuf,
    },
    /// Create the families of a savepoint, none of which may exist
    Import {
        /// The file, or - for standard input
        file: PathBuf,
        /// The database's folder, which is created if need be
        db: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct FamilyArgs {
    /// The database's folder
    pub db: PathBuf,
    /// The family
    #[arg(short, long, default_value = DEFAULT_FAMILY)]
    pub family: String,
    /// Take and print keys and values as hexadecimal
    #[arg(long)]
    pub hex: bool,
}

#[derive(clap::Args)]
pub struct KeyArgs {
    #[command(flatten)]
    pub place: FamilyArgs,
    /// The key
    #[arg(allow_negative_numbers = true)]
    pub key: OsString,
}

#[derive(clap::Args)]
pub struct ScanArgs {
    #[command(flatten)]
    pub place: FamilyArgs,
    /// Only keys that start with this
    #[arg(short, long)]
    pub prefix: Option<OsString>,
    /// Only this key and those above it
    #[arg(long, value_name = "KEY")]
    pub from: Option<OsString>,
    /// Only keys below this one
    #[arg(long, value_name = "KEY")]
    pub to: Option<OsString>,
    /// Go from the highest key down
    #[arg(short, long)]
    pub reverse: bool,
    /// Stop after this many keys
    #[arg(short, long, value_name = "COUNT")]
    pub limit: Option<u64>,
    /// Print JSON Lines that `load` takes
    #[arg(long)]
    pub json: bool,
}

impl Args {
    pub fn budget_bytes(&self) -> usize {
        self.budget.unwrap_or(match self.command {
            Command::Scan(_)
            | Command::Dump { .. }
            | Command::Savepoint(SavepointCommand::Export { .. }) => SCAN_BUDGET_BYTES,
            _ => BUDGET_BYTES,
        })
    }
}

impl FamilyArgs {
    /// The key or value that `argument` stands for.
    pub fn bytes(&self, argument: &OsStr) -> Result<Vec<u8>> {
        bytes(argument, self.hex)
    }
}

fn bytes(argument: &OsStr, hex: bool) -> Result<Vec<u8>> {
    let bytes = argument.as_encoded_bytes();
    if !hex {
        return Ok(bytes.to_vec());
    }
    HEXLOWER_PERMISSIVE.decode(bytes).with_context(|| format!("{argument:?} is not hexadecimal"))
}

fn budget(size: &str) -> Result<usize> {
    let bytes = parse_size::parse_size(size)?.try_into()?;
    anyhow::ensure!(bytes >= MIN_BUDGET_BYTES, "the least is 64KiB; give a unit, as in 64MiB");
    Ok(bytes)
}
