//! Ctrl-C.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::thread;

use crate::{Shell, assert_says, numbered};

fn start(shell: &Shell, line: &str) -> Child {
    let mut command = shell.command(line);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Returns the next line of the command's messages, which is empty if it has ended without one.
fn press_ctrl_c(child: &mut Child) -> String {
    let kill = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    line
}

fn wait_until_it_makes(shell: &Shell, child: &mut Child, path: &str) {
    while !shell.path(path).exists() {
        assert!(child.try_wait().unwrap().is_none() || shell.path(path).exists());
        thread::yield_now();
    }
}

#[test]
fn a_cancelled_restore_leaves_no_folder_and_no_pin() {
    let shell = Shell::loaded(numbered(10));
    shell.save("db store");
    let stored = shell.below("store");
    // Opening a named pipe waits for the other end, so one among the reused files holds the restore.
    let table = shell.below("db").into_iter().find(|file| !file.ends_with("manifest")).unwrap();
    let pipe = shell.path("gate").join(table.file_name().unwrap());
    fs::create_dir(shell.path("gate")).unwrap();
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());

    let mut restore = start(&shell, "checkpoint restore store latest copy --reuse gate");
    wait_until_it_makes(&shell, &mut restore, "copy");
    assert_says(&press_ctrl_c(&mut restore), "cancelling");
    let _other_end = File::options().read(true).write(true).open(pipe).unwrap();
    assert_eq!(restore.wait().unwrap().code(), Some(130));
    assert!(!shell.path("copy").exists());
    assert_eq!(shell.below("store"), stored);
}

#[test]
fn a_save_that_gets_ctrl_c_is_whole_or_leaves_nothing() {
    let shell = Shell::loaded(numbered(200_000));
    let mut save = start(&shell, "checkpoint save db store");
    wait_until_it_makes(&shell, &mut save, "store/records");
    // Nothing can hold a save, so it may be first. Until it is waited for, its id stays its own.
    if save.try_wait().unwrap().is_none() {
        press_ctrl_c(&mut save);
    }
    match save.wait().unwrap().code() {
        Some(0) => assert_says(&shell.ok("checkpoint verify store latest"), " ok: "),
        status => assert_eq!((status, shell.below("store")), (Some(130), Vec::new())),
    }
}

/// An import that has made its folder and waits for the returned rest of its input.
fn waiting_import(shell: &Shell) -> (Child, Vec<u8>) {
    let mut savepoint = shell.run("savepoint export db -", 0).stdout;
    let rest = savepoint.split_off(20);
    let mut import = start(shell, "savepoint import - copy");
    import.stdin.as_mut().unwrap().write_all(&savepoint).unwrap();
    wait_until_it_makes(shell, &mut import, "copy");
    (import, rest)
}

#[test]
fn a_cancelled_import_leaves_no_folder() {
    let shell = Shell::loaded(numbered(10));
    let (mut import, rest) = waiting_import(&shell);
    assert_says(&press_ctrl_c(&mut import), "cancelling");
    // It may have stopped reading already.
    _ = import.stdin.as_mut().unwrap().write_all(&rest);
    assert_eq!(import.wait().unwrap().code(), Some(130));
    assert!(!shell.path("copy").exists());
}
