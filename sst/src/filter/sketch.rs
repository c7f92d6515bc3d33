//! HyperLogLog: how many different keys some tables hold between them.
//!
//! Entries beyond that count are old versions, so compaction knows what a merge would free before
//! it pays for one.

use serde::{Deserialize, Serialize};

use crate::key::KeyHash;

const INDEX_BITS: u32 = 10;
const REGISTERS: usize = 1 << INDEX_BITS;

/// An estimate of the size of a set of keys, good to about 3%.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sketch(Vec<u8>);

impl Default for Sketch {
    fn default() -> Self {
        Self(vec![0; REGISTERS])
    }
}

impl Sketch {
    /// The memory that a sketch takes.
    pub const HEAP_BYTES: usize = REGISTERS;

    /// Adds a key.
    #[inline]
    pub fn add(&mut self, hash: KeyHash) {
        let register = &mut self.0[(hash.0 >> (64 - INDEX_BITS)) as usize];
        *register = (*register).max(hash.0.trailing_zeros() as u8 + 1);
    }

    /// Adds all keys of `other`.
    pub fn unite(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, &theirs)| *ours = theirs.max(*ours));
    }

    /// About how many different keys were added.
    pub fn count(&self) -> f64 {
        let registers = REGISTERS as f64;
        let sum: f64 = self.0.iter().map(|&rank| 0.5_f64.powi(rank.into())).sum();
        let estimate = 0.7205 * registers * registers / sum;
        let untouched = self.0.iter().filter(|&&rank| rank == 0).count() as f64;
        if estimate < 2.5 * registers && untouched > 0.0 {
            return registers * (registers / untouched).ln();
        }
        estimate
    }
}
