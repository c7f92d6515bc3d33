//! Prints records.

use std::io::{self, Write};

use data_encoding::BASE64;
use serde::Serialize;
use serde_json::Serializer;
use serde_json::ser::Formatter;

use crate::text::{is_control, is_plain};

/// Prints the records of one family.
pub struct RecordWriter {
    /// All that comes before the key's field.
    opening: Vec<u8>,
}

impl RecordWriter {
    /// For records that name `family`, or none.
    pub fn new(family: Option<&str>) -> io::Result<Self> {
        let mut opening = b"{".to_vec();
        if let Some(family) = family {
            write_field(&mut opening, "family", family.as_bytes())?;
            opening.push(b',');
        }
        Ok(Self { opening })
    }

    #[inline]
    pub fn pair(&self, out: &mut impl Write, key: &[u8], value: &[u8]) -> io::Result<()> {
        out.write_all(&self.opening)?;
        write_field(out, "key", key)?;
        out.write_all(b",")?;
        write_field(out, "value", value)?;
        out.write_all(b"}\n")
    }

    /// Prints the record that only names the family, if the records name one.
    pub fn family_alone(&self, out: &mut impl Write) -> io::Result<()> {
        let Some(named) = self.opening.strip_suffix(b",") else { return Ok(()) };
        out.write_all(named)?;
        out.write_all(b"}\n")
    }
}

#[inline(always)]
fn write_field(out: &mut impl Write, name: &str, bytes: &[u8]) -> io::Result<()> {
    if is_plain(bytes) {
        let parts = [b"\"", name.as_bytes(), b"\":\"", bytes, b"\""];
        return parts.into_iter().try_for_each(|part| out.write_all(part));
    }
    match str::from_utf8(bytes) {
        Ok(text) => {
            write!(out, r#""{name}":"#)?;
            write_json(out, &text)
        }
        Err(_) => write!(out, r#""{name}_base64":"{}""#, BASE64.encode_display(bytes)),
    }
}

/// Prints `value` as JSON that is safe to show.
pub fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, EscapeControls))?)
}

/// JSON itself escapes only the controls below the space.
struct EscapeControls;

impl Formatter for EscapeControls {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if is_plain(text.as_bytes()) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|character| match is_control(character) {
            true => write!(out, "\\u{:04x}", u32::from(character)),
            false => out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes()),
        })
    }
}
