//! An object store that fails in the ways that real ones do.
//!
//! It answers at once and on the caller's thread, so a test with one thread replays exactly.
//!
//! ```
//! use tarndb_remote::sim::{Fate, RequestKind, SimStore};
//!
//! let store = SimStore::new();
//! store.set_hook(|request| match request.kind {
//!     RequestKind::Put => Fate::LoseAnswer,
//!     _ => Fate::Succeed,
//! });
//! assert!(store.paths().is_empty());
//! ```

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use parking_lot::Mutex;

/// What a request does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    /// Reads an object, a range of it, or whether it exists.
    Get,
    /// Writes an object.
    Put,
    /// Lists a folder.
    List,
    /// Deletes one object.
    Delete,
}

/// A request that is about to be served.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// How many came before it from this client.
    pub index: u64,
    /// What it does.
    pub kind: RequestKind,
    /// The object or folder.
    pub path: &'a str,
}

/// What becomes of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is served.
    Succeed,
    /// It is served after this long, for which no thread waits.
    Delay(Duration),
    /// The store asks the client to slow down, and does nothing.
    Throttle,
    /// It times out before it reaches the store.
    TimeOut,
    /// It takes effect, and then times out.
    LoseAnswer,
    /// It is refused for good, as with wrong credentials.
    Deny,
}

type Hook = Arc<dyn Fn(Request<'_>) -> Fate + Send + Sync>;

/// One client of a store. Clones are the same client.
#[derive(Clone)]
pub struct SimStore {
    objects: Arc<dyn ObjectStore>,
    hook: Arc<Mutex<Option<Hook>>>,
    requests: Arc<AtomicU64>,
}

impl Default for SimStore {
    fn default() -> Self {
        Self::new()
    }
}

impl SimStore {
    /// A client of an empty store in memory.
    pub fn new() -> Self {
        Self::over(Arc::new(InMemory::new()))
    }

    /// A client of `objects`.
    pub fn over(objects: Arc<dyn ObjectStore>) -> Self {
        Self { objects, hook: Arc::default(), requests: Arc::default() }
    }

    /// Another client of the same store, with a hook and a count of its own.
    #[must_use]
    pub fn other_client(&self) -> Self {
        Self::over(self.objects.clone())
    }

    /// Lets `hook` decide the fate of each request. It may itself use the store, which is how a test
    /// runs one process in the middle of another's work.
    pub fn set_hook(&self, hook: impl Fn(Request<'_>) -> Fate + Send + Sync + 'static) {
        let _old = self.hook.lock().replace(Arc::new(hook));
    }

    /// Lets all requests succeed.
    pub fn clear_hook(&self) {
        let _old = self.hook.lock().take();
    }

    /// How many requests this client has made.
    pub fn requests(&self) -> u64 {
        self.requests.load(Relaxed)
    }

    /// The paths of all objects, sorted. Like the three that follow, this is no request.
    pub fn paths(&self) -> Vec<String> {
        let found = outside(self.objects.list(None).try_collect::<Vec<_>>()).unwrap_or_default();
        let mut paths: Vec<_> = found.into_iter().map(|object| object.location.into()).collect();
        paths.sort_unstable();
        paths
    }

    /// The bytes of an object.
    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        outside(async { self.objects.get(&Path::parse(path)?).await?.bytes().await }).map(Vec::from)
    }

    /// Sets the bytes of an object, and says whether that worked.
    pub fn write(&self, path: &str, bytes: Vec<u8>) -> bool {
        outside(async { self.objects.put(&Path::parse(path)?, bytes.into()).await }).is_some()
    }

    /// Removes an object, and says whether that worked.
    pub fn remove(&self, path: &str) -> bool {
        outside(async { self.objects.delete(&Path::parse(path)?).await }).is_some()
    }

    async fn serve<T>(
        &self,
        kind: RequestKind,
        path: &Path,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let request =
            Request { index: self.requests.fetch_add(1, Relaxed), kind, path: path.as_ref() };
        let hook = self.hook.lock().clone();
        let failure = |why: &str| Error::Generic { store: "SimStore", source: why.into() };
        match hook.map_or(Fate::Succeed, |hook| hook(request)) {
            Fate::Succeed => work.await,
            Fate::Delay(time) => {
                tokio::time::sleep(time).await;
                work.await
            }
            Fate::Throttle => Err(failure("503 Slow Down")),
            Fate::TimeOut => Err(failure("the request timed out")),
            Fate::LoseAnswer => work.await.and(Err(failure("the request timed out"))),
            Fate::Deny => {
                Err(Error::PermissionDenied { path: path.to_string(), source: "403".into() })
            }
        }
    }
}

fn outside<T>(work: impl Future<Output = Result<T>>) -> Option<T> {
    crate::block_on(async { Ok(work.await.ok()) }).ok()?
}

#[async_trait]
impl ObjectStore for SimStore {
    async fn put_opts(
        &self,
        path: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        self.serve(RequestKind::Put, path, self.objects.put_opts(path, payload, options)).await
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.serve(RequestKind::Put, path, self.objects.put_multipart_opts(path, options)).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.serve(RequestKind::Get, path, self.objects.get_opts(path, options)).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let this = self.clone();
        let delete = move |path: Path| {
            let this = this.clone();
            async move {
                this.serve(RequestKind::Delete, &path, this.objects.delete(&path)).await?;
                Ok(path)
            }
        };
        paths.and_then(delete).boxed()
    }

    /// Backwards, as no order is promised.
    fn list(&self, folder: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let (this, folder) = (self.clone(), folder.cloned().unwrap_or_default());
        let listing = async move {
            let list = async { this.objects.list(Some(&folder)).try_collect::<Vec<_>>().await };
            let found = this.serve(RequestKind::List, &folder, list).await?;
            Ok::<_, Error>(stream::iter(found.into_iter().rev().map(Ok)))
        };
        stream::once(listing).try_flatten().boxed()
    }

    async fn list_with_delimiter(&self, folder: Option<&Path>) -> Result<ListResult> {
        let path = folder.cloned().unwrap_or_default();
        self.serve(RequestKind::List, &path, self.objects.list_with_delimiter(folder)).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.serve(RequestKind::Put, to, self.objects.copy_opts(from, to, options)).await
    }
}

impl fmt::Display for SimStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the simulated store")
    }
}

impl fmt::Debug for SimStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimStore").field("requests", &self.requests()).finish_non_exhaustive()
    }
}
