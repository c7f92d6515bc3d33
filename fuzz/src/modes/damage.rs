//! Damages each file of a database in every way, one at a time.

use std::path::Path;

use tarndb::ErrorKind;
use tarndb_io::sim::{Crash, SimDisk};

use crate::Tally;
use crate::dice::Dice;
use crate::history::{History, Scale, Step, generate};
use crate::sim::Run;
use crate::verdict::{Verdict, ensure};

/// A file up to this long is damaged at every offset, and a longer one at as many.
const OFFSETS_PER_FILE: usize = 2048;
/// Enough for compaction to meet the damage before any read does.
const MANY_JOBS: usize = 40;

#[derive(Clone, Copy, Debug)]
enum Damage {
    Flip {
        offset: u64,
        mask: u8,
    },
    /// As a sector that was never written reads.
    Zeros {
        offset: u64,
        len: usize,
    },
    Cut {
        len: u64,
    },
    Remove,
}

pub(super) fn damage(seed: u64) -> Verdict<Tally> {
    let mut dice = Dice::seeded(!seed);
    let mut history = generate(Dice::seeded(seed), Scale { faults: false, ..Scale::SHORT_ON_DISK });
    // Power loss can leave a log's mark one sync behind, and damage past it reads as a torn end.
    history
        .steps
        .retain(|step| !matches!(step, Step::Restart { crash: Some(Crash::PowerLoss), .. }));
    history.steps.insert(history.steps.len() * 2 / 3, Step::Flush);
    history.steps.insert(history.steps.len() * 9 / 10, Step::Sync);
    let run = killed_after(&history)?;
    let (mut tally, files) = (Tally::default(), run.machine.disk.files());
    for path in &files {
        let len = run.machine.disk.read_file(path)?.len();
        // A folder that has lost its only file is an empty one.
        let removal = (files.len() > 1).then_some(Damage::Remove);
        for damage in damages(len, &mut dice).into_iter().chain(removal) {
            let jobs = if dice.one_in(8) { MANY_JOBS } else { 0 };
            let is_detected = check(&run, path, damage, jobs).map_err(|violation| {
                violation.context(format_args!("{damage:?} of {}, {jobs} jobs", path.display()))
            })?;
            tally.damages += 1;
            tally.detections += u64::from(is_detected);
        }
    }
    Ok(tally)
}

fn killed_after(history: &History) -> Verdict<Run> {
    let mut run = Run::new(history);
    run.play(&history.steps)?;
    run.crash(Crash::Kill);
    Ok(run)
}

fn damages(len: usize, dice: &mut Dice<'_>) -> Vec<Damage> {
    let (stride, mut damages) = (len.div_ceil(OFFSETS_PER_FILE).max(1), Vec::new());
    for start in (0..len).step_by(stride) {
        let at = (start + dice.below(stride)).min(len - 1);
        let offset = at as u64;
        damages.push(Damage::Flip { offset, mask: 1 << dice.below(8) });
        damages.push(match dice.one_in(4) {
            true => Damage::Zeros { offset, len: dice.skewed(512).min(len - at) },
            false => Damage::Cut { len: offset },
        });
    }
    damages
}

impl Damage {
    fn inflict(self, disk: &SimDisk, path: &Path) -> tarndb::Result<()> {
        match self {
            Self::Flip { offset, mask } => disk.flip(path, offset, mask),
            Self::Zeros { offset, len } => disk.overwrite(path, offset, &vec![0; len]),
            Self::Cut { len } => disk.truncate(path, len),
            Self::Remove => disk.delete(path),
        }
    }
}

/// Returns whether the damage gave `Corruption`, and not the right data.
fn check(run: &Run, path: &Path, damage: Damage, jobs: usize) -> Verdict<bool> {
    let disk = run.machine.disk.crashed_copy(Crash::Kill, 0);
    damage.inflict(&disk, path)?;
    let error = match run.examine(disk.clone(), jobs) {
        Ok(found) => return run.may_leave(Crash::PowerLoss, &found?).map(|()| false),
        Err(error) => error,
    };
    let names_the_place =
        error.to_string().contains(&format!("{} is damaged at offset", path.display()));
    ensure!(error.kind() == ErrorKind::Corruption && names_the_place, "the error is {error:?}");
    ensure!(jobs > 0 || disk.counters().writes == 0, "a damaged database was written to");
    Ok(true)
}
