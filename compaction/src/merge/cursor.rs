//! Merges sources into one entry for each key.

use smallvec::SmallVec;
use tarndb_io::Result;
use tarndb_sst::entry::{Entry, Kind};
use tarndb_sst::key::{Direction, KeyRange};
use tarndb_sst::{Buffer, Malformed};

use super::heads::Heads;
use super::{Source, stack};

/// Walks several sources at once. Tombstones of single keys come out like any entry; what a range
/// tombstone hides is passed by a seek. After an error it must be moved by [`seek`](Self::seek).
pub struct MergeCursor<S> {
    /// Newest first.
    sources: Vec<S>,
    with_deleted_ranges: SmallVec<[usize; 2]>,
    /// For each source, the last range of it that was passed since the last seek.
    passed: Vec<Option<KeyRange>>,
    heads: Heads,
    range: KeyRange,
    direction: Direction,
    /// Whether only the end of the sources ends the walk.
    is_unbounded: bool,
    /// The source that lends the current key, and so has not moved on yet.
    current: Option<usize>,
    /// The kind of the current entry if it is stacked in `stacked_bytes`.
    stacked: Option<Kind>,
    stacked_bytes: Buffer,
    passes: u64,
}

impl<S: Source> MergeCursor<S> {
    /// A cursor over the keys in `range` of `sources`, newest first. It is nowhere yet.
    #[inline]
    pub fn new(sources: Vec<S>, range: KeyRange, direction: Direction) -> Self {
        Self {
            with_deleted_ranges: (0..sources.len())
                .filter(|&at| sources[at].has_deleted_ranges())
                .collect(),
            passed: Vec::new(),
            heads: Heads::new(sources.len(), direction),
            sources,
            is_unbounded: direction.exit(&range) == direction.exit(&KeyRange::default()),
            range,
            direction,
            current: None,
            stacked: None,
            stacked_bytes: Buffer::default(),
            passes: 0,
        }
    }

    /// What it merges.
    #[inline]
    pub fn sources(&self) -> &[S] {
        &self.sources
    }

    /// The keys that it walks.
    #[inline]
    pub fn range(&self) -> &KeyRange {
        &self.range
    }

    /// The order in which it does.
    #[inline]
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// How many range tombstones were passed by a seek since this was last asked.
    #[inline]
    pub fn take_passes(&mut self) -> u64 {
        let within = self.with_deleted_ranges.iter().map(|&at| self.sources[at].take_passes());
        within.sum::<u64>() + std::mem::take(&mut self.passes)
    }

    /// Moves to the gap just before `key`, or as near to it as the range goes. `None` is the gap
    /// after all keys.
    pub fn seek(&mut self, key: Option<&[u8]>) -> Result<()> {
        let gap = self.range.clamp(key);
        self.current = None;
        self.passed.clear();
        self.heads.reset();
        for (position, source) in self.sources.iter_mut().enumerate() {
            let found = source.seek(gap)?;
            self.heads.set(position, found.then(|| source.key()));
        }
        Ok(())
    }

    /// Moves to the next key, and says whether there was one.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool> {
        if let ([only], Some(_)) = (&mut self.sources[..], self.current) {
            if only.advance()?
                && (self.is_unbounded || self.direction.is_before_exit(only.key(), &self.range))
            {
                return Ok(true);
            }
            self.current = None;
            self.heads.set(0, None);
        }
        self.advance_leader()
    }

    fn advance_leader(&mut self) -> Result<bool> {
        if let Some(current) = self.current.take() {
            self.step(current)?;
        }
        while let Some((leader, tied)) = self.heads.leader(&self.sources) {
            let key = self.sources[leader].key();
            if !self.is_unbounded && !self.direction.is_before_exit(key, &self.range) {
                break;
            }
            if !self.with_deleted_ranges.is_empty()
                && let Some((hider, hidden)) = self.hider(key, 0..leader)?
            {
                // Seeks among keys that are out of order could go round in circles.
                let passed = self.passed.get(hider).and_then(Option::as_ref);
                if !hidden.contains(key)
                    || passed.is_some_and(|passed| self.direction.is_before_exit(key, passed))
                {
                    return Err(Malformed("a table's keys are out of order").into());
                }
                self.pass(hider, &hidden)?;
                self.passed.resize(self.sources.len(), None);
                self.passed[hider] = Some(hidden);
                self.passes += 1;
                continue;
            }
            self.stacked = None;
            if tied {
                self.take_older(leader)?;
            }
            self.current = Some(leader);
            return Ok(true);
        }
        Ok(false)
    }

    /// The key and entry that [`advance`](Self::advance) found.
    #[inline(always)]
    pub fn current(&self) -> (&[u8], Entry<'_>) {
        let (key, entry) = self.sources[self.current.unwrap_or_default()].current();
        (key, self.stacked.map_or(entry, |kind| Entry { kind, bytes: &self.stacked_bytes }))
    }

    #[inline]
    fn step(&mut self, position: usize) -> Result<()> {
        let source = &mut self.sources[position];
        let found = source.advance()?;
        self.heads.set(position, found.then(|| source.key()));
        Ok(())
    }

    /// The newest of the sources `among` that hides `key` in all older ones, and how far.
    fn hider(
        &self,
        key: &[u8],
        among: std::ops::Range<usize>,
    ) -> Result<Option<(usize, KeyRange)>> {
        for &position in self.with_deleted_ranges.iter().filter(|position| among.contains(position))
        {
            if let Some(hidden) = self.sources[position].deleted_around(key)? {
                return Ok(Some((position, hidden)));
            }
        }
        Ok(None)
    }

    /// Moves the sources older than `hider` out of `hidden`.
    fn pass(&mut self, hider: usize, hidden: &KeyRange) -> Result<()> {
        for (position, source) in self.sources.iter_mut().enumerate().skip(hider + 1) {
            if !self.heads.has_ended(position) && hidden.contains(source.key()) {
                let found = source.seek(self.direction.exit(hidden))?;
                self.heads.set(position, found.then(|| source.key()));
            }
        }
        Ok(())
    }

    /// Moves on the older sources that are at the `leader`'s key, keeping what counts of them.
    fn take_older(&mut self, leader: usize) -> Result<()> {
        for older in leader + 1..self.sources.len() {
            if !self.heads.is_level(leader, older) {
                continue;
            }
            let newest = self.sources[leader].current().1;
            if !self.stacked.unwrap_or(newest.kind).is_complete() {
                let hidden = self.hider(self.sources[leader].key(), leader..older)?.is_some();
                let entry = if hidden { Entry::DELETE } else { self.sources[older].current().1 };
                let so_far =
                    self.stacked.unwrap_or_else(|| stack(None, self.stacked_bytes.reset(), newest));
                self.stacked = Some(stack(Some(so_far), &mut self.stacked_bytes, entry));
            }
            self.step(older)?;
        }
        Ok(())
    }
}
