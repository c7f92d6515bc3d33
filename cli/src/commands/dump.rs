//! `dump`.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::Result;
use indicatif::ProgressBar;
use tarndb::{Family, Options};

use crate::args::DEFAULT_FAMILY;
use crate::database::{existing_family, open_to_read};
use crate::output::{Out, print, progress};
use crate::records::RecordWriter;

/// Moving the progress bar reads the clock, which is too dear for each record.
const RECORDS_PER_STEP: u64 = 1024;

pub fn dump(path: &Path, only: Option<&str>, options: Options) -> Result<()> {
    let db = open_to_read(path, options)?;
    let names = only.map_or_else(|| db.family_names(), |name| Ok(vec![name.to_owned()]))?;
    let bar = match io::stdout().is_terminal() {
        true => ProgressBar::hidden(),
        false => progress("{spinner} {human_pos} records dumped in {elapsed}", None)?,
    };
    print(|out| {
        for name in &names {
            let Some(family) = existing_family(&db, name)? else { continue };
            let is_named = only.is_none() && name != DEFAULT_FAMILY;
            dump_family(out, &family, &RecordWriter::new(is_named.then_some(name))?, &bar)?;
        }
        Ok(())
    })
}

fn dump_family(
    out: &mut Out,
    family: &Family,
    records: &RecordWriter,
    bar: &ProgressBar,
) -> Result<()> {
    let (mut cursor, mut count) = (family.cursor(), 0_u64);
    while let Some((key, value)) = cursor.next()? {
        records.pair(out, key, value)?;
        count += 1;
        if count.is_multiple_of(RECORDS_PER_STEP) {
            bar.inc(RECORDS_PER_STEP);
        }
    }
    bar.inc(count % RECORDS_PER_STEP);
    if count == 0 {
        records.family_alone(out)?;
    }
    Ok(())
}
