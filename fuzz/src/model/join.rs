//! What a restore makes of a range of one or several checkpoints.

use std::ops::RangeBounds;
use std::rc::Rc;

use tarndb::Timestamp;

use super::family::Element;
use super::{FamilyModel, Model};
use crate::history::{Key, Range};

pub(crate) struct Joined {
    pub model: Model,
    pub must_be_refused: bool,
    /// Keys that have expired or are filtered out count as an overlap until they are compacted away.
    pub may_be_refused: bool,
}

impl Model {
    pub fn join(sources: &[&Self], range: &Range, now: Timestamp) -> Joined {
        let model = Self { now, range: Some(range.clone()), ..Self::default() };
        let mut joined = Joined { model, must_be_refused: false, may_be_refused: false };
        let parts = sources.iter().flat_map(|source| &source.families);
        let parts: Vec<_> = parts.map(|(&slot, part)| (slot, part.within(range, now))).collect();
        for (index, (slot, part)) in parts.iter().enumerate() {
            for (_, other) in parts[..index].iter().filter(|(other, _)| other == slot) {
                let differs = (part.operator, part.ttl_ms) != (other.operator, other.ttl_ms);
                let overlaps =
                    part.span().zip(other.span()).is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1);
                joined.must_be_refused |= differs || overlaps;
                joined.may_be_refused |= differs
                    || overlaps
                    || [part, other].iter().any(|it| it.is_stamped() || it.filters);
            }
            let families = &mut joined.model.families;
            families.entry(*slot).and_modify(|joint| joint.absorb(part)).or_insert(part.clone());
        }
        joined
    }
}

impl FamilyModel {
    /// What is live in `range`, with the stamps that it counts as having.
    fn within(&self, range: &Range, now: Timestamp) -> Self {
        let stamped =
            |it: &Element| Element { stamp: it.stamp.or(self.first_ttl_at), ..it.clone() };
        let live = |key: &Key| (key.clone(), self.live(key, now).map(stamped).collect::<Vec<_>>());
        let entries = self.entries.keys().filter(|key| range.contains(key)).map(live);
        let entries = Rc::new(entries.filter(|(_, elements)| !elements.is_empty()).collect());
        Self { entries, ..self.clone() }
    }

    /// The first and last keys that are sure to be there.
    fn span(&self) -> Option<(&Key, &Key)> {
        let keys = || self.entries.keys().filter(|key| !self.may_be_gone(key));
        keys().next().zip(keys().next_back())
    }

    fn absorb(&mut self, other: &Self) {
        Rc::make_mut(&mut self.entries).extend((*other.entries).clone());
        self.filters |= other.filters;
        self.max_value_len = Some(self.limit().max(other.limit()));
        self.first_ttl_at = self.first_ttl_at.into_iter().chain(other.first_ttl_at).min();
        self.expired_before = self.expired_before.min(other.expired_before);
    }
}
