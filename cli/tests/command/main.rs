//! The command, as a user runs it.

#![cfg(test)]

mod checkpoints;
#[cfg(unix)]
mod interrupts;
mod keys;
mod records;
mod retention;
mod salvage;
mod savepoints;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

/// A folder to run the command in.
struct Shell(TempDir);

impl Shell {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The command with the arguments in `line`, which spaces part.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tarndb"));
        command.current_dir(&self.0).args(line.split(' '));
        command
    }

    fn run(&self, line: &str, status: i32) -> Output {
        let output = self.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
        output
    }

    /// The output of a command that succeeds.
    fn ok(&self, line: &str) -> String {
        String::from_utf8(self.run(line, 0).stdout).unwrap()
    }

    /// The message of a command that fails.
    fn error(&self, line: &str) -> String {
        String::from_utf8(self.run(line, 3).stderr).unwrap()
    }

    fn write_input(&self, text: impl AsRef<[u8]>) {
        fs::write(self.path("input"), text).unwrap();
    }

    /// A shell whose `db` has been loaded with `text`.
    fn loaded(text: impl AsRef<[u8]>) -> Self {
        let shell = Self::new();
        shell.write_input(text);
        shell.ok("load db input");
        shell
    }

    /// Saves a checkpoint, and returns its id.
    fn save(&self, arguments: &str) -> String {
        self.ok(&format!("checkpoint save {arguments}")).split(' ').next().unwrap().to_owned()
    }

    /// The ids of the checkpoints in `store`, oldest first.
    fn ids(&self) -> Vec<String> {
        let listed: Vec<serde_json::Value> =
            serde_json::from_str(&self.ok("checkpoint list store --json")).unwrap();
        listed.iter().map(|checkpoint| checkpoint["id"].as_str().unwrap().to_owned()).collect()
    }

    /// The files at any depth below `folder`, sorted.
    fn below(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.path().join(folder)).unwrap();
        let paths = entries.map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = paths
            .flat_map(|path| if path.is_dir() { self.below(path) } else { vec![path] })
            .collect();
        files.sort();
        files
    }

    /// The files of `db`, and what they hold.
    fn files(&self) -> std::collections::BTreeMap<PathBuf, Vec<u8>> {
        let paths = fs::read_dir(self.path("db")).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }
}

/// `count` records as `dump` prints them.
fn numbered(count: usize) -> String {
    (0..count).map(|at| format!("{{\"key\":\"k{at:06}\",\"value\":\"v{at}\"}}\n")).collect()
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
