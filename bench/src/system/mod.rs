//! What the benchmark asks of the operating system. Where Linux's interfaces are missing, a figure
//! is absent rather than an error.

pub mod cgroup;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod disk_rate;
pub mod files;
pub mod usage;

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub mod disk_rate {
    pub fn measure(_: &std::path::Path) -> anyhow::Result<f64> {
        anyhow::bail!("it needs io_uring")
    }
}
