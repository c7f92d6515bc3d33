//! The random choices of a workload: which record, and which operation.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::reduce;

/// YCSB's skew.
const THETA: f64 = 0.99;
/// Draws repeat after this many, so that they add at most 4 MiB a thread to peak memory.
const MAX_DRAWS: u64 = 1 << 20;

/// How operations choose their record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
pub enum Distribution {
    /// Every record alike.
    Uniform,
    /// Zipf with exponent 0.99; low ids are the popular ones.
    Zipf,
}

/// A repeatable stream of choices.
#[derive(Debug)]
pub struct Picks {
    rng: fastrand::Rng,
    records: u64,
    /// Drawn ahead, as a draw takes a `powf`. Empty for the uniform distribution.
    zipf: Vec<u32>,
    next: usize,
}

impl Picks {
    /// A stream over `records` records, from which about `count` will be picked.
    pub fn new(distribution: Distribution, records: u64, count: u64, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(super::scatter(seed));
        let zipf = match distribution {
            Distribution::Uniform => Vec::new(),
            Distribution::Zipf => draw_zipf(&mut rng, records, count.clamp(1, MAX_DRAWS)),
        };
        Self { rng, records, zipf, next: 0 }
    }

    /// The id of the next record.
    #[inline]
    pub fn record(&mut self) -> u64 {
        let Some(&id) = self.zipf.get(self.next) else {
            return self.below(self.records);
        };
        self.next = if self.next + 1 == self.zipf.len() { 0 } else { self.next + 1 };
        id.into()
    }

    /// A uniform number in `0..bound`.
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        reduce(self.rng.u64(..), bound)
    }
}

/// Draws as YCSB's `ZipfianGenerator` does.
fn draw_zipf(rng: &mut fastrand::Rng, records: u64, count: u64) -> Vec<u32> {
    let zeta = |n: u64| (1..=n).map(|rank| (rank as f64).powf(-THETA)).sum::<f64>();
    let (first_two, total, n) = (zeta(2), zeta(records), records as f64);
    let eta = (1.0 - (2.0 / n).powf(1.0 - THETA)) / (1.0 - first_two / total);
    let draw = |u: f64| match u * total {
        mass if mass < 1.0 => 0,
        mass if mass < first_two => 1,
        _ => (n * (eta * u - eta + 1.0).powf(1.0 / (1.0 - THETA))).min(n - 1.0) as u32,
    };
    (0..count).map(|_| draw(rng.f64())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zipf_gives_a_hundredth_of_the_records_most_of_the_picks() {
        let mut picks = Picks::new(Distribution::Zipf, 100_000, 10_000, 0);
        let popular = (0..10_000).filter(|_| picks.record() < 1000).count();
        assert!((5700..6500).contains(&popular), "{popular}");
    }
}
