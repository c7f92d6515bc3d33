//! Scratch bytes that a thread uses again and again.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

const MAX_SPARE_BUFFERS: usize = 32;
const MAX_SPARE_BYTES: usize = 32 << 10;

thread_local!(static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) });

/// A byte vector that goes back to its thread when dropped, so that a read allocates nothing.
#[derive(Debug, Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    /// Makes the buffer `len` bytes long, without clearing what it held.
    #[inline]
    pub fn reuse(&mut self, len: usize) -> &mut [u8] {
        self.adopt_spare();
        self.0.resize(len, 0);
        &mut self.0
    }

    /// Empties the buffer, to be filled anew.
    #[inline]
    pub fn reset(&mut self) -> &mut Vec<u8> {
        self.adopt_spare();
        self.0.clear();
        &mut self.0
    }

    #[inline]
    fn adopt_spare(&mut self) {
        if self.0.capacity() == 0 {
            self.0 =
                SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        }
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if (1..=MAX_SPARE_BYTES).contains(&self.0.capacity()) {
            let _ = SPARE.try_with(|spare| {
                let mut spare = spare.borrow_mut();
                if spare.len() < MAX_SPARE_BUFFERS {
                    spare.push(std::mem::take(&mut self.0));
                }
            });
        }
    }
}

impl Deref for Buffer {
    type Target = Vec<u8>;

    #[inline]
    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}
