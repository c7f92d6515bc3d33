//! What is written and read. Everything here repeats from its seed, and costs a few nanoseconds a
//! call without allocating, because the operations under test take as little as fifty.

mod digest;
mod keys;
mod picks;
mod values;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use digest::Digest;
pub use keys::{KEYS_END, KeyShape, Keys};
pub use picks::{Distribution, Picks};
pub use values::Values;

/// The records that a row works on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// What keys look like.
    pub keys: KeyShape,
    /// Bytes in a value.
    pub value_len: usize,
    /// How operations choose their record.
    pub distribution: Distribution,
    /// Bytes of keys and values, before compression, as a multiple of the budget.
    pub state: f64,
}

impl Shape {
    /// The shape of every row that names no other.
    pub const MAIN: Self = Self {
        keys: KeyShape::Binary,
        value_len: 100,
        distribution: Distribution::Uniform,
        state: 4.0,
    };

    /// The mean length of a key with its value.
    pub fn record_len(&self) -> usize {
        self.keys.mean_len() + self.value_len
    }

    /// How many records make up the state under a budget of `budget` bytes.
    pub fn records(&self, budget: usize) -> u64 {
        ((budget as f64 * self.state) as u64 / self.record_len() as u64).max(1)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { keys, value_len, distribution, state } = self;
        write!(f, "{keys:?}, {value_len} B, {distribution:?}, {state}x")
    }
}

/// Spreads numbers over all 64 bits. It is a bijection, so distinct ids give distinct keys.
#[inline]
pub fn scatter(n: u64) -> u64 {
    let n = n.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (n ^ (n >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// Maps 64 random bits to `0..bound` without a division.
#[inline]
fn reduce(random: u64, bound: u64) -> u64 {
    ((u128::from(random) * u128::from(bound)) >> 64) as u64
}
