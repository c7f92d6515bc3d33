//! What a local folder needs in order to behave like an object store.

use std::collections::BTreeSet;
use std::sync::Arc;

use object_store::local::LocalFileSystem;
use object_store::path::Path;
use tarndb_io::{Disk, ErrorKind, FileSystem, Result};

use super::connect::invalid;
use super::{Bucket, Retries};

impl Bucket {
    pub(super) fn in_folder(folder: &std::path::Path) -> Result<Self> {
        if folder.as_os_str().is_empty() {
            return Err(invalid("", "its name is empty"));
        }
        Disk::default().create_dir(folder)?;
        let failed = |cause| invalid(folder.display(), cause);
        let objects = LocalFileSystem::new_with_prefix(folder).map_err(failed)?.with_fsync(true);
        let whole = folder.canonicalize().map_err(|cause| invalid(folder.display(), cause))?;
        Ok(Self {
            location: folder.display().to_string().into(),
            identity: whole.display().to_string().into(),
            folder: Some(whole),
            retries: Retries { times: 0, ..Retries::default() },
            ..Self::new(Arc::new(objects))
        })
    }

    /// Keeps a power loss from bringing back an object whose files have been deleted since.
    pub(super) fn sync_deletes(&self, paths: &[Path]) -> Result<()> {
        let Some(root) = &self.folder else { return Ok(()) };
        let parents = paths.iter().filter_map(|path| path.as_ref().rsplit_once('/'));
        let parents: BTreeSet<_> = parents.map(|(parent, _)| root.join(parent)).collect();
        parents.iter().try_for_each(|parent| unless_missing(Disk::default().sync_dir(parent)))
    }

    /// Finds the files under `folder` that puts have begun and not finished, which listings hide.
    /// Each comes with the object that it was to become.
    pub(crate) fn unfinished_puts(&self, folder: &Path) -> Result<Vec<(Path, std::path::PathBuf)>> {
        let Some(root) = self.folder.as_ref().map(|root| root.join(folder.as_ref())) else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        for name in unless_missing(Disk::default().list(&root))? {
            match name.rsplit_once('#') {
                Some((object, _)) => found.push((folder.clone().join(object), root.join(&name))),
                None if root.join(&name).is_dir() => {
                    found.extend(self.unfinished_puts(&folder.clone().join(name))?);
                }
                None => {}
            }
        }
        Ok(found)
    }

    /// Removes a file that [`unfinished_puts`](Self::unfinished_puts) found.
    pub(crate) fn remove_unfinished(&self, file: &std::path::Path) -> Result<()> {
        unless_missing(Disk::default().remove(file))
    }
}

fn unless_missing<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        outcome => outcome,
    }
}
