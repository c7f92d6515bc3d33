//! The one error type of every tarndb crate.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;
use std::sync::Arc;

/// The result of a tarndb call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that a caller acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorKind {
    /// Stored bytes are damaged or missing.
    Corruption,
    /// The operating system refused or failed a call.
    Io,
    /// The disk is full, or the budget of a database that has no disk.
    NoSpace,
    /// The database is open elsewhere.
    Locked,
    /// Another writer has taken over.
    Fenced,
    /// A key or value would pass its limit.
    TooLarge,
    /// An argument or option makes no sense.
    InvalidInput,
    /// The database, family or file does not exist.
    NotFound,
    /// Another change got there first.
    Conflict,
    /// The database was closed, or the transfer cancelled.
    Closed,
    /// This version, or this way of opening, cannot do that.
    Unsupported,
}

/// A failure. Its message names the file and offset, key or option at fault.
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error of `kind` that displays as `message`.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Arc::new(Details { kind, message: message.to_string() }))
    }

    /// Damage found at `offset` of the file at `path`.
    #[cold]
    pub fn corruption(path: &Path, offset: u64, what: impl Display) -> Self {
        let path = path.display();
        Self::new(
            ErrorKind::Corruption,
            format_args!("{path} is damaged at offset {offset}: {what}"),
        )
    }

    /// The failure of the system call that was to `action` the file at `path`.
    #[cold]
    pub fn io(action: &str, path: &Path, cause: io::Error) -> Self {
        let kind = match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => ErrorKind::NoSpace,
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            _ => ErrorKind::Io,
        };
        Self::new(kind, format_args!("cannot {action} {}: {cause}", path.display()))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The same error, with `context` in front of its message.
    #[cold]
    #[must_use]
    pub fn context(&self, context: impl Display) -> Self {
        Self::new(self.kind(), format_args!("{context}: {self}"))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}
