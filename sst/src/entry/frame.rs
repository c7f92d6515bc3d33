//! The parts of a value that is more than plain bytes: list elements, merge operands, and
//! anything that expires or is stored apart.
//!
//! ```text
//! frame := varint(len << 3 | apart << 2 | stamped << 1 | operand)  [varint(stamp)]  len bytes
//! ```
//!
//! Frames stand oldest first, so joining two entries of a key is joining their bytes.

use tarndb_io::Timestamp;

use crate::{Malformed, varint};

/// One part of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame<'a> {
    /// The part itself, or the address of it if it is `apart`.
    pub payload: &'a [u8],
    /// When it was written, if its family had a TTL then or the writer said.
    pub stamp: Option<Timestamp>,
    /// Whether a merge wrote it, rather than a put.
    pub operand: bool,
    /// Whether it lives in a file of large values.
    pub apart: bool,
}

impl<'a> Frame<'a> {
    /// The most bytes that a frame takes beside its payload.
    pub const MAX_OVERHEAD: usize = 16;

    /// A plain value as a frame.
    #[inline]
    pub fn plain(payload: &'a [u8]) -> Self {
        Self { payload, ..Self::default() }
    }

    /// Appends the frame to `out`.
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) {
        self.write_header(self.payload.len(), out);
        out.extend_from_slice(self.payload);
    }

    /// Appends what goes before a payload of `len` bytes, which the caller then adds.
    #[inline]
    pub fn write_header(self, len: usize, out: &mut Vec<u8>) {
        let flags = u64::from(self.apart) << 2
            | u64::from(self.stamp.is_some()) << 1
            | u64::from(self.operand);
        varint::put(out, (len as u64) << 3 | flags);
        if let Some(stamp) = self.stamp {
            varint::put(out, stamp);
        }
    }

    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let header = varint::take(bytes)?;
        let stamp = if header & 2 == 0 { None } else { Some(varint::take(bytes)?) };
        let payload = varint::take_bytes(bytes, header >> 3)?;
        Some(Self { payload, stamp, operand: header & 1 != 0, apart: header & 4 != 0 })
    }
}

/// The frames in some bytes.
#[derive(Clone, Copy, Debug)]
pub struct Frames<'a>(pub &'a [u8]);

impl<'a> Iterator for Frames<'a> {
    type Item = Result<Frame<'a>, Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            return None;
        }
        let frame = Frame::take(&mut self.0);
        if frame.is_none() {
            self.0 = &[];
        }
        Some(frame.ok_or(Malformed("a frame is cut short")))
    }
}
