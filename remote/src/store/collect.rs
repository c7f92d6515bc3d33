//! Clears away what failed work has left.

use std::collections::BTreeMap;

use bytes::Bytes;
use tarndb_io::{Error, ErrorKind, Result};

use super::Store;
use super::pins::{Candidates, Owner, RECORDS, Record};
use crate::Token;
use crate::file::{FILES, stem_of};

/// What a collection has removed, and what it had to leave.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Collected {
    /// The objects that nothing referred to.
    pub objects: usize,
    /// Their bytes.
    pub bytes: u64,
    /// Work that is either running or dead. Only you can tell which, and release it.
    pub unfinished: Vec<Unfinished>,
}

/// A save or restore that has begun and not ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unfinished {
    /// What to release it by.
    pub id: Token,
    /// What it is, in words.
    pub what: String,
}

impl Store {
    /// Removes every object that nothing refers to. It is safe beside any other work.
    pub async fn collect(&self) -> Result<Collected> {
        self.tidy().await;
        let unfinished = self.collect_records().await?;
        let parts = self.bucket.list(&FILES.into()).await?;
        let begun = self.bucket.unfinished_puts(&FILES.into())?;
        let mut candidates = Candidates::new();
        for part in parts.iter().map(|part| &part.location).chain(begun.iter().map(|put| &put.0)) {
            if let Some(stem) = stem_of(part) {
                candidates.entry(stem.to_owned()).or_default().push(part.clone());
            }
        }
        let swept = self.sweep(candidates).await?;
        let is_swept = |part| stem_of(part).is_some_and(|stem| swept.contains_key(stem));
        for (_, file) in begun.iter().filter(|put| is_swept(&put.0)) {
            self.bucket.remove_unfinished(file)?;
        }
        let sizes = || parts.iter().filter(|part| is_swept(&part.location)).map(|part| part.size);
        Ok(Collected { objects: sizes().count(), bytes: sizes().sum(), unfinished })
    }

    /// Removes the records that mean nothing any more, and returns the pins that may.
    async fn collect_records(&self) -> Result<Vec<Unfinished>> {
        let listing = self.listing().await?;
        // Lifting a condemnation is always safe: a sweeper that is alive starts over.
        let mut spent: Vec<_> =
            listing.all(Record::Condemned).map(|token| Record::Condemned.path(token)).collect();
        for kind in [Record::Checkpoint, Record::Released] {
            for token in listing.all(kind).filter(|&token| !listing.has(Record::Pin, token)) {
                if !self.bucket.exists(&Record::Pin.path(token)).await? {
                    spent.push(kind.path(token));
                }
            }
        }
        let (mut unfinished, mut claims) = (Vec::new(), BTreeMap::new());
        for (id, pin) in self.pins(&listing).await? {
            match &pin.owner {
                Owner::Save { .. } if listing.is_checkpoint(id) => {}
                Owner::Save { name, .. } => {
                    unfinished.push(Unfinished { id, what: format!("a save of {name:?}") });
                }
                Owner::Reader { checkpoints } => {
                    unfinished.push(Unfinished { id, what: format!("a read of {checkpoints:?}") });
                }
                Owner::Database { name, claim } => {
                    claims.entry((name.clone(), *claim)).or_insert_with(Vec::new).push(id);
                }
            }
        }
        for ((name, claim), pins) in claims {
            if !self.has_claim(&name, claim).await? {
                spent.extend(pins.into_iter().map(|id| Record::Pin.path(id)));
            }
        }
        self.bucket.delete(&spent).await?;
        for (path, file) in self.bucket.unfinished_puts(&RECORDS.into())? {
            if let Some((Record::Checkpoint, token)) = Record::parse(&path)
                && !self.bucket.exists(&Record::Pin.path(token)).await?
            {
                self.bucket.remove_unfinished(&file)?;
            }
        }
        Ok(unfinished)
    }

    /// Gives up on [`Unfinished`] work, and removes what only it refers to. If it is alive after
    /// all, it fails.
    pub async fn release(&self, id: Token) -> Result<()> {
        let refusal = |kind, why| Err(Error::new(kind, format!("cannot release {id}: {why}")));
        let objects = match self.pin(id).await {
            Ok(None) => return refusal(ErrorKind::NotFound, "it has ended"),
            Ok(Some(pin)) if matches!(pin.owner, Owner::Database { .. }) => {
                return refusal(ErrorKind::InvalidInput, "it belongs to a database");
            }
            Ok(Some(pin)) => pin.objects.clone(),
            Err(error) if error.kind() == ErrorKind::Corruption => Vec::new(),
            Err(error) => return Err(error),
        };
        let released = [Record::Released.path(id)];
        self.bucket.put(&released[0], Bytes::new()).await?;
        let is_whole = self.bucket.exists(&Record::Checkpoint.path(id)).await?;
        if !is_whole {
            self.unpin(id, &objects).await?;
        }
        self.bucket.delete(&released).await?;
        if is_whole { refusal(ErrorKind::Conflict, "it is a whole checkpoint") } else { Ok(()) }
    }
}
