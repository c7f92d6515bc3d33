//! How long a tree's lists can be at most, known without reading any.

use std::collections::BTreeMap;

use tarndb_compaction::tree::Tree;
use tarndb_sst::key::KeyHash;

/// A list has a piece in at most one table of each run, so the runs' bounds add up.
pub(crate) struct ListBounds {
    /// The bound of a key that no table lists among its longest.
    ordinary: u64,
    /// What the listed keys may have beyond that.
    excess: BTreeMap<KeyHash, u64>,
    greatest_excess: u64,
}

impl ListBounds {
    pub fn of(tree: &Tree) -> Self {
        let (mut ordinary, mut excess): (u64, BTreeMap<KeyHash, u64>) = Default::default();
        for run in tree.runs() {
            let lengths = || run.tables().iter().map(|table| &table.census().lengths);
            let others =
                lengths().map(|lengths| lengths.bound_of_others()).max().unwrap_or_default();
            ordinary = ordinary.saturating_add(others);
            for &(hash, len) in
                lengths().flat_map(|lengths| lengths.listed()).filter(|(_, len)| *len > others)
            {
                let excess = excess.entry(hash).or_default();
                *excess = excess.saturating_add(len - others);
            }
        }
        Self {
            ordinary,
            greatest_excess: excess.values().copied().max().unwrap_or_default(),
            excess,
        }
    }

    /// The bound of the list with `hash`, or of any.
    #[inline]
    pub fn bound(&self, hash: Option<KeyHash>) -> u64 {
        let excess = hash.map_or(self.greatest_excess, |hash| {
            self.excess.get(&hash).copied().unwrap_or_default()
        });
        self.ordinary.saturating_add(excess)
    }
}
