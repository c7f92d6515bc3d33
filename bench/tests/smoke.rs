//! Every row, at a tiny size, reads the same on every engine as on a `BTreeMap`.

use std::process::{Command, Output};

use anyhow::Result;
use tarndb_bench::engines::EngineKind;
use tarndb_bench::rows::Table;
use tarndb_bench::runner::{Isolation, Runner};

fn rows_read_what_the_reference_reads(table: Table) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let runner = Runner::new(dir.path(), Isolation::InProcess, false)?;
    for mut row in table.rows() {
        row.shape.state = row.shape.state.min(1.0);
        let spec = row.spec(1 << 20, 0.5);
        let expected = runner.sample(EngineKind::Btree, &spec)?;
        for engine in EngineKind::built() {
            if engine.supports(spec.workload.content()) {
                let sample = runner.sample(engine, &spec)?;
                assert_eq!(sample.digest, expected.digest, "{} on {engine}", row.name);
            }
        }
    }
    Ok(())
}

#[test]
fn engine_rows_read_what_the_reference_reads() -> Result<()> {
    rows_read_what_the_reference_reads(Table::Engine)
}

#[test]
fn state_rows_read_what_the_reference_reads() -> Result<()> {
    rows_read_what_the_reference_reads(Table::State)
}

fn command(dir: &tempfile::TempDir, args: &str) -> Result<Output> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tarndb-bench"));
    Ok(command.arg("--dir").arg(dir.path()).args(args.split(' ')).output()?)
}

#[test]
fn the_command_prints_a_table_and_leaves_only_its_json() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let output = command(&dir, "--rows get-hot --engines tarndb,btree --budget 1 --runs 2")?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8(output.stdout)?.contains("| get-hot "));

    let json = std::fs::read(dir.path().join("engine.json"))?;
    let json: serde_json::Value = serde_json::from_slice(&json)?;
    assert_eq!(json["rows"][0]["samples"]["tarndb"].as_array().map(Vec::len), Some(2));
    assert_eq!(dir.path().read_dir()?.count(), 1);
    Ok(())
}

#[test]
fn an_unknown_row_is_named_in_the_error() -> Result<()> {
    let output = command(&tempfile::tempdir()?, "state --rows get-hot")?;
    assert!(!output.status.success());
    assert!(String::from_utf8(output.stderr)?.contains("no row `get-hot`"));
    Ok(())
}
