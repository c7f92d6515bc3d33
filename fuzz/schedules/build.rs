//! Copies the memtable's sources, with their atomics replaced by those of `src/atomic.rs`. So the
//! code explored is the code that ships, and that needs no switch for it.

use std::path::Path;
use std::{env, fs, io};

const MEMTABLE: &str = "../../engine/src/memtable";
const WORDS: &str = "../../io/src/words.rs";

fn main() -> io::Result<()> {
    let out = env::var("OUT_DIR").map_err(io::Error::other)?;
    let copy = |from: &Path, to: &Path| {
        let source = fs::read_to_string(from)?;
        let code = source.split("#[cfg(test)]").next().unwrap_or_default();
        let code = code.replace("std::sync::atomic", "crate::atomic");
        fs::write(Path::new(&out).join(to), code.replace("tarndb_io::", "crate::io::"))
    };
    fs::create_dir_all(Path::new(&out).join("memtable"))?;
    for file in fs::read_dir(MEMTABLE)? {
        let file = file?;
        copy(&file.path(), &Path::new("memtable").join(file.file_name()))?;
    }
    copy(Path::new(WORDS), Path::new("words.rs"))?;
    println!("cargo::rerun-if-changed={MEMTABLE}\ncargo::rerun-if-changed={WORDS}");
    fs::write(Path::new(&out).join("mod.rs"), "pub mod memtable;\npub mod words;\n")
}
