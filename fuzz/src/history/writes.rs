//! How one family is used throughout a history: its options, keys and changes.

use std::ops::Bound;

use super::data::Shape;
use super::{Action, Blob, Key, Operator, Settings, Span};
use crate::dice::Dice;

/// From this length on, the engine stores a value apart from its key.
const LARGE_BYTES: usize = 4 << 10;

pub(super) struct Usage {
    shape: Shape,
    keys: usize,
    group_size: usize,
    operator: Option<Operator>,
    ages: bool,
    filters: bool,
    is_limited: bool,
    /// The last limit on values that was set.
    limit: usize,
    longest_small: usize,
    large_odds: usize,
    delete_weight: usize,
    span_weight: usize,
    /// The last key number, from which ascending writes go on.
    latest: usize,
    ascends: bool,
}

impl Usage {
    pub fn new(dice: &mut Dice<'_>, most_keys: usize) -> Self {
        let shape = dice.pick(&Shape::ALL);
        let operators = [None, Some(Operator::Append), Some(Operator::Add), Some(Operator::Custom)];
        Self {
            shape,
            keys: 2 + if dice.one_in(2) { dice.below(most_keys) } else { dice.skewed(most_keys) },
            group_size: dice.pick(&[8, 1, 3, 200]),
            operator: operators[dice.pick(&[0, 0, 1, 1, 2, 3])],
            ages: dice.one_in(3),
            filters: dice.one_in(3),
            is_limited: dice.one_in(3),
            limit: 64,
            longest_small: dice.pick(&[24, 8, 120, 600]),
            large_odds: dice.pick(&[250, 250, 40, 6]),
            delete_weight: dice.pick(&[20, 2, 70]),
            span_weight: dice.pick(&[1, 0, 0, 8]),
            latest: 0,
            ascends: shape == Shape::Queue || dice.one_in(6),
        }
    }

    /// With values that soon fill a remote database's disk, and no filter, whose work would come
    /// undone with a lost disk. The manifest holds keys whole, so the longest would not fit there.
    pub fn remote(self, dice: &mut Dice<'_>) -> Self {
        let shape = if self.shape == Shape::Long { Shape::Paths } else { self.shape };
        Self { shape, large_odds: dice.pick(&[1, 1, 2, 40]), filters: false, ..self }
    }

    pub fn settings(&mut self, dice: &mut Dice<'_>) -> Settings {
        // Values that were put before a sum's operator came would not be numbers.
        let names_operator = self.operator == Some(Operator::Add) || !dice.one_in(6);
        let ttl_ms = |dice: &mut Dice<'_>| {
            (!dice.one_in(5)).then(|| dice.pick(&[1000, 1, 30, 20_000, 1_000_000]))
        };
        Settings {
            operator: self.operator.filter(|_| names_operator),
            prefix: dice.maybe(2, |dice| {
                dice.maybe(4, |dice| dice.pick(&Shape::ALL)).unwrap_or(self.shape).prefix()
            }),
            ttl_ms: (self.ages && !dice.one_in(3)).then(|| ttl_ms(dice)),
            max_value_len: (self.is_limited && !dice.one_in(3)).then(|| {
                self.limit = dice.pick(&[64, 32, 200, 1000, 3 * LARGE_BYTES]);
                self.limit
            }),
            filters: self.filters && dice.one_in(2),
        }
    }

    fn number(&self, dice: &mut Dice<'_>) -> usize {
        match dice.one_in(3) {
            _ if self.ascends => (self.latest + 1).saturating_sub(dice.skewed(self.keys)),
            true => dice.skewed(self.keys),
            false => dice.below(self.keys),
        }
    }

    /// A key that is likely to be in use, or one just beside it.
    pub fn key(&self, dice: &mut Dice<'_>) -> Key {
        let number = self.number(dice);
        self.key_near(number, dice)
    }

    fn key_near(&self, number: usize, dice: &mut Dice<'_>) -> Key {
        let key = self.shape.key(number, self.group_size);
        match dice.below(24) {
            22 => key[..dice.within(0..=key.len())].into(),
            23 => [&key[..], &[dice.pick(&[0, 0xff])]].concat()[..].into(),
            _ => key,
        }
    }

    /// Keys from one to another at most `width` on. It may be empty or backwards.
    pub fn span(&self, dice: &mut Dice<'_>, width: usize) -> Span {
        let number = self.number(dice);
        if dice.one_in(3) {
            let key = self.key_near(number, dice);
            return Span::Prefix(self.shape.prefix().of(&key).unwrap_or(&key).into());
        }
        let mut keys = [number, number + dice.skewed(width)].map(|end| self.key_near(end, dice));
        if !dice.one_in(16) {
            keys.sort();
        }
        let [start, end] = keys.map(|key| match dice.below(12) {
            0..6 => Bound::Included(key),
            6..11 => Bound::Excluded(key),
            _ => Bound::Unbounded,
        });
        Span::Range((start, end))
    }

    /// A change. One that is `careless` may be of a kind that the family refuses.
    pub fn action(&mut self, dice: &mut Dice<'_>, tag: u32, careless: bool) -> Action {
        #[derive(Clone, Copy, PartialEq)]
        enum Kind {
            Put,
            Merge,
            Delete,
            DeleteSpan,
        }
        let kind = dice.weighted(&[
            (60, Kind::Put),
            (if self.operator.is_some() || careless { 120 } else { 0 }, Kind::Merge),
            (self.delete_weight, Kind::Delete),
            (self.span_weight, Kind::DeleteSpan),
        ]);
        match kind {
            Kind::Delete => return Action::Delete(self.key(dice)),
            Kind::DeleteSpan => return Action::DeleteSpan(self.span(dice, self.keys / 4)),
            Kind::Put | Kind::Merge => {}
        }
        let key = if self.ascends && !dice.one_in(8) {
            self.latest += 1;
            self.shape.key(self.latest, self.group_size)
        } else {
            self.key(dice)
        };
        let is_stale = self.filters && dice.one_in(4);
        let blob = Blob { tag, len: self.value_len(dice, careless), is_stale };
        let stamp = ((self.ages || careless) && dice.one_in(6))
            .then(|| dice.skewed(40_000) as i64 * dice.pick(&[-1, -1, 1]));
        if kind == Kind::Put {
            Action::Put(key, blob, stamp)
        } else {
            Action::Merge(key, blob, stamp)
        }
    }

    /// Changes that take a list to its limit, or to one byte on either side, and then on.
    pub fn brim(&self, dice: &mut Dice<'_>, tag: u32) -> [Action; 3] {
        let (key, first) = (self.key(dice), dice.within(1..=self.limit - 1));
        let blob = |len| Blob { tag, len, is_stale: false };
        [
            Action::Put(key.clone(), blob(first), None),
            Action::Merge(key.clone(), blob(self.limit - first - 1 + dice.below(3)), None),
            Action::Merge(key, blob(1), None),
        ]
    }

    fn value_len(&self, dice: &mut Dice<'_>, careless: bool) -> usize {
        match self.operator {
            Some(Operator::Add) if !careless => 8,
            _ if dice.one_in(self.large_odds) => LARGE_BYTES - 2 + dice.skewed(3 * LARGE_BYTES),
            // Few lengths make lists land exactly on their limit, and one past it.
            _ if self.is_limited => dice.pick(&[8, 8, 16, 1, 0, 24]),
            _ => dice.within(0..=self.longest_small),
        }
    }
}
