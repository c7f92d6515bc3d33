//! How a check says that a promise was broken.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What the engine did wrong.
pub struct Violation(pub String);

/// The outcome of a check.
pub type Verdict<T = ()> = Result<T, Violation>;

/// Returns a [`Violation`] with the message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::Violation(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

impl Violation {
    /// Whether it is no more than an error of `kind` from the engine.
    pub(crate) fn is(&self, kind: tarndb::ErrorKind) -> bool {
        self.0.contains(&format!("unexpected {kind:?}:"))
    }

    pub(crate) fn context(self, context: impl fmt::Display) -> Self {
        Self(format!("{context}: {}", self.0))
    }
}

impl From<tarndb::Error> for Violation {
    fn from(error: tarndb::Error) -> Self {
        Self(format!("unexpected {error:?}"))
    }
}

impl From<std::io::Error> for Violation {
    fn from(error: std::io::Error) -> Self {
        Self(format!("the harness itself failed: {error}"))
    }
}

impl fmt::Debug for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Runs `check`, of which a panic is a violation too.
pub(crate) fn catching<T>(check: impl FnOnce() -> Verdict<T>) -> Verdict<T> {
    catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or(panic.downcast_ref().copied()).unwrap_or_default();
        Err(Violation(format!("panic: {message}")))
    })
}

/// Bytes, or the ends of many, as text.
pub(crate) fn show(bytes: &[u8]) -> String {
    match bytes.len() {
        0..=80 => format!("\"{}\"", bytes.escape_ascii()),
        len => {
            let (head, tail) = (bytes[..24].escape_ascii(), bytes[len - 24..].escape_ascii());
            format!("\"{head}\"..\"{tail}\" ({len} bytes)")
        }
    }
}

/// Checks a value that was read for `key`.
pub(crate) fn same_value(key: &[u8], found: Option<&[u8]>, expected: Option<&[u8]>) -> Verdict {
    let describe = |value: Option<&[u8]>| value.map_or("nothing".to_owned(), show);
    ensure!(
        found == expected,
        "key {} reads as {} instead of {}",
        show(key),
        describe(found),
        describe(expected)
    );
    Ok(())
}
