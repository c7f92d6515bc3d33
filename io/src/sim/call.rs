//! The steps that every I/O call takes: the hook, the counters, the faults, and then its work.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::SimDisk;
use super::fault::{Effect, Failure};
use super::state::State;
use crate::{Error, ErrorKind, Result};

pub(super) type Hook = Arc<dyn Fn(&SimDisk, Call<'_>) + Send + Sync>;

/// The methods that count as I/O calls, which are those that can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallKind {
    /// `FileSystem::create_dir`.
    CreateDir,
    /// `FileSystem::list`.
    List,
    /// `FileSystem::lock`.
    Lock,
    /// `FileSystem::create`.
    Create,
    /// `FileSystem::open` or `reopen`.
    Open,
    /// `FileSystem::rename`.
    Rename,
    /// `FileSystem::remove`.
    Remove,
    /// `FileSystem::sync_dir`.
    SyncDir,
    /// `ReadFile::read_at`, or one request of `FileSystem::read_many`.
    Read,
    /// `WriteFile::write_at` or `Appender::append`.
    Write,
    /// `WriteFile::sync`.
    Sync,
}

impl CallKind {
    pub(super) fn action(self) -> &'static str {
        match self {
            Self::CreateDir | Self::Create => "create",
            Self::List => "list",
            Self::Lock => "lock",
            Self::Open => "open",
            Self::Rename => "rename a file to",
            Self::Remove => "remove",
            Self::SyncDir | Self::Sync => "sync",
            Self::Read => "read",
            Self::Write => "write",
        }
    }
}

/// An I/O call that is about to be made.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// How many calls came before it.
    pub index: u64,
    /// What it does.
    pub kind: CallKind,
    /// What it names: for a rename the new path, and for a handle the path it was opened by.
    pub path: &'a Path,
}

/// The work that one process has asked of a [`SimDisk`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// I/O calls of every kind, failed or not.
    pub calls: u64,
    /// Calls that an injected fault struck.
    pub faults: u64,
    /// Calls of [`CallKind::Read`].
    pub reads: u64,
    /// Calls of [`CallKind::Write`].
    pub writes: u64,
    /// Calls of [`CallKind::Sync`].
    pub syncs: u64,
    /// Hints to read ahead, which are not calls.
    pub read_aheads: u64,
    /// Bytes that reads returned.
    pub bytes_read: u64,
    /// Bytes that writes stored.
    pub bytes_written: u64,
    /// Files open now, for reading or writing.
    pub open_handles: u64,
    /// The most that were open at once.
    pub peak_open_handles: u64,
}

impl SimDisk {
    /// Makes one call. `work` is told how much effect to have, which is full unless a fault strikes.
    /// Its result may be dropped under the lock, so it must not be a handle.
    pub(super) fn call<T>(
        &self,
        kind: CallKind,
        path: &Path,
        work: impl FnOnce(&mut State, Effect) -> Result<T>,
    ) -> Result<T> {
        let mut state = self.0.lock();
        if let (Some(hook), None) = (&state.hook, state.crashed) {
            let (hook, index) = (Arc::clone(hook), state.counters.calls);
            drop(state);
            hook(self, Call { index, kind, path });
            drop(hook);
            state = self.0.lock();
        }
        if state.crashed.is_some() {
            return Err(dead(kind, path));
        }
        state.counters.count(kind);
        let Some((failure, effect)) = state.strike(kind, path) else {
            return work(&mut state, Effect::Full);
        };
        match failure {
            Failure::Error(error) => {
                let _ = work(&mut state, effect);
                let (action, path) = (kind.action(), path.display());
                Err(Error::new(error, format_args!("cannot {action} {path}: injected fault")))
            }
            Failure::Crash(crash) => {
                // A sync that is cut short has not failed: its pages are still dirty.
                if kind != CallKind::Sync || effect == Effect::Full {
                    let _ = work(&mut state, effect);
                }
                state.crashed = Some(crash);
                drop(state);
                self.clear_hook();
                Err(dead(kind, path))
            }
        }
    }

    /// Makes a call that takes effect whole or not at all.
    pub(super) fn atomic_call(
        &self,
        kind: CallKind,
        path: &Path,
        work: impl FnOnce(&mut State) -> io::Result<()>,
    ) -> Result<()> {
        self.call(kind, path, |state, effect| match effect {
            Effect::Full => work(state).map_err(|cause| Error::io(kind.action(), path, cause)),
            Effect::None | Effect::Partial => Ok(()),
        })
    }
}

impl Counters {
    fn count(&mut self, kind: CallKind) {
        self.calls += 1;
        self.reads += u64::from(kind == CallKind::Read);
        self.writes += u64::from(kind == CallKind::Write);
        self.syncs += u64::from(kind == CallKind::Sync);
    }
}

fn dead(kind: CallKind, path: &Path) -> Error {
    let (action, path) = (kind.action(), path.display());
    Error::new(
        ErrorKind::Io,
        format_args!("cannot {action} {path}: the simulated process has crashed"),
    )
}
