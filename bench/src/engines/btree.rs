//! The reference for digests: a `BTreeMap` that is saved whole when it closes.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Client, Content, Direction, Engine, Setup, Visit};

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    value: Vec<u8>,
    written_ms: u64,
}

pub struct Btree {
    file: PathBuf,
    ttl_ms: u64,
    map: Mutex<BTreeMap<Vec<u8>, Stored>>,
}

impl Engine for Btree {
    fn open(dir: &Path, setup: &Setup) -> Result<Self> {
        let file = dir.join("map");
        let map = if file.exists() { postcard::from_bytes(&fs::read(&file)?)? } else { [].into() };
        let ttl_ms = match setup.content {
            Content::Expiring { ttl_ms } => ttl_ms,
            _ => u64::MAX,
        };
        Ok(Self { file, ttl_ms, map: Mutex::new(map) })
    }

    fn client(&self) -> impl Client {
        BtreeClient { engine: self, batch: Vec::new(), now_ms: 0 }
    }

    fn settle(&self) -> Result<()> {
        Ok(())
    }

    fn close(self) -> Result<()> {
        Ok(fs::write(self.file, postcard::to_stdvec(&self.map.into_inner())?)?)
    }
}

struct BtreeClient<'a> {
    engine: &'a Btree,
    batch: Vec<(Vec<u8>, Stored)>,
    now_ms: u64,
}

impl Client for BtreeClient<'_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.stage(key, value);
        self.commit()
    }

    fn delete(&mut self, key: &[u8]) -> Result<()> {
        self.engine.map.lock().remove(key);
        Ok(())
    }

    fn append(&mut self, key: &[u8], element: &[u8]) -> Result<()> {
        self.engine.map.lock().entry(key.to_vec()).or_default().value.extend(element);
        Ok(())
    }

    fn stage(&mut self, key: &[u8], value: &[u8]) {
        self.batch.push((key.to_vec(), Stored { value: value.to_vec(), written_ms: self.now_ms }));
    }

    fn commit(&mut self) -> Result<()> {
        self.engine.map.lock().extend(self.batch.drain(..));
        Ok(())
    }

    fn get(&mut self, key: &[u8], read: impl FnOnce(Option<&[u8]>)) -> Result<()> {
        let map = self.engine.map.lock();
        let live = |stored: &&Stored| self.now_ms - stored.written_ms < self.engine.ttl_ms;
        read(map.get(key).filter(live).map(|stored| stored.value.as_slice()));
        Ok(())
    }

    fn scan(&mut self, from: &[u8], limit: usize, mut visit: impl Visit) -> Result<()> {
        let map = self.engine.map.lock();
        for (key, stored) in map.range::<[u8], _>((Included(from), Unbounded)).take(limit) {
            visit(key, &stored.value);
        }
        Ok(())
    }

    fn scan_all(&mut self, direction: Direction, mut visit: impl Visit) -> Result<()> {
        let map = self.engine.map.lock();
        let visit = |(key, stored): (&Vec<u8>, &Stored)| visit(key, &stored.value);
        match direction {
            Direction::Forward => map.iter().for_each(visit),
            Direction::Reverse => map.iter().rev().for_each(visit),
        }
        Ok(())
    }

    /// Takes no hint, so that a wrong one shows in the digests of the engines that do.
    fn scan_prefix(
        &mut self,
        prefix: &[u8],
        _: &[u8],
        limit: usize,
        mut visit: impl Visit,
    ) -> Result<()> {
        let map = self.engine.map.lock();
        let entries = map.range::<[u8], _>((Included(prefix), Unbounded));
        for (key, stored) in entries.take_while(|(key, _)| key.starts_with(prefix)).take(limit) {
            visit(key, &stored.value);
        }
        Ok(())
    }

    fn clear_prefix(&mut self, prefix: &[u8]) -> Result<()> {
        let mut keys = Vec::new();
        self.scan_prefix(prefix, prefix, usize::MAX, |key: &[u8], _: &[u8]| {
            keys.push(key.to_vec())
        })?;
        keys.iter().try_for_each(|key| self.delete(key))
    }

    fn set_time(&mut self, now_ms: u64) {
        self.now_ms = now_ms;
    }
}
