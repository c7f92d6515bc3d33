//! Runs the `threads` mode under the sanitizer. The input is its seed.

#![no_main]

libfuzzer_sys::fuzz_target!(|seed: u64| {
    tarndb_fuzz::Mode::Threads.check(seed).unwrap();
});
