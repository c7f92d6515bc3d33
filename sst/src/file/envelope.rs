//! The checksum and compression around every piece of a file.
//!
//! ```text
//! envelope := payload  codec:u8  crc32:u32
//! payload  := bytes                          codec 0
//!           | varint(length)  LZ4 block      codec 1
//! ```
//!
//! The checksum is salted with the file and offset, so that sound bytes in the wrong place fail it.

use lz4_flex::block::{
    CompressTable, compress_into_with_table, decompress_into, get_maximum_output_size,
};

use crate::{Buffer, Malformed, varint};

const RAW: u8 = 0;
const LZ4: u8 = 1;

/// The bytes that an envelope adds to an uncompressed payload.
pub const OVERHEAD: usize = 5;

/// LZ4 cannot make more than this of one byte, which bounds what a length may claim.
const MAX_EXPANSION: u64 = 255;
/// Room past the end of the output that lets the decoder copy in wide steps.
const DECODER_SLACK: usize = 64;
/// Larger pieces stay as they are: trying would double their memory.
const MAX_COMPRESSED_PIECE: usize = 64 << 20;
const MAX_PIECES_SKIPPED: u32 = 16;

/// The checksum of `bytes` at the place that `salt` stands for.
#[inline]
pub fn checksum(salt: u64, bytes: &[u8]) -> u32 {
    crc32fast::hash(bytes) ^ salt as u32
}

/// Puts `bytes` in an envelope at the end of `out`, uncompressed.
pub fn seal_raw(bytes: &[u8], salt: u64, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(bytes);
    close(RAW, start, salt, out);
}

/// Puts the envelope `sealed` at the end of `out` as it is, but for its new place.
pub fn reseal(sealed: &[u8], salts: [u64; 2], out: &mut Vec<u8>) -> Result<(), Malformed> {
    let covered = verify(sealed, salts[0])?;
    out.extend_from_slice(covered);
    out.extend_from_slice(&checksum(salts[1], covered).to_le_bytes());
    Ok(())
}

fn close(codec: u8, start: usize, salt: u64, out: &mut Vec<u8>) {
    out.push(codec);
    out.extend_from_slice(&checksum(salt, &out[start..]).to_le_bytes());
}

/// Compresses pieces, and tries less and less often while that gains nothing.
#[derive(Default)]
pub struct Compressor {
    table: CompressTable,
    compressed: Vec<u8>,
    failures: u32,
    pieces_to_skip: u32,
}

impl Compressor {
    /// Puts `bytes` in an envelope at the end of `out`, compressed if that saves a sixteenth.
    pub fn seal(&mut self, bytes: &[u8], salt: u64, out: &mut Vec<u8>) {
        let Some(compressed) = self.compress(bytes) else { return seal_raw(bytes, salt, out) };
        let start = out.len();
        varint::put(out, bytes.len() as u64);
        out.extend_from_slice(compressed);
        close(LZ4, start, salt, out);
    }

    fn compress(&mut self, bytes: &[u8]) -> Option<&[u8]> {
        if self.pieces_to_skip > 0 || bytes.len() > MAX_COMPRESSED_PIECE {
            self.pieces_to_skip = self.pieces_to_skip.saturating_sub(1);
            return None;
        }
        let room = get_maximum_output_size(bytes.len()).max(self.compressed.len());
        self.compressed.resize(room, 0);
        let len = compress_into_with_table(bytes, &mut self.compressed, &mut self.table).ok()?;
        if len + bytes.len() / 16 >= bytes.len() {
            self.pieces_to_skip = (self.failures / 4).min(MAX_PIECES_SKIPPED);
            self.failures = self.failures.saturating_add(1);
            return None;
        }
        self.failures = 0;
        Some(&self.compressed[..len])
    }
}

/// The length of the envelope that `bytes` start with, found by its checksum alone.
pub fn measure(bytes: &[u8], salt: u64) -> Option<usize> {
    let (mut hasher, mut len) = (crc32fast::Hasher::new(), 0);
    bytes.split_inclusive(|byte| [RAW, LZ4].contains(byte)).find_map(|up_to_codec| {
        hasher.update(up_to_codec);
        len += up_to_codec.len();
        let checksum = hasher.clone().finalize() ^ salt as u32;
        bytes[len..].starts_with(&checksum.to_le_bytes()).then_some(len + 4)
    })
}

/// What the checksum of `sealed` covers, if it matches.
#[inline]
fn verify(sealed: &[u8], salt: u64) -> Result<&[u8], Malformed> {
    let (covered, stored) = sealed.split_last_chunk().ok_or(Malformed("a checksum is missing"))?;
    let matches = checksum(salt, covered) == u32::from_le_bytes(*stored);
    matches.then_some(covered).ok_or(Malformed("the checksum does not match"))
}

/// Verifies `sealed` and puts what it holds in `out`.
#[inline]
pub fn open(sealed: &[u8], salt: u64, out: &mut Buffer) -> Result<(), Malformed> {
    const UNDECODABLE: Malformed = Malformed("compressed bytes cannot be decoded");
    match verify(sealed, salt)?.split_last() {
        Some((&RAW, payload)) => out.reset().extend_from_slice(payload),
        Some((&LZ4, mut payload)) => {
            let len = varint::take(&mut payload).ok_or(UNDECODABLE)?;
            if len > (payload.len() as u64 * MAX_EXPANSION).min(MAX_COMPRESSED_PIECE as u64) {
                return Err(UNDECODABLE);
            }
            let len = len as usize;
            if decompress_into(payload, out.reuse(len + DECODER_SLACK)).ok() != Some(len) {
                return Err(UNDECODABLE);
            }
            out.truncate(len);
        }
        _ => return Err(Malformed("the codec is unknown")),
    }
    Ok(())
}
