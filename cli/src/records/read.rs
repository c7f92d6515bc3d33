//! Parses one line, borrowing all that has no escapes.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};
use data_encoding::BASE64;
use serde::Deserialize;

type Bytes<'a> = Cow<'a, [u8]>;

pub struct Record<'a> {
    pub family: Option<Cow<'a, str>>,
    /// The key and value, unless the record only names a family.
    pub pair: Option<(Bytes<'a>, Bytes<'a>)>,
}

/// An unknown field is refused, because to skip it would be to drop data in silence.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields<'a> {
    #[serde(borrow)]
    key: Option<Text<'a>>,
    value: Option<Text<'a>>,
    family: Option<Text<'a>>,
    key_base64: Option<Text<'a>>,
    value_base64: Option<Text<'a>>,
}

/// Serde borrows a `Cow` only if it is a field by itself.
#[derive(Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Record<'a> {
    /// The record on `line`, unless that is blank.
    #[inline]
    pub fn parse(line: &'a str) -> Result<Option<Self>> {
        let Some(first) = line.trim_ascii_start().bytes().next() else { return Ok(None) };
        ensure!(first == b'{', r#"a line must hold one object, like {{"key": "…", "value": "…"}}"#);
        let fields: Fields = serde_json::from_str(line).map_err(without_line)?;
        let key = bytes("key", fields.key, fields.key_base64)?;
        let value = bytes("value", fields.value, fields.value_base64)?;
        let pair = match (key, value) {
            (Some(key), Some(value)) => Some((key, value)),
            (None, None) if fields.family.is_some() => None,
            (None, _) => bail!(r#""key" is missing or null"#),
            (_, None) => bail!(r#""value" is missing or null"#),
        };
        Ok(Some(Self { family: fields.family.map(|name| name.0), pair }))
    }
}

#[inline]
fn bytes<'a>(
    name: &str,
    text: Option<Text<'a>>,
    base64: Option<Text<'a>>,
) -> Result<Option<Bytes<'a>>> {
    Ok(match (text, base64) {
        (None, None) => None,
        (Some(Text(Cow::Borrowed(text))), None) => Some(text.as_bytes().into()),
        (Some(Text(Cow::Owned(text))), None) => Some(text.into_bytes().into()),
        (None, Some(Text(base64))) => {
            let decoded = BASE64.decode(base64.as_bytes());
            Some(decoded.with_context(|| format!(r#""{name}_base64" is not base64"#))?.into())
        }
        (Some(_), Some(_)) => bail!(r#"there are both "{name}" and "{name}_base64""#),
    })
}

/// The parser sees each line alone, and would call every one the first.
fn without_line(error: serde_json::Error) -> anyhow::Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    anyhow!("{cause} at column {}", error.column())
}
