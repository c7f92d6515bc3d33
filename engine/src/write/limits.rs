//! What makes a change unfit, whatever the database holds.

use tarndb_compaction::merge::{Operator, number};
use tarndb_io::{Error, ErrorKind, Result};
use tarndb_sst::key::show;

use super::op::{Action, Op};
use crate::MAX_KEY_LEN;
use crate::family::Settings;

#[inline]
pub(super) fn check_lengths(family: &str, op: Op<'_>, max_value_len: usize) -> Result<()> {
    let (longest_key, limit) = match op.action {
        // A bound may be the key right after the longest one.
        Action::DeleteRange(end) => {
            (end.filter(|end| end.len() > op.key.len()).unwrap_or(op.key), MAX_KEY_LEN + 1)
        }
        Action::Put(value, _) | Action::Merge(value, _) if value.len() > max_value_len => {
            return Err(value_too_large(family, op.key, value.len() as u64, max_value_len));
        }
        _ => (op.key, MAX_KEY_LEN),
    };
    if longest_key.len() > limit { Err(key_too_large(family, longest_key)) } else { Ok(()) }
}

/// Checks that `op` means something in a family with `settings`.
#[inline]
pub(super) fn check_meaning(family: &str, op: Op<'_>, settings: &Settings) -> Result<()> {
    let (Action::Put(bytes, stamp) | Action::Merge(bytes, stamp)) = op.action else {
        return Ok(());
    };
    match settings.operator {
        None if matches!(op.action, Action::Merge(..)) => {
            Err(lacks(family, "merge operator", "merge"))
        }
        _ if stamp.is_some() && settings.aging.is_none() => {
            Err(lacks(family, "TTL", "write with a timestamp"))
        }
        Some(Operator::Add) => number(op.key, bytes)
            .map(drop)
            .map_err(|error| error.context(format!("family {family:?}"))),
        _ => Ok(()),
    }
}

#[cold]
fn lacks(family: &str, option: &str, write: &str) -> Error {
    Error::new(
        ErrorKind::InvalidInput,
        format!("family {family:?} has no {option}, so it cannot take a {write}"),
    )
}

#[cold]
fn key_too_large(family: &str, key: &[u8]) -> Error {
    let message = format!(
        "family {family:?}: key {} has {} bytes, past the limit of {MAX_KEY_LEN}",
        show(key),
        key.len()
    );
    Error::new(ErrorKind::TooLarge, message)
}

#[cold]
pub(super) fn value_too_large(family: &str, key: &[u8], len: u64, limit: usize) -> Error {
    let message = format!(
        "family {family:?}: the value of key {} would have {len} bytes, past the limit of {limit}",
        show(key)
    );
    Error::new(ErrorKind::TooLarge, message)
}
