//! What is stored under a key.

mod frame;

pub use frame::{Frame, Frames};

/// How to read an entry's bytes, and whether older entries of its key still count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
// A whole word, as a byte that is stored and then copied with its padding stalls the processor.
#[repr(u64)]
pub enum Kind {
    /// The key has no value. There are no bytes.
    #[default]
    Delete = 0,
    /// The bytes are the value.
    Value = 1,
    /// The bytes are [`Frames`] that make up the whole value.
    Frames = 2,
    /// The bytes are [`Frames`] that follow whatever older entries hold.
    Operands = 3,
}

impl Kind {
    /// The kind in the two lowest of `bits`.
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        match bits & 3 {
            0 => Self::Delete,
            1 => Self::Value,
            2 => Self::Frames,
            _ => Self::Operands,
        }
    }

    /// Whether the entry hides all older ones.
    #[inline]
    pub fn is_complete(self) -> bool {
        self != Self::Operands
    }

    /// Whether the bytes are [`Frames`].
    #[inline]
    pub fn is_framed(self) -> bool {
        matches!(self, Self::Frames | Self::Operands)
    }
}

/// What one memtable or table knows about a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry<'a> {
    /// How to read `bytes`.
    pub kind: Kind,
    /// A value or frames.
    pub bytes: &'a [u8],
}

impl<'a> Entry<'a> {
    /// A tombstone.
    pub const DELETE: Self = Self { kind: Kind::Delete, bytes: &[] };

    /// Its frames. A plain value counts as one.
    pub fn frames(self) -> impl Iterator<Item = Result<Frame<'a>, crate::Malformed>> {
        let plain = (self.kind == Kind::Value).then(|| Ok(Frame::plain(self.bytes)));
        plain.into_iter().chain(Frames(if self.kind.is_framed() { self.bytes } else { &[] }))
    }
}
