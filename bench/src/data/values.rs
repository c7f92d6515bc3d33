//! Values that compress by about half, lent from a pool.

use super::{reduce, scatter};

/// Far more than a compressor's window, yet little of the processor's cache.
const POOL_LEN: usize = 256 << 10;
const MAX_PIECE_LEN: usize = 100;

/// A pool of pieces, each some random bytes said twice. A value starts at any piece.
#[derive(Debug)]
pub struct Values {
    pool: Vec<u8>,
    value_len: usize,
    piece_len: usize,
    pieces: u64,
}

impl Values {
    /// A pool of values that are `value_len` bytes long.
    pub fn new(value_len: usize) -> Self {
        let half = value_len.clamp(2, MAX_PIECE_LEN) / 2;
        let mut rng = fastrand::Rng::with_seed(0);
        let mut pool = vec![0; POOL_LEN + value_len];
        for piece in pool.chunks_exact_mut(2 * half) {
            rng.fill(&mut piece[..half]);
            piece.copy_within(..half, half);
        }
        Self { pool, value_len, piece_len: 2 * half, pieces: (POOL_LEN / (2 * half)) as u64 }
    }

    /// The value that `seed` stands for.
    #[inline]
    pub fn of(&self, seed: u64) -> &[u8] {
        // Inverted, or records that are neighbours in key order would share their value.
        let start = reduce(scatter(!seed), self.pieces) as usize * self.piece_len;
        &self.pool[start..start + self.value_len]
    }
}
