//! One machine's way to the store. It fails as a watcher says, and dies with its process.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tarndb::{CheckpointStore, Env, Retries};
use tarndb_io::sim::SimDisk;
use tarndb_remote::sim::{Fate, Request, SimStore};

use crate::history::StoreMishap;

/// What a remote database may use of its disk, which is the least that the engine takes.
pub(super) const DISK_BYTES: u64 = 1 << 20;

type Watcher = Rc<dyn Fn(Request<'_>) -> Option<StoreMishap>>;

// A hook must be `Send`, and the model is not.
thread_local!(static WATCHER: RefCell<Option<Watcher>> = const { RefCell::new(None) });

/// While it lives, its watcher sees each request of this thread's living processes.
pub(crate) struct Watching(());

impl Watching {
    pub fn start(watcher: impl Fn(Request<'_>) -> Option<StoreMishap> + 'static) -> Self {
        WATCHER.set(Some(Rc::new(watcher)));
        Self(())
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        WATCHER.take();
    }
}

/// Whether a remote database is still the writer of its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Standing {
    #[default]
    Writer,
    /// Someone has begun to take or release the name.
    Challenged,
    /// That is done. Its successor, if it has one, may lack writes that it had made by then.
    Fenced { has_lost_writes: bool },
}

pub(crate) struct Link {
    pub store: CheckpointStore,
    pub(super) home: Option<String>,
    pub(super) standing: Rc<Cell<Standing>>,
    objects: SimStore,
    weather: Arc<Mutex<Weather>>,
}

#[derive(Default)]
struct Weather {
    /// The fate of the next requests, and how many they are.
    spell: Option<(Fate, u32)>,
    faults: u64,
}

impl Link {
    pub(super) fn new(objects: &SimStore, disk: &SimDisk, env: &Env, home: Option<String>) -> Self {
        let (standing, weather) = Default::default();
        let store = client(objects, disk, env, &weather);
        Self { store, home, standing, objects: objects.clone(), weather }
    }

    /// Serves the next process, which has `disk`.
    pub(super) fn renew(&mut self, disk: &SimDisk, env: &Env) {
        self.store = client(&self.objects, disk, env, &self.weather);
    }

    pub fn faults(&self) -> u64 {
        self.weather.lock().faults
    }

    pub(super) fn heal(&self) {
        self.weather.lock().spell = None;
    }
}

fn client(
    objects: &SimStore,
    disk: &SimDisk,
    env: &Env,
    weather: &Arc<Mutex<Weather>>,
) -> CheckpointStore {
    let (client, disk, weather) = (objects.other_client(), disk.clone(), weather.clone());
    client.set_hook(move |request| {
        if disk.crashed().is_some() {
            return Fate::Deny;
        }
        let mishap = WATCHER.with_borrow(Clone::clone).and_then(|watcher| watcher(request));
        weather.lock().fate(mishap, &disk)
    });
    let retries = Retries { times: 2, first_pause: Duration::ZERO };
    CheckpointStore::new(Arc::new(client)).with_env(env.clone()).with_retries(retries)
}

impl Weather {
    fn fate(&mut self, mishap: Option<StoreMishap>, disk: &SimDisk) -> Fate {
        match mishap {
            Some(StoreMishap::Fail(fate, requests)) => self.spell = Some((fate, requests)),
            Some(StoreMishap::Crash { crash, lands }) => {
                drop(disk.crash(crash));
                self.spell = Some((if lands { Fate::LoseAnswer } else { Fate::Deny }, 1));
            }
            None => {}
        }
        let Some((fate, requests)) = self.spell else { return Fate::Succeed };
        self.spell = (requests > 1).then_some((fate, requests - 1));
        self.faults += 1;
        fate
    }
}
