//! Crashes, damage and failing disks.

mod damage;
mod disk_errors;
#[cfg(target_os = "linux")]
mod real_disk;
mod recovery;
