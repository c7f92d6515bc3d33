//! Takes a job from the schedule, runs it without the schedule's lock, and books what came of it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::MutexGuard;
use tarndb_io::{Error, ErrorKind, Result};

use super::schedule::{Merge, Schedule};
use crate::db::Core;
use crate::family::FamilyId;

/// The kinds of job, most urgent first.
#[derive(Clone, Copy)]
pub(super) enum Urgency {
    Install,
    Flush,
    Plan,
    Compact,
}

impl Urgency {
    pub const ALL: [Self; 4] = [Self::Install, Self::Flush, Self::Plan, Self::Compact];
}

type Locked<'a> = MutexGuard<'a, Schedule>;

/// Runs `job` with the schedule unlocked. A panic becomes an error.
fn run<T>(schedule: &mut Locked<'_>, job: impl FnOnce() -> Result<T>) -> Result<T> {
    schedule.running_jobs += 1;
    let outcome = MutexGuard::unlocked(schedule, || {
        catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|panic| {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            Err(Error::new(
                ErrorKind::Io,
                format!("background work panicked: {}", message.unwrap_or_default()),
            ))
        })
    });
    schedule.running_jobs -= 1;
    outcome
}

impl Core {
    /// Runs one job of `urgency`, and says whether there was one.
    pub(super) fn run_job(&self, urgency: Urgency) -> bool {
        let mut schedule = self.schedule.lock();
        let ran = !schedule.is_stopped
            && match urgency {
                Urgency::Install => self.run_install(&mut schedule),
                Urgency::Flush => self.run_flush(&mut schedule),
                Urgency::Plan => self.run_plan(&mut schedule),
                Urgency::Compact => self.run_step(&mut schedule),
            }
            .is_some();
        drop(schedule);
        if ran {
            self.budget.pool().wake();
        }
        ran
    }

    fn run_flush(&self, schedule: &mut Locked<'_>) -> Option<()> {
        // While flushes fail, only the oldest is tried: the others would take the space it needs.
        let candidates = match &schedule.flush_trouble {
            trouble if trouble.pause_ticks > 0 => 0,
            trouble if trouble.streak > 0 => 1,
            _ => usize::MAX,
        };
        let position = schedule
            .flushes
            .iter()
            .take(candidates)
            .position(|flush| !flush.is_running && flush.written.is_none())?;
        schedule.flushes[position].is_running = true;
        let (generation, started) = (schedule.flushes[position].generation.clone(), Instant::now());
        let number = generation.number;
        let written = run(schedule, move || generation.write(self, position == 0));
        let flush = schedule.flushes.iter_mut().find(|flush| flush.generation.number == number)?;
        flush.is_running = false;
        match written {
            Ok(tables) => flush.written = Some(Arc::new(tables)),
            Err(error) => self.fail_flush(schedule, error),
        }
        self.buffers.note_flush(started.elapsed());
        Some(())
    }

    fn run_install(&self, schedule: &mut Locked<'_>) -> Option<()> {
        let is_paused = schedule.flush_trouble.pause_ticks > 0;
        let flush = schedule.flushes.front_mut().filter(|flush| !flush.is_running && !is_paused)?;
        let (generation, tables) = (flush.generation.clone(), flush.written.clone()?);
        flush.is_running = true;
        let installed = run(schedule, move || {
            generation.install(self, &tables)?;
            // Its memory and log are gone before anyone hears that the flush is done.
            let families: Vec<_> =
                generation.memtables.iter().map(|(family, _)| family.id).collect();
            let emptied = Arc::new(generation.emptied());
            let flushed = self.schedule.lock().flushes.front_mut().map(|flush| {
                (std::mem::replace(&mut flush.generation, emptied), flush.written.take())
            });
            drop(flushed);
            Ok(families)
        });
        match installed {
            Ok(families) => {
                // No later generation can be installed before this lock is let go.
                let checkpoints = schedule.flushes.pop_front()?.checkpoints;
                checkpoints.iter().for_each(|cut| cut.take_image(self));
                schedule.flush_trouble.streak = 0;
                families.into_iter().for_each(|id| schedule.mark_stale(id));
                self.report_sealed(schedule);
                self.work.flushes.add(1);
            }
            Err(error) => {
                schedule.flushes.front_mut()?.is_running = false;
                self.fail_flush(schedule, error);
            }
        }
        Some(())
    }

    fn fail_flush(&self, schedule: &mut Schedule, error: Error) {
        schedule.flush_trouble.fail(error);
        let newest = schedule.flushes.back().map_or(0, |flush| flush.generation.number);
        schedule.barrier = schedule.barrier.max(newest);
        self.report_sealed(schedule);
        self.ask_for_attention_in(schedule);
    }

    pub(super) fn report_sealed(&self, schedule: &Schedule) {
        let bytes = schedule.flushes.iter().map(|flush| flush.generation.bytes).sum();
        self.buffers.set_sealed(bytes, schedule.flush_trouble.streak > 0);
    }

    fn run_plan(&self, schedule: &mut Locked<'_>) -> Option<()> {
        let is_awaited = schedule.idle_waiters > 0 && schedule.flushes.is_empty();
        let mut upkeeps = schedule.families.values_mut();
        let upkeep = upkeeps.find(|upkeep| {
            upkeep.is_stale && !upkeep.is_planning && upkeep.trouble.pause_ticks == 0
        })?;
        (upkeep.is_stale, upkeep.is_planning) = (false, true);
        let (family, idle, mut births) =
            (upkeep.family.clone(), is_awaited || upkeep.is_quiet(), upkeep.births.clone());
        let busy: Vec<_> = upkeep.merges.iter().flat_map(|merge| merge.plan.runs.clone()).collect();
        let forced = upkeep.merges.is_empty() && std::mem::take(&mut upkeep.is_forced);
        let planned = run(schedule, || self.plan(&family, idle, forced, &busy, &mut births));
        let Some(upkeep) = schedule.families.get_mut(&family.id) else { return Some(()) };
        (upkeep.is_planning, upkeep.births) = (false, births);
        match planned {
            Ok(None) => {}
            Ok(Some(plan)) => {
                let moves =
                    (plan.runs.len() > 1 && !plan.moves.ranges().is_empty()).then_some(None);
                let waiting: std::collections::VecDeque<_> =
                    moves.into_iter().chain((0..plan.steps.len()).map(Some)).collect();
                upkeep.merges.extend((!waiting.is_empty()).then(|| Merge {
                    plan: Arc::new(plan),
                    waiting,
                    running: 0,
                }));
            }
            Err(error) => {
                upkeep.is_stale = true;
                upkeep.trouble.fail(error);
            }
        }
        Some(())
    }

    fn run_step(&self, schedule: &mut Locked<'_>) -> Option<()> {
        // The family with the most runs goes first, and in it the newest merge, which is the smallest.
        let ready = schedule
            .families
            .values_mut()
            .filter(|upkeep| upkeep.merges.iter().any(|merge| !merge.waiting.is_empty()));
        let upkeep = ready.max_by_key(|upkeep| upkeep.family.view.load().tree.runs().len())?;
        let merge = upkeep.merges.iter_mut().rfind(|merge| !merge.waiting.is_empty())?;
        let (family, plan, step) =
            (upkeep.family.clone(), merge.plan.clone(), merge.waiting.pop_front()?);
        merge.running += 1;
        let done = run(schedule, || self.compact(&family, &plan, step));
        let Some(upkeep) = schedule.families.get_mut(&family.id) else { return Some(()) };
        let position = upkeep.merges.iter().position(|merge| Arc::ptr_eq(&merge.plan, &plan))?;
        let merge = &mut upkeep.merges[position];
        merge.running -= 1;
        match done {
            Ok(()) => upkeep.trouble.streak = 0,
            Err(error) => {
                merge.waiting.clear();
                upkeep.trouble.fail(error);
            }
        }
        if merge.running == 0 && merge.waiting.is_empty() {
            upkeep.merges.remove(position);
            upkeep.is_stale = true;
        }
        Some(())
    }

    /// Has the policy look at a family again.
    pub fn reconsider(&self, id: FamilyId) {
        self.schedule.lock().mark_stale(id);
        self.budget.pool().wake();
    }

    pub(super) fn tick(&self) {
        let written = self.writer.lock().take_written();
        let paused = self.schedule.lock().tick(&written);
        self.seal_to_free_space(|id| paused.contains(&id));
        self.tier.iter().for_each(|tier| tier.tick(self));
    }

    /// Seals if a flush would free disk space that no write is coming to free.
    pub(super) fn seal_to_free_space(&self, has_paused: impl Fn(FamilyId) -> bool) {
        if self.writer.lock().holds_back_space(self, has_paused) {
            self.seal();
        }
    }
}

impl Schedule {
    fn mark_stale(&mut self, id: FamilyId) {
        self.families.entry(id).and_modify(|upkeep| upkeep.is_stale = true);
    }
}
