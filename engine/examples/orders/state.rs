//! What a task remembers. Every key starts with its key group, so that a rescale, which goes by
//! ranges of keys, neither loses nor doubles any of it.

use std::ops::Range;

use tarndb::{Batch, Db, Family, FamilyOptions, Merge};

use crate::Result;
use crate::stream::{KEY_GROUPS, Order, PAIR_BYTES, Totals, decode_pair, encode_pair, key_group};

/// A family is an ordered map from bytes to bytes, with options of its own.
pub struct State {
    pub db: Db,
    groups: Range<u8>,
    /// Customer → [`Totals`] and the latest address: a value that is read, changed and put back.
    profiles: Family,
    /// Customer → the number and amount of each order: a list that grows without being read.
    histories: Family,
    /// Key group → its revenue, which is added to without being read. The job's is their sum.
    counters: Family,
    /// Key group → the number of the first order that the last checkpoint does not include.
    positions: Family,
}

impl State {
    /// Opens the families, or creates them the first time.
    pub fn open(db: Db, groups: Range<u8>) -> Result<Self> {
        Ok(Self {
            profiles: db.family("profiles", FamilyOptions::default())?,
            histories: db.family("histories", FamilyOptions::default().merge(Merge::Append))?,
            counters: db.family("counters", FamilyOptions::default().merge(Merge::Add))?,
            positions: db.family("positions", FamilyOptions::default())?,
            groups,
            db,
        })
    }

    pub fn owns(&self, customer: u64) -> bool {
        self.groups.contains(&key_group(customer))
    }

    pub fn process(&self, order: &Order) -> Result<()> {
        let key = key_of(order.customer);
        let mut totals = self.profiles.get(key)?.map(|it| Totals::decode(&it)).unwrap_or_default();
        totals.add(order.cents);

        // A batch is atomic across families: no reader, and no checkpoint, sees a part of an order.
        let mut batch = Batch::new();
        batch.put(&self.profiles, key, [&totals.encode()[..], &order.address].concat());
        batch.merge(&self.histories, key, encode_pair(order.number, order.cents));
        batch.merge(&self.counters, [key_group(order.customer)], order.cents.to_le_bytes());
        Ok(self.db.write(&batch)?)
    }

    /// The position is part of the state, so a checkpoint says itself where to replay from.
    pub fn set_position(&self, position: u64) -> Result<()> {
        let mut batch = Batch::new();
        for group in self.groups.clone() {
            batch.put(&self.positions, [group], position.to_le_bytes());
        }
        Ok(self.db.write(&batch)?)
    }

    pub fn position(&self) -> Result<u64> {
        let position = self.positions.get([self.groups.start])?.ok_or("there is no position")?;
        Ok(u64::from_le_bytes(position[..].try_into()?))
    }

    /// Checks that it holds its share of `expected` and nothing else. Returns the bytes of that.
    pub fn verify(&self, expected: &[Totals]) -> Result<u64> {
        let mut share: Vec<_> = (0..)
            .zip(expected)
            .filter(|&(customer, totals)| self.owns(customer) && totals.orders > 0)
            .map(|(customer, totals)| (key_of(customer), *totals))
            .collect();
        share.sort_unstable_by_key(|(key, _)| *key);

        // A cursor lends each key and value until it moves on. `range` and `prefix` give a part.
        let (mut profiles, mut histories) = (self.profiles.cursor(), self.histories.cursor());
        let (mut revenues, mut bytes) = ([0; KEY_GROUPS as usize], 0);
        for (expected_key, totals) in share {
            let (key, profile) = profiles.next()?.ok_or("a profile is missing")?;
            assert_eq!((key, Totals::decode(profile)), (&expected_key[..], totals));

            // A list reads as its elements, one after the other.
            let (history_key, history) = histories.next()?.ok_or("a history is missing")?;
            let mut listed = Totals::default();
            history.chunks(PAIR_BYTES).for_each(|order| listed.add(decode_pair(order).1));
            assert_eq!((history_key, listed), (key, totals));

            revenues[usize::from(key[0])] += totals.cents;
            bytes += (2 * key.len() + profile.len() + history.len()) as u64;
        }
        assert!(profiles.next()?.is_none() && histories.next()?.is_none());

        for (group, revenue) in (0..KEY_GROUPS).zip(revenues.map(u64::to_le_bytes)) {
            let expected = self.groups.contains(&group).then_some(&revenue[..]);
            assert_eq!(self.counters.get([group])?.as_deref(), expected);
        }
        Ok(bytes)
    }
}

/// Keys are ordered bytewise, so big-endian numbers keep their order.
fn key_of(customer: u64) -> [u8; 9] {
    let mut key = [key_group(customer); 9];
    key[1..].copy_from_slice(&customer.to_be_bytes());
    key
}
