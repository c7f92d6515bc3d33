//! Which states a crash may leave: the model's, or one that it had since the last promise.

use std::collections::{BTreeMap, BTreeSet};

use tarndb_io::sim::Crash;

use super::{Edit, Model};
use crate::history::Key;
use crate::verdict::{Verdict, Violation, same_value};

/// All that a database holds, by family slot and key.
pub(crate) type Contents = BTreeMap<(usize, Key), Vec<u8>>;

#[derive(Clone, Default)]
pub(crate) struct Journal {
    pub model: Model,
    /// Undoes each write that may yet be lost, oldest first.
    undo: Vec<Edit>,
    /// So many of those survive the end of the process.
    survive_kill: usize,
    /// So many survive power loss, but not the loss of a remote database's disk.
    survive_power_loss: usize,
    is_remote: bool,
    /// Writes that have failed, each with the number of those before it. A crash may leave any one
    /// of them as the last.
    failed: Vec<(usize, Edit)>,
}

impl Journal {
    /// That of a database which can lose nothing of `model`.
    pub fn of(model: Model, is_remote: bool) -> Self {
        Self { model, is_remote, ..Self::default() }
    }

    /// How many writes may yet be lost.
    pub fn writes_at_risk(&self) -> usize {
        self.undo.len()
    }

    /// All writes so far survive anything.
    pub fn promise_for_good(&mut self) {
        self.undo.clear();
        (self.survive_kill, self.survive_power_loss) = (0, 0);
    }

    /// Only what is promised for good still holds.
    pub fn lose_disk(&mut self) {
        (self.survive_kill, self.survive_power_loss) = (0, 0);
    }

    pub fn record(&mut self, edit: Edit) {
        self.undo.push(self.model.apply(edit));
    }

    pub fn record_failed(&mut self, edit: Edit) {
        self.failed.push((self.undo.len(), edit));
    }

    /// No write that has failed so far can appear any more.
    pub fn forget_failed(&mut self) {
        self.failed.clear();
    }

    /// All writes so far survive `crash`, and any milder one.
    pub fn promise(&mut self, crash: Crash) {
        match crash {
            Crash::PowerLoss if self.is_remote => self.survive_power_loss = self.undo.len(),
            Crash::PowerLoss => self.promise_for_good(),
            Crash::Kill => {}
        }
        self.survive_kill = self.undo.len();
    }

    /// A sync has failed, so the system may have dropped what it had not written back.
    pub fn distrust_page_cache(&mut self) {
        self.survive_kill = self.survive_power_loss;
    }

    /// Goes back to the latest state that `crash` may leave and that reads as `found`.
    ///
    /// Returns whether it is the only one. Others that read the same may expire differently.
    pub fn recover(&mut self, crash: Crash, found: &Contents) -> Verdict<bool> {
        let floor = if crash == Crash::Kill { self.survive_kill } else { self.survive_power_loss };
        let mut walk = Walk::new(self.model.clone(), found);
        let (mut matches, mut closest) = (Vec::new(), (usize::MAX, None));
        let mut consider =
            |walk: &Walk<'_>, writes: usize, failed: Option<&Edit>| match walk.wrong.first() {
                None => matches.push((walk.model.clone(), writes, failed.cloned())),
                Some(key) if walk.wrong.len() < closest.0 => {
                    closest = (walk.wrong.len(), walk.check(key).err());
                }
                Some(_) => {}
            };
        for writes in (floor..=self.undo.len()).rev() {
            self.undo.get(writes).map(|undo| walk.apply(undo.clone()));
            consider(&walk, writes, None);
            for (_, edit) in self.failed.iter().filter(|(before, _)| *before == writes) {
                let undo = walk.apply(edit.clone());
                consider(&walk, writes, Some(&undo));
                walk.apply(undo);
            }
        }
        let mut matches = matches.into_iter();
        let Some((model, writes, failed)) = matches.next() else {
            let (count, example) = closest;
            return Err(example.unwrap_or(Violation(String::new())).context(format_args!(
                "no state that {crash:?} may leave is the one found; the closest differs in {count} keys"
            )));
        };
        let is_certain = matches.all(|(other, ..)| expire_alike(&model, &other, found));
        self.undo.truncate(writes);
        self.undo.extend(failed);
        self.model = model;
        self.failed.clear();
        self.promise(crash);
        Ok(is_certain)
    }
}

fn expire_alike(a: &Model, b: &Model, found: &Contents) -> bool {
    found
        .keys()
        .all(|(slot, key)| a.families[slot].live(key, a.now).eq(b.families[slot].live(key, b.now)))
}

/// A model that is being edited, and the keys in which it differs from what was found.
struct Walk<'a> {
    model: Model,
    found: &'a Contents,
    wrong: BTreeSet<(usize, Key)>,
}

impl<'a> Walk<'a> {
    fn new(model: Model, found: &'a Contents) -> Self {
        let mut keys: BTreeSet<_> = found.keys().cloned().collect();
        for (&slot, family) in &model.families {
            keys.extend(family.entries.keys().map(|key| (slot, key.clone())));
        }
        let mut walk = Self { model, found, wrong: BTreeSet::new() };
        keys.into_iter().for_each(|key| walk.compare(key));
        walk
    }

    fn expected(&self, place @ (slot, key): &(usize, Key)) -> Option<Vec<u8>> {
        self.model.families.get(slot)?.expected(key, self.model.now, self.found.contains_key(place))
    }

    fn check(&self, place: &(usize, Key)) -> Verdict {
        same_value(
            &place.1,
            self.found.get(place).map(Vec::as_slice),
            self.expected(place).as_deref(),
        )
        .map_err(|violation| violation.context(format_args!("family {}", place.0)))
    }

    fn compare(&mut self, place: (usize, Key)) {
        if self.found.get(&place) == self.expected(&place).as_ref() {
            self.wrong.remove(&place);
        } else {
            self.wrong.insert(place);
        }
    }

    fn apply(&mut self, edit: Edit) -> Edit {
        let undo = self.model.apply(edit);
        undo.0.iter().for_each(|(slot, key, _)| self.compare((*slot, key.clone())));
        undo
    }
}
