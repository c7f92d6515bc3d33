//! The high-priority pool: indexes and filters, evicted by CLOCK.
//!
//! A table owns a slot for each of its parts, so a hit follows a pointer and takes no lock.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use arc_swap::{ArcSwapOption, Guard};
use parking_lot::Mutex;
use tarndb_io::{Charge, Memory, prefetch};

use super::Cache;

/// What the allocator, the counts and the clock take for each resident.
const RESIDENT_OVERHEAD_BYTES: usize = 112;

struct Resident<T> {
    value: T,
    used: AtomicBool,
    _charges: Option<[Charge; 2]>,
}

/// A cached value, which stays readable while this lives.
pub struct Held<T>(Guard<Option<Arc<Resident<T>>>>);

impl<T> Held<T> {
    /// A value that is not in the pool.
    pub fn alone(value: T) -> Self {
        Self(Guard::from_inner(Some(Arc::new(Resident {
            value,
            used: AtomicBool::new(false),
            _charges: None,
        }))))
    }

    /// The same value, to be kept for longer than one call.
    pub fn keep(self) -> Self {
        Self(Guard::from_inner(Guard::into_inner(self.0)))
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match &*self.0 {
            Some(resident) => &resident.value,
            None => unreachable!("only a full slot is held"),
        }
    }
}

/// Places in the pool, each empty or holding a `T`. Dropping them frees what they hold.
pub struct Slots<T>(Arc<[ArcSwapOption<Resident<T>>]>, Arc<dyn Evict>);

impl<T: Send + Sync + 'static> Slots<T> {
    /// `count` empty slots.
    pub fn new(count: usize) -> Self {
        let slots: Arc<[_]> = (0..count).map(|_| ArcSwapOption::empty()).collect();
        Self(slots.clone(), Arc::new(slots))
    }

    /// What the slot holds.
    #[inline]
    pub fn get(&self, slot: usize) -> Option<Held<T>> {
        let guard = self.0[slot].load();
        let resident: &Resident<T> = guard.as_ref()?;
        prefetch(resident);
        let used = &resident.used;
        if !used.load(Relaxed) {
            used.store(true, Relaxed);
        }
        Some(Held(guard))
    }

    /// Fills the slot with `value`, which has `heap_bytes` on the heap.
    pub fn fill(&self, cache: &Cache, slot: usize, value: T, heap_bytes: usize) -> Held<T> {
        let bytes = heap_bytes + size_of::<Resident<T>>() + RESIDENT_OVERHEAD_BYTES;
        let charges = [cache.memory.charge(bytes), cache.pool.memory.charge(bytes)];
        let resident =
            Arc::new(Resident { value, used: AtomicBool::new(false), _charges: Some(charges) });
        if self.0[slot].swap(Some(resident.clone())).is_none() {
            cache.pool.enter(Arc::downgrade(&self.1), slot);
        }
        cache.trim();
        Held(Guard::from_inner(Some(resident)))
    }
}

trait Evict: Send + Sync {
    /// Empties the slot, unless it was used since the last call. Returns whether it is empty.
    fn evict(&self, slot: usize) -> bool;
}

impl<T: Send + Sync> Evict for Arc<[ArcSwapOption<Resident<T>>]> {
    fn evict(&self, slot: usize) -> bool {
        let used =
            self[slot].load().as_ref().is_some_and(|resident| resident.used.swap(false, Relaxed));
        if !used {
            self[slot].store(None);
        }
        !used
    }
}

#[derive(Default)]
pub(super) struct Pool {
    memory: Memory,
    clock: Mutex<VecDeque<(Weak<dyn Evict>, usize)>>,
}

impl Pool {
    pub fn bytes(&self) -> usize {
        self.memory.used()
    }

    fn enter(&self, slots: Weak<dyn Evict>, slot: usize) {
        let mut clock = self.clock.lock();
        if clock.len() == clock.capacity() {
            clock.retain(|(slots, _)| slots.strong_count() > 0);
            let len = clock.len();
            clock.reserve(len);
        }
        clock.push_back((slots, slot));
    }

    pub fn shrink_to(&self, bytes: usize) {
        if self.bytes() <= bytes {
            return;
        }
        let mut clock = self.clock.lock();
        // Two rounds evict all that readers are not using or holding right now.
        for _ in 0..2 * clock.len() {
            let Some((slots, slot)) = clock.pop_front_if(|_| self.bytes() > bytes) else { return };
            if slots.upgrade().is_some_and(|slots| !slots.evict(slot)) {
                clock.push_back((slots, slot));
            }
        }
    }
}
