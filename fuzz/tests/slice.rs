//! A few seeds of every mode.

use tarndb_fuzz::Mode;

#[test]
fn histories_read_as_the_model_does() {
    let tally = Mode::Model.check_all(0..200).unwrap();
    assert!(tally.loads > 0 && tally.copies > 0, "{tally}");
    assert!(tally.crashes > 0 && tally.errors > 0 && tally.full_budgets > 0, "{tally}");
}

#[test]
fn a_crash_at_any_call_leaves_a_prefix_with_all_that_was_promised() {
    assert!(Mode::Crashes.check_all(0..30).unwrap().crash_points > 5000);
}

#[test]
fn a_fault_at_any_call_loses_nothing_and_passes() {
    assert!(Mode::Faults.check_all(0..1).unwrap().errors > 100);
}

#[test]
fn every_retained_checkpoint_restores_and_no_object_leaks() {
    let tally = Mode::Checkpoints.check_all(0..40).unwrap();
    assert!(tally.joins > 0 && tally.store_faults > 0 && tally.interruptions > 0, "{tally}");
}

#[test]
fn a_remote_database_keeps_what_it_published_and_fences_its_last_writer() {
    let tally = Mode::Remote.check_all(0..40).unwrap();
    assert!(tally.takeovers > 0 && tally.fenced_calls > 0 && tally.crowded_steps > 0, "{tally}");
}

#[test]
fn no_input_to_a_fuzz_target_panics() {
    assert!(Mode::Targets.check_all(0..300).unwrap().inputs > 0);
}

#[test]
fn damage_gives_the_right_data_or_corruption() {
    let tally = Mode::Damage.check_all(0..1).unwrap();
    assert!(0 < tally.detections && tally.detections < tally.damages, "{tally}");
}

#[test]
fn racing_reads_see_whole_batches_and_all_that_was_written() {
    assert!(Mode::Threads.check_all(0..8).unwrap().reads > 0);
}

#[test]
fn a_killed_process_leaves_all_that_it_was_promised() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_tarndb-fuzz"))
        .args(["kills", "--seed", "0", "--count", "2"])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("18 kills"), "{output:?}");
}
