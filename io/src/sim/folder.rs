//! One folder: its files, the names they have now, and the names they have on the device.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;

use super::content::Content;

/// Identifies a file within its folder, whatever its name.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Inode(u64);

type Names = BTreeMap<Arc<str>, Inode>;

#[derive(Clone, Default)]
pub(super) struct File {
    pub(super) content: Content,
    pub(super) handles: usize,
    is_removed: bool,
}

impl File {
    fn takes_space(&self) -> bool {
        !self.is_removed || self.handles > 0
    }
}

/// A change to the names that reaches the device whole or not at all.
#[derive(Clone)]
enum Change {
    Link(Arc<str>, Inode),
    Unlink(Arc<str>),
    Rename { from: Arc<str>, to: Arc<str>, inode: Inode },
}

impl Change {
    /// Returns the file that lost its name.
    fn apply(&self, names: &mut Names) -> Option<Inode> {
        match self {
            Self::Link(name, inode) => names.insert(Arc::clone(name), *inode),
            Self::Unlink(name) => names.remove(name),
            Self::Rename { from, to, inode } => {
                names.remove(from);
                names.insert(Arc::clone(to), *inode)
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct Folder {
    pub(super) path: Arc<Path>,
    pub(super) shared_locks: usize,
    pub(super) is_locked_exclusively: bool,
    names: Names,
    durable_names: Names,
    unsynced: Vec<Change>,
    /// A removed file stays until the folder is synced, as a power loss could bring it back.
    files: BTreeMap<Inode, File>,
    next_inode: Inode,
}

impl Folder {
    pub(super) fn new(path: Arc<Path>) -> Self {
        Self {
            path,
            shared_locks: 0,
            is_locked_exclusively: false,
            names: Names::new(),
            durable_names: Names::new(),
            unsynced: Vec::new(),
            files: BTreeMap::new(),
            next_inode: Inode::default(),
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.keys().map(|name| &**name)
    }

    pub(super) fn find(&self, name: &str) -> io::Result<Inode> {
        self.names.get(name).copied().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    /// The file, which exists for as long as it has a name or a handle.
    pub(super) fn file(&mut self, inode: Inode) -> &mut File {
        self.files.entry(inode).or_default()
    }

    pub(super) fn used_bytes(&self) -> u64 {
        self.files
            .values()
            .filter(|file| file.takes_space())
            .map(|file| file.content.bytes().len() as u64)
            .sum()
    }

    pub(super) fn create(&mut self, name: &str) -> Inode {
        // As on the real disk, replacing a file takes two steps.
        let _ = self.remove(name);
        let inode = self.add_file();
        self.change(Change::Link(name.into(), inode));
        inode
    }

    fn add_file(&mut self) -> Inode {
        let inode = self.next_inode;
        self.next_inode.0 += 1;
        self.files.insert(inode, File::default());
        inode
    }

    pub(super) fn rename(&mut self, from: &str, to: &str) -> io::Result<()> {
        let inode = self.find(from)?;
        self.change(Change::Rename { from: from.into(), to: to.into(), inode });
        Ok(())
    }

    pub(super) fn remove(&mut self, name: &str) -> io::Result<()> {
        self.find(name)?;
        self.change(Change::Unlink(name.into()));
        Ok(())
    }

    fn change(&mut self, change: Change) {
        if let Some(inode) = change.apply(&mut self.names) {
            self.file(inode).is_removed = true;
        }
        self.unsynced.push(change);
    }

    pub(super) fn sync(&mut self) {
        for change in self.unsynced.drain(..) {
            change.apply(&mut self.durable_names);
        }
        self.files.retain(|_, file| file.takes_space());
    }

    pub(super) fn after_kill(&self) -> Self {
        let mut folder = Self { shared_locks: 0, is_locked_exclusively: false, ..self.clone() };
        folder.files.values_mut().for_each(|file| file.handles = 0);
        folder
    }

    pub(super) fn after_power_loss(&self, rng: &mut Rng) -> Self {
        let mut names = self.durable_names.clone();
        let percent_kept = [0, 50, 50, 85, 100][rng.usize(..5)];
        for change in self.unsynced.iter().filter(|_| rng.u8(..100) < percent_kept) {
            // Even if an earlier rename was lost, a file never ends up with two names.
            if let Change::Rename { inode, .. } = change {
                names.retain(|_, other| other != inode);
            }
            change.apply(&mut names);
        }
        let survivor = |inode: &Inode| {
            let content = self.files.get(inode)?.content.after_power_loss(rng);
            Some((*inode, File { content, ..File::default() }))
        };
        Self {
            files: names.values().filter_map(survivor).collect(),
            durable_names: names.clone(),
            names,
            next_inode: self.next_inode,
            ..Self::new(Arc::clone(&self.path))
        }
    }
}
