//! Databases whose tables live in the store.

mod cache;
mod disk_limit;
mod fencing;
mod outages;
mod publishing;
mod reads;
mod sharing;
#[cfg(target_os = "linux")]
mod ten_times;
