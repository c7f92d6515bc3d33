//! Keys, computed from a record's id.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::scatter;

const BINARY_LEN: usize = 16;
const TEXT_HEAD: &[u8] = b"tenants/europe-west/orders/customer-";
const TEXT_TAIL: &[u8] = b"/shipping/status";
const DIGITS_END: usize = TEXT_HEAD.len() + 16;

/// Sorts after every key.
pub const KEYS_END: &[u8] = &[u8::MAX; BINARY_LEN + 1];

/// What keys look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
pub enum KeyShape {
    /// 16 bytes that do not compress.
    Binary,
    /// 52 to 67 characters, of which the first 36 are shared.
    Text,
}

impl KeyShape {
    pub(super) fn mean_len(self) -> usize {
        match self {
            Self::Binary => BINARY_LEN,
            Self::Text => DIGITS_END + TEXT_TAIL.len() / 2,
        }
    }
}

/// A buffer that holds one key at a time.
#[derive(Clone, Debug)]
pub struct Keys {
    shape: KeyShape,
    buffer: [u8; DIGITS_END + TEXT_TAIL.len()],
}

impl Keys {
    /// A buffer for keys of `shape`.
    pub fn new(shape: KeyShape) -> Self {
        let mut buffer = [0; _];
        buffer[..TEXT_HEAD.len()].copy_from_slice(TEXT_HEAD);
        buffer[DIGITS_END..].copy_from_slice(TEXT_TAIL);
        Self { shape, buffer }
    }

    /// The key of record `id`. Neighbouring ids are far apart in key order.
    #[inline]
    pub fn of(&mut self, id: u64) -> &[u8] {
        self.at(scatter(id))
    }

    /// The key at `position` in key order.
    #[inline]
    pub fn at(&mut self, position: u64) -> &[u8] {
        let noise = scatter(position);
        match self.shape {
            KeyShape::Binary => {
                let key = u128::from(position) << 64 | u128::from(noise);
                self.buffer[..BINARY_LEN].copy_from_slice(&key.to_be_bytes());
                &self.buffer[..BINARY_LEN]
            }
            KeyShape::Text => {
                let digits = u128::from(letters(position >> 32)) << 64
                    | u128::from(letters(position & 0xffff_ffff));
                self.buffer[TEXT_HEAD.len()..DIGITS_END].copy_from_slice(&digits.to_be_bytes());
                &self.buffer[..DIGITS_END + (noise >> 60) as usize]
            }
        }
    }
}

/// Spells 32 bits as eight letters from `a` to `p`, which sort as the number does.
#[inline]
fn letters(n: u64) -> u64 {
    let n = (n | n << 16) & 0x0000_ffff_0000_ffff;
    let n = (n | n << 8) & 0x00ff_00ff_00ff_00ff;
    let n = (n | n << 4) & 0x0f0f_0f0f_0f0f_0f0f;
    n + u64::from_be_bytes([b'a'; 8])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_as_their_positions_do() {
        let mut positions: Vec<u64> = (0..1000).map(scatter).chain(0..1000).collect();
        positions.sort_unstable();
        for shape in [KeyShape::Binary, KeyShape::Text] {
            let mut keys = Keys::new(shape);
            let keys: Vec<_> = positions.iter().map(|&at| keys.at(at).to_vec()).collect();
            assert!(keys.is_sorted_by(|a, b| a < b));
        }
    }
}
