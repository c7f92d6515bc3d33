//! Rules that say which leading part of a key names its group.

use serde::{Deserialize, Serialize};

/// Where the prefix of a key ends. Prefixes go into the filters, so that a scan of one prefix
/// skips the tables that do not hold it. Keys that the rule does not fit are still ordinary keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Prefix {
    /// After this many bytes.
    Fixed(usize),
    /// After the `count`-th `delimiter`: `orders/42/` for two slashes.
    Delimited {
        /// The byte that ends each part.
        delimiter: u8,
        /// How many parts the prefix has.
        count: usize,
    },
    /// After a big-endian length that the key itself holds, and that many further bytes.
    LengthAt {
        /// The bytes before the length.
        offset: usize,
        /// The bytes of the length, from one to four.
        width: usize,
    },
}

impl Prefix {
    /// The prefix of `key`, which every key that starts with it shares.
    #[inline]
    pub fn of(self, key: &[u8]) -> Option<&[u8]> {
        let len = match self {
            Self::Fixed(len) => len,
            Self::Delimited { delimiter, count } => {
                let mut ends = key.iter().enumerate().filter(|&(_, &byte)| byte == delimiter);
                ends.nth(count.checked_sub(1)?)?.0 + 1
            }
            Self::LengthAt { offset, width } => {
                let field = key.get(offset..)?.get(..width)?;
                let len = field.iter().fold(0, |len, &byte| len << 8 | usize::from(byte));
                (offset + width).checked_add(len)?
            }
        };
        key.get(..len)
    }

    /// Whether the rule can fit a key at all.
    pub fn is_valid(self) -> bool {
        match self {
            Self::Fixed(count) | Self::Delimited { count, .. } => count > 0,
            Self::LengthAt { width, .. } => (1..=4).contains(&width),
        }
    }
}
