//! Links liburing, which `librocksdb-sys` does only when it compiles RocksDB itself.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "rocksdb") {
        println!("cargo::rustc-link-lib=uring");
    }
}
