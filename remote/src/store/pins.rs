//! Pins keep objects, and an object goes when the last pin that names it does. No clock is involved.
//!
//! - An **uploader** writes its pin before the objects, which get names that were never used.
//! - A **sharer** writes its pin, deletes every condemnation of those objects, and then checks that
//!   the pin that it learnt of them from is still there.
//! - A **sweeper** writes a condemnation, reads all pins, and deletes what they do not name only if
//!   its condemnation is still there.
//!
//! So a sweeper either sees the sharer's pin, or sees the one that it shares from, or has been
//! stopped. Anyone may pause or die at any point; that can keep objects, but never lose one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use serde::{Deserialize, Serialize};
use tarndb_io::{Error, ErrorKind, Result, Timestamp};

use super::{Contents, MAX_ROUNDS, RECORDS_AT_ONCE, Store};
use crate::{Object, Token};

pub(super) const RECORDS: &str = "records";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Record {
    Pin,
    Checkpoint,
    Released,
    Condemned,
}

impl Record {
    const ALL: [Self; 4] = [Self::Pin, Self::Checkpoint, Self::Released, Self::Condemned];

    pub fn path(self, token: Token) -> Path {
        let ending = ["pin", "checkpoint", "released", "condemned"][self as usize];
        Path::from(format!("{RECORDS}/{token}.{ending}"))
    }

    pub fn parse(path: &Path) -> Option<(Self, Token)> {
        let token = path.filename()?.split_once('.')?.0.parse().ok()?;
        Self::ALL.into_iter().find(|kind| kind.path(token) == *path).map(|kind| (kind, token))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Pin {
    pub owner: Owner,
    pub objects: Vec<Object>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Owner {
    /// A checkpoint, or a save that is to become one.
    Save { name: String, time: Timestamp },
    /// Someone who reads checkpoints.
    Reader { checkpoints: Vec<Token> },
    /// A writer of a database.
    Database { name: String, claim: Token },
}

/// The records that one listing found.
pub(super) struct Listing(BTreeSet<(Record, Token)>);

impl Listing {
    pub fn has(&self, kind: Record, token: Token) -> bool {
        self.0.contains(&(kind, token))
    }

    /// In ascending order.
    pub fn all(&self, kind: Record) -> impl Iterator<Item = Token> {
        self.0.iter().filter(move |record| record.0 == kind).map(|record| record.1)
    }

    pub fn is_checkpoint(&self, token: Token) -> bool {
        self.has(Record::Pin, token) && self.has(Record::Checkpoint, token)
    }
}

/// Objects to delete unless they are pinned: the parts of each, by its stem.
pub(super) type Candidates = BTreeMap<String, Vec<Path>>;

pub(super) fn candidates<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Candidates {
    objects.into_iter().map(|object| (object.stem(), object.part_paths().collect())).collect()
}

impl Store {
    pub(super) async fn listing(&self) -> Result<Listing> {
        let found = self.bucket.list(&RECORDS.into()).await?;
        Ok(Listing(found.iter().filter_map(|object| Record::parse(&object.location)).collect()))
    }

    /// The pin with `token`, unless it is gone. One that was read before counts as still there.
    pub(super) async fn pin(&self, token: Token) -> Result<Option<Arc<Pin>>> {
        if let Some(pin) = self.shared.pins.lock().get(&token) {
            return Ok(Some(pin.clone()));
        }
        let pin = match self.bucket.get_record(&Record::Pin.path(token)).await {
            Err(error) if error.kind() == ErrorKind::Corruption => {
                Some(self.mend_pin(token).await.ok_or(error)?)
            }
            read => read?,
        };
        let pin = pin.map(Arc::new);
        self.shared.pins.lock().extend(pin.clone().map(|pin| (token, pin)));
        Ok(pin)
    }

    /// A checkpoint names its objects twice, so damage to its pin need not stop all other work.
    async fn mend_pin(&self, token: Token) -> Option<Pin> {
        let contents: Contents =
            self.bucket.get_record(&Record::Checkpoint.path(token)).await.ok()??;
        tracing::warn!(%token, "a checkpoint's pin is damaged, so its name and time are lost");
        Some(Pin {
            owner: Owner::Save { name: format!("unnamed-{token}"), time: 0 },
            objects: contents.objects,
        })
    }

    /// Reads the pins of `listing`, in ascending order.
    pub(super) async fn try_pins(&self, listing: &Listing) -> Vec<Result<(Token, Arc<Pin>)>> {
        self.shared.pins.lock().retain(|&token, _| listing.has(Record::Pin, token));
        let read = async |token| Ok(self.pin(token).await?.map(|pin| (token, pin)));
        let pins = stream::iter(listing.all(Record::Pin)).map(read).buffered(RECORDS_AT_ONCE);
        pins.collect::<Vec<_>>().await.into_iter().filter_map(Result::transpose).collect()
    }

    pub(super) async fn pins(&self, listing: &Listing) -> Result<Vec<(Token, Arc<Pin>)>> {
        self.try_pins(listing).await.into_iter().collect()
    }

    /// An uploader's step.
    pub(super) async fn put_pin(&self, token: Token, pin: &Arc<Pin>) -> Result<()> {
        self.bucket.put_record(&Record::Pin.path(token), pin).await?;
        self.shared.pins.lock().insert(token, pin.clone());
        Ok(())
    }

    /// A sharer's first two steps. The caller takes the third.
    pub(super) async fn put_shared_pin(&self, token: Token, pin: &Arc<Pin>) -> Result<()> {
        self.put_pin(token, pin).await?;
        let stems: BTreeSet<_> = pin.objects.iter().map(Object::stem).collect();
        let appeal = async |token| {
            let path = Record::Condemned.path(token);
            let spares_ours = match self.bucket.get_record::<BTreeSet<String>>(&path).await {
                Ok(condemned) => condemned.is_none_or(|condemned| condemned.is_disjoint(&stems)),
                Err(error) if error.kind() == ErrorKind::Corruption => false,
                Err(error) => return Err(error),
            };
            if spares_ours { Ok(()) } else { self.bucket.delete(&[path]).await }
        };
        let listing = self.listing().await?;
        let appeals = stream::iter(listing.all(Record::Condemned)).map(appeal);
        appeals.buffer_unordered(RECORDS_AT_ONCE).try_collect().await
    }

    /// Removes a pin, the checkpoint that it may be, and those of its `objects` that nothing else
    /// needs. If that fails, it is taken up again by [`tidy`](Self::tidy).
    pub(super) async fn unpin(&self, token: Token, objects: &[Object]) -> Result<()> {
        let removed = async {
            self.bucket
                .delete(&[Record::Pin, Record::Checkpoint].map(|kind| kind.path(token)))
                .await?;
            self.sweep(candidates(objects)).await
        };
        let abandon = |_: &Error| self.shared.abandoned.lock().push((token, objects.to_vec()));
        removed.await.map(drop).inspect_err(abandon)
    }

    /// Like [`unpin`](Self::unpin), where the caller has an outcome of its own to report.
    pub(super) async fn unpin_quietly(&self, token: Token, objects: &[Object]) {
        if let Err(error) = self.unpin(token, objects).await {
            tracing::warn!(%error, "unused objects stay in the store for now");
        }
    }

    /// Removes the pins that this process has failed to remove.
    pub(super) async fn tidy(&self) {
        let abandoned = std::mem::take(&mut *self.shared.abandoned.lock());
        for (token, objects) in abandoned {
            self.unpin_quietly(token, &objects).await;
        }
    }

    /// Deletes the `candidates` that no pin names, and returns them.
    pub(super) async fn sweep(&self, mut candidates: Candidates) -> Result<Candidates> {
        for _ in 0..MAX_ROUNDS {
            self.spare_pinned(&mut candidates).await?;
            if candidates.is_empty() {
                return Ok(candidates);
            }
            let path = Record::Condemned.path(Token::new(&self.env, "", [].into_iter())?);
            let swept = self.condemn_and_delete(&path, &mut candidates).await;
            let lifted = self.bucket.delete(&[path]).await;
            if swept? {
                return lifted.map(|()| candidates);
            }
        }
        Err(self.contended("unused objects could not be deleted"))
    }

    /// Returns false if someone has stopped it.
    async fn condemn_and_delete(&self, path: &Path, candidates: &mut Candidates) -> Result<bool> {
        self.bucket.put_record(path, &candidates.keys().collect::<Vec<_>>()).await?;
        self.spare_pinned(candidates).await?;
        if !self.bucket.exists(path).await? {
            return Ok(false);
        }
        self.bucket.delete(&candidates.values().flatten().cloned().collect::<Vec<_>>()).await?;
        Ok(true)
    }

    async fn spare_pinned(&self, candidates: &mut Candidates) -> Result<()> {
        if !candidates.is_empty() {
            let pins = self.pins(&self.listing().await?).await?;
            for object in pins.iter().flat_map(|(_, pin)| &pin.objects) {
                candidates.remove(&object.stem());
            }
        }
        Ok(())
    }

    pub(super) fn contended(&self, what: &str) -> Error {
        let message = format!("{what}, as others kept changing {}", self.bucket.location());
        Error::new(ErrorKind::Conflict, message)
    }
}
