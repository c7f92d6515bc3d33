//! Holds a background job in the middle, while the history goes on.
//!
//! The job has a thread of its own, but only one of the two ever runs, so it still replays.

use std::cell::RefCell;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use tarndb::Result;
use tarndb_io::sim::{Call, CallKind};

use crate::history::Job;

thread_local! {
    static GATE: RefCell<Option<Gate>> = const { RefCell::new(None) };
}

/// Each side hears from the other when that drops its sender.
struct Gate {
    calls_to_pass: usize,
    arrival: Sender<()>,
    release: Receiver<()>,
}

pub(super) struct Held {
    pub job: Job,
    release: Sender<()>,
    thread: JoinHandle<Result<()>>,
}

impl Held {
    /// Runs `work` until it ends, or has made `calls_to_pass` calls that write tables or values.
    pub fn start(
        job: Job,
        calls_to_pass: usize,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Self {
        let ((arrival, arrived), (release, released)) = (channel(), channel());
        let thread = std::thread::spawn(move || {
            GATE.set(Some(Gate { calls_to_pass, arrival, release: released }));
            let outcome = work();
            GATE.take();
            outcome
        });
        let _ = arrived.recv();
        Self { job, release, thread }
    }

    pub fn finish(self) -> Result<()> {
        drop(self.release);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Lets an I/O call pass, in its time. The engine holds no lock during those that are counted.
pub(super) fn pass(call: Call<'_>) {
    let counts = matches!(call.kind, CallKind::Create | CallKind::Write | CallKind::Sync)
        && call.path.extension().is_some_and(|kind| kind == "table" || kind == "values");
    let Some(mut gate) = counts.then(|| GATE.take()).flatten() else { return };
    if gate.calls_to_pass == 0 {
        drop(gate.arrival);
        let _ = gate.release.recv();
    } else {
        gate.calls_to_pass -= 1;
        GATE.set(Some(gate));
    }
}
