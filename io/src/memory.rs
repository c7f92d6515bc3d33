//! Counting memory against a limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A count of bytes in use. It never refuses: those who can give memory back watch it.
#[derive(Clone, Debug, Default)]
pub struct Memory(Arc<AtomicUsize>);

impl Memory {
    /// The bytes of all live charges.
    pub fn used(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// Counts `bytes` until the result is dropped.
    pub fn charge(&self, bytes: usize) -> Charge {
        self.0.fetch_add(bytes, Relaxed);
        Charge { memory: self.clone(), bytes: AtomicUsize::new(bytes) }
    }
}

/// Bytes counted in a [`Memory`] for as long as this lives.
#[derive(Debug)]
pub struct Charge {
    memory: Memory,
    bytes: AtomicUsize,
}

impl Charge {
    /// Where they are counted.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The bytes counted.
    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// Counts `bytes` from now on.
    pub fn set(&self, bytes: usize) {
        if self.bytes() != bytes {
            let before = self.bytes.swap(bytes, Relaxed);
            self.memory.0.fetch_add(bytes.wrapping_sub(before), Relaxed);
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
