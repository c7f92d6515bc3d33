//! Bulk loads, each of which is one synced batch of puts.

use std::collections::BTreeMap;

use tarndb::{BulkLoad, ErrorKind};
use tarndb_io::sim::Crash;

use super::{Outcome, Run, Stop};
use crate::history::{Action, Op};
use crate::model::Model;
use crate::verdict::Violation;

/// The puts of `ops` that make a load, in the order of their keys.
pub(super) fn sorted<'a>(ops: &'a [Op], model: &Model) -> Vec<&'a Op> {
    let place = |op: &'a Op| match &op.action {
        Action::Put(key, ..) if model.can_follow(op) => Some(((key, op.family), op)),
        _ => None,
    };
    ops.iter().filter_map(place).collect::<BTreeMap<_, _>>().into_values().collect()
}

impl Run {
    pub(super) fn load(&mut self, ops: &[Op], finishes: bool) -> Outcome {
        self.resume()?;
        match self.try_load(sorted(ops, &self.journal.model), finishes) {
            // What it had written is gone again, so the budget need not look full any more.
            Err(Stop::Error(error))
                if self.setup.in_memory && error.kind() == ErrorKind::NoSpace =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn try_load(&mut self, ops: Vec<&Op>, finishes: bool) -> Outcome {
        let (mut load, mut accepted) = (self.session()?.db.bulk_load(), Vec::new());
        for op in ops {
            accepted.extend(self.add(&mut load, op)?.then_some(op));
        }
        if !finishes {
            return Ok(());
        }
        let edit = self.journal.model.try_write(&accepted).unwrap_or_default();
        if let Err(error) = load.finish() {
            self.journal.distrust_page_cache();
            self.journal.record_failed(edit);
            return Err(error.into());
        }
        self.journal.record(edit);
        self.check_wrecks()?;
        self.journal.promise(Crash::PowerLoss);
        self.journal.forget_failed();
        self.tally.loads += 1;
        Ok(())
    }

    /// Returns false if `op` is rightly refused, after which the load goes on.
    fn add(&mut self, load: &mut BulkLoad, op: &Op) -> Outcome<bool> {
        let Action::Put(key, blob, stamp) = &op.action else { return Ok(false) };
        let now = self.journal.model.now;
        let family = &self.session()?.families[&op.family];
        let put = match stamp {
            Some(ms) => load.put_at(family, key, blob.bytes(), now.saturating_add_signed(*ms)),
            None => load.put(family, key, blob.bytes()),
        };
        match (put, self.journal.model.try_write(&[op])) {
            (Ok(()), Ok(_)) => Ok(true),
            (Ok(()), Err(reasons)) => {
                Err(Violation(format!("{op:?} was not refused as {reasons:?}")).into())
            }
            (Err(error), Err(reasons)) if reasons.contains(&error.kind()) => Ok(false),
            (Err(error), _) => Err(error.into()),
        }
    }
}
