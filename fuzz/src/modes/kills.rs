//! Kills a real process again and again, and checks what each leaves on the real disk.
//!
//! The victim prints the heads that it has been promised. Only the harness's own program can be
//! one, so this mode does not run inside another.

use std::io::{BufRead, BufReader, Write, stdout};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::time::Duration;

use tarndb::{Budget, Db, Durability, Options};

use super::threads::Race;
use crate::Tally;
use crate::dice::Dice;
use crate::ledger::{Heads, Ledger, WRITERS};
use crate::verdict::{Verdict, catching, ensure};

/// Each of them recovers from the one before, in the next durability.
const KILLS_PER_SEED: u64 = 9;

fn durability(seed: u64) -> Durability {
    [Durability::Sync, Durability::Process, Durability::None][(seed % 3) as usize]
}

pub(super) fn kills(seed: u64) -> Verdict<Tally> {
    let (mut dice, folder) = (Dice::seeded(seed), tempfile::tempdir()?);
    Ledger::open(Db::open(&folder, Options::default())?)?.db.close()?;
    let mut heads = Heads::default();
    for round in 0..KILLS_PER_SEED {
        let seed = seed.wrapping_mul(KILLS_PER_SEED).wrapping_add(round);
        let promised = run_victim(folder.path(), seed, heads, &mut dice)?;
        // Opening it for writing would leave the next victim nothing to recover.
        let ledger = Ledger::open(Db::open(&folder, Options::default().read_only(true))?)?;
        heads = ledger.check(&ledger.db.snapshot())?;
        ensure!(
            heads.iter().zip(promised).all(|(&head, promised)| head >= promised),
            "{:?} promised {promised:?}, and left {heads:?}",
            durability(seed)
        );
    }
    Ok(Tally { kills: KILLS_PER_SEED, writes: 2 * heads.iter().sum::<u64>(), ..Tally::default() })
}

/// Returns the heads that must have survived, which are at least `promised`.
fn run_victim(
    folder: &Path,
    seed: u64,
    mut promised: Heads,
    dice: &mut Dice<'_>,
) -> Verdict<Heads> {
    let mut victim = Command::new(std::env::current_exe()?)
        .args(["kills", "--seed", &seed.to_string(), "--victim"])
        .arg(folder)
        .stdout(Stdio::piped())
        .spawn()?;
    let mut lines = victim.stdout.take().into_iter().flat_map(|out| BufReader::new(out).lines());
    let mut hear = |line: std::io::Result<String>| {
        let line = line.unwrap_or_default();
        let heads = line.split(' ').map(|head| head.parse().unwrap_or(0));
        promised.iter_mut().zip(heads).for_each(|(promised, head)| *promised = head.max(*promised));
    };
    // Its first line comes before it opens the database, so some are killed while they recover.
    let most_lines = if durability(seed) == Durability::Process { 3000 } else { 30 };
    let awaited = if dice.one_in(5) { 1 } else { 2 + dice.skewed(most_lines) };
    lines.by_ref().take(awaited).for_each(&mut hear);
    std::thread::sleep(Duration::from_micros(dice.below(8000) as u64));
    victim.kill()?;
    lines.for_each(hear);
    let status = victim.wait()?;
    ensure!(status.to_string().contains("SIGKILL"), "the victim ended with {status}");
    Ok(promised)
}

/// Writes to the database in `folder` from several threads, and returns only if one fails.
pub fn be_killed(folder: &Path, seed: u64) -> Verdict {
    tell(Heads::default())?;
    let budget = Budget::new(Dice::seeded(seed).pick(&[64, 256, 2048]) << 10);
    let options = Options::default().budget(budget).durability(durability(seed));
    let ledger = Ledger::open(Db::open(folder, options)?)?;
    let heads = ledger.check(&ledger.db.snapshot())?;
    let (race, (sender, failures)) = (std::sync::Arc::new(Race::new(ledger, heads)), channel());
    for writer in 0..WRITERS {
        let (race, sender) = (race.clone(), sender.clone());
        std::thread::spawn(move || {
            sender.send(catching(|| write(&race, writer, durability(seed))))
        });
    }
    failures.recv().unwrap_or(Ok(()))
}

fn write(race: &Race, writer: usize, durability: Durability) -> Verdict {
    loop {
        race.write_next(writer)?;
        let written = race.written();
        if durability != Durability::None {
            tell(written)?;
        } else if written[writer].is_multiple_of(100) {
            race.ledger.db.sync()?;
            tell(written)?;
        }
    }
}

/// A pipe takes so short a line whole or not at all.
fn tell(heads: Heads) -> Verdict {
    let line = heads.map(|head| head.to_string()).join(" ") + "\n";
    Ok(stdout().write_all(line.as_bytes())?)
}
