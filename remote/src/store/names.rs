//! The records under a database's name: who has claimed it, and what they have published.
//!
//! The greatest claim is the writer. A claim goes only once a greater one has published, so the
//! greatest state that has a claim is always the newest.

use std::collections::BTreeSet;

use object_store::path::Path;
use tarndb_io::{Error, ErrorKind, Result};

use super::pins::Owner;
use super::{Contents, MAX_ROUNDS, Store};
use crate::Token;

const MAX_NAME_BYTES: usize = 80;

/// A writer's claim, and how many states it had begun to publish before this one.
pub(super) type StateId = (Token, u64);

/// Where the records of one name are.
pub(super) struct Name(Path);

/// What one listing of them found.
#[derive(Default)]
pub(super) struct Writers {
    pub claims: BTreeSet<Token>,
    pub states: BTreeSet<StateId>,
}

impl Name {
    pub fn new(name: &str) -> Result<Self> {
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            let message = format!("the name {name:?} must have 1 to {MAX_NAME_BYTES} bytes");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(Self(Path::from("databases").join(name)))
    }

    pub fn claim(&self, claim: Token) -> Path {
        self.0.clone().join(format!("{claim}.claim"))
    }

    pub fn state(&self, (claim, number): StateId) -> Path {
        self.0.clone().join(format!("{claim}.{number}.state"))
    }
}

impl Writers {
    fn add(&mut self, name: &str) -> Option<bool> {
        let (claim, rest) = name.split_once('.')?;
        let claim = claim.parse().ok()?;
        Some(match rest {
            "claim" => self.claims.insert(claim),
            rest => self.states.insert((claim, rest.strip_suffix(".state")?.parse().ok()?)),
        })
    }

    pub fn tokens(&self) -> impl Iterator<Item = Token> {
        self.claims.iter().chain(self.states.iter().map(|(claim, _)| claim)).copied()
    }

    fn newest_state(&self) -> Option<StateId> {
        self.states.iter().rfind(|(claim, _)| self.claims.contains(claim)).copied()
    }
}

impl Store {
    pub(super) async fn writers(&self, name: &Name) -> Result<Writers> {
        let mut writers = Writers::default();
        for object in self.bucket.list(&name.0).await? {
            object.location.filename().and_then(|name| writers.add(name));
        }
        Ok(writers)
    }

    pub(super) async fn has_claim(&self, name: &str, claim: Token) -> Result<bool> {
        self.bucket.exists(&Name::new(name)?.claim(claim)).await
    }

    /// The writers of `name`, and what was last published there.
    pub(super) async fn look_up(&self, name: &Name) -> Result<(Writers, Option<Contents>)> {
        for _ in 0..MAX_ROUNDS {
            let writers = self.writers(name).await?;
            let Some(state) = writers.newest_state() else { return Ok((writers, None)) };
            if let Some(contents) = self.bucket.get_record(&name.state(state)).await? {
                return Ok((writers, Some(contents)));
            }
        }
        Err(self.contended("a database's state could not be read"))
    }

    /// The names of the databases that keep files here, sorted.
    pub async fn databases(&self) -> Result<Vec<String>> {
        let pins = self.pins(&self.listing().await?).await?;
        let names = pins.iter().filter_map(|(_, pin)| match &pin.owner {
            Owner::Database { name, .. } => Some(name.clone()),
            _ => None,
        });
        Ok(names.collect::<BTreeSet<_>>().into_iter().collect())
    }
}
