//! The source of every choice: a seed, or the bytes of a fuzzer.

use std::ops::RangeInclusive;

use fastrand::Rng;

pub(crate) enum Dice<'a> {
    Seeded(Rng),
    /// A choice takes as few bytes as it can, so that a small mutation is a small change. Past
    /// their end it is always the first.
    Given(&'a [u8]),
}

impl Dice<'_> {
    pub fn seeded(seed: u64) -> Self {
        Self::Seeded(Rng::with_seed(seed))
    }

    pub fn is_spent(&self) -> bool {
        matches!(self, Self::Given([]))
    }

    pub fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.below(256) as u8).collect()
    }

    pub fn below(&mut self, bound: usize) -> usize {
        match self {
            Self::Seeded(rng) => rng.usize(..bound),
            Self::Given(bytes) => {
                let width = (usize::BITS - (bound - 1).leading_zeros()).div_ceil(8) as usize;
                let taken = bytes.split_off(..width.min(bytes.len())).unwrap_or_default();
                taken.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)) % bound
            }
        }
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below(range.end() - range.start() + 1)
    }

    /// A number up to `most` in which every order of magnitude is as likely.
    pub fn skewed(&mut self, most: usize) -> usize {
        let bits = self.within(0..=(usize::BITS - most.leading_zeros()) as usize);
        self.within(0..=most.min(1 << bits))
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    /// What `make` makes, once in `odds` times.
    pub fn maybe<T>(&mut self, odds: usize, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.one_in(odds).then(|| make(self))
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// One of `choices`, as often as its weight says. Some weight must be above zero.
    pub fn weighted<T: Copy>(&mut self, choices: &[(usize, T)]) -> T {
        let mut roll = self.below(choices.iter().map(|(weight, _)| weight).sum());
        let reached = choices.iter().position(|&(weight, _)| {
            let is_hit = roll < weight;
            roll = roll.saturating_sub(weight);
            is_hit
        });
        choices[reached.unwrap_or_default()].1
    }
}
