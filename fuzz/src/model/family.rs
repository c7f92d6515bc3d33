//! One family as a `BTreeMap`, and what its options make of it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::time::Duration;

use tarndb::{FamilyOptions, MAX_VALUE_LEN, Merge, Timestamp};

use crate::history::{Key, Operator, STALE, Settings};

/// A value, or one element of a list.
#[derive(Clone, PartialEq)]
pub(crate) struct Element {
    pub bytes: Rc<[u8]>,
    /// None if it was written before the family's first TTL.
    pub stamp: Option<Timestamp>,
}

/// Clones share their entries until one changes.
#[derive(Clone, Default)]
pub(crate) struct FamilyModel {
    pub entries: Rc<BTreeMap<Key, Vec<Element>>>,
    pub operator: Option<Operator>,
    pub filters: bool,
    pub(super) max_value_len: Option<usize>,
    pub(super) ttl_ms: Option<u64>,
    pub(super) first_ttl_at: Option<Timestamp>,
    /// Stamps before this expired under an earlier TTL.
    pub(super) expired_before: Timestamp,
}

impl FamilyModel {
    pub fn configure(&mut self, settings: Settings, now: Timestamp) {
        self.operator = self.operator.or(settings.operator);
        self.filters |= settings.filters;
        self.max_value_len = settings.max_value_len.or(self.max_value_len);
        if let Some(ttl_ms) = settings.ttl_ms {
            self.expired_before = self.oldest_live(now);
            self.first_ttl_at = self.first_ttl_at.or(ttl_ms.map(|_| now));
            self.ttl_ms = ttl_ms;
        }
    }

    pub fn limit(&self) -> usize {
        self.max_value_len.unwrap_or(MAX_VALUE_LEN)
    }

    pub fn is_stamped(&self) -> bool {
        self.first_ttl_at.is_some()
    }

    fn oldest_live(&self, now: Timestamp) -> Timestamp {
        self.ttl_ms.map_or(0, |ttl_ms| now + 1 - ttl_ms).max(self.expired_before)
    }

    pub fn is_live(&self, element: &Element, now: Timestamp) -> bool {
        element.stamp.or(self.first_ttl_at).is_none_or(|stamp| stamp >= self.oldest_live(now))
    }

    pub fn live(&self, key: &Key, now: Timestamp) -> impl Iterator<Item = &Element> {
        self.entries
            .get(key)
            .into_iter()
            .flatten()
            .filter(move |element| self.is_live(element, now))
    }

    pub fn get(&self, key: &Key, now: Timestamp) -> Option<Vec<u8>> {
        self.live(key, now).fold(None, |value, element| {
            let mut value: Vec<u8> = value.unwrap_or_default();
            value.extend_from_slice(&element.bytes);
            Some(value)
        })
    }

    /// Whether a filter might reject `key`, now or as the elements of its list expire.
    pub fn is_stale(&self, key: &Key) -> bool {
        self.entries.get(key).into_iter().flatten().any(|element| element.bytes.ends_with(STALE))
    }

    /// Whether a compaction may have filtered `key` out. No older value may take its place.
    pub fn may_be_gone(&self, key: &Key) -> bool {
        self.filters && self.is_stale(key)
    }

    /// What a read of `key` should have given, which depends on whether it `is_found`.
    pub fn expected(&self, key: &Key, now: Timestamp, is_found: bool) -> Option<Vec<u8>> {
        self.get(key, now).filter(|_| is_found || !self.may_be_gone(key))
    }

    /// Removes the values that the filter rejects, and returns their keys.
    pub fn compact(&mut self, now: Timestamp) -> Vec<Key> {
        let is_rejected = |key: &&Key| {
            self.filters && self.get(key, now).is_some_and(|value| value.ends_with(STALE))
        };
        let rejected: Vec<_> = self.entries.keys().filter(is_rejected).cloned().collect();
        rejected.iter().for_each(|key| _ = self.replace(key, Vec::new()));
        rejected
    }

    /// Gives `key` these elements, and returns those that it had.
    pub fn replace(&mut self, key: &Key, elements: Vec<Element>) -> Vec<Element> {
        let entries = Rc::make_mut(&mut self.entries);
        if elements.is_empty() {
            entries.remove(key)
        } else {
            entries.insert(key.clone(), elements)
        }
        .unwrap_or_default()
    }
}

/// The custom operator. Its result depends on every operand and their order, and fits any limit
/// that a history sets.
pub(super) fn chain(existing: Option<&[u8]>, operand: &[u8]) -> Vec<u8> {
    let mut hasher = DefaultHasher::new();
    (existing, operand).hash(&mut hasher);
    [&hasher.finish().to_le_bytes(), &operand[..operand.len().min(24)]].concat()
}

impl Settings {
    pub(crate) fn options(self) -> FamilyOptions {
        let mut options = FamilyOptions::default();
        if let Some(operator) = self.operator {
            options = options.merge(match operator {
                Operator::Append => Merge::Append,
                Operator::Add => Merge::Add,
                Operator::Custom => Merge::custom("chain", |_, existing, operands| {
                    let apply = |value: Option<Vec<u8>>, operand: &&[u8]| {
                        Some(chain(value.as_deref(), operand))
                    };
                    operands.iter().fold(existing.map(<[u8]>::to_vec), apply).unwrap_or_default()
                }),
            });
        }
        if let Some(prefix) = self.prefix {
            options = options.prefix(prefix);
        }
        if let Some(len) = self.max_value_len {
            options = options.max_value_len(len);
        }
        if self.filters {
            options = options.compaction_filter(|_, value| !value.ends_with(STALE));
        }
        match self.ttl_ms {
            Some(Some(ttl_ms)) => options.ttl(Duration::from_millis(ttl_ms)),
            Some(None) => options.no_ttl(),
            None => options,
        }
    }
}
