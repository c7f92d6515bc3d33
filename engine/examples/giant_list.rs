//! Grows one list by appends to the true [`MAX_VALUE_LEN`], across flushes and a reopen, shows that
//! one byte more is refused, reads it back whole and deletes it.
//!
//! ```text
//! cargo run --release --example giant_list [ELEMENT_BYTES]
//! ```
//!
//! It needs 2 GiB in the temporary folder, and the memory to hold the list once it is read.

use std::error::Error;
use std::time::Instant;

use indicatif::{HumanBytes, ProgressBar};
use tarndb::{Budget, Db, Durability, ErrorKind, Family, FamilyOptions, MAX_VALUE_LEN};
use tarndb::{Merge, Options};

const KEY: &str = "giant";
const BUDGET_BYTES: usize = 256 << 20;
const DEFAULT_ELEMENT_BYTES: usize = 64 << 10;

fn main() -> Result<(), Box<dyn Error>> {
    let element_bytes = match std::env::args().nth(1) {
        Some(bytes) => bytes.parse::<std::num::NonZeroUsize>()?.get(),
        None => DEFAULT_ELEMENT_BYTES,
    };
    let elements = MAX_VALUE_LEN.div_ceil(element_bytes);
    let folder = tempfile::tempdir()?;
    let open = || -> tarndb::Result<(Db, Family)> {
        let options = Options::default().budget(Budget::new(BUDGET_BYTES));
        let db = Db::open(&folder, options.durability(Durability::Process))?;
        let lists = db.family("lists", FamilyOptions::default().merge(Merge::Append))?;
        Ok((db, lists))
    };
    let mut started = Instant::now();
    let mut report = |what: String| {
        let peak = peak_memory().map(|peak| format!(", peak memory {peak}")).unwrap_or_default();
        println!("{what} ({:.1?}{peak})", started.elapsed());
        started = Instant::now();
    };

    let (mut db, mut lists) = open()?;
    let progress = ProgressBar::new(elements as u64);
    let mut buffer = Vec::new();
    for index in progress.wrap_iter(0..elements) {
        if index == elements / 2 {
            db.close()?;
            (db, lists) = open()?;
        }
        lists.merge(KEY, element(index, element_bytes, &mut buffer))?;
    }
    progress.finish_and_clear();
    report(format!("appended {MAX_VALUE_LEN} bytes in {elements} elements"));

    match lists.merge(KEY, "x") {
        Err(error) if error.kind() == ErrorKind::TooLarge => report(format!("refused: {error}")),
        other => return Err(format!("one byte more gave {other:?}").into()),
    }

    let list = lists.get(KEY)?.ok_or("the list is missing")?;
    let is_right = |(index, read)| read == element(index, element_bytes, &mut buffer);
    if list.len() != MAX_VALUE_LEN || !list.chunks(element_bytes).enumerate().all(is_right) {
        return Err("the list is not what was appended".into());
    }
    drop(list);
    report("read it back whole".to_owned());

    lists.delete(KEY)?;
    db.flush()?;
    db.wait_idle()?;
    if lists.get(KEY)?.is_some() {
        return Err("the list outlived its delete".into());
    }
    report(format!("deleted it, which leaves {} on disk", HumanBytes(db.stats()?.disk_bytes)));
    Ok(db.close()?)
}

/// The element at `index`: noise that follows from it. The last is cut to end at the limit.
fn element(index: usize, element_bytes: usize, buffer: &mut Vec<u8>) -> &[u8] {
    buffer.resize(element_bytes.min(MAX_VALUE_LEN - index * element_bytes), 0);
    fastrand::Rng::with_seed(index as u64).fill(buffer);
    buffer
}

/// The most that the process has had resident, where the system tells.
fn peak_memory() -> Option<HumanBytes> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(HumanBytes(kib.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10))
}
