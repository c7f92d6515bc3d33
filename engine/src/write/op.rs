//! One change, and its encoding in batches and the log.
//!
//! ```text
//! op := tag:u8  varint(family)  varint(key length)  key
//!       [varint(length)  value or end of range]  [varint(stamp)]
//! ```

use tarndb_io::Timestamp;
use tarndb_sst::{Malformed, varint};

use crate::family::FamilyId;

const DELETE: u8 = 0;
const PUT: u8 = 1;
const PUT_AT: u8 = 2;
const MERGE: u8 = 3;
const MERGE_AT: u8 = 4;
const DELETE_RANGE: u8 = 5;
const DELETE_FROM: u8 = 6;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Op<'a> {
    pub family: FamilyId,
    pub key: &'a [u8],
    pub action: Action<'a>,
}

/// A put or merge may say when it was written.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Action<'a> {
    Delete,
    Put(&'a [u8], Option<Timestamp>),
    Merge(&'a [u8], Option<Timestamp>),
    /// From the key up to this end.
    DeleteRange(Option<&'a [u8]>),
}

impl<'a> Op<'a> {
    /// The value, operand or end of range.
    #[inline]
    pub fn argument(self) -> Option<&'a [u8]> {
        match self.action {
            Action::Delete => None,
            Action::Put(bytes, _) | Action::Merge(bytes, _) => Some(bytes),
            Action::DeleteRange(end) => end,
        }
    }

    #[inline]
    pub fn encode(self, out: &mut Vec<u8>) {
        let (tag, stamp) = match self.action {
            Action::Delete => (DELETE, None),
            Action::Put(_, stamp) => (if stamp.is_some() { PUT_AT } else { PUT }, stamp),
            Action::Merge(_, stamp) => (if stamp.is_some() { MERGE_AT } else { MERGE }, stamp),
            Action::DeleteRange(end) => {
                (if end.is_some() { DELETE_RANGE } else { DELETE_FROM }, None)
            }
        };
        out.push(tag);
        varint::put(out, self.family.0.into());
        varint::put_bytes(out, self.key);
        if let Some(argument) = self.argument() {
            varint::put_bytes(out, argument);
        }
        if let Some(stamp) = stamp {
            varint::put(out, stamp);
        }
    }

    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let tag = *bytes.split_off_first()?;
        let family = FamilyId(varint::take(bytes)?.try_into().ok()?);
        let key = varint::take_sized(bytes)?;
        let action = match tag {
            DELETE => Action::Delete,
            PUT => Action::Put(varint::take_sized(bytes)?, None),
            PUT_AT => Action::Put(varint::take_sized(bytes)?, Some(varint::take(bytes)?)),
            MERGE => Action::Merge(varint::take_sized(bytes)?, None),
            MERGE_AT => Action::Merge(varint::take_sized(bytes)?, Some(varint::take(bytes)?)),
            DELETE_RANGE => Action::DeleteRange(Some(varint::take_sized(bytes)?)),
            DELETE_FROM => Action::DeleteRange(None),
            _ => return None,
        };
        Some(Self { family, key, action })
    }
}

/// Changes that are applied together: one [`Op`], or many that are [`Encoded`].
pub(crate) trait Ops<'a>: Copy {
    fn iter(self) -> impl Iterator<Item = Op<'a>>;

    fn count(self) -> usize;

    /// At least the bytes of all keys and arguments.
    fn size(self) -> usize;

    /// Their encoding, made in `scratch` unless it is at hand.
    fn encoded<'s>(self, scratch: &'s mut Vec<u8>) -> &'s [u8]
    where
        'a: 's;
}

impl<'a> Ops<'a> for Op<'a> {
    #[inline]
    fn iter(self) -> impl Iterator<Item = Op<'a>> {
        std::iter::once(self)
    }

    #[inline]
    fn count(self) -> usize {
        1
    }

    #[inline]
    fn size(self) -> usize {
        self.key.len() + self.argument().map_or(0, <[u8]>::len)
    }

    #[inline]
    fn encoded<'s>(self, scratch: &'s mut Vec<u8>) -> &'s [u8]
    where
        'a: 's,
    {
        scratch.clear();
        self.encode(scratch);
        scratch
    }
}

/// Ops back to back, all of which are known to decode.
#[derive(Clone, Copy)]
pub(crate) struct Encoded<'a> {
    pub bytes: &'a [u8],
    pub count: usize,
}

impl<'a> Encoded<'a> {
    /// Checks bytes that were read from a log.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let (mut rest, mut count) = (bytes, 0);
        while !rest.is_empty() {
            Op::take(&mut rest).ok_or(Malformed("a change cannot be decoded"))?;
            count += 1;
        }
        Ok(Self { bytes, count })
    }
}

impl<'a> Ops<'a> for Encoded<'a> {
    #[inline]
    fn iter(mut self) -> impl Iterator<Item = Op<'a>> {
        std::iter::from_fn(move || Op::take(&mut self.bytes))
    }

    #[inline]
    fn count(self) -> usize {
        self.count
    }

    #[inline]
    fn size(self) -> usize {
        self.bytes.len()
    }

    #[inline]
    fn encoded<'s>(self, _scratch: &'s mut Vec<u8>) -> &'s [u8]
    where
        'a: 's,
    {
        self.bytes
    }
}
