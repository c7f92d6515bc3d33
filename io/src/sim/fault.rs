//! Which calls fail, and how.

use std::path::Path;

use super::CallKind;
use crate::ErrorKind;

/// A way for a process to end, the milder first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Crash {
    /// The process dies. All that it wrote stays in the page cache.
    Kill,
    /// The machine stops. Of what was not synced, any part survives.
    PowerLoss,
}

/// How much of its work a failing call has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Nothing. A file's failed sync loses all its dirty sectors for good.
    None,
    /// A write stores a prefix, and a file's failed sync loses some sectors. Others do nothing.
    Partial,
    /// Everything, although it reports failure.
    Full,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Failure {
    Error(ErrorKind),
    Crash(Crash),
}

/// A failure to [inject](super::SimDisk::inject). Unless narrowed it strikes the next call, once.
///
/// ```
/// use tarndb_io::ErrorKind;
/// use tarndb_io::sim::{CallKind, Crash, Fault, SimDisk};
///
/// let disk = SimDisk::new(1);
/// disk.inject(Fault::error(ErrorKind::Io).on(CallKind::Sync).suffix(".log").after(2));
/// disk.inject(Fault::crash(Crash::PowerLoss).after(100));
/// ```
#[derive(Clone, Debug)]
#[must_use = "a fault does nothing until it is injected"]
pub struct Fault {
    pub(super) failure: Failure,
    pub(super) effect: Option<Effect>,
    kinds: Vec<CallKind>,
    suffix: String,
    calls_to_pass: u64,
    calls_to_strike: u64,
}

impl Fault {
    /// Fails a call with an error of `kind`.
    pub fn error(kind: ErrorKind) -> Self {
        Self::new(Failure::Error(kind))
    }

    /// Crashes during a call. [`SimDisk::crash`](super::SimDisk::crash) then gives the survivor.
    pub fn crash(crash: Crash) -> Self {
        Self::new(Failure::Crash(crash))
    }

    fn new(failure: Failure) -> Self {
        Self {
            failure,
            effect: None,
            kinds: Vec::new(),
            suffix: String::new(),
            calls_to_pass: 0,
            calls_to_strike: 1,
        }
    }

    /// Lets `calls` matching calls pass first.
    pub fn after(self, calls: u64) -> Self {
        Self { calls_to_pass: calls, ..self }
    }

    /// Strikes every matching call from then on, until faults are cleared.
    pub fn forever(self) -> Self {
        Self { calls_to_strike: u64::MAX, ..self }
    }

    /// Matches only calls of `kind`, or of any of the kinds if given repeatedly.
    pub fn on(mut self, kind: CallKind) -> Self {
        self.kinds.push(kind);
        self
    }

    /// Matches only calls whose [path](super::Call::path) ends with `suffix`.
    pub fn suffix(self, suffix: impl Into<String>) -> Self {
        Self { suffix: suffix.into(), ..self }
    }

    /// Fixes how much the call does, which the seed otherwise chooses.
    pub fn effect(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }

    /// Counts a call, and says whether to strike it.
    pub(super) fn strikes(&mut self, kind: CallKind, path: &Path) -> bool {
        let matches = (self.kinds.is_empty() || self.kinds.contains(&kind))
            && path.as_os_str().as_encoded_bytes().ends_with(self.suffix.as_bytes());
        if !matches || self.calls_to_strike == 0 {
            return false;
        }
        let strikes = self.calls_to_pass == 0;
        if strikes {
            self.calls_to_strike -= 1;
        } else {
            self.calls_to_pass -= 1;
        }
        strikes
    }
}
