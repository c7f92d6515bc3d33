//! Gives a test a process of its own.

use std::process::Command;
use std::{env, thread};

const MARKER: &str = "TARNDB_TEST_CHILD";

/// Runs the calling test again in a child process, where this calls `test`. So `test` may measure
/// or limit the whole process, and a signal fails nothing else.
pub fn in_own_process(test: impl FnOnce()) {
    if env::var_os(MARKER).is_some() {
        return test();
    }
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(MARKER, "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{report}");
    assert!(output.status.success(), "the child ended with {}", output.status);
    assert!(report.contains(" 1 passed"), "the child did not find the test");
}
