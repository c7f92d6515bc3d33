//! tarndb's hot paths, one at a time, through its public interface.

#![expect(clippy::unwrap_used, reason = "a benchmark that fails has nothing to measure")]

use std::hint::black_box;

use criterion::{BatchSize, Criterion, Throughput};
use tarndb::{Budget, Db, Durability, Family, FamilyOptions, Options};
use tarndb_bench::data::{Digest, Distribution, KeyShape, Keys, Picks, Values};
use tempfile::TempDir;

/// About 11 MiB of records.
const RECORDS: u64 = 100_000;
/// Holds them all, in the memtable or in the cache.
const ROOMY: usize = 256 << 20;
/// Holds their indexes and filters but few of their blocks.
const TIGHT: usize = 2 << 20;

/// A database in a folder of its own.
struct Fixture {
    family: Family,
    db: Db,
    dir: TempDir,
}

impl Fixture {
    fn open(dir: TempDir, budget: usize) -> Self {
        let options = Options::default().budget(Budget::new(budget)).durability(Durability::None);
        let db = Db::open(dir.path(), options).unwrap();
        Self { family: db.family("bench", FamilyOptions::default()).unwrap(), db, dir }
    }

    fn empty(budget: usize) -> Self {
        Self::open(TempDir::new().unwrap(), budget)
    }

    fn filled(budget: usize) -> Self {
        let fixture = Self::empty(budget);
        fixture.fill(&Values::new(100));
        fixture
    }

    /// Reopened, so that no flushed memtable can answer in place of its table.
    fn in_tables(budget: usize) -> Self {
        let Self { db, dir, .. } = Self::filled(budget);
        db.flush().unwrap();
        db.wait_idle().unwrap();
        db.close().unwrap();
        Self::open(dir, budget)
    }

    fn fill(&self, values: &Values) {
        let mut keys = Keys::new(KeyShape::Binary);
        (0..RECORDS).for_each(|id| self.family.put(keys.of(id), values.of(id)).unwrap());
    }
}

/// Times `operation` on random keys with ids from `first` on.
fn on_keys(criterion: &mut Criterion, name: &str, first: u64, mut operation: impl FnMut(&[u8])) {
    let mut keys = Keys::new(KeyShape::Binary);
    let mut picks = Picks::new(Distribution::Uniform, RECORDS, 0, 0);
    criterion.bench_function(name, |b| b.iter(|| operation(keys.of(first + picks.record()))));
}

fn gets(criterion: &mut Criterion, name: &str, filled: &Fixture, first: u64) {
    let mut value = Vec::new();
    on_keys(criterion, name, first, |key| {
        black_box(filled.family.get_into(key, &mut value).unwrap());
    });
}

/// Times `operation`, which handles all the records at once.
fn in_bulk(criterion: &mut Criterion, name: &str, operation: impl FnMut(&mut criterion::Bencher)) {
    let mut group = criterion.benchmark_group("bulk");
    group.sample_size(10).throughput(Throughput::Elements(RECORDS)).bench_function(name, operation);
}

fn memtable(criterion: &mut Criterion) {
    let (filled, values) = (Fixture::filled(ROOMY), Values::new(100));
    gets(criterion, "memtable/get", &filled, 0);
    on_keys(criterion, "memtable/overwrite", 0, |key| {
        filled.family.put(key, values.of(0)).unwrap()
    });
    in_bulk(criterion, "insert", |b| {
        let insert = |empty: &mut Fixture| empty.fill(&values);
        b.iter_batched_ref(|| Fixture::empty(ROOMY), insert, BatchSize::PerIteration);
    });
    in_bulk(criterion, "flush", |b| {
        let flush = |filled: &mut Fixture| filled.db.flush().unwrap();
        b.iter_batched_ref(|| Fixture::filled(ROOMY), flush, BatchSize::PerIteration);
    });
}

fn tables(criterion: &mut Criterion, name: &str, budget: usize) {
    let filled = Fixture::in_tables(budget);
    gets(criterion, &format!("{name}/get"), &filled, 0);
    gets(criterion, &format!("{name}/get-absent"), &filled, RECORDS);
    let mut cursor = filled.family.cursor();
    on_keys(criterion, &format!("{name}/seek"), 0, |key| {
        cursor.seek(key);
        black_box(cursor.next().unwrap());
    });
    in_bulk(criterion, &format!("scan-{name}"), |b| {
        b.iter(|| {
            let (mut cursor, mut digest) = (filled.family.cursor(), Digest::default());
            while let Some((key, value)) = cursor.next().unwrap() {
                digest.entry(key, value);
            }
            digest
        });
    });
}

/// What the side-by-side workloads add to each operation.
fn harness(criterion: &mut Criterion) {
    for shape in [KeyShape::Binary, KeyShape::Text] {
        let (mut keys, values, mut digest) =
            (Keys::new(shape), Values::new(100), Digest::default());
        let mut picks = Picks::new(Distribution::Zipf, RECORDS, RECORDS, 0);
        criterion.bench_function(&format!("harness/{shape:?}").to_lowercase(), |b| {
            b.iter(|| {
                let id = picks.record();
                black_box(keys.of(id));
                digest.value(Some(values.of(id)));
                digest
            });
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    memtable(&mut criterion);
    tables(&mut criterion, "cached", ROOMY);
    tables(&mut criterion, "table", TIGHT);
    harness(&mut criterion);
    criterion.final_summary();
}
