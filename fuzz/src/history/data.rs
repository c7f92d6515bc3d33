//! Keys and values, in the shapes that take the engine down different paths.

use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use tarndb::Prefix;

use crate::verdict::show;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(Rc<[u8]>);

impl From<&[u8]> for Key {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl Deref for Key {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&show(self))
    }
}

/// The compaction filter rejects the values that end in this.
pub(crate) const STALE: &[u8] = b"old!";

/// Stands for a value, so that a history prints short.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blob {
    pub tag: u32,
    pub len: usize,
    /// Whether it ends in [`STALE`], if it is long enough.
    pub is_stale: bool,
}

impl Blob {
    pub fn bytes(self) -> Vec<u8> {
        let mut bytes = self.filling();
        if let Some(start) = self.len.checked_sub(STALE.len()).filter(|_| self.is_stale) {
            bytes[start..].copy_from_slice(STALE);
        }
        bytes
    }

    /// Two in three compress.
    fn filling(self) -> Vec<u8> {
        if self.tag.is_multiple_of(3) {
            let mut bytes = vec![0; self.len];
            fastrand::Rng::with_seed(self.tag.into()).fill(&mut bytes);
            return bytes;
        }
        format!("{};", self.tag).bytes().cycle().take(self.len).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// The empty key, and keys of the lowest and highest bytes that are prefixes of each other.
    Tiny,
    Numbers,
    /// Text whose keys differ only after a long head.
    Paths,
    /// A prefix whose length is in the key.
    Sized,
    /// Keys of up to more than a block's offsets can span.
    Long,
    /// Written in ascending order, and deleted from the front.
    Queue,
}

impl Shape {
    pub const ALL: [Self; 6] =
        [Self::Numbers, Self::Tiny, Self::Paths, Self::Sized, Self::Long, Self::Queue];

    /// Near numbers give near keys, in groups of `group_size` that share a prefix.
    pub fn key(self, number: usize, group_size: usize) -> Key {
        let (group, member) = (number / group_size, number % group_size);
        let bytes = match self {
            Self::Tiny => {
                let rests =
                    std::iter::successors(Some(number), |rest| Some(rest.checked_sub(1)? / 4));
                rests
                    .filter_map(|rest| Some([0, 1, b'/', 0xff][rest.checked_sub(1)? % 4]))
                    .collect()
            }
            Self::Numbers => [(group as u64).to_be_bytes(), (member as u64).to_be_bytes()].concat(),
            Self::Paths => {
                let region = ["eu-central-1", "eu-central-2"][group % 2];
                format!("warehouses-of-the-{region}/orders-{group}/line-items/{member}").into()
            }
            Self::Sized => {
                let name = group.to_string().repeat(1 + group % 3);
                [&[7, name.len() as u8], name.as_bytes(), &(member as u16).to_be_bytes()].concat()
            }
            Self::Long => {
                let len = if number % 97 == 37 { 66_000 } else { [30, 130, 260, 1100][group % 4] };
                [vec![b'k'; len], number.to_string().into()].concat()
            }
            Self::Queue => (number as u64).to_be_bytes().to_vec(),
        };
        bytes[..].into()
    }

    /// The rule that fits its groups.
    pub fn prefix(self) -> Prefix {
        match self {
            Self::Tiny => Prefix::Fixed(1),
            Self::Numbers => Prefix::Fixed(8),
            Self::Paths => Prefix::Delimited { delimiter: b'/', count: 2 },
            Self::Sized => Prefix::LengthAt { offset: 1, width: 1 },
            Self::Long => Prefix::Fixed(131),
            Self::Queue => Prefix::Fixed(7),
        }
    }
}
