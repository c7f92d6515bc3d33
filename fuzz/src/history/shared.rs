//! The steps of processes that share a store, and the patterns in which they come.

use std::ops::Bound::{Excluded, Included, Unbounded};

use tarndb::ErrorKind;
use tarndb_io::sim::Crash;
use tarndb_remote::sim::{Fate, RequestKind};

use super::generate::{Generator, Maker, setup};
use super::{Mishap, Range, SLOTS, Settings, Setup, Step};

/// What the processes keep in their store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sharing {
    Checkpoints,
    /// Their databases too.
    Remote,
}

/// Processes are named by slot, and saves by a label.
#[derive(Clone, Debug)]
pub(crate) enum Shared {
    /// Gives the next steps to this process, or to one after it while it is interrupted.
    Switch(usize),
    /// Before a later request, of any kind or of one, the next `steps` go to other processes.
    Interrupt {
        on: Option<RequestKind>,
        after_requests: usize,
        steps: usize,
    },
    /// Arms a mishap for a later request, of whichever process.
    Arm {
        mishap: StoreMishap,
        after_requests: usize,
    },
    /// Takes a checkpoint, and does not wait for it.
    Take(usize),
    Save {
        slot: usize,
        label: usize,
        series: usize,
    },
    Delete {
        label: usize,
    },
    KeepLast(usize),
    /// Collects, and perhaps releases all unfinished work, dead or alive.
    Collect {
        releases: bool,
    },
    /// Replaces the process with one on a new disk, whose call of some number may have a mishap.
    Restore {
        labels: Vec<usize>,
        range: Range,
        is_remote: bool,
        setup: Setup,
        mishap: Option<(Mishap, u64)>,
    },
    /// Replaces the process with one that opens on an empty disk the remote database of a process:
    /// its own, the last that was interrupted, or one so many slots on.
    TakeOver(Option<usize>),
    /// A writer that has been succeeded opens its old folder again.
    Return,
    /// Releases the remote database of the process so many slots on.
    ReleaseDatabase(usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum StoreMishap {
    /// So many of the process's requests meet this fate, unless it heals first.
    Fail(Fate, u32),
    /// The process ends, before the request lands or after.
    Crash { crash: Crash, lands: bool },
}

const CHECKPOINTS: &[(usize, Maker)] = &[
    (20, |g| Shared::Switch(g.dice.skewed(SLOTS - 1)).into()),
    (20, |g| Shared::Take(g.dice.below(SLOTS)).into()),
    (90, |g| {
        let steps = g.store_work();
        g.plan(steps)
    }),
    (50, |g| {
        let (mut steps, count) = (g.store_work(), g.dice.within(1..=4));
        let meanwhile: Vec<_> = (0..count).flat_map(|_| g.store_work()).collect();
        steps.insert(steps.len() - 1, g.interrupt(meanwhile.len()));
        g.plan([steps, meanwhile].concat())
    }),
    (8, |g| g.relay()),
    (5, |g| g.rescale()),
];

const REMOTE: &[(usize, Maker)] = &[
    (300, |g| g.write(g.scale.batch)),
    (20, |_| Step::Publish),
    (12, |g| Step::Tick(g.dice.pick(&[5, 5, 17, 35]))),
    (12, |g| Step::SpoilCache { seed: g.dice.below(1 << 32) as u64 }),
    (8, |g| Shared::TakeOver(Some(g.dice.pick(&[0, 0, 1, SLOTS - 1]))).into()),
    (1, |g| Shared::ReleaseDatabase(g.dice.below(SLOTS)).into()),
    // A folder that is out of date, and may hold writes that were never published.
    (4, |g| {
        let crash = g.dice.maybe(3, |_| Crash::Kill);
        let setup = setup(&mut g.dice);
        let steps = vec![
            Shared::Switch(0).into(),
            Step::Restart { crash, check_first: false, read_only_first: false, setup },
            Shared::Switch(1).into(),
            Shared::TakeOver(Some(SLOTS - 1)).into(),
            g.write(g.scale.batch),
            if g.dice.one_in(2) { Step::Publish } else { Step::WaitIdle },
            Shared::Switch(0).into(),
            Shared::Return.into(),
        ];
        g.plan(steps)
    }),
    // A writer that sleeps while its successor writes, compacts and collects.
    (10, |g| {
        let mut meanwhile = vec![Shared::TakeOver(None).into()];
        if !g.dice.one_in(3) {
            meanwhile.extend([g.write(g.scale.batch), Step::Compact(g.family()), Step::Publish]);
            meanwhile.push(Shared::Collect { releases: false }.into());
        }
        let paused = match g.dice.below(6) {
            0 => Step::WaitIdle,
            1 => g.save(0),
            2 => Step::ReadAll,
            _ => Step::Publish,
        };
        let before = [g.write(g.scale.batch), Shared::Take(0).into()];
        let pause = [g.interrupt(meanwhile.len()), paused];
        let after = [Step::ReadAll, Step::Publish, Shared::Switch(g.dice.below(2)).into()];
        g.plan([&before[..], &pause, &meanwhile, &after].concat())
    }),
];

const FAULTS: &[(usize, Maker)] = &[(40, |g| {
    let fate = g.dice.pick(&[Fate::TimeOut, Fate::Throttle, Fate::LoseAnswer, Fate::Deny]);
    let crash = g.dice.pick(&[Crash::Kill, Crash::PowerLoss]);
    let mishap = match g.dice.one_in(4) {
        true => StoreMishap::Crash { crash, lands: g.dice.one_in(2) },
        false => StoreMishap::Fail(fate, g.dice.pick(&[1, 2, 3, 3, 7, u32::MAX])),
    };
    Shared::Arm { mishap, after_requests: g.dice.skewed(40) }.into()
})];

impl Sharing {
    pub(super) fn makers(self, has_faults: bool) -> Vec<(usize, Maker)> {
        let faults = if has_faults { FAULTS } else { &[] };
        match self {
            Self::Checkpoints => [CHECKPOINTS, faults].concat(),
            // Each restore leaves a database behind that has only begun to fill its disk.
            Self::Remote => {
                let rarer = CHECKPOINTS.iter().map(|&(weight, maker)| (weight / 3, maker));
                rarer.chain([REMOTE, faults].concat()).collect()
            }
        }
    }
}

impl Step {
    /// Processes that share a store have one thread, one clock and one database each.
    pub(super) fn suits_sharing(&self) -> bool {
        !matches!(self, Self::Hold { .. } | Self::Resume | Self::Neighbour(_) | Self::Rewind { .. })
    }
}

impl From<Shared> for Step {
    fn from(shared: Shared) -> Self {
        Self::Shared(shared)
    }
}

impl Generator<'_> {
    /// Returns the first of `steps`, and has the others follow.
    fn plan(&mut self, mut steps: Vec<Step>) -> Step {
        self.planned.extend(steps.drain(1..).rev());
        steps.remove(0)
    }

    fn interrupt(&mut self, steps: usize) -> Step {
        let kinds = [RequestKind::Get, RequestKind::Put, RequestKind::List, RequestKind::Delete];
        let on = self.dice.maybe(2, |dice| dice.pick(&kinds));
        let after_requests = self.dice.below(if on.is_some() { 3 } else { 12 });
        Shared::Interrupt { on, after_requests, steps }.into()
    }

    fn save(&mut self, slot: usize) -> Step {
        self.label += 1;
        Shared::Save { slot, label: self.label, series: self.dice.below(2) }.into()
    }

    fn recent_label(&mut self) -> usize {
        self.label.saturating_sub(self.dice.skewed(6))
    }

    /// Steps of which the last makes requests.
    fn store_work(&mut self) -> Vec<Step> {
        let slot = self.dice.skewed(SLOTS - 1);
        let shared = match self.dice.below(20) {
            0..5 => return vec![Shared::Take(slot).into(), self.save(slot)],
            5..9 => return vec![self.save(slot)],
            9..13 => Shared::Delete { label: self.recent_label() },
            13..15 => Shared::KeepLast(self.dice.below(3)),
            15..18 => Shared::Collect { releases: self.dice.one_in(2) },
            _ => {
                let labels = (0..=self.dice.below(4) / 3).map(|_| self.recent_label()).collect();
                let ranges = self.dice.pick(&[1, 1, 3]);
                let range = self.ranges(ranges).swap_remove(self.dice.below(ranges));
                return vec![self.restore(labels, range, 4)];
            }
        };
        vec![shared.into()]
    }

    fn restore(&mut self, labels: Vec<usize>, range: Range, mishap_odds: usize) -> Step {
        let mishaps = [
            Mishap::Once(ErrorKind::Io),
            Mishap::Lasting(ErrorKind::NoSpace),
            Mishap::Crash(Crash::Kill),
            Mishap::Crash(Crash::PowerLoss),
        ];
        Step::Shared(Shared::Restore {
            labels,
            range,
            is_remote: self.scale.sharing == Some(Sharing::Remote) && !self.dice.one_in(6),
            setup: setup(&mut self.dice),
            mishap: self.dice.maybe(mishap_odds, |it| (it.pick(&mishaps), it.below(40) as u64)),
        })
    }

    /// So many ranges, which have all keys between them.
    fn ranges(&mut self, count: usize) -> Vec<Range> {
        let family = self.family();
        let mut cuts: Vec<_> =
            (1..count).map(|_| self.usages[family].key(&mut self.dice)).collect();
        cuts.sort();
        let starts = [Unbounded].into_iter().chain(cuts.iter().cloned().map(Included));
        starts.zip(cuts.iter().cloned().map(Excluded).chain([Unbounded])).collect()
    }

    /// Files pass from one checkpoint to the next while a sweeper reads the pins, so that it finds
    /// neither.
    fn relay(&mut self) -> Step {
        let mut steps = vec![Shared::Take(0).into(), self.save(0), self.save(0)];
        let (label, on) = (self.label - 1, Some(RequestKind::Get));
        let (rounds, after_requests) = (self.dice.within(1..=2), self.dice.skewed(3));
        steps.push(Shared::Switch(self.dice.below(SLOTS)).into());
        steps.push(Shared::Interrupt { on, after_requests, steps: 1 + rounds }.into());
        steps.push(Shared::Delete { label }.into());
        for round in 1..=rounds {
            steps.extend([self.save(0), Shared::Delete { label: label + round }.into()]);
            if round < rounds {
                let after_requests = self.dice.skewed(2);
                steps.push(Shared::Interrupt { on, after_requests, steps: 2 }.into());
            }
        }
        self.plan(steps)
    }

    /// A TTL that comes and goes, which gives one source of a join a past of its own.
    fn passing_ttl(&mut self) -> [Step; 3] {
        let family = self.family();
        let settings = self.usages[family].settings(&mut self.dice);
        let configure =
            |ttl_ms| Step::Configure(family, Settings { ttl_ms: Some(ttl_ms), ..settings });
        [configure(Some(30)), Step::Advance { ms: self.dice.pick(&[10, 1000]) }, configure(None)]
    }

    /// Splits and joins, with writes between them whose deletes reach past their own range.
    fn rescale(&mut self) -> Step {
        let mut steps = vec![Shared::Take(0).into(), self.save(0)];
        let mut sources = vec![self.label];
        for &count in self.dice.pick(&[&[2, 1][..], &[2, 1], &[4, 3, 1], &[3, 2]]) {
            let first = self.label + 1;
            for (process, range) in self.ranges(count).into_iter().enumerate() {
                steps.push(Shared::Switch(process).into());
                steps.push(self.restore(sources.clone(), range, 40));
                if process + 1 == count && self.dice.one_in(2) {
                    steps.extend(sources.iter().map(|&label| Shared::Delete { label }.into()));
                }
                for _ in 0..self.dice.skewed(3) {
                    let family = self.family();
                    steps.push(match self.dice.below(8) {
                        0 => self.configure(family),
                        1 => Step::Advance { ms: self.dice.pick(&[1, 30, 1000]) },
                        2 => Step::WaitIdle,
                        _ => self.write(self.scale.batch),
                    });
                }
                if self.dice.one_in(4) {
                    steps.extend(self.passing_ttl());
                }
                steps.extend([Shared::Take(0).into(), self.save(0)]);
            }
            sources = (first..=self.label).collect();
        }
        steps.push(Shared::Switch(0).into());
        self.plan(steps)
    }
}
