//! Cuts a failing history down to what the failure needs.

use std::fmt::Write;

use crate::history::{History, Step};
use crate::verdict::{Verdict, Violation, catching};

/// Shrinking stops once it has replayed this many steps.
const MAX_STEPS_REPLAYED: usize = 1_000_000;

/// Runs `check`. A violation comes with the shortest part of `history` found that still has one.
pub(crate) fn shrinking<T>(history: History, check: impl Fn(&History) -> Verdict<T>) -> Verdict<T> {
    let first = match catching(|| check(&history)) {
        Ok(value) => return Ok(value),
        Err(violation) => violation,
    };
    let mut shrinker = Shrinker { history, check, last: None, replayed: 0 };
    loop {
        let mut has_shrunk = shrinker.cut(|history| Some(&mut history.steps));
        for index in 0..shrinker.history.steps.len() {
            has_shrunk |= shrinker.cut(|history| match &mut history.steps[index] {
                Step::Write(ops) | Step::Load { ops, .. } => Some(ops),
                _ => None,
            });
        }
        if !has_shrunk {
            break;
        }
    }
    let Shrinker { history, last, .. } = shrinker;
    let mut report = format!("{first:?}\nshrunk to {:?}", history.setup);
    for (index, step) in history.steps.iter().enumerate() {
        let _ = write!(report, "\n{index:4} {step:?}");
    }
    Err(Violation(format!("{report}\n{:?}", last.unwrap_or(first))))
}

struct Shrinker<F> {
    history: History,
    check: F,
    last: Option<Violation>,
    replayed: usize,
}

impl<T, F: Fn(&History) -> Verdict<T>> Shrinker<F> {
    /// Takes ever smaller pieces out of a `list` in the history, and says whether any could go.
    fn cut<I>(&mut self, list: impl Fn(&mut History) -> Option<&mut Vec<I>>) -> bool {
        let len = |history: &mut History| list(history).map_or(0, |items| items.len());
        let before = len(&mut self.history);
        let mut piece = before / 2;
        while piece > 0 {
            let mut end = len(&mut self.history);
            while end > 0 && self.replayed < MAX_STEPS_REPLAYED {
                let (mut shorter, start) = (self.history.clone(), end.saturating_sub(piece));
                list(&mut shorter).map(|items| items.drain(start..end));
                self.replayed += shorter.steps.len();
                if let Err(violation) = catching(|| (self.check)(&shorter)) {
                    (self.history, self.last) = (shorter, Some(violation));
                }
                end = start;
            }
            piece /= 2;
        }
        len(&mut self.history) < before
    }
}
