//! A family's rules for what an entry means: its merge operator, its expiry and its filter.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tarndb_io::{Error, ErrorKind, Result, Timestamp};
use tarndb_sst::Buffer;
use tarndb_sst::entry::{Entry, Frame, Frames, Kind};
use tarndb_sst::file::Address;
use tarndb_sst::key::show;

use super::{MergeOperator, Operator, number};
use crate::tree::ValueFiles;

/// Says of a key and its value whether compaction keeps them.
pub type CompactionFilter = Arc<dyn Fn(&[u8], &[u8]) -> bool + Send + Sync>;

/// What has expired at one moment. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Expiry {
    /// The oldest stamp that is still live.
    pub horizon: Timestamp,
    /// The stamp of whatever was written before the family had a TTL.
    pub unstamped: Timestamp,
}

impl Expiry {
    /// Whether something with `stamp` has expired.
    #[inline]
    pub fn ends(self, stamp: Option<Timestamp>) -> bool {
        stamp.unwrap_or(self.unstamped) < self.horizon
    }
}

/// Everything that the meaning of an entry depends on.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    /// The family's operator.
    pub operator: Option<&'a Operator>,
    /// Its code, if it is a custom one and has been supplied.
    pub custom: Option<&'a dyn MergeOperator>,
    /// The family's compaction filter.
    pub filter: Option<&'a CompactionFilter>,
    /// What has expired.
    pub expiry: Expiry,
    /// The longest value that a custom operator may make.
    pub max_value_len: usize,
    /// Where large values are.
    pub values: &'a ValueFiles,
}

impl Rules<'_> {
    /// The value of `key`, given all that is known of it. It is built in `out` unless it stands
    /// in the entry as it is.
    #[inline]
    pub fn value<'a>(
        &self,
        key: &[u8],
        entry: Entry<'a>,
        out: &'a mut Buffer,
    ) -> Result<Option<&'a [u8]>> {
        Ok(match entry.kind {
            Kind::Delete => None,
            Kind::Value => (!self.expiry.ends(None)).then_some(entry.bytes),
            Kind::Frames | Kind::Operands => {
                self.fold(key, entry.bytes, out.reset())?.then_some(out)
            }
        })
    }

    /// Replaces `bytes`, an entry of `kind`, by its value, and says whether there is one.
    #[inline]
    pub fn value_in_place(&self, key: &[u8], kind: Kind, bytes: &mut Vec<u8>) -> Result<bool> {
        if !kind.is_framed() {
            return Ok(kind == Kind::Value && !self.expiry.ends(None));
        }
        let mut frames = Buffer::default();
        std::mem::swap(frames.reset(), bytes);
        self.fold(key, &frames, bytes)
    }

    /// The length of the list that `entry` holds, without reading its large elements.
    pub fn list_len(&self, entry: Entry<'_>) -> Result<u64> {
        if !entry.kind.is_framed() {
            return Ok(if self.expiry.ends(None) { 0 } else { entry.bytes.len() as u64 });
        }
        self.live(entry.bytes).try_fold(0, |len, frame| {
            let frame = frame?;
            Ok(len + Address::of(frame)?.map_or(frame.payload.len() as u64, |address| address.len))
        })
    }

    #[inline]
    fn live<'a>(&self, frames: &'a [u8]) -> impl Iterator<Item = Result<Frame<'a>>> + use<'a> {
        let expiry = self.expiry;
        let live =
            Frames(frames).filter(move |frame| !frame.is_ok_and(|frame| expiry.ends(frame.stamp)));
        live.map(|frame| Ok(frame?))
    }

    /// Puts the value of `frames` in `out`, which is empty, and says whether there is one.
    fn fold(&self, key: &[u8], frames: &[u8], out: &mut Vec<u8>) -> Result<bool> {
        let mut live = self.live(frames).peekable();
        if live.peek().is_none() {
            return Ok(false);
        }
        let mut large = Buffer::default();
        match self.operator {
            Some(Operator::Custom(name)) => *out = self.fold_custom(name, key, live)?,
            Some(Operator::Add) => {
                let mut sum: u64 = 0;
                for frame in live {
                    sum = sum.wrapping_add(number(key, self.values.payload(frame?, &mut large)?)?);
                }
                out.extend_from_slice(&sum.to_le_bytes());
            }
            Some(Operator::Append) | None => {
                out.reserve(frames.len());
                for frame in live {
                    out.extend_from_slice(self.values.payload(frame?, &mut large)?);
                }
            }
        }
        Ok(true)
    }

    fn fold_custom<'a>(
        &self,
        name: &str,
        key: &[u8],
        live: impl Iterator<Item = Result<Frame<'a>>>,
    ) -> Result<Vec<u8>> {
        let mut frames =
            live.map(|frame| Ok((frame?, Buffer::default()))).collect::<Result<Vec<_>>>()?;
        let based = frames.first().is_some_and(|(frame, _)| !frame.operand);
        let payloads = frames.iter_mut().map(|(frame, large)| self.values.payload(*frame, large));
        let payloads = payloads.collect::<Result<Vec<_>>>()?;
        let (existing, operands) = payloads.split_at(usize::from(based));
        if operands.is_empty() {
            return Ok(existing.concat());
        }
        let failure = |kind, what: String| {
            Error::new(kind, format!("merge operator {name:?} {what}, for key {}", show(key)))
        };
        let custom = self
            .custom
            .ok_or_else(|| failure(ErrorKind::Unsupported, "has not been supplied".into()))?;
        let value = catch_unwind(AssertUnwindSafe(|| {
            custom.merge(key, existing.first().copied(), operands)
        }))
        .map_err(|_| failure(ErrorKind::InvalidInput, "panicked".into()))?
        .map_err(|cause| failure(ErrorKind::InvalidInput, format!("failed ({cause})")))?;
        if value.len() > self.max_value_len {
            let what =
                format!("made {} bytes, past the limit of {}", value.len(), self.max_value_len);
            return Err(failure(ErrorKind::TooLarge, what));
        }
        Ok(value)
    }

    /// Whether [`compact`](Self::compact) leaves every plain value as it is.
    pub fn keeps_plain_values(&self) -> bool {
        self.filter.is_none() && !self.expiry.ends(None)
    }

    /// The least that a table must keep of `entry`. Nothing is older than the `bottom`.
    #[inline]
    pub fn compact<'a>(
        &self,
        key: &[u8],
        entry: Entry<'a>,
        bottom: bool,
        out: &'a mut Buffer,
    ) -> Result<Option<Entry<'a>>> {
        let mut entry = match entry.kind {
            Kind::Delete => entry,
            Kind::Value if self.expiry.ends(None) => Entry::DELETE,
            Kind::Value => entry,
            Kind::Frames => self.compact_frames(key, entry, out)?,
            Kind::Operands if bottom => {
                self.compact_frames(key, Entry { kind: Kind::Frames, ..entry }, out)?
            }
            Kind::Operands => self.compact_frames(key, entry, out)?,
        };
        if let Some(keeps) = self.filter.filter(|_| entry.kind.is_complete())
            && self
                .value(key, entry, &mut Buffer::default())
                .is_ok_and(|value| value.is_some_and(|value| !keeps(key, value)))
        {
            entry = Entry::DELETE;
        }
        // What has expired or was filtered out stays as a tombstone, lest it uncover older values.
        let needless = match entry.kind {
            Kind::Delete => bottom,
            Kind::Operands => entry.bytes.is_empty(),
            Kind::Value | Kind::Frames => false,
        };
        Ok((!needless).then_some(entry))
    }

    /// Like [`compact`](Self::compact) at the bottom, with `stamp` on whatever has none. The result
    /// means the same whichever TTLs its family has had.
    pub fn settle<'a>(
        &self,
        key: &[u8],
        entry: Entry<'a>,
        stamp: Option<Timestamp>,
        [compacted, stamped]: &'a mut [Buffer; 2],
    ) -> Result<Option<Entry<'a>>> {
        let kept = self.compact(key, entry, true, compacted)?;
        let Some(kept) = kept.filter(|_| stamp.is_some()) else { return Ok(kept) };
        let out = stamped.reset();
        kept.frames().try_for_each(|frame| {
            frame.map(|it| Frame { stamp: it.stamp.or(stamp), ..it }.write(out))
        })?;
        Ok(Some(Entry { kind: Kind::Frames, bytes: stamped }))
    }

    fn compact_frames<'a>(
        &self,
        key: &[u8],
        entry: Entry<'a>,
        out: &'a mut Buffer,
    ) -> Result<Entry<'a>> {
        let Entry { kind, mut bytes } = entry;
        let foldable = match self.operator {
            Some(Operator::Add) => true,
            Some(Operator::Custom(_)) => kind.is_complete(),
            Some(Operator::Append) | None => false,
        };
        // Operands of these operators have no stamp: under a TTL, merges are applied as written.
        // If the fold fails they are kept as they are, and it is the read that reports it.
        if foldable && self.live(bytes).any(|frame| frame.is_ok_and(|frame| frame.operand)) {
            let mut value = Buffer::default();
            if self.fold(key, bytes, value.reset()).is_ok() {
                if kind.is_complete() {
                    *out = value;
                    return Ok(Entry { kind: Kind::Value, bytes: out });
                }
                Frame { operand: true, ..Frame::plain(&value) }.write(out.reset());
                return Ok(Entry { kind, bytes: out });
            }
        }
        if self.expiry.horizon > 0
            && Frames(bytes).any(|frame| frame.is_ok_and(|frame| self.expiry.ends(frame.stamp)))
        {
            out.reset();
            self.live(bytes).try_for_each(|frame| frame.map(|frame| frame.write(out)))?;
            bytes = out;
        }
        Ok(if bytes.is_empty() && kind.is_complete() {
            Entry::DELETE
        } else {
            Entry { kind, bytes }
        })
    }
}
