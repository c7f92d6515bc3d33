//! The modes that play histories against the model.

use tarndb::ErrorKind;
use tarndb_io::sim::Crash;

use crate::Tally;
use crate::dice::Dice;
use crate::history::{History, Mishap, Scale, Sharing, Step, generate};
use crate::shrink::shrinking;
use crate::sim::Run;
use crate::verdict::Verdict;
use crate::world::World;

/// Plays all of `history` and the closing checks.
pub(crate) fn play(history: &History, prepare: impl FnOnce(&Run)) -> Verdict<Run> {
    let mut run = Run::new(history);
    prepare(&run);
    run.play(&history.steps)?;
    run.conclude()?;
    Ok(run)
}

pub(super) fn model(seed: u64) -> Verdict<Tally> {
    let scale = match seed % 32 {
        31 => Scale::LONG,
        rest if rest % 2 == 1 => Scale::MEDIUM,
        _ => Scale::SHORT,
    };
    shrinking(generate(Dice::seeded(seed), scale), |history| Ok(play(history, |_| {})?.tally))
}

pub(super) fn shared(seed: u64, sharing: Sharing) -> Verdict<Tally> {
    let (steps, keys, batch) = match (sharing, seed % 4) {
        (Sharing::Remote, 3) => (500, 1000, 16),
        (_, 3) => (300, 200, 30),
        _ => (120, 40, 12),
    };
    let scale = Scale { steps, keys, batch, sharing: Some(sharing), ..Scale::SHORT_ON_DISK };
    shrinking(generate(Dice::seeded(seed), scale), |history| World::play(history, sharing))
}

pub(super) fn crashes(seed: u64) -> Verdict<Tally> {
    let steps = if seed % 16 == 15 { 200 } else { 50 };
    shrinking(generate(Dice::seeded(seed), Scale { steps, ..Scale::SHORT_ON_DISK }), |history| {
        Ok(play(history, |run| run.machine.collect_wrecks())?.tally)
    })
}

pub(super) fn faults(seed: u64) -> Verdict<Tally> {
    const MISHAPS: [Mishap; 4] = [
        Mishap::Once(ErrorKind::Io),
        Mishap::Lasting(ErrorKind::NoSpace),
        Mishap::Crash(Crash::Kill),
        Mishap::Crash(Crash::PowerLoss),
    ];
    let mut history =
        generate(Dice::seeded(seed), Scale { steps: 30, faults: false, ..Scale::SHORT_ON_DISK });
    // Whatever a fault has led to must hold up under power loss, and not only under a close.
    let crash = Some(Crash::PowerLoss);
    history.steps.push(Step::Restart {
        crash,
        check_first: true,
        read_only_first: false,
        setup: history.setup,
    });
    let calls = shrinking(history.clone(), |history| Ok(play(history, |_| {})?.machine.calls()))?;
    let mut tally = Tally::default();
    for after_calls in 0..calls {
        for mishap in MISHAPS {
            let mut history = history.clone();
            history.steps.insert(0, Step::Arm { mishap, on: None, after_calls });
            tally += shrinking(history, |history| Ok(play(history, |_| {})?.tally))?;
            tally.fault_points += 1;
        }
    }
    Ok(tally)
}
