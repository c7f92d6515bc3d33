//! The small objects that say what the files in a store are for. None ever changes.
//!
//! ```text
//! record := "tarndb"  'R'  version:u8  postcard bytes  crc32:u32
//! ```
//!
//! The checksum also covers the record's name.

use std::fmt;
use std::str::FromStr;

use object_store::path::Path;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tarndb_io::{Env, Error, ErrorKind, Result};

use crate::Bucket;

const MAGIC: &[u8] = b"tarndbR";
const VERSION: u8 = 1;

/// Names a checkpoint, or other work in a store. It displays as, and parses from, text such as
/// `12-9f3a5c01d2e4b687`. Of two checkpoints saved one after the other, the later is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Token {
    sequence: u64,
    random: u64,
}

impl Token {
    /// A new one for work on behalf of `name`, which is above all `earlier` ones.
    pub(crate) fn new(env: &Env, name: &str, earlier: impl Iterator<Item = Self>) -> Result<Self> {
        let shelf = u64::from(crc32fast::hash(name.as_bytes())) << 56;
        let sequence = earlier.map(|token| token.sequence).max().unwrap_or_default();
        Ok(Self { sequence: sequence.saturating_add(1), random: shelf | env.random()? as u64 >> 8 })
    }

    pub(crate) fn shelf(self) -> u8 {
        (self.random >> 56) as u8
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}-{:016x}", self.sequence, self.random))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Token {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (sequence, random) = text.split_once('-').filter(|(_, hex)| hex.len() == 16)?;
            Some(Self {
                sequence: sequence.parse().ok()?,
                random: u64::from_str_radix(random, 16).ok()?,
            })
        };
        parse().ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidInput,
                format!("{text:?} is no id like 12-9f3a5c01d2e4b687"),
            )
        })
    }
}

fn checksum(path: &Path, bytes: &[u8]) -> [u8; 4] {
    (crc32fast::hash(bytes) ^ crc32fast::hash(path.as_ref().as_bytes())).to_le_bytes()
}

impl Bucket {
    pub(crate) async fn put_record(&self, path: &Path, record: &impl Serialize) -> Result<()> {
        let mut bytes = postcard::to_extend(record, [MAGIC, &[VERSION]].concat())
            .map_err(|cause| Error::new(ErrorKind::InvalidInput, cause))?;
        bytes.extend(checksum(path, &bytes));
        self.put(path, bytes.into()).await
    }

    /// The record at `path`, unless there is none.
    pub(crate) async fn get_record<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>> {
        let Some(bytes) = self.get(path, None).await? else { return Ok(None) };
        let body = bytes
            .split_last_chunk()
            .filter(|(covered, stored)| checksum(path, covered) == **stored)
            .and_then(|(covered, _)| covered.strip_prefix(MAGIC)?.split_first());
        match body {
            None => Err(self.damaged(path, "the checksum does not match")),
            Some((&VERSION, body)) => {
                postcard::from_bytes(body).map(Some).map_err(|cause| self.damaged(path, cause))
            }
            Some((version, _)) => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "object {path} of {} has format {version}, and this tarndb reads format {VERSION}",
                    self.location()
                ),
            )),
        }
    }
}
