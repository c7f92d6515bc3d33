//! Finding, reading and deleting checkpoints.

use std::sync::Arc;

use futures_util::future::try_join_all;
use tarndb_io::{Error, ErrorKind, Result, Timestamp};

use super::pins::{Listing, Owner, Pin, Record};
use super::{Contents, Store};
use crate::{Object, Token};

/// A checkpoint in a store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckpointInfo {
    /// What to restore it by.
    pub id: Token,
    /// The series that it belongs to.
    pub name: String,
    /// When it was taken, by its database's clock.
    pub time: Timestamp,
    /// How many files it has.
    pub files: usize,
    /// Their bytes, which other checkpoints may share.
    pub total_bytes: u64,
}

impl Store {
    /// All checkpoints, oldest first.
    pub async fn checkpoints(&self) -> Result<Vec<CheckpointInfo>> {
        let listing = self.listing().await?;
        let info = |(id, pin): (Token, Arc<Pin>)| match &pin.owner {
            Owner::Save { name, time } if listing.is_checkpoint(id) => Some(CheckpointInfo {
                id,
                name: name.clone(),
                time: *time,
                files: pin.objects.len(),
                total_bytes: pin.objects.iter().map(|object| object.file.size).sum(),
            }),
            _ => None,
        };
        Ok(self.pins(&listing).await?.into_iter().filter_map(info).collect())
    }

    /// What the checkpoints with `ids` hold. Their objects are safe to read only under a pin.
    pub async fn contents(&self, ids: &[Token]) -> Result<Vec<Contents>> {
        let read = async |&id: &Token| {
            let contents = self.bucket.get_record(&Record::Checkpoint.path(id)).await?;
            contents.ok_or_else(|| self.no_checkpoint(id))
        };
        try_join_all(ids.iter().map(read)).await
    }

    /// Awaits `read` while `objects` of the checkpoints with `ids` stay, even if those are deleted.
    pub async fn while_pinned<T>(
        &self,
        ids: &[Token],
        objects: &[Object],
        read: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let token = Token::new(&self.env, "", [].into_iter())?;
        let pin =
            Pin { owner: Owner::Reader { checkpoints: ids.to_vec() }, objects: objects.to_vec() };
        let outcome = async {
            self.put_shared_pin(token, &Arc::new(pin)).await?;
            self.expect_checkpoints(ids).await?;
            read.await
        }
        .await;
        self.unpin_quietly(token, objects).await;
        outcome
    }

    /// A sharer's third step, where it shares with checkpoints.
    pub(super) async fn expect_checkpoints(&self, ids: &[Token]) -> Result<()> {
        let listing: Listing = self.listing().await?;
        let missing = ids.iter().find(|&&id| !listing.is_checkpoint(id));
        missing.map_or(Ok(()), |&id| Err(self.no_checkpoint(id)))
    }

    /// Deletes a checkpoint, and the objects that nothing else refers to.
    pub async fn delete(&self, id: Token) -> Result<()> {
        self.expect_checkpoints(&[id]).await?;
        match self.pin(id).await {
            Ok(Some(pin)) => self.unpin(id, &pin.objects).await,
            Ok(None) => Err(self.no_checkpoint(id)),
            // Nothing tells which objects were its own, so all are looked at.
            Err(error) if error.kind() == ErrorKind::Corruption => {
                self.unpin(id, &[]).await?;
                self.collect().await.map(drop)
            }
            Err(error) => Err(error),
        }
    }

    fn no_checkpoint(&self, id: Token) -> Error {
        let message = format!("{} has no checkpoint {id}", self.bucket.location());
        Error::new(ErrorKind::NotFound, message)
    }
}
