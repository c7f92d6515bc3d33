//! A small database with every kind of file, for inputs to edit.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use tarndb::{Batch, Db, Durability, Family, FamilyOptions, Merge, Prefix, Result};
use tarndb_io::sim::{Crash, SimDisk};
use tarndb_sst::file::{FileId, FileKind, envelope, header};

use crate::history::{EPOCH, Setup};
use crate::sim::{FOLDER, Machine};
use crate::verdict::{Verdict, Violation, ensure};

const SETUP: Setup = Setup {
    durability: Durability::Process,
    budget_bytes: 256 << 10,
    max_open_files: 256,
    early_jobs: 0,
    in_memory: false,
};
const KEYS: u32 = 40;
/// More entries than edits can have made up.
const ENDLESS: usize = 100_000;

pub(super) struct Fixture {
    disk: SimDisk,
    pub files: Vec<File>,
}

pub(super) struct File {
    path: PathBuf,
    pub kind: FileKind,
    pub id: FileId,
    pub bytes: Vec<u8>,
    /// Where its envelopes lie.
    pub envelopes: Vec<Range<usize>>,
}

impl Fixture {
    pub fn get() -> Verdict<&'static Self> {
        static FIXTURE: LazyLock<Result<Fixture>> = LazyLock::new(Fixture::build);
        FIXTURE.as_ref().map_err(|error| error.clone().into())
    }

    /// A compacted run, newer runs above it, and two logs.
    fn build() -> Result<Self> {
        let machine = Machine::new(SimDisk::new(0), 0);
        let db = Db::open(FOLDER, machine.options(SETUP).0)?;
        let families = open_families(&db)?;
        for round in 0..5 {
            write(&db, &families, round)?;
            db.flush()?;
            if round == 2 {
                db.wait_idle()?;
            }
        }
        write(&db, &families, 5)?;
        db.sync()?;
        // Giving a family its operator starts a new log.
        db.family("plain", FamilyOptions::default().merge(Merge::Append))?;
        write(&db, &families, 6)?;
        let disk = machine.disk.kill();
        let file = |path: PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let (kind, id) =
                FileKind::parse(&name).unwrap_or((FileKind::Manifest, FileId::default()));
            let bytes = disk.read_file(&path)?;
            let envelopes = if kind == FileKind::Log { vec![] } else { find_envelopes(id, &bytes) };
            Ok(File { path, kind, id, bytes, envelopes })
        };
        let files = disk.files().into_iter().map(file).collect::<Result<_>>()?;
        Ok(Self { disk, files })
    }

    /// Uses the database with `bytes` in place of `file`. The bytes pass their checksums, so any
    /// answer and any error will do, as long as there is one.
    pub fn exercise(&self, file: &File, bytes: Vec<u8>) -> Verdict {
        let machine = Machine::new(self.disk.crashed_copy(Crash::Kill, 0), 1);
        machine.disk.write_file(&file.path, bytes)?;
        let Some(db) = tolerate(Db::open(FOLDER, machine.options(SETUP).0))? else { return Ok(()) };
        let Some(families) = tolerate(open_families(&db))? else { return Ok(()) };
        families.iter().try_for_each(read)?;
        tolerate(write(&db, &families, 7))?;
        tolerate(db.flush())?;
        machine.clock.set(EPOCH + 200_000);
        tolerate(db.wait_idle())?;
        tolerate(db.stats())?;
        tolerate(db.close()).map(drop)
    }
}

/// The engine turns a panic of background work into an error, which is still a panic here.
fn tolerate<T>(outcome: Result<T>) -> Verdict<Option<T>> {
    match outcome {
        Err(error) if error.to_string().contains("panicked") => Err(Violation::from(error)),
        outcome => Ok(outcome.ok()),
    }
}

fn open_families(db: &Db) -> Result<[Family; 3]> {
    let options = FamilyOptions::default;
    let lists = options().merge(Merge::Append).ttl(Duration::from_secs(100)).max_value_len(6000);
    Ok([
        db.family("plain", options().prefix(Prefix::Delimited { delimiter: b'/', count: 2 }))?,
        db.family("lists", lists)?,
        db.family("sums", options().merge(Merge::Add))?,
    ])
}

fn key(number: u32) -> String {
    format!("orders/{}/{}", number / 8, number % 8)
}

fn write(db: &Db, [plain, lists, sums]: &[Family; 3], round: u32) -> Result<()> {
    let (mut rng, mut batch) = (fastrand::Rng::with_seed(round.into()), Batch::new());
    for _ in 0..if round < 3 { KEYS } else { 4 } {
        // Blocks that do not compress are stored as they are, where edits reach every field.
        let mut value = vec![0; if round < 3 { 160 } else { 24 }];
        rng.fill(&mut value);
        batch.put(plain, key(rng.u32(..KEYS)), &value);
        batch.merge_at(lists, key(rng.u32(..8)), &value[..12], EPOCH + rng.u64(..150_000));
        batch.merge(sums, key(rng.u32(..8)), &value[..8]);
    }
    db.write(&batch)?;
    plain.delete(key(rng.u32(..KEYS)))?;
    plain.delete_range(key(round * 5)..key(round * 5 + 2))?;
    lists.put(key(8 + round), vec![round as u8; 5000])
}

fn read(family: &Family) -> Verdict {
    let keys: Vec<_> = (0..KEYS).step_by(3).map(key).collect();
    tolerate(family.get_many(&keys))?;
    for number in [1, 8, 11, KEYS] {
        tolerate(family.get(key(number)))?;
    }
    let mut sought = family.range(key(4)..key(30)).rev();
    sought.seek(key(9));
    for mut cursor in [family.cursor(), sought, family.prefix("orders/1/")] {
        let mut steps = 0;
        while let Some(Some(_)) = tolerate(cursor.next())? {
            steps += 1;
            ensure!(steps < ENDLESS, "a scan does not end");
        }
    }
    Ok(())
}

/// Envelopes lie back to back, and each ends where its checksum matches.
fn find_envelopes(id: FileId, bytes: &[u8]) -> Vec<Range<usize>> {
    let after = |start: usize| {
        let is_end = |&end: &usize| {
            let (covered, stored) = bytes[start..end].split_at(end - start - 4);
            envelope::checksum(id.salt(start as u64), covered).to_le_bytes() == stored
        };
        Some(start..(start + envelope::OVERHEAD..=bytes.len()).find(is_end)?)
    };
    std::iter::successors(after(header::LEN), |last| after(last.end)).collect()
}
