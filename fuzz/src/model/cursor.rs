//! What a cursor should return.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use tarndb::Timestamp;

use super::FamilyModel;
use crate::history::{Key, Span};

pub(crate) struct CursorModel {
    family: FamilyModel,
    /// Nothing more expires once it is made.
    made_at: Timestamp,
    span: Span,
    is_reversed: bool,
    /// Bounds the keys that are still to come.
    from: Bound<Key>,
}

impl CursorModel {
    pub fn new(family: FamilyModel, made_at: Timestamp, span: Span) -> Self {
        Self { family, made_at, span, is_reversed: false, from: Unbounded }
    }

    pub fn reverse(&mut self) {
        (self.is_reversed, self.from) = (!self.is_reversed, Unbounded);
    }

    pub fn seek(&mut self, key: &Key) {
        self.from = Included(key.clone());
    }

    /// What should come next, which depends on the key that was `found`: a filter may take some.
    pub fn next(&mut self, found: Option<&[u8]>) -> Option<(Key, Vec<u8>)> {
        let visible = |(key, _): (&Key, _)| {
            let expected = || self.family.expected(key, self.made_at, found == Some(key));
            self.span.contains(key).then(|| Some((key.clone(), expected()?)))?
        };
        let (entries, from) = (&self.family.entries, self.from.as_ref());
        let (key, value) = if self.is_reversed {
            entries.range((Unbounded, from)).rev().find_map(visible)
        } else {
            entries.range((from, Unbounded)).find_map(visible)
        }?;
        self.from = Excluded(key.clone());
        Some((key, value))
    }
}
