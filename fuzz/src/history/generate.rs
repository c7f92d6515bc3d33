//! Makes histories. Each leaves out some kinds of step and dwells on others, as one that did a
//! little of everything would never build up a deep tree, a long log or an old snapshot.

use std::ops::Bound::Unbounded;

use tarndb::{Durability, ErrorKind};
use tarndb_io::sim::{CallKind, Crash};

use super::data::Shape;
use super::shared::Sharing;
use super::writes::Usage;
use super::{
    Action, Blob, History, Job, Key, Mishap, Move, Op, SLOTS, Setup, Source, Span, Step, Visit,
};
use crate::dice::Dice;

/// How large a history gets.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub steps: usize,
    pub keys: usize,
    pub batch: usize,
    /// Whether I/O calls may fail.
    pub faults: bool,
    /// Whether the database may be in memory.
    pub memory: bool,
    pub sharing: Option<Sharing>,
}

impl Scale {
    pub const SHORT: Self =
        Self { steps: 60, keys: 40, batch: 12, faults: true, memory: true, sharing: None };
    pub const SHORT_ON_DISK: Self = Self { memory: false, ..Self::SHORT };
    pub const MEDIUM: Self = Self { steps: 400, keys: 400, batch: 60, ..Self::SHORT };
    pub const LONG: Self = Self { steps: 3000, keys: 20_000, batch: 400, ..Self::SHORT };
}

pub(super) type Maker = fn(&mut Generator<'_>) -> Step;

/// Each kind of step with its usual weight.
const STEPS: &[(usize, Maker)] = &[
    (12, |g| Step::Pop { family: g.family(), count: 1 + g.dice.skewed(g.scale.batch) }),
    (8, |g| g.load()),
    (2, |_| Step::Export),
    (2, |_| Step::Copy),
    (80, |g| {
        let source = g.source();
        Step::Get(source, g.usages[source.family].key(&mut g.dice))
    }),
    (20, |g| {
        let (source, count) = (g.source(), g.dice.skewed(g.scale.batch));
        Step::GetMany(
            source,
            (0..count).map(|_| g.usages[source.family].key(&mut g.dice)).collect(),
        )
    }),
    (50, |g| g.scan()),
    (30, |g| {
        let cursor = g.dice.below(SLOTS);
        Step::Move { cursor, moves: g.moves(g.cursor_families[cursor]) }
    }),
    (12, |g| Step::Snapshot(g.dice.below(SLOTS))),
    (8, |g| Step::Release(g.dice.below(SLOTS))),
    // A snapshot that differs from the present by one thing alone.
    (6, |g| {
        let (snapshot, family) = (g.dice.below(SLOTS), g.family());
        let pop = Step::Pop { family, count: g.dice.within(1..=40) };
        let advance = Step::Advance { ms: g.dice.pick(&[30, 1000]) };
        g.planned.push(Step::ReadEnds { snapshot });
        let changes = match g.dice.one_in(3) {
            true => vec![advance, g.configure(family)],
            false => vec![pop.clone()],
        };
        g.planned.extend(changes);
        g.planned.push(Step::Snapshot(snapshot));
        pop
    }),
    (10, |g| {
        let family = g.family();
        let actions = g.usages[family].brim(&mut g.dice, g.tags);
        let [first, second, third] = actions.map(|action| Step::Write(vec![Op { family, action }]));
        g.planned.extend([third, second]);
        g.planned.extend(g.dice.one_in(3).then_some(Step::Flush));
        first
    }),
    (2, |_| Step::ReadAll),
    (6, |g| {
        let family = g.family();
        g.configure(family)
    }),
    (1, |g| {
        let family = g.family();
        let again = g.configure(family);
        g.planned.push(again);
        Step::Drop(family)
    }),
    (8, |_| Step::Sync),
    (16, |_| Step::Flush),
    (4, |_| Step::WaitIdle),
    (4, |g| Step::Compact(g.family())),
    // A filter that comes to rows which are already cached.
    (2, |g| {
        let family = g.family();
        let configure = g.configure(family);
        g.planned.extend([Step::Compact(family), configure, Step::ReadAll]);
        Step::Flush
    }),
    (50, |g| Step::Work((0..=g.dice.skewed(8)).map(|_| g.dice.below(8)).collect())),
    (8, |g| Step::Tick(g.dice.within(1..=4))),
    (8, |g| Step::Hold {
        job: g.dice.pick(&[Job::Flush, Job::Compaction]),
        after_calls: g.dice.skewed(8),
    }),
    (12, |_| Step::Resume),
    (30, |g| Step::Neighbour(g.visit())),
    (20, |g| Step::Advance { ms: g.dice.pick(&[1, 1, 10, 29, 30, 500, 999, 1000, 70_000]) }),
    (2, |g| Step::Rewind { ms: g.dice.skewed(100_000) as u64 }),
    (6, |g| Step::Restart {
        crash: g.dice.pick(&[None, Some(Crash::Kill), Some(Crash::PowerLoss)]),
        check_first: g.dice.one_in(2),
        read_only_first: g.dice.one_in(4),
        setup: setup(&mut g.dice),
    }),
];

const FAULTS: &[(usize, Maker)] = &[
    (6, |g| {
        let error = g.dice.pick(&[ErrorKind::Io, ErrorKind::NoSpace]);
        let crash = g.dice.pick(&[Crash::Kill, Crash::PowerLoss]);
        let once = Mishap::Once(error);
        let kinds = [CallKind::Sync, CallKind::SyncDir, CallKind::Write, CallKind::Rename];
        Step::Arm {
            mishap: g.dice.pick(&[once, once, Mishap::Lasting(error), Mishap::Crash(crash)]),
            on: g.dice.maybe(2, |dice| dice.pick(&kinds)),
            after_calls: g.dice.skewed(40) as u64,
        }
    }),
    (2, |g| Step::Fill { free_bytes: g.dice.skewed(30_000) as u64 }),
];

pub(super) struct Generator<'a> {
    pub dice: Dice<'a>,
    pub scale: Scale,
    pub usages: Vec<Usage>,
    cursor_families: [usize; SLOTS],
    /// Steps that come before any new choice, the next one last.
    pub planned: Vec<Step>,
    /// That of the last save.
    pub label: usize,
    tags: u32,
}

pub(crate) fn generate(mut dice: Dice<'_>, scale: Scale) -> History {
    let (seed, in_memory) = (dice.below(1 << 32) as u64, scale.memory && dice.one_in(6));
    let setup = Setup { in_memory, ..setup(&mut dice) };
    let usages = (0..dice.within(1..=SLOTS))
        .map(|_| match (Usage::new(&mut dice, scale.keys), scale.sharing) {
            (usage, Some(Sharing::Remote)) => usage.remote(&mut dice),
            (usage, _) => usage,
        })
        .collect();
    let mut makers: Vec<(usize, Maker)> =
        vec![(400, |g| g.write(1)), (100, |g| g.write(g.scale.batch))];
    let has_faults = scale.faults && !in_memory && dice.one_in(2);
    let shared = scale.sharing.map(|sharing| sharing.makers(has_faults)).unwrap_or_default();
    for &(weight, maker) in STEPS.iter().chain(FAULTS.iter().filter(|_| has_faults)).chain(&shared)
    {
        makers.push((weight * dice.pick(&[1, 1, 0, 4]), maker));
    }
    if has_faults {
        makers.push((60, |_| Step::Heal));
    }
    let mut generator = Generator {
        dice,
        scale,
        usages,
        cursor_families: [0; SLOTS],
        planned: Vec::new(),
        label: 0,
        tags: 0,
    };
    let mut steps: Vec<_> =
        (0..generator.usages.len()).map(|family| generator.configure(family)).collect();
    while steps.len() < scale.steps && !generator.dice.is_spent() {
        let planned = generator.planned.pop();
        let step = planned.unwrap_or_else(|| generator.dice.weighted(&makers)(&mut generator));
        steps.extend(Some(step).filter(|step| scale.sharing.is_none() || step.suits_sharing()));
    }
    History { seed, setup, steps }
}

pub(super) fn setup(dice: &mut Dice<'_>) -> Setup {
    Setup {
        durability: dice.pick(&[Durability::Process, Durability::Sync, Durability::None]),
        budget_bytes: dice.pick(&[16, 2, 6, 40, 100, 256, 400, 1024, 4096]) << 10,
        max_open_files: dice.pick(&[256, 1, 3]),
        early_jobs: dice.pick(&[0, 0, 1, 8]),
        in_memory: false,
    }
}

impl Generator<'_> {
    pub fn family(&mut self) -> usize {
        self.dice.below(self.usages.len())
    }

    fn source(&mut self) -> Source {
        Source { family: self.family(), snapshot: self.dice.maybe(3, |dice| dice.below(SLOTS)) }
    }

    pub fn configure(&mut self, family: usize) -> Step {
        Step::Configure(family, self.usages[family].settings(&mut self.dice))
    }

    pub fn write(&mut self, most: usize) -> Step {
        let count = if most == 1 { 1 } else { self.dice.skewed(most) };
        let (only, careless) = (self.family(), self.dice.one_in(40));
        let spreads = count > 1 && self.dice.one_in(2);
        let op = |_| {
            let family = if spreads { self.family() } else { only };
            self.tags += 1;
            Op { family, action: self.usages[family].action(&mut self.dice, self.tags, careless) }
        };
        Step::Write((0..count).map(op).collect())
    }

    fn load(&mut self) -> Step {
        let mut ops = Vec::new();
        for _ in 0..self.dice.within(1..=3) {
            if let Step::Write(more) = self.write(self.scale.batch) {
                ops.extend(more);
            }
        }
        let put = |Op { family, action }| match action {
            Action::Put(key, blob, stamp) | Action::Merge(key, blob, stamp) => {
                Some(Op { family, action: Action::Put(key, blob, stamp) })
            }
            _ => None,
        };
        Step::Load {
            ops: ops.into_iter().filter_map(put).collect(),
            finishes: !self.dice.one_in(6),
        }
    }

    fn visit(&mut self) -> Visit {
        match self.dice.below(10) {
            0..6 => {
                let count = 1 + self.dice.skewed(self.scale.batch);
                Visit::Write((0..count).map(|_| self.neighbours_change()).collect())
            }
            6 => Visit::ReadAll,
            7 => Visit::Close,
            _ => Visit::Open { in_memory: self.dice.one_in(2) },
        }
    }

    /// Its keys are those of many families, so that a cache that mixes up databases shows.
    fn neighbours_change(&mut self) -> (Key, Option<Blob>) {
        self.tags += 1;
        let key = Shape::Numbers.key(self.dice.skewed(self.scale.keys), 8);
        let blob = Blob { tag: self.tags, len: self.dice.skewed(6000), is_stale: false };
        (key, (!self.dice.one_in(5)).then_some(blob))
    }

    fn scan(&mut self) -> Step {
        let source = self.source();
        let span = match self.dice.one_in(4) {
            true => Span::Range((Unbounded, Unbounded)),
            false => self.usages[source.family].span(&mut self.dice, self.scale.keys),
        };
        let keep = self.dice.maybe(5, |dice| dice.below(SLOTS));
        if let Some(cursor) = keep {
            self.cursor_families[cursor] = source.family;
        }
        Step::Scan { source, span, moves: self.moves(source.family), keep }
    }

    fn moves(&mut self, family: usize) -> Vec<Move> {
        let mut moves = Vec::new();
        for _ in 0..self.dice.skewed(4) {
            moves.extend(self.dice.one_in(3).then_some(Move::Reverse));
            moves.extend(self.dice.maybe(2, |dice| Move::Seek(self.usages[family].key(dice))));
            moves.push(Move::Next(1 + self.dice.skewed(self.scale.keys.min(600))));
        }
        moves
    }
}
