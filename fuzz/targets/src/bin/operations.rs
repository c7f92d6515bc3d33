#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tarndb_fuzz::Target::Operations.fuzz(input));
