//! What the files in a store are for, and when they go.
//!
//! ```text
//! files/<shelf>/<file>.<upload>.<part>   the files
//! records/<token>.pin                    objects that must stay, and for whom
//! records/<token>.checkpoint             makes that pin a checkpoint, and holds its metadata
//! records/<token>.released               bars the pin's owner from doing so
//! records/<token>.condemned              objects that someone is about to delete
//! databases/<name>/<token>.claim         a writer of that database
//! databases/<name>/<token>.<n>.state     what it has published
//! ```

mod checkpoints;
mod collect;
mod lease;
mod names;
mod pins;
mod save;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tarndb_io::Env;
use tokio::sync::Notify;

use crate::{Bucket, Object, Token};
pub use checkpoints::CheckpointInfo;
pub use collect::{Collected, Unfinished};
pub use lease::Lease;
use pins::Pin;
pub use save::{Outgoing, Saved};

/// Requests for records that go at once.
const RECORDS_AT_ONCE: usize = 32;
/// How often work starts over because others have got in its way.
const MAX_ROUNDS: usize = 16;

/// A bucket that any number of processes keep checkpoints and databases in.
#[derive(Clone)]
pub struct Store {
    bucket: Bucket,
    env: Env,
    shared: Arc<Shared>,
}

/// What the clones of a store know between them.
#[derive(Default)]
struct Shared {
    /// The pins of the last listing. They never change, so each is read once.
    pins: Mutex<BTreeMap<Token, Arc<Pin>>>,
    /// Pins whose work has failed, and that could not be removed either.
    abandoned: Mutex<Vec<(Token, Vec<Object>)>>,
    /// The files that saves are uploading, for which other saves wait.
    uploading: Mutex<BTreeSet<String>>,
    uploaded: Notify,
}

/// All that a database is rebuilt from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    /// Its files.
    pub objects: Vec<Object>,
    /// What the engine needs to know of them.
    pub metadata: Vec<u8>,
}

impl Store {
    /// The store in `bucket`. Of `env` it uses the randomness.
    pub fn new(bucket: Bucket, env: Env) -> Self {
        Self { bucket, env, shared: Arc::default() }
    }

    /// Its bucket.
    pub fn bucket(&self) -> &Bucket {
        &self.bucket
    }

    /// The same store, reached through `bucket`.
    #[must_use]
    pub fn through(&self, bucket: Bucket) -> Self {
        Self { bucket, ..self.clone() }
    }
}
