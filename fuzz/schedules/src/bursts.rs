//! Picks the thread to run next.
//!
//! A new choice at every access would keep the threads in step, so that a whole write would hardly
//! ever fall between two accesses of a read. This stays with one thread for a burst of any length.

use shuttle::scheduler::{RandomScheduler, Schedule, Scheduler, Task, TaskId};

pub struct Bursts {
    random: RandomScheduler,
    steps_left: u64,
}

impl Bursts {
    pub fn new(seed: u64, schedules: usize) -> Self {
        Self { random: RandomScheduler::new_from_seed(seed, schedules), steps_left: 0 }
    }
}

impl Scheduler for Bursts {
    fn new_execution(&mut self) -> Option<Schedule> {
        self.steps_left = 0;
        self.random.new_execution()
    }

    fn next_task(
        &mut self,
        runnable: &[&Task],
        current: Option<TaskId>,
        is_yielding: bool,
    ) -> Option<TaskId> {
        if self.steps_left > 0 && runnable.iter().any(|task| Some(task.id()) == current) {
            self.steps_left -= 1;
            return current;
        }
        self.steps_left = self.random.next_u64() % (1 << (self.random.next_u64() % 8));
        self.random.next_task(runnable, current, is_yielding)
    }

    fn next_u64(&mut self) -> u64 {
        self.random.next_u64()
    }
}
