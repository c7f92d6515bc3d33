//! Requests to an object store. Each can be repeated safely, and is when it fails.

mod body;
mod connect;
mod folder;

use std::error::Error as _;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use serde::Serialize;
use tarndb_io::{Counter, Error, ErrorKind, Result};
use tokio::sync::Semaphore;

/// S3 lists and deletes this many objects with one request.
const OBJECTS_PER_REQUEST: usize = 1000;
const MAX_PAUSE: Duration = Duration::from_secs(5);
/// Each read that is under way takes a socket.
const MAX_READS: usize = 256;
/// No attempt begins later than this after the first.
const MAX_RETRY_TIME: Duration = Duration::from_secs(60);

/// How a failed request is repeated. The default is 7 times, which takes 11 seconds.
#[derive(Clone, Copy, Debug)]
pub struct Retries {
    /// How often.
    pub times: u32,
    /// The pause before the first repeat. Each is twice the last, up to five seconds.
    pub first_pause: Duration,
}

impl Default for Retries {
    fn default() -> Self {
        Self { times: 7, first_pause: Duration::from_millis(100) }
    }
}

/// The requests made of a store, repeats included, and the bytes that they moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StoreTraffic {
    /// Reads of an object, of a range of it, or of whether it exists.
    pub gets: u64,
    /// Writes.
    pub puts: u64,
    /// Listings, one for each 1,000 objects.
    pub lists: u64,
    /// Deletes, one for each 1,000 objects.
    pub deletes: u64,
    /// Those of all the above that failed.
    pub failures: u64,
    /// The bytes that gets returned.
    pub bytes_read: u64,
    /// The bytes that puts stored.
    pub bytes_written: u64,
}

impl StoreTraffic {
    /// The requests of all kinds.
    pub fn requests(&self) -> u64 {
        self.gets + self.puts + self.lists + self.deletes
    }
}

#[derive(Clone, Copy)]
enum Count {
    Gets,
    Puts,
    Lists,
    Deletes,
    Failures,
    BytesRead,
    BytesWritten,
}

type Counts = [Counter; Count::BytesWritten as usize + 1];

/// An object store, or the part of one under a prefix.
#[derive(Clone)]
pub struct Bucket {
    objects: Arc<dyn ObjectStore>,
    /// What messages call it.
    location: Arc<str>,
    /// Equal for two buckets only if they hold the same objects.
    identity: Arc<str>,
    /// Where it is, if it is a local folder.
    folder: Option<PathBuf>,
    retries: Retries,
    reads: Arc<Semaphore>,
    /// This bucket's own counts, and then those of the buckets that it is a branch of.
    counts: Vec<Arc<Counts>>,
}

impl Bucket {
    /// A bucket of all that `objects` holds.
    pub fn new(objects: Arc<dyn ObjectStore>) -> Self {
        Self {
            location: objects.to_string().into(),
            identity: format!("{:p}", Arc::as_ptr(&objects).cast::<()>()).into(),
            objects,
            folder: None,
            retries: Retries::default(),
            reads: Arc::new(Semaphore::new(MAX_READS)),
            counts: vec![Arc::default()],
        }
    }

    /// The same bucket with other `retries`.
    #[must_use]
    pub fn with_retries(self, retries: Retries) -> Self {
        Self { retries, ..self }
    }

    /// The same bucket with counts of its own, which also add to these.
    #[must_use]
    pub fn branch(&self) -> Self {
        let counts = [Arc::default()].into_iter().chain(self.counts.iter().cloned()).collect();
        Self { counts, ..self.clone() }
    }

    /// Where it is.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// Whether `other` is known to hold the same objects.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.identity == other.identity
    }

    /// What has been asked of it so far.
    pub fn traffic(&self) -> StoreTraffic {
        let [gets, puts, lists, deletes, failures, bytes_read, bytes_written] =
            self.counts[0].each_ref().map(Counter::get);
        StoreTraffic { gets, puts, lists, deletes, failures, bytes_read, bytes_written }
    }

    fn count(&self, count: Count, amount: usize) {
        self.counts.iter().for_each(|counts| _ = counts[count as usize].add(amount as u64));
    }

    /// The error for an object that is not what it should be.
    pub(crate) fn damaged(&self, path: &Path, what: impl std::fmt::Display) -> Error {
        let message = format!("object {path} of {} is damaged: {what}", self.location);
        Error::new(ErrorKind::Corruption, message)
    }

    pub(crate) async fn put(&self, path: &Path, bytes: Bytes) -> Result<()> {
        let put = || self.objects.put(path, bytes.clone().into());
        self.request(Count::Puts, "write", path, put).await?;
        self.count(Count::BytesWritten, bytes.len());
        Ok(())
    }

    /// An object, or a range of it, unless it is missing.
    pub(crate) async fn get(
        &self,
        path: &Path,
        range: Option<Range<u64>>,
    ) -> Result<Option<Bytes>> {
        let get = || async {
            let _turn = self.reads.acquire().await;
            let options = object_store::GetOptions::new().with_range(range.clone());
            found(async { body::receive(self.objects.get_opts(path, options).await?).await }.await)
        };
        let bytes = self.request(Count::Gets, "read", path, get).await?;
        self.count(Count::BytesRead, bytes.as_ref().map_or(0, Bytes::len));
        Ok(bytes)
    }

    pub(crate) async fn exists(&self, path: &Path) -> Result<bool> {
        let head = || async { found(self.objects.head(path).await) };
        Ok(self.request(Count::Gets, "look for", path, head).await?.is_some())
    }

    /// The size of an object, if the store tells it at the first attempt.
    pub(crate) async fn size_at_once(&self, path: &Path) -> Option<u64> {
        self.count(Count::Gets, 1);
        let found = self.objects.head(path).await;
        found.inspect_err(|_| self.count(Count::Failures, 1)).ok().map(|object| object.size)
    }

    /// All objects under `folder`, in no order. It has each that is there from start to end.
    pub(crate) async fn list(&self, folder: &Path) -> Result<Vec<ObjectMeta>> {
        let list = || self.objects.list(Some(folder)).try_collect::<Vec<_>>();
        let objects = self.request(Count::Lists, "list", folder, list).await?;
        self.count(Count::Lists, objects.len() / OBJECTS_PER_REQUEST);
        Ok(objects)
    }

    /// Deletes the objects at `paths`, in no order. They need not exist.
    pub(crate) async fn delete(&self, paths: &[Path]) -> Result<()> {
        for paths in paths.chunks(OBJECTS_PER_REQUEST) {
            let delete = || async {
                let paths = stream::iter(paths.to_vec()).map(Ok).boxed();
                let outcomes: Vec<_> = self.objects.delete_stream(paths).collect().await;
                outcomes.into_iter().try_for_each(|outcome| found(outcome).map(drop))
            };
            self.request(Count::Deletes, "delete", &paths[0], delete).await?;
        }
        self.sync_deletes(paths)
    }

    async fn request<T, F: Future<Output = object_store::Result<T>>>(
        &self,
        kind: Count,
        action: &str,
        path: &Path,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let (start, mut pause, mut attempts) = (Instant::now(), self.retries.first_pause, 0);
        let cause = loop {
            attempts += 1;
            self.count(kind, 1);
            let cause = match attempt().await {
                Ok(outcome) => return Ok(outcome),
                Err(cause) => cause,
            };
            self.count(Count::Failures, 1);
            // Time-outs, throttling and broken connections all come as this one kind.
            let may_pass = matches!(cause, object_store::Error::Generic { .. });
            if !may_pass || attempts > self.retries.times || start.elapsed() > MAX_RETRY_TIME {
                break cause;
            }
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            pause = pause.saturating_mul(2).min(MAX_PAUSE);
        };
        let causes = std::iter::successors(cause.source(), |&cause| cause.source());
        let is_full = causes
            .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
            .any(|cause| cause.kind() == std::io::ErrorKind::StorageFull);
        let tried = if attempts > 1 { format!(" in {attempts} attempts") } else { String::new() };
        Err(Error::new(
            if is_full { ErrorKind::NoSpace } else { ErrorKind::Io },
            format!("cannot {action} {path} of {}{tried}: {cause}", self.location),
        ))
    }
}

fn found<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}
