//! Sorts nodes by key while looking at each key about once.

use tarndb_sst::key::{compare, head, is_whole, shared_len};

use super::arena::{Arena, Node};

/// Keys that still tie after this many rounds are compared whole.
const MAX_ROUNDS: usize = 8;
const HEAD_BYTES: usize = 7;
const FETCH_AHEAD: usize = 16;

/// The memory that sorting takes for each node.
pub const SORT_BYTES_PER_KEY: usize = size_of::<(u64, Node)>() + size_of::<Node>();

/// `nodes`, whose keys all differ, in the order of their keys.
pub fn sorted(arena: &Arena, nodes: impl Iterator<Item = Node>, count: usize) -> Vec<Node> {
    let mut ranked = Vec::with_capacity(count);
    let (mut first, mut shared) = (None, usize::MAX);
    ranked.extend(nodes.map(|node| {
        let key = arena.key(node);
        shared = shared.min(shared_len(first.get_or_insert(key), key));
        (head(key), node)
    }));
    if shared > 0 {
        rank(arena, &mut ranked, shared);
    }
    sort(arena, &mut ranked, shared, MAX_ROUNDS);
    ranked.iter().map(|&(_, node)| node).collect()
}

fn rank(arena: &Arena, ranked: &mut [(u64, Node)], skip: usize) {
    for position in 0..ranked.len() {
        if let Some(&(_, ahead)) = ranked.get(position + FETCH_AHEAD) {
            arena.prefetch_key(ahead);
        }
        ranked[position].0 = head(&arena.key(ranked[position].1)[skip..]);
    }
}

/// Sorts nodes that are ranked by their heads after the `skip` bytes that they share.
fn sort(arena: &Arena, ranked: &mut [(u64, Node)], skip: usize, rounds: usize) {
    ranked.sort_unstable_by_key(|&(head, _)| head);
    for tied in
        ranked.chunk_by_mut(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1 && !is_whole(tied[0].0))
    {
        if rounds == 0 || tied.len() == 2 {
            tied.sort_unstable_by(|a, b| compare(arena.key(a.1), arena.key(b.1)));
            continue;
        }
        let first = &arena.key(tied[0].1)[skip..];
        let shared =
            tied[1..].iter().map(|&(_, node)| shared_len(first, &arena.key(node)[skip..])).min();
        let skip = skip + shared.unwrap_or(HEAD_BYTES);
        rank(arena, tied, skip);
        sort(arena, tied, skip, rounds - 1);
    }
}
