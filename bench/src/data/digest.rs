//! A checksum of everything a workload read.

/// Depends on every byte, on lengths and on order. It catches mistakes, not adversaries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest(u64);

impl Digest {
    /// Adds the answer to a get.
    #[inline]
    pub fn value(&mut self, value: Option<&[u8]>) {
        self.number(value.map_or(u64::MAX, fletcher));
    }

    /// Adds an entry of a scan.
    #[inline]
    pub fn entry(&mut self, key: &[u8], value: &[u8]) {
        self.number(fletcher(key).rotate_left(17) ^ fletcher(value));
    }

    /// Adds a count, or another digest.
    #[inline]
    pub fn number(&mut self, n: u64) {
        self.0 = (self.0.rotate_left(23) ^ n).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    /// The checksum so far.
    pub fn finish(self) -> u64 {
        self.0
    }
}

/// Two running sums over words: one cycle for eight bytes.
#[inline]
fn fletcher(bytes: &[u8]) -> u64 {
    let tail = match bytes.last_chunk() {
        Some(last) => u64::from_le_bytes(*last),
        None => bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    let (mut sum, mut sum_of_sums) = (0u64, bytes.len() as u64 + 1);
    for word in bytes.as_chunks().0 {
        sum = sum.wrapping_add(u64::from_le_bytes(*word));
        sum_of_sums = sum_of_sums.wrapping_add(sum);
    }
    sum.rotate_left(32).wrapping_add(sum_of_sums).wrapping_add(tail.rotate_left(13))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(value: Option<&[u8]>) -> Digest {
        let mut digest = Digest::default();
        digest.value(value);
        digest
    }

    #[test]
    fn every_byte_counts() {
        for len in [1, 7, 8, 9, 16, 100] {
            for at in 0..len {
                let mut changed = vec![0; len];
                changed[at] = 0x80;
                assert_ne!(digest(Some(&changed)), digest(Some(&vec![0; len])));
            }
        }
    }

    #[test]
    fn an_empty_value_differs_from_none() {
        assert_ne!(digest(Some(b"")), digest(None));
    }
}
