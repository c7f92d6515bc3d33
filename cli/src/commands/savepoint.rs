//! `savepoint export` and `savepoint import`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{HumanBytes, ProgressBar};
use tarndb::{Db, ErrorKind, Options};

use crate::database::open_to_read;
use crate::interrupt::{self, Interruptible};
use crate::output::{BYTES_BAR, count, print, progress, tell};
use crate::replace::replace;

pub fn export(path: &Path, file: &Path, options: Options) -> Result<()> {
    ensure!(
        file != "-" || !io::stdout().is_terminal(),
        "a savepoint is not text: name a file, or redirect the output"
    );
    let db = open_to_read(path, options)?;
    interrupt::catch()?;
    let bar = progress("{spinner} {bytes} exported, {bytes_per_sec}", None)?;
    let mut keys = 0;
    let mut write = |out: &mut dyn Write| {
        keys = db.export_savepoint(Interruptible(bar.wrap_write(out)))?;
        Ok(())
    };
    if file == "-" { print(|out| write(out)) } else { replace(file, |mut out| write(&mut out)) }?;
    bar.finish_and_clear();
    tell(format_args!("exported {} in {}", count(keys, "key", "keys"), HumanBytes(bar.position())));
    Ok(())
}

pub fn import(file: &Path, path: &Path, options: Options) -> Result<()> {
    let name = if file == "-" { "standard input".into() } else { file.to_string_lossy() };
    let (input, bar) = open_input(file).with_context(|| format!("cannot read {name}"))?;
    interrupt::catch()?;
    let (db, before) = match Db::open(path, options.clone().create_if_missing(false)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let before = Before::note(path);
            (Db::open(path, options)?, Some(before?))
        }
        opened => (opened?, None),
    };
    let imported = db.import_savepoint(Interruptible(input));
    let closed = db.close();
    bar.finish_and_clear();
    let imported = imported.and_then(|keys| closed.map(|()| keys));
    if let Some(Err(error)) = before.filter(|_| imported.is_err()).map(Before::bring_back) {
        tell(format_args!("tarndb: cannot clear {}: {error}", path.display()));
    }
    let keys = imported.with_context(|| format!("cannot import {name}"))?;
    tell(format_args!("imported {}", count(keys, "key", "keys")));
    Ok(())
}

/// Its start has been read, so that one that cannot be creates no database.
fn open_input(file: &Path) -> Result<(impl Read, ProgressBar)> {
    let (source, len): (Box<dyn Read>, _) = if file == "-" {
        ensure!(!io::stdin().is_terminal(), "it is a terminal, and a savepoint is not text");
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(file)?;
        let len = file.metadata()?.len();
        (Box::new(file), len)
    };
    let bar = match len {
        0 => progress("{spinner} {bytes} imported, {bytes_per_sec}", None)?,
        _ => progress(BYTES_BAR, Some(len))?,
    };
    let mut input = BufReader::new(bar.wrap_read(source));
    input.fill_buf()?;
    Ok((input, bar))
}

/// A folder as it was before a database was made in it.
struct Before<'a> {
    folder: &'a Path,
    files: BTreeSet<PathBuf>,
    /// Those of the folder and its parents that were not there, innermost first.
    missing: Vec<&'a Path>,
}

impl<'a> Before<'a> {
    fn note(folder: &'a Path) -> io::Result<Self> {
        let is_missing = |path: &&Path| *path != "" && !path.exists();
        let missing: Vec<_> = folder.ancestors().take_while(is_missing).collect();
        let files = if missing.is_empty() { files_in(folder)? } else { BTreeSet::new() };
        Ok(Self { folder, files, missing })
    }

    fn bring_back(self) -> io::Result<()> {
        files_in(self.folder)?.difference(&self.files).try_for_each(fs::remove_file)?;
        self.missing.iter().try_for_each(fs::remove_dir)
    }
}

fn files_in(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}
