//! Real threads: writers, readers of every kind, background work, and a close in their midst.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{scope, sleep, yield_now};
use std::time::Duration;

use tarndb::{Budget, Db, Durability, Env, ErrorKind, FamilyOptions, Options, Result};
use tarndb_io::sim::SimDisk;

use crate::Tally;
use crate::dice::Dice;
use crate::ledger::{
    CELLS, Heads, Ledger, WRITERS, cell_key, check_cells, head_key, heads_in, last_in_cell,
    number_in,
};
use crate::verdict::{Verdict, Violation, catching, ensure};

const READERS: u64 = 2;
const ENTRIES_PER_WRITER: u64 = 1500;

/// A ledger, and how far its writers have come.
pub(super) struct Race {
    pub ledger: Ledger,
    /// The latest entries whose writes have returned.
    written: [AtomicU64; WRITERS],
    is_over: AtomicBool,
}

impl Race {
    pub fn new(ledger: Ledger, heads: Heads) -> Self {
        Self { ledger, written: heads.map(AtomicU64::new), is_over: AtomicBool::new(false) }
    }

    pub fn written(&self) -> Heads {
        self.written.each_ref().map(|head| head.load(SeqCst))
    }

    pub fn write_next(&self, writer: usize) -> Result<()> {
        let mut heads = self.written();
        heads[writer] += 1;
        self.ledger.write(writer, heads)?;
        self.written[writer].store(heads[writer], SeqCst);
        Ok(())
    }

    /// Repeats `work` until the race is over, which a violation makes it. Returns how often.
    fn repeat(&self, mut work: impl FnMut() -> Verdict) -> Verdict<u64> {
        let mut count = 0;
        while !self.is_over.load(SeqCst) {
            match catching(&mut work) {
                Ok(()) => count += 1,
                Err(violation)
                    if self.is_over.swap(true, SeqCst) && violation.is(ErrorKind::Closed) => {}
                Err(violation) => return Err(violation),
            }
        }
        Ok(count)
    }

    /// One read, which must hold all that was written before it began, and no part of a batch.
    fn read(&self, dice: &mut Dice<'_>) -> Verdict {
        // Waking up interrupts a writer at any instruction, and not only where it waits.
        if dice.one_in(8) {
            sleep(Duration::from_micros(20));
        }
        let (ledger, writer) = (&self.ledger, dice.below(WRITERS));
        let (least, cell) = (self.written()[writer], dice.below(CELLS as usize) as u64);
        let head = match dice.below(40) {
            0 => {
                let snapshot = ledger.db.snapshot();
                let heads = ledger.check(&snapshot)?;
                yield_now();
                ensure!(
                    ledger.check(&snapshot)? == heads,
                    "a snapshot has moved on from {heads:?}"
                );
                heads[writer]
            }
            1 => check_cells(writer, ledger.cells.prefix(head_key(writer)))?[writer],
            2..6 => {
                let values = ledger.cells.get_many(&[head_key(writer), cell_key(writer, cell)])?;
                let (head, found) =
                    (heads_in(values[0].as_deref())[writer], number_in(values[1].as_deref())?);
                ensure!(
                    found == last_in_cell(cell, head),
                    "get_many has {found} in a cell at {head}"
                );
                head
            }
            6..12 => return ledger.check_merged(writer, least),
            12..20 => number_in(ledger.notes.get(head_key(writer))?.as_deref())?,
            _ => {
                // A batch writes its head first and its cell last.
                let head = heads_in(ledger.cells.get(head_key(writer))?.as_deref())[writer];
                for cell in [head, cell] {
                    let found = number_in(ledger.cells.get(cell_key(writer, cell))?.as_deref())?;
                    ensure!(
                        found >= last_in_cell(cell, head),
                        "cell {cell} has {found} after {head}"
                    );
                }
                head
            }
        };
        ensure!(head >= least, "writer {writer} had written {least}, and then a read saw {head}");
        Ok(())
    }

    /// Does what moves data about beneath the readers.
    fn meddle(&self, dice: &mut Dice<'_>) -> Verdict {
        let (db, until) = (&self.ledger.db, self.written()[0] + dice.skewed(300) as u64);
        while self.written()[0] < until && !self.is_over.load(SeqCst) {
            sleep(Duration::from_micros(200));
        }
        match dice.below(6) {
            0 => db.sync()?,
            1 => db.wait_idle()?,
            2 => {
                db.family("passing", FamilyOptions::default())?.put("key", "value")?;
                db.drop_family("passing")?;
            }
            _ => db.flush()?,
        }
        Ok(())
    }
}

pub(super) fn threads(seed: u64) -> Verdict<Tally> {
    let (mut dice, folder) = (Dice::seeded(seed), tempfile::tempdir()?);
    let options = options(&mut dice, seed);
    let race = &Race::new(Ledger::open(Db::open(&folder, options.clone())?)?, Heads::default());
    let reads = scope(|scope| {
        let writer = |writer| {
            move || {
                race.repeat(|| {
                    race.write_next(writer)?;
                    if race.written()[writer] == ENTRIES_PER_WRITER {
                        race.is_over.store(true, SeqCst);
                        race.ledger.db.close()?;
                    }
                    Ok(())
                })
                .map(|_| 0)
            }
        };
        let mut threads: Vec<_> = (0..WRITERS).map(|index| scope.spawn(writer(index))).collect();
        for reader in 1..=READERS {
            let mut dice = Dice::seeded(seed ^ reader << 56);
            threads.push(scope.spawn(move || race.repeat(|| race.read(&mut dice))));
        }
        threads.push(scope.spawn(|| race.repeat(|| race.meddle(&mut dice)).map(|_| 0)));
        let panicked = |_| Violation("a thread panicked".to_owned());
        threads.into_iter().map(|thread| thread.join().map_err(panicked)?).sum::<Verdict<u64>>()
    })?;
    let (written, reopened) = (race.written(), Ledger::open(Db::open(&folder, options)?)?);
    let heads = reopened.check(&reopened.db.snapshot())?;
    ensure!(heads == written, "{written:?} were written before the close, and {heads:?} are there");
    Ok(Tally { writes: 2 * written.iter().sum::<u64>(), reads, ..Tally::default() })
}

fn options(dice: &mut Dice<'_>, seed: u64) -> Options {
    let budget = Budget::with_threads(dice.pick(&[64, 300, 1024, 8192]) << 10, dice.within(1..=3));
    let options = Options::default().budget(budget).max_open_files(dice.pick(&[2, 256]));
    if dice.one_in(4) {
        let durability = dice.pick(&[Durability::Process, Durability::None]);
        return options
            .durability(durability)
            .mapped_reads(dice.one_in(2))
            .io_uring(dice.one_in(2));
    }
    let disk = SimDisk::new(seed);
    // A real call lets other threads run. On few cores, little else would.
    disk.set_hook(|_, call| {
        if call.index.is_multiple_of(64) {
            yield_now();
        }
    });
    let durability = dice.pick(&[Durability::Sync, Durability::Process, Durability::None]);
    options.durability(durability).env(Env::default().with_fs(Arc::new(disk)))
}
