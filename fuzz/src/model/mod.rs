//! What a database should hold, by the plainest code that says so.

mod cursor;
mod family;
mod join;
mod journal;

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use tarndb::{ErrorKind, Timestamp};

use crate::history::{Action, EPOCH, Key, Op, Operator, Range, Span};
pub(crate) use cursor::CursorModel;
pub(crate) use family::FamilyModel;
use family::{Element, chain};
pub(crate) use journal::{Contents, Journal};

#[derive(Clone)]
pub(crate) struct Model {
    /// By slot.
    pub families: BTreeMap<usize, FamilyModel>,
    pub now: Timestamp,
    /// The keys that it was restored with. It gets no others, so that it can be joined again.
    range: Option<Range>,
}

/// The elements that some keys are to get, last to first. None delete a key.
#[derive(Clone, Default)]
pub(crate) struct Edit(Vec<(usize, Key, Vec<Element>)>);

impl Default for Model {
    fn default() -> Self {
        Self { families: BTreeMap::new(), now: EPOCH, range: None }
    }
}

impl Model {
    /// Applies `edit`, and returns the edit that undoes it.
    pub fn apply(&mut self, edit: Edit) -> Edit {
        let mut undo = Edit::default();
        for (family, key, elements) in edit.0.into_iter().rev() {
            self.replace(family, key, elements, &mut undo);
        }
        undo
    }

    fn replace(&mut self, slot: usize, key: Key, elements: Vec<Element>, undo: &mut Edit) {
        if let Some(family) = self.families.get_mut(&slot) {
            let before = family.replace(&key, elements);
            undo.0.push((slot, key, before));
        }
    }

    /// Whether `op` has a family and one outcome. That of a merge into a stale value would depend
    /// on whether a filter gets there first.
    pub fn can_follow(&self, op: &Op) -> bool {
        let is_foreign = matches!(&op.action, Action::Put(key, ..) | Action::Merge(key, ..)
            if self.range.as_ref().is_some_and(|range| !range.contains(key)));
        !is_foreign
            && self.families.get(&op.family).is_some_and(
                |family| !matches!(&op.action, Action::Merge(key, ..) if family.is_stale(key)),
            )
    }

    /// What writing `ops` would change, or every reason for which it may be refused.
    pub fn try_write(&mut self, ops: &[&Op]) -> Result<Edit, Vec<ErrorKind>> {
        let mut undo = Edit::default();
        let refusals: Vec<_> = ops.iter().flat_map(|op| self.change(op, &mut undo)).collect();
        let edit = self.apply(undo);
        if refusals.is_empty() { Ok(edit) } else { Err(refusals) }
    }

    /// Makes one change, unless there is a reason to refuse it.
    fn change(&mut self, op: &Op, undo: &mut Edit) -> Option<ErrorKind> {
        let (family, now) = (&self.families[&op.family], self.now);
        let (key, blob, stamp) = match &op.action {
            Action::Put(key, blob, stamp) | Action::Merge(key, blob, stamp) => (key, blob, stamp),
            Action::Delete(key) => {
                self.replace(op.family, key.clone(), Vec::new(), undo);
                return None;
            }
            Action::DeleteSpan(span) => {
                let keys: Vec<_> =
                    family.entries.keys().filter(|key| span.contains(key)).cloned().collect();
                keys.into_iter().for_each(|key| self.replace(op.family, key, Vec::new(), undo));
                return None;
            }
        };
        if blob.len > family.limit() {
            return Some(ErrorKind::TooLarge);
        }
        if stamp.is_some() && !family.is_stamped()
            || family.operator == Some(Operator::Add) && blob.len != 8
        {
            return Some(ErrorKind::InvalidInput);
        }
        let stamp = family.is_stamped().then(|| now.saturating_add_signed(stamp.unwrap_or(0)));
        let (bytes, mut elements) = (blob.bytes(), Vec::new());
        let bytes = match family.operator {
            _ if matches!(op.action, Action::Put(..)) => bytes,
            None => return Some(ErrorKind::InvalidInput),
            Some(Operator::Append) => {
                elements.extend(family.live(key, now).cloned());
                bytes
            }
            Some(Operator::Add) => add(family.get(key, now).as_deref(), &bytes),
            Some(Operator::Custom) => chain(family.get(key, now).as_deref(), &bytes),
        };
        elements.push(Element { bytes: bytes.into(), stamp });
        elements.retain(|element| family.is_live(element, now));
        if elements.iter().map(|element| element.bytes.len()).sum::<usize>() > family.limit() {
            return Some(ErrorKind::TooLarge);
        }
        self.replace(op.family, key.clone(), elements, undo);
        None
    }
}

fn add(existing: Option<&[u8]>, operand: &[u8]) -> Vec<u8> {
    let number = |bytes: &[u8]| bytes.try_into().map_or(0, u64::from_le_bytes);
    existing.map_or(0, number).wrapping_add(number(operand)).to_le_bytes().to_vec()
}

impl Span {
    fn contains(&self, key: &Key) -> bool {
        match self {
            Self::Range(range) => range.contains(key),
            Self::Prefix(prefix) => key.starts_with(prefix),
        }
    }
}
