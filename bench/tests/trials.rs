//! The Checkpoints and Far tables at a tiny size. Every trial checks what it reads.

use std::process::Command;

use anyhow::Result;
use tarndb_bench::data::KeyShape;
use tarndb_bench::report::TrialReport;
use tarndb_bench::runner::Isolation;
use tarndb_bench::trials::{Link, Location, Measure, Reading, Runner, Scale, far_lines};

const SCALE: Scale =
    Scale { records: 10_000, keys: KeyShape::Text, value_len: 300, budget: 1 << 20 };
const LINK: Link = Link { delay: std::time::Duration::ZERO, bytes_per_second: 125e6 };

#[test]
fn the_checkpoints_command_measures_every_row_and_leaves_only_its_json() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let args = "checkpoints --records 10000 --budget 2 --checkpoints 4 --lead-in 1 --runs 2 --dir";
    let mut command = Command::new(env!("CARGO_BIN_EXE_tarndb-bench"));
    let output = command.args(args.split(' ')).arg(dir.path()).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8(output.stdout)?.contains("| rescale-in "));

    let json = std::fs::read(dir.path().join("checkpoints.json"))?;
    let json: serde_json::Value = serde_json::from_slice(&json)?;
    assert!(json["lines"].as_array().unwrap().iter().all(|line| line["own"].is_object()));
    let steady: Reading = serde_json::from_value(json["trials"][0]["samples"][1].clone())?;
    assert_eq!((steady.pauses_us.len(), steady.uploaded_bytes.len()), (4, 7));
    assert!(steady.uploaded_bytes[1] < steady.uploaded_bytes[0]);
    assert_eq!(dir.path().read_dir()?.count(), 1);
    Ok(())
}

#[test]
fn both_sides_of_each_far_row_read_the_same() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let store = Location::Folder(dir.path().join("store").display().to_string());
    let runner = Runner::new(dir.path(), Isolation::InProcess, false, SCALE)?;
    let mut runner = runner.with_store(store, LINK)?;
    let mut report = TrialReport::new("Far", SCALE, String::new(), 1);
    for line in far_lines(LINK, 2000).into_iter().filter(|line| line.target.is_some()) {
        line.trials().for_each(|trial| report.record(trial, runner.reading(trial)));
        report.judge(line);
    }
    assert_eq!(report.failures(), Vec::<String>::new());
    Ok(())
}

#[test]
fn a_line_whose_sides_read_differently_fails_and_has_no_ratio() {
    for (other_digest, is_valid) in [(1, true), (2, false)] {
        let line = far_lines(LINK, 1)[0];
        let mut report = TrialReport::new("Far", SCALE, String::new(), 1);
        for (trial, (digest, ms)) in line.trials().zip([(1, 2.0), (other_digest, 120.0)]) {
            let figures = [(Measure::FirstReadMs, ms)].into();
            report.record(trial, Ok(Reading { figures, digest, ..Reading::default() }));
        }
        report.judge(line);
        assert_eq!(report.failures().is_empty(), is_valid);
        assert_eq!(report.to_string().contains("| 60.00x | ≥ 50x  | met "), is_valid);
    }
}

#[test]
fn only_a_server_on_loopback_is_accepted() {
    assert!(Location::on_server("http://127.0.0.1:9000").is_ok());
    assert!(Location::on_server("http://0.0.0.0:9000").is_err());
}
