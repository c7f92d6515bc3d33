//! Makes a database of checkpoints in a store: by downloading their files, or by referring to them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use tarndb_io::{Error, ErrorKind, Result, WriteFile};
use tarndb_remote::{FarFile, Lease, Object, SharedFile, Token, block_on};
use tarndb_sst::key::KeyRange;

use super::combine::{Source, combine};
use super::{CheckpointStore, Rebuild, Site, manifest_of};
use crate::manifest::{FileEntry, Home, Manifest};
use crate::remote::Remote;
use crate::{Db, Options};

impl CheckpointStore {
    pub(super) fn plan(&self, ids: &[Token], range: KeyRange) -> Result<Rebuild> {
        let source = |(id, contents)| {
            let name = format!("checkpoint {id}");
            Ok(Source { manifest: manifest_of(&contents, &name)?, name })
        };
        let contents = block_on(self.store.contents(ids))?;
        Rebuild::of(ids.iter().zip(contents).map(source).collect::<Result<_>>()?, range)
    }

    pub(super) fn rebuild(
        &self,
        ids: &[Token],
        range: KeyRange,
        path: &Path,
        options: Options,
    ) -> Result<Db> {
        let rebuild = self.plan(ids, range)?;
        match options.remote.clone() {
            Some(remote) => {
                self.refer(ids, &rebuild, &remote, Site::claim(path, options, [].iter())?)
            }
            None => {
                self.download(ids, &rebuild, Site::claim(path, options, rebuild.files().iter())?)
            }
        }
    }

    fn download(&self, ids: &[Token], rebuild: &Rebuild, site: Site) -> Result<Db> {
        let mut objects = Vec::new();
        for object in rebuild.entries().filter_map(FileEntry::object) {
            self.transfer.check()?;
            if !reuse(&site, &object.file)? {
                objects.push(object);
            }
        }
        let budget = &site.opening.budget;
        let transfer = self.transfer.within(budget.memory(), budget.limit_bytes());
        let mut open: BTreeMap<usize, (Arc<dyn WriteFile>, u64)> = BTreeMap::new();
        let download = self.store.bucket().download(&objects, &transfer, |index, offset, bytes| {
            let Object { file: shared, .. } = &objects[index];
            let (file, written) = match open.remove(&index) {
                Some(open) => open,
                None => (site.folder().env().fs.create(&site.path_of(shared))?, 0),
            };
            let len = bytes.len() as u64;
            file.write_at(offset, &bytes)?;
            file.write_back(offset, len);
            open.extend((written + len < shared.size).then_some((index, (file, written + len))));
            Ok(())
        });
        block_on(self.store.while_pinned(ids, &objects, download))?;
        // By now the device has written most of them, which it did while others were on their way.
        for object in &objects {
            site.folder().env().fs.reopen(&site.path_of(&object.file))?.sync()?;
        }
        let manifest = combine(rebuild, &site.opening, None)?.manifest();
        site.open(manifest, None)
    }

    fn refer(&self, ids: &[Token], rebuild: &Rebuild, remote: &Remote, site: Site) -> Result<Db> {
        let (here, home) = (self.store.bucket(), remote.store.store.bucket());
        if !here.is_same_as(home) {
            let (here, home) = (here.location(), home.location());
            let message = format!(
                "a remote database shares its checkpoint's files, so its store must be {here} and not {home}"
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let is_unused =
            |published: Option<_>| published.map_or(Ok(()), |_| Err(remote.name_is_taken()));
        let lease = Arc::new(block_on(remote.own_store().claim(&remote.name, is_unused))?.0);
        let opened = self.refer_under(&lease, ids, rebuild, site);
        opened.or_else(|error| block_on(async { Err(lease.withdraw(error).await) }))
    }

    fn refer_under(
        &self,
        lease: &Arc<Lease>,
        ids: &[Token],
        rebuild: &Rebuild,
        site: Site,
    ) -> Result<Db> {
        // Two sources may have two copies of one file. Each is read, and one is kept.
        let sources = rebuild.sources.iter().flat_map(|source| source.manifest.objects());
        block_on(lease.share(ids, &sources.collect::<Vec<_>>()))?;
        let reach = |object| FarFile::direct(object, lease.store().bucket());
        let manifest = combine(rebuild, &site.opening, Some(&reach))?.manifest();
        let home = Some(Home { name: lease.name().to_owned(), is_published: true });
        site.open(Manifest { home, ..manifest }, Some(lease.clone()))
    }
}

/// Takes `file` from the local disk, and says whether a sound copy was there.
fn reuse(site: &Site, file: &SharedFile) -> Result<bool> {
    let (fs, to) = (&site.folder().env().fs, site.path_of(file));
    let is_sound = |path: &Path| fs.open(path).and_then(|copy| file.verify(&*copy)).is_ok();
    if !(site.has(file) && is_sound(&to)) {
        let mut copies = site.opening.options.reuse.iter().map(|folder| folder.join(&file.name));
        // A database that is running may remove the file at any moment.
        if !copies.any(|copy| is_sound(&copy) && site.link(&copy, file).is_ok()) {
            return Ok(false);
        }
    }
    fs.reopen(&to)?.sync().map(|()| true)
}
