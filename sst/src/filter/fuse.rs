//! xorf's binary fuse filter, stored as its descriptor and then its fingerprints.

use xorf::{BinaryFuse8, Descriptor, DmaSerializable, Filter};

use super::part_of;
use crate::key::KeyHash;

const PART_KEYS: usize = 32 << 10;

pub(super) struct Fuse(BinaryFuse8);

impl Fuse {
    pub fn build(hashes: &mut [KeyHash]) -> Vec<Vec<u8>> {
        // Sorting lines the hashes up by part, and construction fails on duplicates.
        hashes.sort_unstable();

        let parts = hashes.len().div_ceil(PART_KEYS).max(1);
        let start = |part| hashes.partition_point(|&hash| part_of(hash, parts) < part);
        let encode = |part| {
            let mut members: Vec<u64> =
                hashes[start(part)..start(part + 1)].iter().map(|hash| hash.0).collect();
            members.dedup();
            let Ok(filter) = BinaryFuse8::try_from(members) else { return Vec::new() };
            let mut bytes = vec![0; BinaryFuse8::DESCRIPTOR_LEN];
            filter.dma_copy_descriptor_to(&mut bytes);
            bytes.extend_from_slice(filter.dma_fingerprints());
            bytes
        };
        (0..parts).map(encode).collect()
    }

    /// xorf trusts its descriptor, so this proves that no probe can leave the fingerprints.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (seed, rest) = bytes.split_first_chunk()?;
        let (lengths, fingerprints) = rest.split_first_chunk::<12>()?;
        let [segment_length, segment_length_mask, segment_count_length] =
            std::array::from_fn(|field| u32::from_le_bytes(lengths.as_chunks().0[field]));
        let reach =
            segment_length.checked_mul(2)?.checked_add(segment_count_length.max(segment_length))?;
        let sound = segment_length.is_power_of_two()
            && segment_length_mask == segment_length - 1
            && segment_count_length.is_multiple_of(segment_length)
            && reach as usize <= fingerprints.len();
        let seed = u64::from_le_bytes(*seed);
        let descriptor =
            Descriptor { seed, segment_length, segment_length_mask, segment_count_length };
        sound.then(|| Self(BinaryFuse8 { descriptor, fingerprints: fingerprints.into() }))
    }

    #[inline]
    pub fn may_contain(&self, hash: KeyHash) -> bool {
        self.0.contains(&hash.0)
    }
}
