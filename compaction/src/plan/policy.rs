//! Chooses which runs to merge. Rewriting is what costs, so it happens only for a reason:
//!
//! - **Space.** Enough of the tree is garbage, or enough of a run has expired.
//! - **Reads.** Some runs have cost readers as much as merging them would. A family that nobody
//!   reads thus stays tiered, and one that is read hard becomes one level.
//! - **Count.** Many runs of like size have piled up. Merging them makes every byte's run several
//!   times larger, so each byte is rewritten only a few times.

use std::ops::Range;

use super::{RunSurvey, Survey};

/// From this many runs in a family, writes are slowed more and more.
pub const RUNS_TO_SLOW_WRITES: usize = 32;
/// At this many, they wait.
pub const RUNS_TO_STOP_WRITES: usize = 48;

const RUNS_PER_TIER: usize = 12;
const RUNS_TO_FORCE_MERGE: usize = 24;
/// How much larger than its largest input the result of a tier's merge must be.
const TIER_GROWTH: f64 = 4.0;
/// The share of garbage that is let be: while writes go on, and once they pause.
const BUSY_GARBAGE: f64 = 0.6;
const IDLE_GARBAGE: f64 = 0.25;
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
    if let Some(position) = expired {
        return Some(Choice { runs: position..position + 1, thorough: true });
    }
    if needs_cleaning(survey) {
        return Some(Choice { runs: 0..survey.runs.len(), thorough: true });
    }
    let counts = || (2..=survey.runs.len()).rev();
    let due = |&count: &usize| {
        pays_for_readers(&survey.runs[..count]) || is_full_tier(&survey.runs[..count])
    };
    let forced = || {
        (survey.run_count >= RUNS_TO_FORCE_MERGE)
            .then(|| counts().min_by_key(|&count| cost_per_run(&survey.runs[..count])))?
    };
    counts().find(due).or_else(forced).map(newest)
}

fn needs_cleaning(survey: &Survey) -> bool {
    let most_garbage = if survey.idle || survey.mostly_large { IDLE_GARBAGE } else { BUSY_GARBAGE };
    survey.garbage >= most_garbage || !survey.vacate.is_empty() || survey.idle && survey.overdue
}

fn pays_for_readers(runs: &[RunSurvey]) -> bool {
    runs.split_last().is_some_and(|(oldest, newer)| {
        newer.iter().map(|run| run.read_cost).sum::<f64>()
            >= oldest.merge_bytes + MERGE_OVERHEAD_BYTES
    })
}

fn is_full_tier(runs: &[RunSurvey]) -> bool {
    let total: f64 = runs.iter().map(|run| run.bytes).sum();
    runs.len() >= RUNS_PER_TIER && runs.iter().all(|run| run.bytes * TIER_GROWTH <= total)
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
            RunSurvey { bytes, merge_bytes, expired: 0.0, read_cost: f64::from(read_mb) * 1e6 }
        });
        Survey { runs: runs.collect(), run_count: sizes.len(), ..Survey::default() }
    }

    fn chosen(survey: &Survey) -> Option<Range<usize>> {
        choose(survey).map(|choice| choice.runs)
    }

    #[test]
    fn runs_that_nobody_reads_wait_for_a_full_tier() {
        assert_eq!(chosen(&tree(&[1; 11], 0)), None);
        assert_eq!(chosen(&tree(&[[1; 12].as_slice(), &[12]].concat(), 0)), Some(0..12));
    }

    #[test]
    fn reads_merge_as_much_as_they_have_paid_for() {
        assert_eq!(chosen(&tree(&[10, 10, 10, 1000], 5)), None);
        assert_eq!(chosen(&tree(&[10, 10, 10, 1000], 20)), Some(0..3));
        assert_eq!(chosen(&tree(&[10, 10, 10, 1000], 400)), Some(0..4));
    }

    #[test]
    fn garbage_is_tolerated_less_once_writes_pause() {
        let survey = Survey { garbage: 0.4, ..tree(&[10, 20], 0) };
        assert_eq!(chosen(&survey), None);
        assert_eq!(chosen(&Survey { idle: true, ..survey }), Some(0..2));
    }

    #[test]
    fn too_many_runs_are_merged_whatever_their_sizes() {
        let doubling: Vec<u32> = (0..24).map(|run| 1 << run).collect();
        assert_eq!(chosen(&tree(&doubling, 0)), Some(0..2));
    }
}
