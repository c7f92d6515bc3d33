//! Opens databases and families with no more rights than a command needs.

use std::path::Path;

use anyhow::{Result, ensure};
use tarndb::{Budget, Db, Durability, Family, FamilyOptions, Options};

use crate::args::DEFAULT_FAMILY;

/// A command ends by closing its database, which makes its writes durable without a log.
pub fn options(budget_bytes: usize) -> Options {
    Options::default().budget(Budget::new(budget_bytes)).durability(Durability::None)
}

pub fn open_to_read(path: &Path, options: Options) -> Result<Db> {
    Ok(Db::open(path, options.read_only(true))?)
}

/// The family called `name`, without creating it. The default one is `None`, and so empty, until
/// it is written to. Any other name that is unknown is more likely a slip.
pub fn existing_family(db: &Db, name: &str) -> Result<Option<Family>> {
    let names = db.family_names()?;
    if names.iter().any(|known| known == name) {
        return Ok(Some(family(db, name)?));
    }
    ensure!(name == DEFAULT_FAMILY, "there is no family {name:?}; the families are {names:?}");
    Ok(None)
}

/// The family called `name` with its stored options, or a new one.
pub fn family(db: &Db, name: &str) -> tarndb::Result<Family> {
    db.family(name, FamilyOptions::default())
}
