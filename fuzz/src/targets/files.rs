//! Edits a file of a sound database as an input says, and seals it again, so that the edits get
//! past the checksums to the decoders and to all that trusts what they decode.

use tarndb_sst::file::{FileId, FileKind, envelope, header};
use tarndb_sst::varint;

use super::fixture::{File, Fixture};
use crate::dice::Dice;
use crate::verdict::{Verdict, ensure};

const CHECKSUM_BYTES: usize = 4;
const MAX_EDITS: usize = 32;
const LOG_MARK_OFFSET: usize = 32;
const LOG_RECORDS_OFFSET: usize = 64;

/// Runs the fixture with what `change` makes of a file of one of `kinds`.
fn with_file(
    input: &[u8],
    kinds: &[FileKind],
    change: impl FnOnce(&File, &mut Dice<'_>) -> Vec<u8>,
) -> Verdict {
    let (fixture, mut dice) = (Fixture::get()?, Dice::Given(input));
    let files: Vec<_> = fixture.files.iter().filter(|file| kinds.contains(&file.kind)).collect();
    ensure!(!files.is_empty(), "the fixture has no file of {kinds:?}");
    let file = dice.pick(&files);
    fixture.exercise(file, change(file, &mut dice))
}

pub(super) fn table(input: &[u8]) -> Verdict {
    with_file(input, &[FileKind::Tables, FileKind::Values], |file, dice| {
        // Other pieces know where this one lies, so it must keep its length.
        let piece = file.envelopes[dice.below(file.envelopes.len())].clone();
        let covered = &file.bytes[piece.start..piece.end - CHECKSUM_BYTES];
        let (payload, codec) = covered.split_at(covered.len() - 1);
        let codec = dice.maybe(32, |dice| dice.below(3) as u8).unwrap_or(codec[0]);
        let mut edited = edit(payload, dice);
        edited.resize(payload.len(), 0);
        edited.push(codec);
        edited.extend(checksum(file.id, piece.start, &edited));
        [&file.bytes[..piece.start], &edited, &file.bytes[piece.end..]].concat()
    })
}

pub(super) fn manifest(input: &[u8]) -> Verdict {
    with_file(input, &[FileKind::Manifest], |file, dice| {
        let (start, sealed) = file.bytes.split_at(header::LEN);
        let payload = edit(&sealed[..sealed.len() - envelope::OVERHEAD], dice);
        let mut bytes = start.to_vec();
        envelope::seal_raw(&payload, file.id.salt(header::LEN as u64), &mut bytes);
        bytes
    })
}

pub(super) fn log(input: &[u8]) -> Verdict {
    with_file(input, &[FileKind::Log], |file, dice| {
        let (start, records) = file.bytes.split_at(LOG_RECORDS_OFFSET);
        let mut bytes = start.to_vec();
        if let Some(synced_len) = dice.maybe(8, |dice| number(dice).to_le_bytes()) {
            let mark = [&synced_len[..], &checksum(file.id, LOG_MARK_OFFSET, &synced_len)].concat();
            bytes[LOG_MARK_OFFSET..][..mark.len()].copy_from_slice(&mark);
        }
        let mut records = split_records(records);
        let chosen = dice.below(records.len());
        let (time, ops) = &mut records[chosen];
        *time = dice.maybe(8, number).unwrap_or(*time);
        let claimed_len = dice.maybe(16, number);
        *ops = edit(ops, dice);
        for (position, (time, ops)) in records.iter().enumerate() {
            let mut record = Vec::new();
            let len = claimed_len.filter(|_| position == chosen).unwrap_or(ops.len() as u64);
            [len, *time].into_iter().for_each(|field| varint::put(&mut record, field));
            record.extend(ops);
            bytes.extend(checksum(file.id, bytes.len(), &record));
            bytes.extend(record);
        }
        bytes
    })
}

/// The time and the changes of each record.
fn split_records(mut bytes: &[u8]) -> Vec<(u64, Vec<u8>)> {
    let take = || {
        bytes = bytes.get(CHECKSUM_BYTES..)?;
        let (len, time) =
            (varint::take(&mut bytes).filter(|&len| len > 0)?, varint::take(&mut bytes)?);
        Some((time, varint::take_bytes(&mut bytes, len)?.to_vec()))
    };
    std::iter::from_fn(take).collect()
}

fn checksum(id: FileId, offset: usize, bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    envelope::checksum(id.salt(offset as u64), bytes).to_le_bytes()
}

/// A number just beside a power of two, where lengths and sums go wrong.
fn number(dice: &mut Dice<'_>) -> u64 {
    1_u64.unbounded_shl(dice.within(0..=64) as u32).wrapping_sub(dice.below(3) as u64)
}

/// Edits `bytes` until the dice are spent.
fn edit(bytes: &[u8], dice: &mut Dice<'_>) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..MAX_EDITS {
        if dice.is_spent() || bytes.is_empty() {
            break;
        }
        let at = dice.below(bytes.len());
        let (replaced, new) = match dice.below(8) {
            0..3 => (1, dice.bytes(1)),
            3 => (1, vec![bytes[at].wrapping_add(dice.pick(&[1, u8::MAX]))]),
            // Most fields are varints, and one that is replaced whole leaves the others readable.
            4 | 5 => {
                let mut new = Vec::new();
                varint::put(&mut new, number(dice));
                (1 + bytes[at..].iter().take_while(|&&byte| byte >= 0x80).count(), new)
            }
            6 => {
                let (replaced, len) = (dice.below(16), dice.below(16));
                (replaced, dice.bytes(len))
            }
            _ => {
                let (from, len) = (dice.below(bytes.len()), dice.below(64));
                (dice.pick(&[len, 0]), bytes[from..].iter().take(len).copied().collect())
            }
        };
        bytes.splice(at..bytes.len().min(at + replaced), new);
    }
    bytes
}
