//! A count that many threads add to without sharing a cache line.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

const STRIPES: usize = 8;

#[derive(Debug, Default)]
#[repr(align(64))]
struct Stripe(AtomicU64);

/// A sum, cheap to add to and dearer to read.
#[derive(Debug, Default)]
pub struct Counter([Stripe; STRIPES]);

impl Counter {
    /// Adds `amount`, and returns what this thread's part of the sum was before.
    #[inline]
    pub fn add(&self, amount: u64) -> u64 {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static STRIPE: usize = THREADS.fetch_add(1, Relaxed));
        self.0[STRIPE.with(|stripe| stripe % STRIPES)].0.fetch_add(amount, Relaxed)
    }

    /// The sum so far.
    pub fn get(&self) -> u64 {
        self.0.iter().map(|stripe| stripe.0.load(Relaxed)).sum()
    }
}
