//! Chooses which runs to merge. Rewriting is what costs, so it happens only for a reason:
//!
//! - **Space.** Enough of the tree is garbage, or enough of a run has expired. When writes stop,
//!   clipped tables lose their dead keys too.
//! - **Reads.** Some runs have cost readers as much as merging them would. A family that nobody
//!   reads thus stays tiered, and one that is read hard becomes one level.
//! - **A pause.** When writes stop, tiers are merged into levels, of which there are few.
//! - **Count.** Many runs of like size have piled up. Merging them makes every byte's run several
//!   times larger, so each byte is rewritten only a few times.

use std::ops::Range;

use super::{RunSurvey, Survey};

/// From this many runs in a family, writes are slowed more and more.
pub const RUNS_TO_SLOW_WRITES: usize = 64;
/// At this many, they wait.
pub const RUNS_TO_STOP_WRITES: usize = 80;

const RUNS_PER_TIER: usize = 32;
/// Runs that are this small together are cheap to merge, and a tier of them is shorter.
const SMALL_TIER_BYTES: f64 = 4e6;
const RUNS_PER_SMALL_TIER: usize = 8;
const RUNS_TO_FORCE_MERGE: usize = 56;
/// How much larger than its largest input the result of a tier's merge must be.
const TIER_GROWTH: f64 = 4.0;
/// Once writes pause, each run is this many times larger than all newer ones together. A stream that
/// pauses often pays one more than this in rewrites, and in uploads, for each byte and level.
const LEVEL_GROWTH: f64 = 3.0;
/// The share of garbage that is let be: while writes go on, and once they pause.
const BUSY_GARBAGE: f64 = 0.6;
const IDLE_GARBAGE: f64 = 0.25;
/// Garbage is counted in entries, and which of them are large is known only once they are merged.
const IDLE_GARBAGE_AMONG_LARGE: f64 = 0.01;
const MAX_EXPIRED: f64 = 0.6;
/// What a merge costs besides its bytes: syncing its files and the manifest.
const MERGE_OVERHEAD_BYTES: f64 = 64.0 * 1024.0;

/// Runs to merge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// Their positions in the tree.
    pub runs: Range<usize>,
    /// Whether tables that overlap no other are rewritten too, if they hold any garbage.
    pub thorough: bool,
}

/// The most urgent merge, if any is due.
pub fn choose(survey: &Survey) -> Option<Choice> {
    let newest = |count| Choice { runs: 0..count, thorough: false };
    let expired = survey.runs.iter().rposition(|run| run.expired >= MAX_EXPIRED);
    if let Some(position) = expired.filter(|_| !survey.forced) {
        return Some(Choice { runs: position..position + 1, thorough: true });
    }
    if needs_cleaning(survey) {
        return Some(Choice { runs: 0..survey.runs.len(), thorough: true });
    }
    let counts = || (2..=survey.runs.len()).rev();
    let due = |&count: &usize| {
        let runs = &survey.runs[..count];
        pays_for_readers(runs) || is_full_tier(runs) || survey.idle && is_one_level(runs)
    };
    let forced = || {
        (survey.run_count >= RUNS_TO_FORCE_MERGE)
            .then(|| counts().min_by_key(|&count| cost_per_run(&survey.runs[..count])))?
    };
    let clipped = || {
        let position = survey.runs.iter().position(|run| survey.idle && run.is_clipped)?;
        Some(Choice { runs: position..position + 1, thorough: true })
    };
    counts().find(due).or_else(forced).map(newest).or_else(clipped)
}

fn needs_cleaning(survey: &Survey) -> bool {
    let most_garbage = match survey {
        Survey { idle: true, half_large: true, .. } => IDLE_GARBAGE_AMONG_LARGE,
        Survey { idle: true, .. } | Survey { mostly_large: true, .. } => IDLE_GARBAGE,
        _ => BUSY_GARBAGE,
    };
    let may_free_large = survey.mostly_large && survey.large_garbage_bound >= IDLE_GARBAGE;
    survey.forced
        || survey.garbage >= most_garbage
        || !survey.vacate.is_empty()
        || survey.idle && (survey.overdue || may_free_large)
}

fn pays_for_readers(runs: &[RunSurvey]) -> bool {
    runs.split_last().is_some_and(|(oldest, newer)| {
        newer.iter().map(|run| run.read_cost).sum::<f64>()
            >= oldest.merge_bytes + MERGE_OVERHEAD_BYTES
    })
}

fn is_full_tier(runs: &[RunSurvey]) -> bool {
    let total: f64 = runs.iter().map(|run| run.bytes).sum();
    let full = if total < SMALL_TIER_BYTES { RUNS_PER_SMALL_TIER } else { RUNS_PER_TIER };
    runs.len() >= full && runs.iter().all(|run| run.bytes * TIER_GROWTH <= total)
}

/// Whether merging `runs` rewrites little more than the newer ones must pay for their place.
fn is_one_level(runs: &[RunSurvey]) -> bool {
    runs.split_last().is_some_and(|(oldest, newer)| {
        newer.iter().map(|run| run.bytes).sum::<f64>() * (LEVEL_GROWTH + 1.0) >= oldest.merge_bytes
    })
}

/// The bytes rewritten for each run that a merge of `runs` does away with.
fn cost_per_run(runs: &[RunSurvey]) -> u64 {
    ((runs[runs.len() - 1].merge_bytes + MERGE_OVERHEAD_BYTES) / (runs.len() - 1) as f64) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Overlapping runs of these sizes in MB, newest first, each of which has cost readers `read_mb`.
    fn tree(sizes: &[u32], read_mb: u32) -> Survey {
        let mut merge_bytes = 0.0;
        let runs = sizes.iter().map(|&size| {
            let bytes = f64::from(size) * 1e6;
            merge_bytes += bytes;
            let read_cost = f64::from(read_mb) * 1e6;
            RunSurvey { bytes, merge_bytes, read_cost, ..RunSurvey::default() }
        });
        Survey { runs: runs.collect(), run_count: sizes.len(), ..Survey::default() }
    }

    fn chosen(survey: &Survey) -> Option<Range<usize>> {
        choose(survey).map(|choice| choice.runs)
    }

    #[test]
    fn runs_that_nobody_reads_wait_for_a_full_tier() {
        assert_eq!(chosen(&tree(&[1; 31], 0)), None);
        assert_eq!(chosen(&tree(&[[1; 32].as_slice(), &[32]].concat(), 0)), Some(0..32));
    }

    #[test]
    fn reads_merge_as_much_as_they_have_paid_for() {
        assert_eq!(chosen(&tree(&[10, 10, 10, 1000], 5)), None);
        assert_eq!(chosen(&tree(&[10, 10, 10, 1000], 20)), Some(0..3));
        assert_eq!(chosen(&tree(&[10, 10, 10, 1000], 400)), Some(0..4));
    }

    #[test]
    fn garbage_is_tolerated_less_once_writes_pause() {
        let survey = Survey { garbage: 0.4, ..tree(&[1, 100], 0) };
        assert_eq!(chosen(&survey), None);
        assert_eq!(chosen(&Survey { idle: true, ..survey }), Some(0..2));
    }

    #[test]
    fn a_pause_makes_levels_of_tiers() {
        let idle = |sizes| Survey { idle: true, ..tree(sizes, 0) };
        assert_eq!(chosen(&idle(&[1, 1, 1, 100])), Some(0..3));
        assert_eq!(chosen(&idle(&[30, 100])), None);
        assert_eq!(chosen(&idle(&[40, 100])), Some(0..2));
    }

    #[test]
    fn too_many_runs_are_merged_whatever_their_sizes() {
        let doubling: Vec<u32> = (0..24).map(|run| 1 << run).collect();
        assert_eq!(chosen(&tree(&doubling, 0)), None);
        assert_eq!(
            chosen(&Survey { run_count: RUNS_TO_FORCE_MERGE, ..tree(&doubling, 0) }),
            Some(0..2)
        );
    }
}
