//! A file system with an empty folder to work in.

use std::path::PathBuf;
use std::sync::Arc;

use tarndb_io::sim::SimDisk;
use tarndb_io::{Disk, FileSystem, ReadFile, ReadRequest, Result};
use tempfile::TempDir;

pub struct Fixture {
    pub fs: Box<dyn FileSystem>,
    pub dir: PathBuf,
    temp: Option<TempDir>,
}

impl Fixture {
    pub fn real(disk: Disk) -> Self {
        // The system's temporary folder is often in memory, where no read is cold.
        let temp = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self { fs: Box::new(disk), dir: temp.path().into(), temp: Some(temp) }
    }

    pub fn simulated() -> Self {
        let (disk, dir) = (SimDisk::new(1), PathBuf::from("/data"));
        disk.create_dir(&dir).unwrap();
        Self { fs: Box::new(disk), dir, temp: None }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// Writes a file and opens it, with none of it in the page cache where that can be arranged.
    pub fn cold_file(&self, name: &str, bytes: &[u8]) -> Arc<dyn ReadFile> {
        let file = self.fs.create(&self.path(name)).unwrap();
        file.write_at(0, bytes).unwrap();
        file.sync().unwrap();
        if self.temp.is_some() {
            #[cfg(target_os = "linux")]
            {
                let file = std::fs::File::open(self.path(name)).unwrap();
                rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
            }
        }
        self.fs.open(&self.path(name)).unwrap()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        read_whole(&*self.fs.open(&self.path(name)).unwrap())
    }

    /// Reads each file, offset and length in one batch.
    pub fn read_many(&self, reads: &[(&dyn ReadFile, u64, usize)]) -> Result<Vec<Vec<u8>>> {
        let mut bufs: Vec<_> = reads.iter().map(|&(_, _, len)| vec![0; len]).collect();
        let mut requests: Vec<_> = reads
            .iter()
            .zip(&mut bufs)
            .map(|(&(file, offset, _), buf)| ReadRequest { file, offset, buf })
            .collect();
        self.fs.read_many(&mut requests)?;
        Ok(bufs)
    }

    /// Checks batches of `count` random reads of two files, first cold and then warm, among hints.
    pub fn check_batches(&self, count: usize) {
        let contents = [noise(1, 2 << 20), noise(2, 1 << 20)];
        let files = [self.cold_file("a", &contents[0]), self.cold_file("b", &contents[1])];
        let mut rng = fastrand::Rng::with_seed(count as u64);
        let places: Vec<_> = (0..count)
            .map(|_| (rng.usize(..2), rng.usize(..1_000_000), rng.usize(..9000)))
            .collect();
        let reads: Vec<_> =
            places.iter().map(|&(file, at, len)| (&*files[file], at as u64, len)).collect();
        for _ in 0..2 {
            files[0].read_ahead(1 << 20, 1 << 20);
            for (buf, &(file, at, len)) in self.read_many(&reads).unwrap().iter().zip(&places) {
                assert!(*buf == contents[file][at..at + len], "{len} bytes at {at}");
            }
        }
    }
}

pub fn read_whole(file: &dyn ReadFile) -> Vec<u8> {
    let mut bytes = vec![0; file.size() as usize];
    file.read_at(0, &mut bytes).unwrap();
    bytes
}

pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
