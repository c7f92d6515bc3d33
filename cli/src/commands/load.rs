//! `load`. Whatever stops it, the database has gained the records up to some line and no others.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use tarndb::{Batch, Db, Family, Options};

use crate::args::DEFAULT_FAMILY;
use crate::database::family;
use crate::output::{BYTES_BAR, count, progress, tell};
use crate::records::Record;

/// About this much input makes one batch, which stays in the processor's cache.
const CHUNK_BYTES: usize = 16 << 10;
const READ_BYTES: usize = 256 << 10;

pub fn load(path: &Path, file: &Path, default: Option<&str>, options: Options) -> Result<()> {
    let name = if file == "-" { "standard input".into() } else { file.to_string_lossy() };
    let (mut input, bar) = open_input(file).with_context(|| format!("cannot read {name}"))?;
    let db = Db::open(path, options)?;
    let mut loader = Loader::new(&db, default)?;
    let loaded = loader.load(&mut input);
    db.close().context("the load is incomplete")?;
    bar.finish_and_clear();
    let records = count(loader.records, "record", "records");
    let line = loader.lines + 1;
    loaded
        .map_err(|cause| anyhow!("{name}, line {line}: {cause:#}; loaded {records} before it"))?;
    tell(format_args!("loaded {records}"));
    Ok(())
}

/// The input as UTF-8. Its start has been read, so that one that cannot be creates no database.
fn open_input(file: &Path) -> Result<(impl BufRead, ProgressBar)> {
    let (source, len, is_typed): (Box<dyn Read>, _, _) = if file == "-" {
        (Box::new(io::stdin()), 0, io::stdin().is_terminal())
    } else {
        let file = File::open(file)?;
        let len = file.metadata()?.len();
        (Box::new(file), len, false)
    };
    let bar = match len {
        _ if is_typed => ProgressBar::hidden(),
        0 => progress("{spinner} {bytes} loaded, {bytes_per_sec}", None)?,
        _ => progress(BYTES_BAR, Some(len))?,
    };
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bar.wrap_read(source));
    let mut input = BufReader::with_capacity(READ_BYTES, text);
    input.fill_buf()?;
    Ok((input, bar))
}

struct Loader<'a> {
    db: &'a Db,
    default_name: &'a str,
    /// Opened by the first record that needs it, so that a load makes no family of its own.
    default: Option<Family>,
    named: BTreeMap<String, Family>,
    batch: Batch,
    /// How much of the input has been written.
    lines: u64,
    records: u64,
}

impl<'a> Loader<'a> {
    fn new(db: &'a Db, default: Option<&'a str>) -> Result<Self> {
        Ok(Self {
            db,
            default_name: default.unwrap_or(DEFAULT_FAMILY),
            default: default.map(|name| family(db, name)).transpose()?,
            named: BTreeMap::new(),
            batch: Batch::new(),
            lines: 0,
            records: 0,
        })
    }

    fn load(&mut self, input: &mut impl BufRead) -> Result<()> {
        let mut chunk = Vec::new();
        loop {
            chunk.clear();
            input.take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
            input.read_until(b'\n', &mut chunk)?;
            if chunk.is_empty() {
                return Ok(());
            }
            // A batch fails whole, and does not say for which line.
            if self.write(&chunk).is_err() {
                chunk
                    .split_inclusive(|&byte| byte == b'\n')
                    .try_for_each(|line| self.write(line))?;
            }
        }
    }

    /// Writes the records of all lines in `chunk`, or of none.
    fn write(&mut self, chunk: &[u8]) -> Result<()> {
        self.batch.clear();
        let mut lines = 0;
        for line in str::from_utf8(chunk).context("the text is not UTF-8")?.lines() {
            lines += 1;
            let Some(record) = Record::parse(line)? else { continue };
            let family = match (record.family.as_deref(), &mut self.default) {
                (None, Some(default)) => default,
                (None, none) => none.insert(family(self.db, self.default_name)?),
                (Some(name), _) => match self.named.get(name) {
                    Some(known) => known,
                    None => self.named.entry(name.to_owned()).or_insert(family(self.db, name)?),
                },
            };
            if let Some((key, value)) = record.pair {
                self.batch.put(family, key, value);
            }
        }
        self.db.write(&self.batch)?;
        self.lines += lines;
        self.records += self.batch.len() as u64;
        Ok(())
    }
}
