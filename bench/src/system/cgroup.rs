//! A memory limit that includes the page cache, for cold runs.

use std::path::{Path, PathBuf};
use std::{fs, io, process};

/// A memory cgroup, removed when dropped. It lies inside this process's own cgroup, so every limit
/// on the benchmark still applies to the processes that join it.
pub struct MemoryLimit(PathBuf);

impl MemoryLimit {
    /// `None` where this process may not make one.
    pub fn new(bytes: u64) -> Option<Self> {
        let own = fs::read_to_string("/proc/self/cgroup").ok()?;
        let v1 = own.lines().find_map(|line| line.split_once(":memory:/"));
        let (root, parent, limit_file) = match v1 {
            Some((_, parent)) => ("/sys/fs/cgroup/memory", parent, "memory.limit_in_bytes"),
            None => {
                let parent = own.lines().find_map(|line| line.strip_prefix("0::/"))?;
                ("/sys/fs/cgroup", parent, "memory.max")
            }
        };
        let path = Path::new(root).join(parent).join(format!("tarndb-bench-{}", process::id()));
        fs::create_dir(&path).ok()?;
        let group = Self(path);
        fs::write(group.0.join(limit_file), bytes.to_string()).ok()?;
        Some(group)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for MemoryLimit {
    fn drop(&mut self) {
        // An empty cgroup that stays behind limits nobody.
        let _ = fs::remove_dir(&self.0);
    }
}

/// Moves this process into the cgroup at `path`.
pub fn join(path: &Path) -> io::Result<()> {
    fs::write(path.join("cgroup.procs"), process::id().to_string())
}
