//! A value that a read has returned.

use std::fmt;
use std::ops::Deref;

use tarndb_io::Result;

/// The bytes of a value. They are a copy, which holds nothing of the database.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(super) Vec<u8>);

impl Value {
    #[inline]
    pub(crate) fn read(
        read_into: impl FnOnce(&mut Vec<u8>) -> Result<bool>,
    ) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        Ok(read_into(&mut bytes)?.then_some(Self(bytes)))
    }
}

impl Deref for Value {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Value {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl From<Value> for Vec<u8> {
    fn from(value: Value) -> Self {
        value.0
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.escape_ascii())
    }
}
