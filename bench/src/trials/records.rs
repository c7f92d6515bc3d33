//! The records of a state: writing them, dividing them by key, and checking what is read.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

use super::{PARTS, Scale};
use crate::data::{Digest, Distribution, KEYS_END, Keys, Picks, Values, scatter};
use crate::engines::Client;

/// Gets, and entries at each of several places, that stand for a whole database.
const SAMPLE: u64 = 1000;
const PART_WIDTH: u64 = u64::MAX / PARTS + 1;

pub struct Records {
    count: u64,
    pub keys: Keys,
    pub values: Values,
}

impl Records {
    pub fn new(scale: &Scale) -> Self {
        let (keys, values) = (Keys::new(scale.keys), Values::new(scale.value_len));
        Self { count: scale.records, keys, values }
    }

    /// Uniform picks among them.
    pub fn picks(&self, seed: u64) -> Picks {
        Picks::new(Distribution::Uniform, self.count, 0, seed)
    }

    /// The records in one part of the key space, or all, in random key order.
    fn ids(&self, part: Option<u64>) -> impl Iterator<Item = u64> + use<> {
        (0..self.count).filter(move |&id| part.is_none_or(|part| scatter(id) / PART_WIDTH == part))
    }

    pub fn fill(&mut self, client: &mut impl Client, part: Option<u64>) -> Result<()> {
        self.ids(part).try_for_each(|id| client.put(self.keys.of(id), self.values.of(id)))
    }

    pub fn first_in(&self, part: u64) -> Result<u64> {
        self.ids(Some(part)).next().context("there are too few records to divide")
    }

    pub fn range_of(&mut self, part: u64) -> Range<Vec<u8>> {
        let mut start_of = |part| match part {
            0 => Vec::new(),
            PARTS => KEYS_END.to_vec(),
            _ => self.keys.at(part * PART_WIDTH).to_vec(),
        };
        start_of(part)..start_of(part + 1)
    }

    /// Fails unless `value` is what record `id` was filled with.
    pub fn verify(&self, id: u64, value: Option<&[u8]>) -> Result<()> {
        ensure!(value == Some(self.values.of(id)), "record {id} was read wrongly");
        Ok(())
    }

    /// Digests gets from all over the key space, and a scan from the start of each part. Keys that
    /// a rescale should have dropped would show in both.
    pub fn sample(&mut self, client: &mut impl Client, digest: &mut Digest) -> Result<()> {
        let mut picks = self.picks(u64::MAX);
        for _ in 0..SAMPLE {
            client.get(self.keys.of(picks.record()), |value| digest.value(value))?;
        }
        (0..PARTS).try_for_each(|part| {
            let from = self.range_of(part).start;
            client.scan(&from, SAMPLE as usize, |key, value| digest.entry(key, value))
        })
    }
}
