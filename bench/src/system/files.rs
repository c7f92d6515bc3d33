//! Measuring and copying a database's folder, and moving it in and out of the page cache.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Bytes in the files under `dir`, without their holes or the space reserved past their ends.
pub fn size(dir: &Path) -> io::Result<u64> {
    let mut total = 0;
    each_file(dir, &mut |_, metadata| {
        total += metadata.len().min(metadata.blocks() * 512);
        Ok(())
    })?;
    Ok(total)
}

/// Copies a database durably, so that no write-back competes with the run that follows.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy(&entry.path(), &target)?;
        } else {
            fs::copy(entry.path(), &target)?;
            File::open(target)?.sync_all()?;
        }
    }
    Ok(())
}

/// Reads every file into the page cache, where a copy that shares extents does not put it.
pub fn cache(dir: &Path) -> io::Result<()> {
    each_file(dir, &mut |path, _| io::copy(&mut File::open(path)?, &mut io::sink()).map(drop))
}

/// Drops every file from the page cache.
pub fn evict(dir: &Path) -> io::Result<()> {
    each_file(dir, &mut |path, _| {
        let file = File::open(path)?;
        file.sync_all()?;
        #[cfg(target_os = "linux")]
        rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?;
        Ok(())
    })
}

/// Waits until the file system that holds `dir` has written all that it was given.
pub fn write_back(dir: &Path) -> io::Result<()> {
    let dir = File::open(dir)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&dir)?;
    dir.sync_all()
}

/// Skips the files that a running engine deletes meanwhile.
fn each_file(
    dir: &Path,
    visit: &mut impl FnMut(&Path, &Metadata) -> io::Result<()>,
) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        let visited = fs::metadata(&path).and_then(|metadata| {
            if metadata.is_dir() { each_file(&path, visit) } else { visit(&path, &metadata) }
        });
        match visited {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            other => other?,
        }
    }
    Ok(())
}
