//! Reserved address space, read and written as atomic words.
//!
//! Memtables and the cache are built on it. A reservation costs no memory until a page is touched,
//! so they can grow without moving, and readers need no lock to follow an offset. Because every
//! word is atomic, a reader may copy bytes that a writer is replacing, and find out afterwards.

#![allow(unsafe_code)]

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};

use crate::{Error, ErrorKind, Result};

/// The size of a huge page, to which the first word is aligned.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Asks the processor to fetch `item`, all of its cache lines at once.
#[inline(always)]
pub fn prefetch<T>(item: &T) {
    for offset in (0..size_of::<T>()).step_by(64) {
        prefetch_line(std::ptr::from_ref(item).cast::<i8>().wrapping_add(offset));
    }
}

#[inline(always)]
fn prefetch_line(_address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it faults on no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the instruction is only a hint, and faults on no address.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

/// A run of atomic words, all zero at first.
#[derive(Debug)]
pub struct Words {
    map: MmapRaw,
    padding_bytes: usize,
    len: usize,
}

impl Words {
    /// Reserves `len` words.
    pub fn reserve(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(8).saturating_add(HUGE_PAGE_BYTES);
        let map = MmapOptions::new().len(bytes).no_reserve_swap().map_anon().map_err(|cause| {
            Error::new(
                ErrorKind::Io,
                format_args!("cannot reserve {bytes} bytes of memory: {cause}"),
            )
        })?;
        let padding_bytes = map.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
        let words = Self { map: map.into(), padding_bytes, len };
        // Where huge pages are the system's default, a touched word would cost 2 MiB uncounted.
        #[cfg(target_os = "linux")]
        let _ = words.map.advise(memmap2::Advice::NoHugePage);
        Ok(words)
    }

    /// Backs the words from `start` on with huge pages where the system has them. That saves
    /// most address translations, and memory is then taken [`HUGE_PAGE_BYTES`] at a time.
    pub fn use_huge_pages(&self, start: usize) {
        #[cfg(target_os = "linux")]
        if start < self.len {
            let (offset, len) = (self.padding_bytes + start * 8, (self.len - start) * 8);
            let _ = self.map.advise_range(memmap2::Advice::HugePage, offset, len);
        }
    }

    /// Takes the memory of `range` now, in one call instead of a fault for each page.
    pub fn populate(&self, range: Range<usize>) {
        #[cfg(target_os = "linux")]
        if range.len() > 1024 && range.end <= self.len {
            let (offset, len) = (self.padding_bytes + range.start * 8, range.len() * 8);
            let _ = self.map.advise_range(memmap2::Advice::PopulateWrite, offset, len);
        }
    }

    /// Returns the whole pages within `range` to the system. Each of their words then reads as
    /// zero or as before.
    pub fn release(&self, range: Range<usize>) {
        const LARGEST_PAGE_WORDS: usize = (64 << 10) / 8;
        let start = range.start.next_multiple_of(LARGEST_PAGE_WORDS);
        let end = range.end.min(self.len) / LARGEST_PAGE_WORDS * LARGEST_PAGE_WORDS;
        if start < end {
            let (offset, len) = (self.padding_bytes + start * 8, (end - start) * 8);
            // SAFETY: the range lies in the mapping, and to the atomic words this is a store of
            // zero. Callers of `bytes` promise that their words are not released.
            let _ =
                unsafe { self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, len) };
        }
    }

    /// Stores `bytes` from word `at` on, padding the last word with zeros.
    #[inline]
    pub fn store(&self, at: usize, bytes: &[u8]) {
        let words = &self[at..at + bytes.len().div_ceil(8)];
        let (whole, rest) = bytes.as_chunks::<8>();
        for (word, chunk) in words.iter().zip(whole) {
            word.store(u64::from_ne_bytes(*chunk), Relaxed);
        }
        if !rest.is_empty() {
            words[whole.len()].store(last_word(bytes), Relaxed);
        }
    }

    /// Stores `bytes` behind the `len` bytes that start at word `at`.
    #[inline]
    pub fn extend(&self, at: usize, len: usize, bytes: &[u8]) {
        let (at, used) = (at + len / 8, len % 8);
        if used == 0 {
            return self.store(at, bytes);
        }
        let (first, rest) = bytes.split_at(bytes.len().min(8 - used));
        self[at].store(
            self[at].load(Relaxed) | (last_word(first).to_le() << (8 * used)).to_le(),
            Relaxed,
        );
        self.store(at + 1, rest);
    }

    /// Whether the words from `at` on hold what [`store`](Self::store) would make of `bytes`.
    #[inline]
    pub fn holds(&self, at: usize, bytes: &[u8]) -> bool {
        let Some(words) = self.get(at..at + bytes.len().div_ceil(8)) else { return false };
        let (whole, rest) = bytes.as_chunks::<8>();
        words
            .iter()
            .zip(whole)
            .all(|(word, chunk)| word.load(Relaxed) == u64::from_ne_bytes(*chunk))
            && (rest.is_empty() || words[whole.len()].load(Relaxed) == last_word(bytes))
    }

    /// Appends to `out` the `len` bytes that start at word `at`.
    #[inline]
    pub fn load(&self, at: usize, len: usize, out: &mut Vec<u8>) {
        let words = &self[at..at + len.div_ceil(8)];
        out.reserve(words.len() * 8);
        let (spare, _) = out.spare_capacity_mut().as_chunks_mut::<8>();
        for (chunk, word) in spare.iter_mut().zip(words) {
            chunk.write_copy_of_slice(&word.load(Relaxed).to_ne_bytes());
        }
        // SAFETY: the reserved room took every word, and they hold at least `len` bytes.
        unsafe { out.set_len(out.len() + len) };
    }

    /// Lends the `len` bytes that start at word `at`.
    ///
    /// # Safety
    ///
    /// Every store to their words must have happened before this call, and none may be stored to
    /// or released while the result lives.
    #[inline]
    pub unsafe fn bytes(&self, at: usize, len: usize) -> &[u8] {
        let words = &self[at..at + len.div_ceil(8)];
        // SAFETY: the words span `len` initialized bytes, which the caller keeps unchanged.
        unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), len) }
    }
}

/// The bytes past the last multiple of eight, of which there must be some, padded to a word.
#[inline]
fn last_word(bytes: &[u8]) -> u64 {
    let value = match bytes.last_chunk::<8>() {
        Some(chunk) => u64::from_le_bytes(*chunk) >> (64 - 8 * (bytes.len() % 8)),
        None => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    value.to_le()
}

impl Deref for Words {
    type Target = [AtomicU64];

    #[inline]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the private mapping holds `len` aligned, initialized words behind its padding,
        // lives as long as `self`, and is only ever written through these atomics.
        unsafe {
            std::slice::from_raw_parts(
                self.map.as_mut_ptr().add(self.padding_bytes).cast(),
                self.len,
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_of_any_length_come_back_whole() {
        let words = Words::reserve(16).unwrap();
        let bytes: Vec<u8> = (1..=40).collect();
        for len in 0..=bytes.len() {
            for split in 0..=len {
                words.store(1, &bytes[..split]);
                words.extend(1, split, &bytes[split..len]);
                let mut out = vec![9];
                words.load(1, len, &mut out);
                assert_eq!(out[1..], bytes[..len]);
                assert!(words.holds(1, &bytes[..len]));
                assert_eq!(words.holds(1, &vec![0; len]), len == 0);
            }
        }
    }
}
