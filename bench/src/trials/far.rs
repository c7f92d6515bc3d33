//! Trials that start from nothing but a checkpoint in a far store.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tarndb::{CheckpointId, CheckpointStore, KeyBounds, StoreTraffic};

use super::records::Records;
use super::{Measure, Reading, Scale, Tables};
use crate::data::Digest;
use crate::engines::tarn::Tarn;
use crate::engines::{Client, Direction, Engine};
use crate::report::{Figure, mib};

const MANY_KEYS: usize = 1000;
/// All of them, one at a time, would take so long that the cache is no longer cold.
const SINGLE_KEYS: usize = 100;
/// The state over the disk cache, in cold trials.
const STATE_PER_CACHE: u64 = 10;
const MIN_DISK_BYTES: u64 = 1 << 20;
/// The name of every remote database. The runner releases it after each trial.
pub const DATABASE: &str = "bench";

/// Where a store is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Location {
    /// In a folder.
    Folder(String),
    /// Under a prefix in the bucket of the server that `.ci/with-s3` starts.
    S3 {
        /// The server, or a relay to it.
        address: SocketAddr,
        /// Keeps this run apart from others.
        prefix: String,
    },
}

impl Location {
    /// A new place on the server at `endpoint`, such as `http://127.0.0.1:9000`.
    pub fn on_server(endpoint: &str) -> Result<Self> {
        let address = endpoint.strip_prefix("http://").and_then(|it| it.parse().ok());
        let address = address.filter(|address: &SocketAddr| address.ip().is_loopback());
        let address =
            address.with_context(|| format!("{endpoint} is not http://127.0.0.1:PORT"))?;
        Ok(Self::S3 { address, prefix: format!("bench-{:016x}", fastrand::u64(..)) })
    }

    pub(super) fn open(&self) -> Result<CheckpointStore> {
        Ok(match self {
            Self::Folder(path) => CheckpointStore::open(path)?,
            Self::S3 { address, prefix } => CheckpointStore::open_with(
                &format!("s3://tarndb/{prefix}"),
                &[
                    ("aws_endpoint", &format!("http://{address}")),
                    ("aws_allow_http", "true"),
                    ("aws_region", "us-east-1"),
                    ("aws_access_key_id", "tarndb"),
                    ("aws_secret_access_key", "tarndb-secret"),
                ],
            )?,
        })
    }
}

/// A checkpoint in a store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stored {
    pub location: Location,
    pub id: CheckpointId,
    pub bytes: u64,
}

/// A client of the store that has made no request yet, and an empty folder.
pub struct Far<'a> {
    pub store: CheckpointStore,
    pub stored: &'a Stored,
    pub scale: &'a Scale,
    dir: &'a Path,
}

impl<'a> Far<'a> {
    pub fn new(stored: &'a Stored, scale: &'a Scale, dir: &'a Path) -> Result<Self> {
        Ok(Self { store: stored.location.open()?, stored, scale, dir })
    }

    pub fn open(&self, tables: Tables, range: impl KeyBounds, disk_bytes: u64) -> Result<Tarn> {
        Tarn::open_by(&self.scale.setup(), |options| {
            let options = match tables {
                Tables::Local => options,
                Tables::Remote => {
                    options.remote(self.store.clone(), DATABASE, disk_bytes.max(MIN_DISK_BYTES))
                }
            };
            self.store.restore_range(&[self.stored.id], range, self.dir.join("db"), options)
        })
    }

    fn open_cold(&self) -> Result<Tarn> {
        self.open(Tables::Remote, .., self.stored.bytes / STATE_PER_CACHE)
    }

    /// A reading of one figure, and of the traffic since `before`.
    pub fn reading(&self, digest: Digest, figure: (Measure, f64), before: StoreTraffic) -> Reading {
        let now = self.store.traffic();
        let requests = (Measure::Requests, (now.requests() - before.requests()) as f64);
        let fetched = (Measure::FetchedMib, mib(now.bytes_read - before.bytes_read));
        Reading::new(digest, [figure, requests, fetched])
    }

    /// Restores one part of the key space, or all of it.
    pub fn restore(&self, tables: Tables, part: Option<u64>) -> Result<Reading> {
        let mut records = Records::new(self.scale);
        let id = records.first_in(part.unwrap_or_default())?;
        let range = part.map(|part| records.range_of(part));
        let (before, start) = (self.store.traffic(), Instant::now());
        let engine = match range.clone() {
            Some(range) => self.open(tables, range, self.stored.bytes),
            None => self.open(tables, .., self.stored.bytes),
        }?;
        let first = engine.first_read(records.keys.of(id))?;
        let time = (Measure::FirstReadMs, (first.at - start).as_secs_f64() * 1e3);
        let mut digest = Digest::default();
        let reading = self.reading(digest, time, before);
        records.verify(id, first.value.as_deref())?;

        let keys = self.many_keys(&mut records).1;
        engine.client().get_many(&keys[..SINGLE_KEYS], |value| digest.value(value))?;
        engine.close()?;
        Ok(Reading { digest: digest.finish(), ..reading })
    }

    fn many_keys(&self, records: &mut Records) -> (Vec<u64>, Vec<Vec<u8>>) {
        let mut picks = records.picks(0);
        let ids = (0..MANY_KEYS).map(|_| picks.record());
        ids.map(|id| (id, records.keys.of(id).to_vec())).unzip()
    }

    pub fn get_many(&self) -> Result<Reading> {
        self.cold_gets(|engine, keys, values| {
            let start = Instant::now();
            engine.client().get_many(keys, |value| values.push(value.map(<[u8]>::to_vec)))?;
            Ok(start.elapsed().as_secs_f64() / keys.len() as f64)
        })
    }

    /// Takes the median, as a mean would spread the loading of indexes over too few keys.
    pub fn get_singly(&self) -> Result<Reading> {
        self.cold_gets(|engine, keys, values| {
            let (mut client, mut seconds) = (engine.client(), Vec::new());
            for key in &keys[..SINGLE_KEYS] {
                let start = Instant::now();
                client.get(key, |value| values.push(value.map(<[u8]>::to_vec)))?;
                seconds.push(start.elapsed().as_secs_f64());
            }
            Ok(Figure::of(seconds).context("no get was timed")?.median)
        })
    }

    /// `get` reads the first keys, or all, and returns the seconds for one.
    fn cold_gets(
        &self,
        get: impl FnOnce(&Tarn, &[Vec<u8>], &mut Vec<Option<Vec<u8>>>) -> Result<f64>,
    ) -> Result<Reading> {
        let (mut records, mut values) = (Records::new(self.scale), Vec::new());
        let (ids, keys) = self.many_keys(&mut records);
        let engine = self.open_cold()?;
        let before = self.store.traffic();
        let seconds = get(&engine, &keys, &mut values)?;
        let mut digest = Digest::default();
        values.iter().take(SINGLE_KEYS).for_each(|value| digest.value(value.as_deref()));
        let reading = self.reading(digest, (Measure::KeyUs, seconds * 1e6), before);
        ids.iter()
            .zip(&values)
            .try_for_each(|(&id, value)| records.verify(id, value.as_deref()))?;
        engine.close().map(|()| reading)
    }

    pub fn scan(&self) -> Result<Reading> {
        let engine = self.open_cold()?;
        let (before, start) = (self.store.traffic(), Instant::now());
        let mut sum = 0;
        engine.client().scan_all(Direction::Forward, |key, value| add(&mut sum, key, value))?;
        let rate = self.stored.bytes as f64 / 1e6 / start.elapsed().as_secs_f64();
        let mut digest = Digest::default();
        digest.number(sum);
        let reading = self.reading(digest, (Measure::ScanMbPerSecond, rate), before);
        engine.close()?;

        let (mut records, mut expected) = (Records::new(self.scale), 0);
        for id in 0..self.scale.records {
            add(&mut expected, records.keys.of(id), records.values.of(id));
        }
        ensure!(sum == expected, "the scan did not read what was written");
        Ok(reading)
    }
}

/// A digest that ignores order, so that the expected one needs no sort.
#[inline]
fn add(sum: &mut u64, key: &[u8], value: &[u8]) {
    let mut entry = Digest::default();
    entry.entry(key, value);
    *sum = sum.wrapping_add(entry.finish());
}
