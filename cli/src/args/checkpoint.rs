//! The command line of `checkpoint`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, anyhow};
use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use clap::{ArgGroup, Subcommand};
use tarndb::{CheckpointId, KeyRange};

use super::bytes;

const STORE: &str = "The store: a folder, or a file:, s3:, gs: or az: URL";

#[derive(Subcommand)]
pub enum CheckpointCommand {
    /// Upload the files of a database that the store lacks, and print the checkpoint's id
    Save(SaveArgs),
    /// Show the checkpoints in a store, oldest first
    List {
        #[arg(help = STORE)]
        store: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Make a database of a checkpoint, or of a range of keys of one or several
    Restore(RestoreArgs),
    /// Prove that checkpoints can be restored, by reading all of their bytes
    Verify {
        #[arg(help = STORE)]
        store: String,
        /// An id, `latest` or `latest:NAME` [default: all]
        #[arg(value_name = "ID")]
        ids: Vec<Which>,
    },
    /// Delete checkpoints, and the files that nothing else refers to
    #[command(group = ArgGroup::new("which").args(["ids", "keep"]).required(true))]
    #[command(override_usage = "tarndb checkpoint delete <STORE> <ID>...\n       \
                                tarndb checkpoint delete <STORE> --keep <COUNT> [--name <NAME>]")]
    Delete {
        #[arg(help = STORE)]
        store: String,
        /// An id, `latest` or `latest:NAME`
        #[arg(value_name = "ID")]
        ids: Vec<Which>,
        /// Delete all but this many of the newest in each series
        #[arg(long, value_name = "COUNT")]
        keep: Option<usize>,
        /// With --keep: only in this series
        #[arg(long, conflicts_with = "ids")]
        name: Option<String>,
    },
    /// Remove what failed work has left, and show what has to stay
    Gc(GcArgs),
}

#[derive(clap::Args)]
pub struct SaveArgs {
    /// The database's folder
    pub db: PathBuf,
    #[arg(help = STORE)]
    pub store: String,
    /// The series that it belongs to [default: a random name that belongs to the folder]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub name: Option<String>,
    /// Then delete all but this many of the newest in that series
    #[arg(long, value_name = "COUNT", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub keep: Option<usize>,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    #[arg(help = STORE)]
    pub store: String,
    /// An id, `latest` or `latest:NAME`. The keys of several must not overlap
    #[arg(value_name = "ID", required = true)]
    pub ids: Vec<Which>,
    /// The new database's folder
    pub db: PathBuf,
    /// Only this key and those above it
    #[arg(long, value_name = "KEY")]
    from: Option<OsString>,
    /// Only keys below this one
    #[arg(long, value_name = "KEY")]
    to: Option<OsString>,
    /// Take keys as hexadecimal
    #[arg(long)]
    hex: bool,
    /// Take the files that this folder has from there, instead of downloading them
    #[arg(long, value_name = "FOLDER")]
    pub reuse: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct GcArgs {
    #[arg(help = STORE)]
    pub store: String,
    /// Give up on this unfinished save or restore
    #[arg(long, value_name = "ID")]
    pub release: Vec<CheckpointId>,
    /// Give up on all unfinished saves and restores, even those that are running
    #[arg(long)]
    pub release_unfinished: bool,
    /// Delete this remote database, and fence its writer
    #[arg(long, value_name = "NAME")]
    pub release_database: Vec<String>,
}

/// A checkpoint, as the user names it.
#[derive(Clone)]
pub enum Which {
    Id(CheckpointId),
    /// The newest of this series, or of the only one.
    Latest(Option<String>),
}

impl FromStr for Which {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_prefix("latest:") {
            Some(name) => Ok(Self::Latest(Some(name.to_owned()))),
            None if text == "latest" => Ok(Self::Latest(None)),
            None => text.parse().map(Self::Id).map_err(|error| anyhow!("{error}, nor `latest`")),
        }
    }
}

impl RestoreArgs {
    pub fn range(&self) -> Result<KeyRange> {
        let bytes =
            |key: &Option<OsString>| key.as_ref().map(|key| bytes(key, self.hex)).transpose();
        let (from, to) = (bytes(&self.from)?.unwrap_or_default(), bytes(&self.to)?);
        anyhow::ensure!(
            to.as_ref().is_none_or(|to| from < *to),
            "the range is empty: --to must be above --from"
        );
        Ok(KeyRange::new(&from, to.as_deref()))
    }
}
