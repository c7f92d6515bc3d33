//! Merge operators: how a value and the operands written after it become one value.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tarndb_io::{Error, ErrorKind, Result};
use tarndb_sst::key::show;

/// Why a [`MergeOperator`] gave no value.
pub type MergeError = Box<dyn std::error::Error + Send + Sync>;

/// A merge of your own. It must give the same result whenever it is called, and whether it gets
/// the operands all at once or a few at a time. An error or panic fails the read of that key and
/// nothing else. It must not use the database, whose locks may be held when it is called.
pub trait MergeOperator: Send + Sync + 'static {
    /// Stored with the family, which refuses an operator of another name.
    fn name(&self) -> &str;

    /// The value that results from applying `operands`, oldest first, to `existing`.
    fn merge(
        &self,
        key: &[u8],
        existing: Option<&[u8]>,
        operands: &[&[u8]],
    ) -> Result<Vec<u8>, MergeError>;
}

/// What `merge` means in a family.
#[derive(Clone)]
pub enum Merge {
    /// The value is a list, which reads as the concatenation of its elements.
    Append,
    /// The value is a sum. It and every operand are 8 bytes, little-endian; it wraps around, so
    /// `u64` and `i64` both work.
    Add,
    /// The value is whatever your operator makes of it.
    Custom(Arc<dyn MergeOperator>),
}

impl Merge {
    /// A custom operator from a function of the key, the existing value and the operands.
    pub fn custom<F>(name: impl Into<String>, merge: F) -> Self
    where
        F: Fn(&[u8], Option<&[u8]>, &[&[u8]]) -> Vec<u8> + Send + Sync + 'static,
    {
        Self::Custom(Arc::new(Function { name: name.into(), merge }))
    }

    /// What is stored of it.
    pub fn operator(&self) -> Operator {
        match self {
            Self::Append => Operator::Append,
            Self::Add => Operator::Add,
            Self::Custom(custom) => Operator::Custom(custom.name().to_owned()),
        }
    }
}

impl fmt::Debug for Merge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.operator().fmt(f)
    }
}

struct Function<F> {
    name: String,
    merge: F,
}

impl<F> MergeOperator for Function<F>
where
    F: Fn(&[u8], Option<&[u8]>, &[&[u8]]) -> Vec<u8> + Send + Sync + 'static,
{
    fn name(&self) -> &str {
        &self.name
    }

    fn merge(
        &self,
        key: &[u8],
        existing: Option<&[u8]>,
        operands: &[&[u8]],
    ) -> Result<Vec<u8>, MergeError> {
        Ok((self.merge)(key, existing, operands))
    }
}

/// A [`Merge`] as it is stored: without any code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    /// [`Merge::Append`].
    Append,
    /// [`Merge::Add`].
    Add,
    /// [`Merge::Custom`], by name.
    Custom(String),
}

/// The number in a value or operand of `key` under [`Merge::Add`].
#[inline]
pub fn number(key: &[u8], bytes: &[u8]) -> Result<u64> {
    bytes.try_into().map(u64::from_le_bytes).map_err(|_| {
        let message =
            format!("key {} is a sum of 8-byte numbers, but got {} bytes", show(key), bytes.len());
        Error::new(ErrorKind::InvalidInput, message)
    })
}
