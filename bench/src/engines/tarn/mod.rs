//! tarndb, on its defaults but for the budget, durability and the family's merge, prefix and TTL.

mod checkpoints;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tarndb::{
    Batch, Budget, Cursor, Db, Family, FamilyOptions, ManualClock, Merge, Options, Prefix,
};

use super::{BACKGROUND_THREADS, Client, Content, Direction, Durability, Engine, Setup, Visit};

pub struct Tarn {
    db: Db,
    family: Family,
    clock: Arc<ManualClock>,
}

impl Tarn {
    /// The database that `open` makes with the options for `setup`.
    pub fn open_by(
        setup: &Setup,
        open: impl FnOnce(Options) -> tarndb::Result<Db>,
    ) -> Result<Self> {
        let clock = Arc::new(ManualClock::new(0));
        let mut options = Options::default()
            .budget(Budget::with_threads(setup.budget, BACKGROUND_THREADS))
            .durability(match setup.durability {
                Durability::None => tarndb::Durability::None,
                Durability::Process => tarndb::Durability::Process,
                Durability::Sync => tarndb::Durability::Sync,
            });
        let family = FamilyOptions::default();
        let family = match setup.content {
            Content::Plain => family,
            Content::Lists => family.merge(Merge::Append),
            Content::Prefixed { len } => family.prefix(Prefix::Fixed(len as _)),
            Content::Expiring { ttl_ms } => {
                options = options.clock(clock.clone());
                family.ttl(Duration::from_millis(ttl_ms))
            }
        };
        let db = open(options)?;
        Ok(Self { family: db.family("bench", family)?, db, clock })
    }
}

impl Engine for Tarn {
    fn open(dir: &Path, setup: &Setup) -> Result<Self> {
        Self::open_by(setup, |options| Db::open(dir, options))
    }

    fn client(&self) -> impl Client {
        TarnClient { engine: self, buffer: Vec::new(), batch: Batch::new(), cursor: None }
    }

    fn settle(&self) -> Result<()> {
        self.db.flush()?;
        Ok(self.db.wait_idle()?)
    }

    fn close(self) -> Result<()> {
        Ok(self.db.close()?)
    }
}

struct TarnClient<'a> {
    engine: &'a Tarn,
    buffer: Vec<u8>,
    batch: Batch,
    cursor: Option<Cursor>,
}

impl Client for TarnClient<'_> {
    #[inline]
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        Ok(self.engine.family.put(key, value)?)
    }

    #[inline]
    fn delete(&mut self, key: &[u8]) -> Result<()> {
        Ok(self.engine.family.delete(key)?)
    }

    #[inline]
    fn append(&mut self, key: &[u8], element: &[u8]) -> Result<()> {
        Ok(self.engine.family.merge(key, element)?)
    }

    #[inline]
    fn stage(&mut self, key: &[u8], value: &[u8]) {
        self.batch.put(&self.engine.family, key, value);
    }

    fn commit(&mut self) -> Result<()> {
        self.engine.db.write(&self.batch)?;
        self.batch.clear();
        Ok(())
    }

    #[inline]
    fn get(&mut self, key: &[u8], read: impl FnOnce(Option<&[u8]>)) -> Result<()> {
        let found = self.engine.family.get_into(key, &mut self.buffer)?;
        read(found.then_some(&self.buffer));
        Ok(())
    }

    fn get_many(&mut self, keys: &[Vec<u8>], mut read: impl FnMut(Option<&[u8]>)) -> Result<()> {
        self.engine.family.get_many(keys)?.iter().for_each(|value| read(value.as_deref()));
        Ok(())
    }

    fn scan(&mut self, from: &[u8], limit: usize, visit: impl Visit) -> Result<()> {
        let mut cursor = self.engine.family.cursor();
        cursor.seek(from);
        walk(&mut cursor, limit, visit)
    }

    fn scan_unchanged(&mut self, from: &[u8], limit: usize, visit: impl Visit) -> Result<()> {
        let cursor = self.cursor.get_or_insert_with(|| self.engine.family.cursor());
        cursor.seek(from);
        walk(cursor, limit, visit)
    }

    fn scan_all(&mut self, direction: Direction, visit: impl Visit) -> Result<()> {
        let mut cursor = match direction {
            Direction::Forward => self.engine.family.cursor(),
            Direction::Reverse => self.engine.family.cursor().rev(),
        };
        walk(&mut cursor, usize::MAX, visit)
    }

    /// Takes no hint: tarndb promises to skip dead keys without one.
    fn scan_prefix(
        &mut self,
        prefix: &[u8],
        _: &[u8],
        limit: usize,
        visit: impl Visit,
    ) -> Result<()> {
        walk(&mut self.engine.family.prefix(prefix), limit, visit)
    }

    fn clear_prefix(&mut self, prefix: &[u8]) -> Result<()> {
        let last = prefix.iter().rposition(|&byte| byte != u8::MAX).context("unbounded prefix")?;
        self.buffer.clear();
        self.buffer.extend_from_slice(&prefix[..=last]);
        self.buffer[last] += 1;
        Ok(self.engine.family.delete_range(prefix..self.buffer.as_slice())?)
    }

    fn set_time(&mut self, now_ms: u64) {
        self.engine.clock.set(now_ms);
    }
}

#[inline]
fn walk(cursor: &mut Cursor, limit: usize, mut visit: impl Visit) -> Result<()> {
    for _ in 0..limit {
        let Some((key, value)) = cursor.next()? else { break };
        visit(key, value);
    }
    Ok(())
}
