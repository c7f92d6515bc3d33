//! The runtime that drives sockets and timers, and the two ways into it.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::LazyLock;

use tarndb_io::{Error, ErrorKind, Result};
use tokio::runtime::{Builder, Runtime};

pub(crate) fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(2).max_blocking_threads(32).thread_name("tarndb-store");
        builder.enable_all().build().map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot start the object store's threads: {cause}"))
        })
    });
    RUNTIME.as_ref().map_err(Error::clone)
}

/// Lets any executor poll `future`, which may use sockets and timers.
pub(crate) async fn entered<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let (runtime, mut future) = (runtime()?, pin!(future));
    poll_fn(|context| {
        let _entered = runtime.enter();
        future.as_mut().poll(context)
    })
    .await
}

/// Runs `future` on this thread, which may be one of another runtime.
pub fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    // A task that has used up its turn would wait for a scheduler that this call blocks.
    pollster::block_on(tokio::task::coop::unconstrained(entered(future)))
}
