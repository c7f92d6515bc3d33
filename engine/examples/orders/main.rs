//! The life of a stream job, whose state is several times larger than its memory budget. It takes
//! checkpoints as it runs, crashes and loses its disk, is restored, and is rescaled from one task
//! to two. In the end every customer's totals are verified.
//!
//! Run it with `cargo run --release --example orders`. This file tells the story, `task.rs` takes
//! the checkpoints, and `state.rs` reads and writes.

mod progress;
mod state;
mod stream;
mod task;

use std::error::Error;
use std::path::Path;
use std::process::{self, Command};
use std::{env, fs, thread};

use indicatif::{HumanBytes, HumanCount};
use tarndb::{Budget, CheckpointStore, Db, Durability, Options};

use progress::{say, timed};
use stream::{KEY_GROUPS, expected_totals, orders};
use task::{CHECKPOINT_EVERY, Task};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const BUDGET_BYTES: usize = 32 << 20;

/// Positions in the stream. The crash comes between two checkpoints, and the rescale at one.
const CRASH_AT: u64 = 8 * CHECKPOINT_EVERY + CHECKPOINT_EVERY / 2;
const RESCALE_AT: u64 = 15 * CHECKPOINT_EVERY;
const END: u64 = 20 * CHECKPOINT_EVERY;

/// Makes this program the process that crashes. The job's folder follows it.
const CRASH_FLAG: &str = "--crash-in";

fn main() -> Result<()> {
    // The budget bounds the memory of all databases that share it. The stream can be replayed from
    // a checkpoint, so the state needs no log.
    let options = Options::default().budget(Budget::new(BUDGET_BYTES)).durability(Durability::None);
    if let Some(folder) = env::args_os().skip_while(|argument| argument != CRASH_FLAG).nth(1) {
        return run_until_crash(folder.as_ref(), options);
    }
    // The folder is removed when this goes out of scope.
    let temporary = tempfile::tempdir()?;
    let folder = temporary.path();

    say("1. One task processes orders, and saves checkpoints as it goes.");
    let mut child = Command::new(env::current_exe()?);
    let status = child.arg(CRASH_FLAG).arg(folder).current_dir(folder).status()?;
    // These are the codes of success, an error and a panic.
    assert!(!matches!(status.code(), Some(0 | 1 | 101)), "the job ended before its crash");
    fs::remove_dir_all(folder.join("first"))?;

    say(format!("\n2. Its process has died ({status}), and its disk is lost."));
    let store = open_store(folder)?;
    let whole = recover(&store, folder, options.clone())?;

    say("\n3. The job is rescaled to two tasks, each with half of the key groups.");
    let halves = rescale(whole, &store, folder, &options)?;

    say("\n4. All state is compared with what the stream adds up to.");
    verify(&halves)?;
    // Dropping a database closes it too, but only `close` can report a failure.
    halves.iter().try_for_each(|half| Ok(half.state.db.close()?))
}

/// A folder stands in for an object store. With the feature `s3`, this could be `s3://bucket/job`.
fn open_store(folder: &Path) -> Result<CheckpointStore> {
    Ok(CheckpointStore::open(folder.join("store").to_str().ok_or("the path is not UTF-8")?)?)
}

fn run_until_crash(folder: &Path, options: Options) -> Result<()> {
    let task = Task::new("whole", 0..KEY_GROUPS, Db::open(folder.join("first"), options)?)?;
    let doomed = orders(0..END).inspect(|order| {
        if order.number == CRASH_AT {
            say(format!("   Crashing at order {}.", HumanCount(CRASH_AT)));
            progress::clear();
            process::abort();
        }
    });
    task.run(doomed, &open_store(folder)?)
}

/// Restores the newest checkpoint, and goes on from the position that it holds.
fn recover(store: &CheckpointStore, folder: &Path, options: Options) -> Result<Task> {
    // A save that the crash cut short is no checkpoint, but keeps its files until it is given up.
    for unfinished in store.collect()?.unfinished {
        store.release(unfinished.id)?;
    }
    let newest = store.list()?.pop().ok_or("there is no checkpoint")?;
    let db = timed(format!("Restored {}", HumanBytes(newest.total_bytes)), || {
        Ok(store.restore(newest.id, folder.join("second"), options)?)
    })?;
    let task = Task::new("whole", 0..KEY_GROUPS, db)?;
    let position = task.state.position()?;
    say(format!("   Replaying from order {}.", HumanCount(position)));
    timed(format!("Processed {} orders", HumanCount(RESCALE_AT - position)), || {
        task.run(orders(position..RESCALE_AT), store)
    })?;
    Ok(task)
}

/// Splits the last checkpoint of `whole` between two tasks, which process the rest of the stream.
fn rescale(
    whole: Task,
    store: &CheckpointStore,
    folder: &Path,
    options: &Options,
) -> Result<[Task; 2]> {
    whole.state.db.close()?;
    let newest = store.list()?.pop().ok_or("there is no checkpoint")?;
    let half = |name, groups: std::ops::Range<u8>| {
        // Every key starts with its key group, so a task's share is one range of keys. Taking it
        // rewrites no table, and files that are still on this disk are not downloaded.
        let keys = [groups.start]..[groups.end];
        let options = options.clone().reuse_files_from(folder.join("second"));
        Task::new(
            name,
            groups,
            store.restore_range(&[newest.id], keys, folder.join(name), options)?,
        )
    };
    let halves = timed(format!("Split {}", HumanBytes(newest.total_bytes)), || {
        Ok([half("lower", 0..KEY_GROUPS / 2)?, half("upper", KEY_GROUPS / 2..KEY_GROUPS)?])
    })?;
    fs::remove_dir_all(folder.join("second"))?;

    let resume = |task: &Task| task.run(orders(task.state.position()?..END), store);
    timed(format!("Processed {} orders", HumanCount(END - RESCALE_AT)), || {
        thread::scope(|scope| {
            let upper = scope.spawn(|| resume(&halves[1]));
            resume(&halves[0]).and(upper.join().map_err(|_| "a task panicked")?)
        })
    })?;
    Ok(halves)
}

fn verify(tasks: &[Task]) -> Result<()> {
    let expected = expected_totals(END);
    let customers = expected.iter().filter(|totals| totals.orders > 0).count() as u64;
    let what =
        format!("Verified {} orders of {} customers", HumanCount(END), HumanCount(customers));
    let state_bytes: u64 =
        timed(what, || tasks.iter().map(|task| task.state.verify(&expected)).sum())?;
    say(format!(
        "   The state is {}, {:.1} times the budget of {}. The engine uses {} of memory.",
        HumanBytes(state_bytes),
        state_bytes as f64 / BUDGET_BYTES as f64,
        HumanBytes(BUDGET_BYTES as u64),
        HumanBytes(tasks[0].state.db.stats()?.memory.used as u64),
    ));
    Ok(())
}
