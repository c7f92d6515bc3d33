//! Checks the store from outside: nothing is missing at any time, and nothing is left at the end.

use std::collections::BTreeSet;
use std::sync::Arc;

use tarndb::{CheckpointId, CheckpointStore, Env, ErrorKind};
use tarndb_io::sim::SimDisk;
use tarndb_remote::sim::SimStore;
use tarndb_remote::{Bucket, Store, block_on};

use super::{Errand, World};
use crate::history::{SLOTS, Step};
use crate::sim::{FOLDER, Run, Standing, expect_copy};
use crate::verdict::{Verdict, ensure};

fn outsider(objects: &SimStore) -> CheckpointStore {
    CheckpointStore::new(Arc::new(objects.clone())).with_env(Env::default().with_seed(u64::MAX))
}

fn listed(store: &CheckpointStore) -> Verdict<Vec<CheckpointId>> {
    Ok(store.list()?.iter().map(|checkpoint| checkpoint.id).collect())
}

impl World {
    /// Restores every checkpoint, unless the store is as it was when that was last done.
    pub(super) fn audit(&self) -> Verdict {
        let state = &mut *self.state.borrow_mut();
        if !std::mem::take(&mut state.has_store_changed) || state.stored.is_empty() {
            return Ok(());
        }
        // A restore pins and sweeps, which would stop a sweeper and hide a leak.
        let copy = SimStore::new();
        for path in self.store.paths() {
            self.store.read(&path).map(|bytes| copy.write(&path, bytes));
        }
        let store = outsider(&copy);
        let ids = listed(&store)?;
        for (id, stored) in &state.stored {
            if !ids.contains(id) {
                ensure!(!stored.must_exist(), "checkpoint {id} is gone");
                continue;
            }
            ensure!(!stored.is_deleted, "checkpoint {id} was deleted, and is still listed");
            let mut model = stored.model.clone();
            model.now = state.now;
            expect_copy(SimDisk::new(0), self.setup(), &model, |it| store.restore(*id, FOLDER, it))
                .map_err(|violation| violation.context(format_args!("checkpoint {id}")))?;
            state.tally.audits += 1;
        }
        Ok(())
    }

    pub(super) fn conclude(&self) -> Verdict {
        let mut state = self.state.borrow_mut();
        state.interrupts.clear();
        state.mishaps.clear();
        let taken = std::mem::take(&mut state.taken);
        drop(state);
        drop(taken);
        for process in (0..SLOTS).filter(|&process| self.processes[process].borrow().is_some()) {
            self.work(process, None, Errand::Other, |run| match run.machine.standing() {
                Standing::Writer => run.conclude(),
                _ => run.play(&[Step::ReadAll]),
            })?;
            // A close publishes, so the name alone must now lead to everything.
            self.processes[process].borrow_mut().iter_mut().try_for_each(Run::shut)?;
            self.take_over(process, Some(0))?;
            self.retire(self.processes[process].take())?;
        }
        let (store, state) = (outsider(&self.store), self.state.borrow());
        for name in &state.names {
            match store.release_database(name) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                released => released?,
            }
        }
        if state.is_troubled {
            store.collect()?.unfinished.iter().try_for_each(|work| store.release(work.id))?;
            store.collect()?;
        }
        drop(state);
        self.expect_only(&listed(&store)?)?;
        self.state.borrow_mut().has_store_changed = true;
        self.audit()?;
        store.keep_last(0)?;
        self.expect_only(&[])
    }

    /// Checks that the store has the objects of these checkpoints, and no others.
    fn expect_only(&self, ids: &[CheckpointId]) -> Verdict {
        let store = Store::new(Bucket::new(Arc::new(self.store.clone())), Env::default());
        let records = ids.iter().flat_map(|id| [format!("{id}.pin"), format!("{id}.checkpoint")]);
        let mut expected: BTreeSet<_> = records.collect();
        for object in block_on(store.contents(ids))?.iter().flat_map(|it| &it.objects) {
            let parts = 0..object.file.checksums.len();
            expected
                .extend(parts.map(|part| format!("{}.{}.{part}", object.file.name, object.upload)));
        }
        let mut leaked = self.store.paths();
        leaked.retain(|path| !path.rsplit('/').next().is_some_and(|name| expected.remove(name)));
        ensure!(expected.is_empty(), "the store lacks {expected:?}");
        ensure!(leaked.is_empty(), "nothing refers to {leaked:?}");
        Ok(())
    }
}
