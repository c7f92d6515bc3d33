//! One opening of the database, with all the handles that the history holds.

use std::collections::BTreeMap;
use std::rc::Rc;

use tarndb::{Budget, Db, Family, Result, Snapshot};
use tarndb_io::sim::Crash;

use super::machine::Machine;
use super::reads::CheckedCursor;
use crate::history::{Key, Settings, Setup};
use crate::model::{Contents, FamilyModel, Journal};
use crate::verdict::{Verdict, ensure, same_value, show};

pub(crate) struct Session {
    pub db: Db,
    pub budget: Budget,
    pub families: BTreeMap<usize, Family>,
    pub(super) snapshots: BTreeMap<usize, Moment>,
    pub(super) cursors: BTreeMap<usize, CheckedCursor>,
    /// Each checkpoint that is held has a weak handle to it.
    pub(super) life: Rc<()>,
}

/// A snapshot, and the families as it should show them.
pub(super) struct Moment {
    pub snapshot: Snapshot,
    pub families: BTreeMap<usize, (Family, FamilyModel)>,
}

/// A change to the families that was under way at a crash, and may or may not have happened.
#[derive(Clone, Copy)]
pub(crate) enum Unsettled {
    Configure(usize, Settings),
    Drop(usize),
}

/// What an opening holds.
pub(crate) struct Found {
    slots: Vec<usize>,
    contents: Contents,
}

pub(super) fn name(slot: usize) -> String {
    slot.to_string()
}

impl Session {
    /// Opens the database and all of its families.
    ///
    /// Stored options cannot be read back, so an `unsettled` change of them is made again. No time
    /// has passed, so the result is the same whether or not it had happened.
    pub fn open(
        machine: &Machine,
        setup: Setup,
        read_only: bool,
        journal: &Journal,
        unsettled: Option<Unsettled>,
    ) -> Result<Self> {
        let (options, budget) = machine.options(setup);
        let db = match setup.in_memory {
            true => Db::in_memory(options)?,
            false => Db::open(&machine.folder, options.read_only(read_only))?,
        };
        (0..setup.early_jobs).for_each(|_| _ = budget.step(0));
        if let Some(Unsettled::Configure(slot, settings)) = unsettled {
            db.family(&name(slot), settings.options())?;
        }
        Self::of(db, budget, journal)
    }

    /// Opens all families of `db`.
    pub fn of(db: Db, budget: Budget, journal: &Journal) -> Result<Self> {
        let mut families = BTreeMap::new();
        for name in db.family_names()? {
            let slot = name.parse().unwrap_or(usize::MAX);
            let FamilyModel { operator, filters, .. } =
                journal.model.families.get(&slot).cloned().unwrap_or_default();
            let settings = Settings { operator, filters, ..Settings::default() };
            families.insert(slot, db.family(&name, settings.options())?);
        }
        let (snapshots, cursors, life) = Default::default();
        Ok(Self { db, budget, families, snapshots, cursors, life })
    }

    pub(super) fn has_checkpoints(&self) -> bool {
        Rc::weak_count(&self.life) > 0
    }

    /// Scans every family, and checks that keys ascend and that `get` agrees.
    pub fn read_all(&self) -> Result<Verdict<Found>> {
        let (mut contents, mut value) = (Contents::new(), Vec::new());
        for (&slot, family) in &self.families {
            let mut cursor = family.cursor();
            while let Some((key, scanned)) = cursor.next()? {
                let got = family.get_into(key, &mut value)?.then_some(&value[..]);
                let place = (slot, Key::from(key));
                let agreement = same_value(key, got, Some(scanned)).and_then(|()| {
                    let ascends = contents.last_key_value().is_none_or(|(last, _)| *last < place);
                    ensure!(ascends, "key {} is out of order", show(key));
                    Ok(())
                });
                if let Err(violation) = agreement {
                    return Ok(Err(violation.context(format_args!("a scan of family {slot}"))));
                }
                contents.insert(place, scanned.to_vec());
            }
        }
        Ok(Ok(Found { slots: self.families.keys().copied().collect(), contents }))
    }
}

impl Found {
    /// Checks that `crash` may have left this, and takes `journal` there. See [`Journal::recover`].
    pub fn explain(
        &self,
        journal: &mut Journal,
        crash: Crash,
        unsettled: Option<Unsettled>,
    ) -> Verdict<bool> {
        match unsettled {
            Some(change @ Unsettled::Configure(..)) => change.settle(journal),
            Some(change @ Unsettled::Drop(slot)) if !self.slots.contains(&slot) => {
                change.settle(journal);
            }
            _ => {}
        }
        let expected: Vec<_> = journal.model.families.keys().copied().collect();
        ensure!(self.slots == expected, "the families are {:?}, not {expected:?}", self.slots);
        journal.recover(crash, &self.contents)
    }
}

impl Unsettled {
    /// Books the change as made.
    pub fn settle(self, journal: &mut Journal) {
        let model = &mut journal.model;
        match self {
            Self::Configure(slot, settings) => {
                model.families.entry(slot).or_default().configure(settings, model.now);
            }
            Self::Drop(slot) => {
                model.families.remove(&slot);
                journal.promise(Crash::PowerLoss);
                journal.forget_failed();
            }
        }
    }
}
