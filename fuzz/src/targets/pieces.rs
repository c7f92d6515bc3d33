//! The decoders that need no file around them.

use std::collections::BTreeMap;
use std::hint::black_box;

use tarndb_sst::block::{Block, BlockBuilder};
use tarndb_sst::entry::{Entry, Frames, Kind};
use tarndb_sst::file::{Address, envelope};
use tarndb_sst::filter::{Filter, FilterKind, part_of};
use tarndb_sst::key::KeyHash;
use tarndb_sst::{Buffer, Malformed};

use crate::verdict::{Verdict, ensure, show};

pub(super) fn block(input: &[u8]) -> Verdict {
    let _ = walk(input);
    // The input's last byte is the codec.
    let sealed = [input, &envelope::checksum(0, input).to_le_bytes()].concat();
    let mut opened = Buffer::default();
    let _ = envelope::open(&sealed, 0, &mut opened).and_then(|()| walk(&opened));
    build_block(input)
}

/// Reads all that a block offers.
fn walk(bytes: &[u8]) -> Result<(), Malformed> {
    let block = Block::new(bytes)?;
    for position in 0..block.count() {
        let Ok(place) = block.place(position) else { continue };
        let _ = black_box(block.get(place.key(bytes)));
        for frame in Frames(place.entry(bytes).bytes) {
            let _ = black_box(frame.and_then(Address::of));
        }
    }
    Ok(())
}

/// Cuts `input` into entries, which must come back out of a sealed block.
fn build_block(input: &[u8]) -> Verdict {
    let mut parts = input[..input.len().min(8 << 10)].split(|&byte| byte == b';');
    let entries: BTreeMap<_, _> = std::iter::from_fn(|| parts.next().zip(parts.next())).collect();
    let (mut builder, mut sealed, mut opened) =
        (BlockBuilder::default(), vec![], Buffer::default());
    for (key, bytes) in &entries {
        builder.add(key, Entry { kind: Kind::Value, bytes });
    }
    envelope::Compressor::default().seal(builder.finish(), 7, &mut sealed);
    ensure!(envelope::open(&sealed, 7, &mut opened).is_ok(), "a sealed block does not open");
    for (key, bytes) in entries {
        let found = Block::new(&opened).and_then(|block| block.get(key));
        let is_right = found.is_ok_and(|entry| entry.is_some_and(|entry| entry.bytes == bytes));
        ensure!(is_right, "a block has lost the entry of {}", show(key));
    }
    Ok(())
}

pub(super) fn filter(input: &[u8]) -> Verdict {
    let hashes: Vec<_> =
        input.as_chunks().0.iter().map(|&word| KeyHash(u64::from_le_bytes(word))).collect();
    for kind in [FilterKind::Bloom, FilterKind::Fuse] {
        if let Ok(filter) = Filter::decode(kind, input) {
            for &hash in hashes.iter().chain(&[KeyHash(0), KeyHash(u64::MAX)]) {
                filter.prefetch(hash);
                black_box(filter.may_contain(hash));
            }
        }
        let parts = kind.build(&mut hashes.clone());
        let parts: Vec<_> = parts.iter().map(|part| Filter::decode(kind, part)).collect();
        for &hash in &hashes {
            let part = &parts[part_of(hash, parts.len())];
            let is_kept = part.as_ref().is_ok_and(|part| part.may_contain(hash));
            ensure!(is_kept, "a {kind:?} filter has lost {hash:?}");
        }
    }
    Ok(())
}
