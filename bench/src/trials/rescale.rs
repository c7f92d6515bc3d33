//! Rescales from checkpoints whose files are local and in the page cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::records::Records;
use super::{Measure, PARTS, Reading, Scale};
use crate::data::Digest;
use crate::engines::checkpoints::{Checkpoints, FirstRead};
use crate::system::files;

/// Makes the four databases one after the other, and adds up their times.
pub fn split<E: Checkpoints>(scale: &Scale, source: &Path, dir: &Path) -> Result<Reading> {
    files::cache(source)?;
    let (mut time, mut digest) = (Duration::ZERO, Digest::default());
    for part in 0..PARTS {
        let range = Records::new(scale).range_of(part);
        let make = |dir: &Path, key: &[u8]| E::split(source, &range, dir, &scale.setup(), key);
        time += first_read::<E>(scale, part, dir, &mut digest, make)?;
    }
    Ok(reading(time, digest))
}

pub fn merge<E: Checkpoints>(scale: &Scale, sources: &[PathBuf], dir: &Path) -> Result<Reading> {
    sources.iter().try_for_each(|source| files::cache(source))?;
    let mut digest = Digest::default();
    let make = |dir: &Path, key: &[u8]| E::merge(sources, dir, &scale.setup(), key);
    let time = first_read::<E>(scale, PARTS - 1, dir, &mut digest, make)?;
    Ok(reading(time, digest))
}

/// Times `make` up to its read of a key in `part`. Then reopens what it made, and samples that.
fn first_read<E: Checkpoints>(
    scale: &Scale,
    part: u64,
    dir: &Path,
    digest: &mut Digest,
    make: impl FnOnce(&Path, &[u8]) -> Result<FirstRead>,
) -> Result<Duration> {
    // Or the first sync of the timed span would also pay for what came before it.
    files::write_back(dir)?;
    let (mut records, dir) = (Records::new(scale), dir.join("rescaled"));
    let id = records.first_in(part)?;
    let start = Instant::now();
    let first = make(&dir, records.keys.of(id))?;
    records.verify(id, first.value.as_deref())?;

    let engine = E::open(&dir, &scale.setup())?;
    records.sample(&mut engine.client(), digest)?;
    engine.close()?;
    fs::remove_dir_all(dir)?;
    Ok(first.at - start)
}

fn reading(time: Duration, digest: Digest) -> Reading {
    Reading::new(digest, [(Measure::FirstReadMs, time.as_secs_f64() * 1e3)])
}
