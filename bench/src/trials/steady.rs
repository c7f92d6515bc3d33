//! A writer at a steady pace, whose checkpoints another thread uploads.

use std::fs;
use std::path::Path;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use super::records::Records;
use super::{Measure, Pace, Reading, Scale};
use crate::data::{Digest, Picks};
use crate::engines::checkpoints::{Checkpoints, Store, database_in};
use crate::engines::{Client, Engine};
use crate::report::{Figure, mib};
use crate::system::files;

/// Puts between two looks at the clock.
const BURST: u64 = 1000;

pub fn run<E: Checkpoints>(
    scale: &Scale,
    pace: Pace,
    source: &Path,
    dir: &Path,
) -> Result<Reading> {
    let (live, restored, setup) = (dir.join("live"), dir.join("restored"), scale.setup());
    files::copy(&database_in(source), &live)?;
    files::cache(&live)?;
    let (engine, mut store) = (E::open(&live, &setup)?, E::Store::open(&dir.join("store"))?);
    let scratch = dir.join("checkpoint");

    let mut uploaded_bytes = vec![store.upload(engine.take(&scratch)?)?];
    let (mut store, rounds) = write(&engine, store, scale, pace, &scratch)?;
    uploaded_bytes.extend(rounds.uploaded_bytes);
    engine.settle()?;
    uploaded_bytes.push(store.upload(engine.take(&scratch)?)?);

    let digest = sample_and_close(engine, scale)?;
    fs::remove_dir_all(&live)?;
    store.restore(&restored, &setup)?;
    let stored = sample_and_close(E::open(&restored, &setup)?, scale)?;
    ensure!(stored == digest, "the last checkpoint differs from the database");

    let pauses_us = rounds.pauses[pace.lead_in as usize..].iter();
    let pauses_us: Vec<_> = pauses_us.map(|pause| pause.as_secs_f64() * 1e6).collect();
    let pause = Figure::of(pauses_us.clone()).context("no checkpoint was counted")?;
    let counted = &uploaded_bytes[1 + pace.lead_in as usize..];
    let figures = [
        (Measure::MedianPauseUs, pause.median),
        (Measure::LongestPauseUs, pause.max),
        (Measure::UploadedMib, mib(counted[..pace.checkpoints as usize].iter().sum())),
        (Measure::SettledUploadedMib, mib(counted.iter().sum())),
        (Measure::IntervalSeconds, rounds.counted.as_secs_f64() / f64::from(pace.checkpoints)),
    ];
    Ok(Reading { pauses_us, uploaded_bytes, ..Reading::new(digest, figures) })
}

fn sample_and_close(engine: impl Engine, scale: &Scale) -> Result<Digest> {
    let mut digest = Digest::default();
    Records::new(scale).sample(&mut engine.client(), &mut digest)?;
    engine.close().map(|()| digest)
}

/// What the checkpoints cost, the lead-in included.
#[derive(Default)]
struct Rounds {
    pauses: Vec<Duration>,
    uploaded_bytes: Vec<u64>,
    /// The time from the end of the lead-in to the last checkpoint.
    counted: Duration,
}

fn write<E: Checkpoints>(
    engine: &E,
    store: E::Store,
    scale: &Scale,
    pace: Pace,
    scratch: &Path,
) -> Result<(E::Store, Rounds)> {
    let records = Records::new(scale);
    let picks = records.picks(0);
    let mut writer = Writer { client: engine.client(), records, picks, seed: scale.records };
    let mut rounds = Rounds::default();
    thread::scope(|scope| {
        let mut finish = |upload: ScopedJoinHandle<'_, Result<(E::Store, Option<u64>)>>| {
            let (store, bytes) = upload.join().map_err(|_| anyhow!("an upload panicked"))??;
            rounds.uploaded_bytes.extend(bytes);
            anyhow::Ok(store)
        };
        let mut upload = scope.spawn(|| Ok((store, None)));
        let (mut began, mut counted_from) = (Instant::now(), Instant::now());
        for round in 0..pace.lead_in + pace.checkpoints {
            if round == pace.lead_in {
                counted_from = began;
            }
            writer.put_paced(pace, began)?;
            // One checkpoint at a time, as in Flink. The wait is no part of the pause.
            let mut store = finish(upload)?;
            began = Instant::now();
            let taken = engine.take(scratch)?;
            writer.put()?;
            rounds.pauses.push(began.elapsed());
            upload = scope.spawn(move || store.upload(taken).map(|bytes| (store, Some(bytes))));
        }
        rounds.counted = began - counted_from;
        finish(upload)
    })
    .map(|store| (store, rounds))
}

struct Writer<C> {
    client: C,
    records: Records,
    picks: Picks,
    /// Of the last value written.
    seed: u64,
}

impl<C: Client> Writer<C> {
    fn put(&mut self) -> Result<()> {
        self.seed += 1;
        self.client
            .put(self.records.keys.of(self.picks.record()), self.records.values.of(self.seed))
    }

    /// Spreads a round's puts over its interval. A writer that is behind does not sleep.
    fn put_paced(&mut self, pace: Pace, began: Instant) -> Result<()> {
        for first in (0..pace.puts).step_by(BURST as usize) {
            let end = pace.puts.min(first + BURST);
            // Sleeping first leaves the writer running, not just woken, when the checkpoint comes.
            let due = began + pace.interval.mul_f64(end as f64 / pace.puts as f64);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            (first..end).try_for_each(|_| self.put())?;
        }
        Ok(())
    }
}
