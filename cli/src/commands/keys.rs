//! `put`, `get`, `delete` and `scan`.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Write};
use std::ops::Bound::{Excluded, Included, Unbounded};

use anyhow::Result;
use data_encoding::HEXLOWER;
use tarndb::{Db, KeyRange, Options};

use super::Answer;
use crate::args::{KeyArgs, ScanArgs};
use crate::database::{existing_family, family, open_to_read};
use crate::output::{Out, print, tell};
use crate::records::RecordWriter;
use crate::text::{Escaped, is_plain};

pub fn put(KeyArgs { place, key }: &KeyArgs, value: &OsStr, options: Options) -> Result<()> {
    let (key, value) = (place.bytes(key)?, place.bytes(value)?);
    let db = Db::open(&place.db, options)?;
    family(&db, &place.family)?.put(key, value)?;
    Ok(db.close()?)
}

pub fn delete(KeyArgs { place, key }: &KeyArgs, options: Options) -> Result<()> {
    let key = place.bytes(key)?;
    let db = Db::open(&place.db, options.create_if_missing(false))?;
    if let Some(family) = existing_family(&db, &place.family)? {
        family.delete(key)?;
    }
    Ok(db.close()?)
}

pub fn get(KeyArgs { place, key }: &KeyArgs, no_newline: bool, options: Options) -> Result<Answer> {
    let key = place.bytes(key)?;
    let family = existing_family(&open_to_read(&place.db, options)?, &place.family)?;
    let Some(value) = family.map(|family| family.get(&key)).transpose()?.flatten() else {
        tell(format_args!(
            "tarndb: key \"{}\" not found in family {:?}",
            Escaped(&key),
            place.family
        ));
        return Ok(Answer::No);
    };
    print(|out| {
        if place.hex || out.get_ref().is_terminal() {
            show(out, &value, place.hex)?;
        } else {
            out.write_all(&value)?;
        }
        Ok(out.write_all(if no_newline { b"" } else { b"\n" })?)
    })?;
    Ok(Answer::Yes)
}

pub fn scan(args: &ScanArgs, options: Options) -> Result<()> {
    let (place, range) = (&args.place, range_of(args)?);
    let family = existing_family(&open_to_read(&place.db, options)?, &place.family)?;
    let Some((family, range)) = family.zip(range) else { return Ok(()) };
    let cursor = family.range((Included(&*range.start), range.end().map_or(Unbounded, Excluded)));
    let mut cursor = if args.reverse { cursor.rev() } else { cursor };
    let records = RecordWriter::new(None)?;
    print(|out| {
        for _ in 0..args.limit.unwrap_or(u64::MAX) {
            let Some((key, value)) = cursor.next()? else { break };
            if args.json {
                records.pair(out, key, value)?;
            } else {
                show(out, key, place.hex)?;
                out.write_all(b"\t")?;
                show(out, value, place.hex)?;
                out.write_all(b"\n")?;
            }
        }
        Ok(())
    })
}

/// The keys that meet all conditions, if any can.
fn range_of(args: &ScanArgs) -> Result<Option<KeyRange>> {
    let bytes = |key: &Option<OsString>| key.as_ref().map(|key| args.place.bytes(key)).transpose();
    let between =
        KeyRange::new(&bytes(&args.from)?.unwrap_or_default(), bytes(&args.to)?.as_deref());
    Ok(between.intersection(&KeyRange::prefixed(&bytes(&args.prefix)?.unwrap_or_default())))
}

fn show(out: &mut Out, bytes: &[u8], hex: bool) -> io::Result<()> {
    if hex {
        write!(out, "{}", HEXLOWER.encode_display(bytes))
    } else if is_plain(bytes) {
        out.write_all(bytes)
    } else {
        write!(out, "{}", Escaped(bytes))
    }
}
