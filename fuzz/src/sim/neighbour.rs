//! A second database in the same budget: each seals the other's memtables and runs its jobs.
//!
//! It has a disk of its own, which never fails. So whatever befalls the first database, none of
//! its calls may fail, and it may lose nothing.

use std::collections::BTreeMap;

use tarndb::{Budget, Db, Durability, Family, FamilyOptions};
use tarndb_io::sim::{Crash, SimDisk};

use super::machine::{FOLDER, Machine};
use super::writes::is_out_of_room;
use crate::history::{Blob, Key, Setup, Visit};
use crate::verdict::{Verdict, ensure, same_value};

/// Every key that was ever written, and its value unless it is deleted.
type Entries = BTreeMap<Key, Option<Blob>>;

pub(super) struct Neighbour {
    machine: Machine,
    /// What its disk holds, while it is not open on that.
    stored: Entries,
    opening: Option<Opening>,
}

struct Opening {
    db: Db,
    family: Family,
    entries: Entries,
    in_memory: bool,
}

impl Neighbour {
    pub fn new(seed: u64) -> Self {
        Self {
            machine: Machine::unwatched(SimDisk::new(seed), seed),
            stored: Entries::new(),
            opening: None,
        }
    }

    pub fn visit(&mut self, visit: &Visit, setup: Setup, budget: &Budget) -> Verdict {
        match visit {
            Visit::Open { in_memory } => {
                self.open(Setup { in_memory: *in_memory, ..setup }, budget)
            }
            Visit::Write(changes) => {
                if self.opening.is_none() {
                    self.open(Setup { in_memory: false, ..setup }, budget)?;
                }
                self.opening.as_mut().map_or(Ok(()), |opening| opening.write(changes, budget))
            }
            Visit::ReadAll => self.read_all(),
            Visit::Close => self.close(),
        }
        .map_err(|violation| violation.context("the neighbour"))
    }

    fn open(&mut self, setup: Setup, budget: &Budget) -> Verdict {
        self.close()?;
        let options = self.machine.options(setup).0.budget(budget.clone());
        let (db, entries) = match setup.in_memory {
            true => (Db::in_memory(options)?, Entries::new()),
            false => (
                Db::open(FOLDER, options.durability(Durability::Process))?,
                std::mem::take(&mut self.stored),
            ),
        };
        let family = db.family("0", FamilyOptions::default())?;
        self.opening = Some(Opening { db, family, entries, in_memory: setup.in_memory });
        self.read_all()
    }

    fn read_all(&self) -> Verdict {
        self.opening.as_ref().map_or(Ok(()), Opening::read_all)
    }

    pub fn close(&mut self) -> Verdict {
        self.read_all()?;
        self.opening.iter().try_for_each(|opening| opening.db.close())?;
        self.forget_opening();
        Ok(())
    }

    /// Ends its process, which its writes must survive.
    pub fn kill(&mut self) {
        self.machine.disk = self.machine.disk.crash(Crash::Kill);
        self.forget_opening();
    }

    fn forget_opening(&mut self) {
        if let Some(opening) = self.opening.take().filter(|opening| !opening.in_memory) {
            self.stored = opening.entries;
        }
    }
}

impl Opening {
    fn write(&mut self, changes: &[(Key, Option<Blob>)], budget: &Budget) -> Verdict {
        for (key, blob) in changes {
            match blob.map(|blob| self.family.put(key, blob.bytes())) {
                Some(Err(error)) if self.in_memory && is_out_of_room(&error, budget) => continue,
                Some(put) => put?,
                None => self.family.delete(key)?,
            }
            self.entries.insert(key.clone(), *blob);
        }
        Ok(())
    }

    fn read_all(&self) -> Verdict {
        let mut cursor = self.family.cursor();
        for (key, blob) in &self.entries {
            let value = blob.map(Blob::bytes);
            same_value(key, self.family.get(key)?.as_deref(), value.as_deref())?;
            if let Some(value) = value {
                ensure!(cursor.next()? == Some((key, &value)), "a scan goes wrong at {key:?}");
            }
        }
        ensure!(cursor.next()?.is_none(), "a scan goes on past the last key");
        Ok(())
    }
}
