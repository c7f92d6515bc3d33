//! Stored bytes as text that cannot steer a terminal.

use std::fmt::{self, Display, Write};

/// Whether `bytes` are printable ASCII that needs no escape anywhere.
#[inline]
pub fn is_plain(bytes: &[u8]) -> bool {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
    // Without an early exit, the compiler tests many bytes at once.
    bytes.iter().fold(true, |all, &byte| all & is_plain(byte))
}

/// Control characters, and those that reverse the text around them.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A key or value. Text stays as it is; backslashes, controls and other bytes become `\\`, `\n`
/// or `\xff`, so that no two look alike.
pub struct Escaped<'a>(pub &'a [u8]);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| {
            escape(chunk.valid(), |character| character == '\\' || is_control(character), f)?;
            chunk.invalid().escape_ascii().fmt(f)
        })
    }
}

/// A message that may quote anything, with its controls escaped.
pub struct Harmless<T>(pub T);

impl<T: Display> Display for Harmless<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        escape(&self.0.to_string(), is_control, f)
    }
}

fn escape(text: &str, must: impl Fn(char) -> bool, out: &mut impl Write) -> fmt::Result {
    let mut done = 0;
    for (at, character) in text.match_indices(must) {
        write!(out, "{}{}", &text[done..at], character.as_bytes().escape_ascii())?;
        done = at + character.len();
    }
    out.write_str(&text[done..])
}
