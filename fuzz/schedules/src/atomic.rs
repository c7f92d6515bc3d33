//! Atomics that let shuttle switch threads before every access.
//!
//! Shuttle's own cannot lie in zeroed, mapped memory, as the arena's words do. Like them, these
//! are sequentially consistent whatever ordering is asked for.

use std::sync::atomic;
pub use std::sync::atomic::{Ordering, fence};
use std::time::Duration;

/// To shuttle a sleep is a point to switch at, and no hint that it should.
fn may_switch() {
    if !std::thread::panicking() {
        shuttle::thread::sleep(Duration::ZERO);
    }
}

macro_rules! switching {
    ($($name:ident: $number:ty),+) => {$(
        #[derive(Debug, Default)]
        #[repr(transparent)]
        pub struct $name(atomic::$name);

        impl $name {
            pub fn new(value: $number) -> Self {
                Self(value.into())
            }

            pub fn load(&self, order: Ordering) -> $number {
                may_switch();
                self.0.load(order)
            }

            pub fn store(&self, value: $number, order: Ordering) {
                may_switch();
                self.0.store(value, order);
            }

            pub fn fetch_add(&self, value: $number, order: Ordering) -> $number {
                may_switch();
                self.0.fetch_add(value, order)
            }

            pub fn fetch_sub(&self, value: $number, order: Ordering) -> $number {
                may_switch();
                self.0.fetch_sub(value, order)
            }
        }
    )+};
}

switching!(AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize);
