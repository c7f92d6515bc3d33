//! Group commit: synced writes queue up, and whoever leads commits all that wait with one sync.

use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex, MutexGuard};
use tarndb_io::{Error, ErrorKind, Result};

use super::op::{Encoded, Ops};
use super::writer::{Writer, demand};
use crate::MAX_KEY_LEN;
use crate::db::Core;

#[derive(Default)]
pub(crate) struct Queue {
    line: Mutex<Line>,
    turn: Condvar,
    /// Held from screening a group until it is applied. The writer's lock is not held during the
    /// sync, so that cursors and snapshots need not wait for the disk.
    lead: Mutex<()>,
}

#[derive(Default)]
struct Line {
    waiting: Vec<Arc<Request>>,
    is_led: bool,
}

struct Request {
    bytes: Vec<u8>,
    count: usize,
    /// Whether the memtables or the log have grown by a step.
    outcome: OnceLock<Result<bool>>,
}

/// A leader's term. However it ends, everyone in its group gets an outcome.
struct Term<'a> {
    queue: &'a Queue,
    group: Vec<Arc<Request>>,
}

impl Queue {
    pub fn lead(&self) -> MutexGuard<'_, ()> {
        self.lead.lock()
    }

    pub fn try_lead(&self) -> Option<MutexGuard<'_, ()>> {
        self.lead.try_lock()
    }
}

impl Request {
    fn ops(&self) -> Encoded<'_> {
        Encoded { bytes: &self.bytes, count: self.count }
    }

    fn end(&self, outcome: Result<bool>) {
        self.outcome.get_or_init(|| outcome);
    }
}

impl Drop for Term<'_> {
    fn drop(&mut self) {
        for request in &self.group {
            request.outcome.get_or_init(|| {
                Err(Error::new(ErrorKind::Io, "the thread that committed this write panicked"))
            });
        }
        self.queue.line.lock().is_led = false;
        self.queue.turn.notify_all();
    }
}

impl Core {
    pub(super) fn write_synced<'a>(&self, ops: impl Ops<'a>) -> Result<bool> {
        // What would be refused anyway is not worth copying.
        if ops.size() > MAX_KEY_LEN {
            self.writer.lock().screen(self, ops, 0)?;
        }
        let bytes = ops.encoded(&mut Vec::new()).to_vec();
        let request = Arc::new(Request { bytes, count: ops.count(), outcome: OnceLock::new() });
        let mut line = self.queue.line.lock();
        line.waiting.push(request.clone());
        loop {
            if let Some(outcome) = request.outcome.get() {
                return outcome.clone();
            }
            if line.is_led {
                self.queue.turn.wait(&mut line);
                continue;
            }
            line.is_led = true;
            let term = Term { queue: &self.queue, group: std::mem::take(&mut line.waiting) };
            MutexGuard::unlocked(&mut line, move || {
                let _lead = self.queue.lead();
                let mut rest = &term.group[..];
                while !rest.is_empty() {
                    rest = &rest[self.commit_some(rest)..];
                }
            });
        }
    }

    /// Ends some of the first `requests`, and returns how many. One that needs care must see all
    /// before it applied, so it starts a sync of its own.
    fn commit_some(&self, requests: &[Arc<Request>]) -> usize {
        let mut writer = self.writer.lock();
        let (mut accepted, mut pending_bytes, mut is_stamped, mut taken) =
            (Vec::new(), 0, false, 0);
        for request in requests {
            let screening =
                self.check_open().and_then(|()| writer.screen(self, request.ops(), pending_bytes));
            if screening.as_ref().is_ok_and(|screening| screening.needs_care)
                && !accepted.is_empty()
            {
                break;
            }
            taken += 1;
            let prepared = screening.and_then(|screening| {
                is_stamped |= screening.is_stamped;
                if screening.needs_care { writer.prepare(self, request.ops()) } else { Ok(None) }
            });
            match prepared {
                Ok(resolved) => {
                    pending_bytes += demand(request.ops()) + resolved.as_ref().map_or(0, Vec::len);
                    accepted.push((request, resolved));
                }
                Err(refusal) => request.end(Err(refusal)),
            }
        }
        if accepted.is_empty() {
            return taken;
        }
        // The group is one record: it was acknowledged as a whole, or not at all.
        let parts = accepted
            .iter()
            .map(|(request, resolved)| resolved.as_deref().unwrap_or(&request.bytes));
        let bytes = parts.collect::<Vec<_>>().concat();
        let ops = Encoded {
            bytes: &bytes,
            count: accepted.iter().map(|(request, _)| request.count).sum(),
        };
        let now = if is_stamped { self.now() } else { 0 };
        let outcome = writer.log(self, ops, now).and_then(|()| self.sync_last_record(&mut writer));
        let outcome = outcome.map(|()| writer.apply(self, ops, now));
        accepted.iter().for_each(|(request, _)| request.end(outcome.clone()));
        taken
    }

    fn sync_last_record(&self, writer: &mut MutexGuard<'_, Writer>) -> Result<()> {
        let Some((log, len)) = writer.unflushed_logs().pop() else { return Ok(()) };
        let synced = MutexGuard::unlocked(writer, || log.sync(len, &self.work.log_syncs));
        synced.inspect_err(|_| {
            writer.disown_last_record();
            writer.abandon_log(self);
        })
    }
}
