//! A family's options: as the user gives them, as they are stored, and as they are in force.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tarndb_compaction::merge::{CompactionFilter, Expiry, Operator};
use tarndb_io::{Error, ErrorKind, Result, Timestamp};

use crate::{MAX_VALUE_LEN, Merge, MergeOperator, Prefix};

/// Options for [`Db::family`](crate::Db::family). They are stored with the family, but for the
/// code of a custom operator or filter, and one that is left unset keeps its stored value.
#[derive(Clone, Default)]
pub struct FamilyOptions {
    merge: Option<Merge>,
    prefix: Option<Prefix>,
    ttl: Option<Option<Duration>>,
    max_value_len: Option<usize>,
    filter: Option<CompactionFilter>,
}

impl FamilyOptions {
    /// What [`Family::merge`](crate::Family::merge) does. Once set, it cannot be changed.
    #[must_use]
    pub fn merge(self, merge: Merge) -> Self {
        Self { merge: Some(merge), ..self }
    }

    /// Which part of a key is its prefix, so that a scan within one prefix reads only the runs
    /// that hold it. It affects speed alone, and may be changed.
    #[must_use]
    pub fn prefix(self, prefix: Prefix) -> Self {
        Self { prefix: Some(prefix), ..self }
    }

    /// How long after its last write a value expires; the elements of a list do so one by one.
    ///
    /// It may be set and changed on existing data. What was written before the first TTL counts
    /// as written then, and what has expired stays so.
    #[must_use]
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl: Some(Some(ttl)), ..self }
    }

    /// Removes a stored TTL, so that nothing more expires.
    #[must_use]
    pub fn no_ttl(self) -> Self {
        Self { ttl: Some(None), ..self }
    }

    /// The longest value or list. The default, and the most, is [`MAX_VALUE_LEN`].
    #[must_use]
    pub fn max_value_len(self, max_value_len: usize) -> Self {
        Self { max_value_len: Some(max_value_len), ..self }
    }

    /// Deletes the keys for whose key and value `keep` is false, whenever a compaction meets them.
    /// Until then they are read as ever. It is not stored, and must not use the database.
    #[must_use]
    pub fn compaction_filter(
        self,
        keep: impl Fn(&[u8], &[u8]) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { filter: Some(Arc::new(keep)), ..self }
    }
}

impl fmt::Debug for FamilyOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FamilyOptions")
            .field("merge", &self.merge)
            .field("prefix", &self.prefix)
            .field("ttl", &self.ttl)
            .field("max_value_len", &self.max_value_len)
            .finish_non_exhaustive()
    }
}

/// The options that are stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub operator: Option<Operator>,
    pub prefix: Option<Prefix>,
    /// From the first TTL on, every write is stamped.
    pub aging: Option<Aging>,
    pub max_value_len: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { operator: None, prefix: None, aging: None, max_value_len: MAX_VALUE_LEN }
    }
}

/// A family's TTL, and what earlier ones have left behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Aging {
    pub ttl_ms: Option<u64>,
    /// When the first TTL was set.
    pub since: Timestamp,
    /// Stamps before this had expired when the TTL last changed.
    pub horizon: Timestamp,
}

impl Aging {
    #[inline]
    pub fn expiry(self, now: Timestamp) -> Expiry {
        let horizon = self.ttl_ms.map_or(0, |ttl_ms| now.saturating_add(1).saturating_sub(ttl_ms));
        Expiry { horizon: horizon.max(self.horizon), unstamped: self.since }
    }

    /// Stamps before this have been expired for half as long as an idle family may keep them.
    pub fn overdue(self, now: Timestamp) -> Timestamp {
        let grace_ms = (self.ttl_ms.unwrap_or_default() / 10).max(60_000) / 2;
        self.expiry(now.saturating_sub(grace_ms)).horizon
    }
}

/// The options in force.
#[derive(Clone, Default)]
pub(crate) struct Config {
    pub settings: Settings,
    pub custom: Option<Arc<dyn MergeOperator>>,
    pub filter: Option<CompactionFilter>,
}

impl Config {
    #[inline]
    pub fn has_lists(&self) -> bool {
        matches!(self.settings.operator, Some(Operator::Append))
    }

    /// This config with what `options` sets.
    pub fn with(&self, options: &FamilyOptions, now: impl FnOnce() -> Timestamp) -> Result<Self> {
        let invalid = |message: String| Err(Error::new(ErrorKind::InvalidInput, message));
        let mut config = self.clone();
        let settings = &mut config.settings;
        if let Some(merge) = &options.merge {
            let stored = settings.operator.get_or_insert(merge.operator());
            if *stored != merge.operator() {
                return invalid(format!("merge is {stored:?}, and cannot become {merge:?}"));
            }
            if let Merge::Custom(custom) = merge {
                config.custom = Some(custom.clone());
            }
        }
        match options.prefix {
            Some(prefix) if !prefix.is_valid() => {
                return invalid(format!("prefix {prefix:?} fits no key"));
            }
            prefix => settings.prefix = prefix.or(settings.prefix),
        }
        match options.max_value_len {
            Some(len) if len > MAX_VALUE_LEN => {
                return invalid(format!("max_value_len {len} is past {MAX_VALUE_LEN}"));
            }
            len => settings.max_value_len = len.unwrap_or(settings.max_value_len),
        }
        match options
            .ttl
            .map(|ttl| ttl.map(|ttl| u64::try_from(ttl.as_millis()).unwrap_or(u64::MAX)))
        {
            Some(Some(0)) => return invalid("ttl must be at least a millisecond".to_owned()),
            Some(ttl_ms) if ttl_ms != settings.aging.and_then(|aging| aging.ttl_ms) => {
                let now = now();
                let before =
                    settings.aging.unwrap_or(Aging { ttl_ms: None, since: now, horizon: 0 });
                settings.aging =
                    Some(Aging { ttl_ms, horizon: before.expiry(now).horizon, ..before });
            }
            _ => {}
        }
        config.filter = options.filter.clone().or(config.filter);
        Ok(config)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        fn address<T: ?Sized>(code: &Option<Arc<T>>) -> Option<usize> {
            code.as_ref().map(|code| Arc::as_ptr(code).addr())
        }
        self.settings == other.settings
            && address(&self.custom) == address(&other.custom)
            && address(&self.filter) == address(&other.filter)
    }
}
