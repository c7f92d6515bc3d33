//! A memtable's keys in order: a B+ tree that cursors bring up to date when they need it.
//!
//! Writes never touch it, so a family that is not scanned pays nothing for order. Each page holds
//! the prefix that its keys share and their heads after it; keys are fetched only where heads tie.

#![expect(clippy::vec_box, reason = "pages are large, and a split would move them")]

use std::cmp::Ordering;

use smallvec::SmallVec;
use tarndb_io::{Charge, Memory, prefetch};
use tarndb_sst::key::{Direction, Key, compare, head, is_whole, shared_len, strip};

use super::arena::{Arena, FIRST_WORD, Node};
use super::sort::sorted;

const PAGE_KEYS: usize = 64;
/// A tree that is built at once leaves room for the keys to come.
const BUILT_PAGE_KEYS: usize = 48;

/// Consecutive nodes, in the order of a walk.
pub type Stretch = SmallVec<[Node; PAGE_KEYS]>;

pub struct Order {
    root: Box<Page>,
    keys: usize,
    pages: usize,
    /// The tree has the nodes that lie before this word.
    words: usize,
    charge: Charge,
}

/// A leaf, or else a branch, whose keys are the first ones of all its children but the first.
#[derive(Default)]

struct Page {
    prefix: Key,
    children: Vec<Box<Page>>,
    heads: SmallVec<[u64; PAGE_KEYS]>,
    nodes: Stretch,
}

impl Order {
    pub fn new(memory: &Memory) -> Self {
        Self {
            root: Box::default(),
            keys: 0,
            pages: 1,
            words: FIRST_WORD,
            charge: memory.charge(0),
        }
    }

    /// Whether the tree has the nodes that lie before word `words`.
    #[inline]
    pub fn reaches(&self, words: usize) -> bool {
        self.words >= words
    }

    /// Whether it has any keys.
    pub fn is_kept(&self) -> bool {
        self.keys > 0
    }

    /// Takes in the nodes before word `words`, which makes `keys` of them.
    pub fn catch_up(&mut self, arena: &Arena, words: usize, keys: usize) {
        if self.reaches(words) {
            return;
        }
        if keys > 2 * self.keys + PAGE_KEYS {
            *self.root = Page::default();

            self.build(arena, &sorted(arena, words, keys, self.charge.memory()));
        } else {
            arena.nodes(self.words..words).for_each(|node| self.insert(arena, node));
        }
        (self.words, self.keys) = (words, keys);
        self.charge.set(self.pages.next_multiple_of(8) * size_of::<Page>());
    }

    fn build(&mut self, arena: &Arena, nodes: &[Node]) {
        let leaves = nodes
            .chunks(BUILT_PAGE_KEYS)
            .map(|nodes| (nodes[0], Page::new(arena, nodes.into(), Vec::new())));
        let mut level: Vec<(Node, Box<Page>)> = leaves.collect();
        self.pages = level.len();
        while level.len() > 1 {
            let mut below = level.into_iter();
            let branch = || {
                let (firsts, children): (Vec<_>, _) = below.by_ref().take(BUILT_PAGE_KEYS).unzip();
                firsts
                    .split_first()
                    .map(|(&first, rest)| (first, Page::new(arena, rest.into(), children)))
            };
            level = std::iter::from_fn(branch).collect();
            self.pages += level.len();
        }
        self.root = level.pop().map(|(_, root)| root).unwrap_or_default();
    }

    fn insert(&mut self, arena: &Arena, node: Node) {
        if let Some((first, right)) =
            self.root.insert(arena, node, arena.key(node), &mut self.pages)
        {
            let left = std::mem::take(&mut self.root);
            self.root = Page::new(arena, [first][..].into(), vec![left, right]);
            self.pages += 1;
        }
    }

    /// Puts some of the nodes just beyond a gap into `out`, and none only if there are none. The
    /// gap is before `key`, or after it if `inclusive`; `None` is past all keys.
    #[inline]
    pub fn stretch(
        &self,
        arena: &Arena,
        key: Option<&[u8]>,
        inclusive: bool,
        direction: Direction,
        out: &mut Stretch,
    ) {
        out.clear();
        self.root.stretch(arena, key, inclusive, direction, out);
    }
}

impl Page {
    fn new(arena: &Arena, nodes: Stretch, children: Vec<Box<Self>>) -> Box<Self> {
        let mut page = Box::new(Self { nodes, children, ..Self::default() });
        page.take_heads(arena);
        page
    }

    fn take_heads(&mut self, arena: &Arena) {
        let (Some(&first), Some(&last)) = (self.nodes.first(), self.nodes.last()) else { return };
        self.nodes.iter().for_each(|&node| arena.prefetch_key(node));
        let shared = shared_len(arena.key(first), arena.key(last));
        self.prefix = Key::from_slice(&arena.key(first)[..shared]);
        self.heads = self.nodes.iter().map(|&node| head(&arena.key(node)[shared..])).collect();
    }

    /// How many of the page's keys are below `key`, or at most `key` if `inclusive`.
    #[inline]
    fn rank(&self, arena: &Arena, key: &[u8], inclusive: bool) -> usize {
        let rest = match strip(key, &self.prefix) {
            Ok(rest) => rest,
            Err(Ordering::Less) => return 0,
            Err(_) => return self.nodes.len(),
        };
        let wanted = head(rest);
        // One head from each cache line, and then one line: a binary search would wait for each.
        let is_below = |&&head: &&u64| head < wanted;
        let passed = 8 * self.heads.iter().skip(7).step_by(8).filter(is_below).count();
        let below = passed + self.heads[passed..].iter().take(7).filter(is_below).count();
        let tied = self.heads[below..].iter().take_while(|&&head| head == wanted).count();
        let counts = |&node: &Node| {
            let order =
                if is_whole(wanted) { Ordering::Equal } else { compare(arena.key(node), key) };
            order.is_lt() || inclusive && order.is_eq()
        };
        below + self.nodes[below..below + tied].partition_point(counts)
    }

    /// Adds `node`. If the page splits, returns its right half and the first key under that.
    fn insert(
        &mut self,
        arena: &Arena,
        mut node: Node,
        key: &[u8],
        pages: &mut usize,
    ) -> Option<(Node, Box<Self>)> {
        prefetch(self);
        let position = self.rank(arena, key, true);
        if let Some(child) = self.children.get_mut(position) {
            let (first, right) = child.insert(arena, node, key, pages)?;
            self.children.insert(position + 1, right);
            node = first;
        }
        let key = arena.key(node);
        self.nodes.insert(position, node);
        if shared_len(key, &self.prefix) == self.prefix.len() {
            self.heads.insert(position, head(&key[self.prefix.len()..]));
        } else {
            self.take_heads(arena);
        }
        (self.nodes.len() == PAGE_KEYS).then(|| {
            *pages += 1;
            self.split(arena)
        })
    }

    fn split(&mut self, arena: &Arena) -> (Node, Box<Self>) {
        const HALF: usize = PAGE_KEYS / 2;
        let is_branch = !self.children.is_empty();
        let (first, moved) = (self.nodes[HALF], HALF + usize::from(is_branch));
        let mut right = Box::new(Self {
            prefix: self.prefix.clone(),
            children: if is_branch { self.children.split_off(moved) } else { Vec::new() },
            heads: SmallVec::from_slice(&self.heads[moved..]),
            nodes: SmallVec::from_slice(&self.nodes[moved..]),
        });
        self.heads.truncate(HALF);
        self.nodes.truncate(HALF);
        for half in [self, &mut right] {
            if half.heads.array_windows().any(|[a, b]| a == b) {
                half.take_heads(arena);
            }
        }
        (first, right)
    }

    fn stretch(
        &self,
        arena: &Arena,
        key: Option<&[u8]>,
        inclusive: bool,
        direction: Direction,
        out: &mut Stretch,
    ) {
        let is_leaf = self.children.is_empty();
        let inclusive_here = inclusive || !is_leaf && direction == Direction::Forward;
        let mut position =
            key.map_or(self.nodes.len(), |key| self.rank(arena, key, inclusive_here));
        match direction {
            Direction::Forward if is_leaf => out.extend_from_slice(&self.nodes[position..]),
            Direction::Backward if is_leaf => {
                out.extend(self.nodes[..position].iter().rev().copied())
            }
            _ => {}
        }
        while let Some(child) = self.children.get(position).filter(|_| out.is_empty()) {
            child.stretch(arena, key, inclusive, direction, out);
            position = direction.after(position);
        }
    }
}
