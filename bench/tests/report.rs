//! How samples become ratios and verdicts.

use tarndb_bench::engines::EngineKind::{Rocksdb, Tarndb};
use tarndb_bench::report::{Report, RowReport};
use tarndb_bench::rows::Table;
use tarndb_bench::runner::Sample;

const BUDGET: usize = 1 << 20;

fn sample(ns_per_op: f64, digest: u64) -> Sample {
    Sample {
        ops: 1_000_000_000,
        seconds: ns_per_op,
        cpu_seconds: 1.0,
        written_bytes: None,
        peak_rss_bytes: None,
        disk_bytes: 1,
        digest,
        write_p999_ns: None,
        read_p999_ns: None,
        disk_growth: None,
    }
}

/// Each row is its name and RocksDB's one sample. tarndb's median is always 100 ns, with digest 0.
fn judged(rows: &[(&str, Sample)]) -> Report {
    let rows = Table::Engine.rows().into_iter().filter_map(|row| {
        let (_, peer) = rows.iter().find(|(name, _)| *name == row.name)?;
        let mut results = RowReport::new(&row, row.spec(BUDGET, 1.0), "warm");
        for ns in [130.0, 90.0, 100.0] {
            results.record(Tarndb, Ok(sample(ns, 0)));
        }
        results.record(Rocksdb, Ok(*peer));
        Some(results)
    });
    let mut report = Report {
        table: Table::Engine,
        engines: vec![Tarndb, Rocksdb],
        runs: 3,
        budget: BUDGET,
        disk_read_rate: None,
        rows: rows.collect(),
        summary: Vec::new(),
    };
    report.judge();
    report
}

#[track_caller]
fn assert_prints(report: &Report, cells: &str) {
    let unpadded = report.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(unpadded.contains(cells), "{report}");
}

#[test]
fn a_ratio_of_medians_stands_beside_its_target() {
    let report = judged(&[("get-hot", sample(900.0, 0)), ("seek", sample(500.0, 0))]);
    assert_prints(&report, "get-hot | ns an operation | 100 ±20% | 900 | 9.00x | ≥ 10x | missed");
    assert_prints(&report, "seek | ns an operation | 100 ±20% | 500 | 5.00x | ≥ 4x | met");
    assert!(report.failures().is_empty());
}

#[test]
fn the_mean_counts_ycsb_once_and_leaves_out_the_device() {
    let report = judged(&[
        ("seek", sample(900.0, 0)),
        ("ycsb-a-1", sample(1000.0, 0)),
        ("ycsb-b-1", sample(160.0, 0)),
        ("synced-1", sample(100.0, 0)),
    ]);
    assert_prints(&report, "Geometric mean | 6.00x | ≥ 5x | met");
    assert_prints(&report, "Geometric mean of YCSB | 4.00x | ≥ 5x | missed");
    assert_prints(&report, "Slowest row (ycsb-b-1) | 1.60x | ≥ 2x | missed");
}

#[test]
fn a_row_whose_digests_differ_fails_and_has_no_ratio() {
    let report = judged(&[("seek", sample(500.0, 1))]);
    assert_prints(&report, "| 500 | – | ≥ 4x | – |");
    assert!(report.failures()[0].starts_with("seek: the digests differ"));
}
