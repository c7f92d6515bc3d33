//! Measures what the size guard costs an ordinary append. A custom operator's operands take the same
//! path without it, so they are the baseline.
//!
//! ```text
//! cargo run --release --example append_guard
//! ```

use std::time::Instant;

use tarndb::{Budget, Db, Durability, FamilyOptions, Merge, Options, Result};

const LIMIT: usize = 16 << 20;
const LISTS: u64 = 20_000;
const APPENDS: u64 = 16 * LISTS;
const ROUNDS: usize = 41;

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let unguarded = Merge::custom("join", |_, _, operands| operands.concat());
    let cases = [
        ("no guard", unguarded, 0),
        ("guard", Merge::Append, 0),
        ("guard, beside a list at 90% of the limit", Merge::Append, LIMIT / 10 * 9),
        ("guard, beside a list at the limit", Merge::Append, LIMIT),
    ];
    let mut times = vec![Vec::new(); cases.len()];
    for _ in 0..ROUNDS {
        for ((_, merge, giant_bytes), times) in cases.iter().zip(&mut times) {
            let options = Options::default().budget(Budget::new(2 << 30));
            let folder = tempfile::tempdir()?;
            let db = Db::open(&folder, options.durability(Durability::None))?;
            times.push(nanoseconds_per_append(&db, merge.clone(), *giant_bytes)?);
        }
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    for ((name, ..), own) in cases.iter().zip(&times) {
        let (median, baseline) = (own[ROUNDS / 2], times[0][ROUNDS / 2]);
        println!("{name}: {median:.1} ns, {:+.1}%", 100.0 * (median / baseline - 1.0));
    }
    Ok(())
}

fn nanoseconds_per_append(db: &Db, merge: Merge, giant_bytes: usize) -> Result<f64> {
    let lists = db.family("lists", FamilyOptions::default().merge(merge).max_value_len(LIMIT))?;
    // Every case writes as much, and ends with a small memtable, which sizes the next one.
    db.family("ballast", FamilyOptions::default())?.put("rest", vec![0; LIMIT - giant_bytes])?;
    lists.merge("giant", vec![0; giant_bytes])?;
    db.flush()?;
    lists.merge("small", "")?;
    db.flush()?;
    let (mut rng, start) = (fastrand::Rng::with_seed(1), Instant::now());
    for _ in 0..APPENDS {
        lists.merge(u128::from(rng.u64(..LISTS)).to_be_bytes(), [7; 32])?;
    }
    let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / APPENDS as f64;
    db.drop_family("lists").map(|()| nanoseconds)
}
