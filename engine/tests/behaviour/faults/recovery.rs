//! What a crash leaves: a prefix of the history, with all that was promised.

use tarndb::{Batch, Db, Durability, ErrorKind, Family};
use tarndb_io::sim::{CallKind, Crash, Fault};

use crate::support::*;

/// How many keys a family has that must be a prefix of what `fill` wrote from 0 on.
#[track_caller]
fn prefix_len(data: &Family, len: usize) -> usize {
    let count = scan(data.cursor()).len();
    assert_filled(data, 0..count, len);
    count
}

#[test]
fn a_write_survives_what_its_durability_says() {
    let sim = Sim::new().durability(Durability::Sync);
    let (_db, data) = sim.open_data();
    fill(&data, 0..100, 100);
    sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..100, 100));

    let sim = Sim::new().durability(Durability::Process);
    let (db, data) = sim.open_data();
    fill(&data, 0..100, 100);
    assert_filled(&sim.killed().open_data().1, 0..100, 100);
    assert_eq!(stats(&db).log_syncs, 0);

    let sim = Sim::new().durability(Durability::None);
    let (_db, data) = sim.open_data();
    let calls = sim.disk.calls();
    fill(&data, 0..100, 100);
    assert_eq!(sim.disk.calls(), calls);
}

#[test]
fn sync_flush_and_close_each_survive_power_loss_in_every_durability() {
    for durability in DURABILITIES {
        for secure in [Db::sync, Db::flush, Db::close] {
            let sim = Sim::new().budget(128 * KIB).durability(durability);
            let (db, data) = sim.open_data();
            fill(&data, 0..1000, 100);
            secure(&db).unwrap();
            sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..1000, 100));
        }
    }
}

#[test]
fn a_log_is_replayed_whatever_the_next_durability() {
    let sim = Sim::new();
    let (_db, data) = sim.open_data();
    fill(&data, 0..100, 10);
    for durability in DURABILITIES {
        let sim = sim.killed().durability(durability);
        let (db, data) = sim.open_data();
        db.sync().unwrap();
        sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..100, 10));
        fill(&data, 100..110, 10);
        assert_filled(&sim.reopen(&db).1, 0..110, 10);
    }
}

#[test]
fn a_cut_in_an_older_log_never_leaves_a_hole_in_the_history() {
    for is_synced in [false, true] {
        let sim = Sim::new();
        let (db, data) = sim.open_data();
        fill(&data, 0..2, 10);
        let older = sim.only_file(".log");
        // A new operator starts a generation, and without threads the last one stays unflushed.
        db.family("data", lists()).unwrap();
        fill(&data, 2..3, 10);
        assert_eq!(sim.files(".log").len(), 2);
        if is_synced {
            db.sync().unwrap();
        }
        for len in 0..=sim.disk.read_file(&older).unwrap().len() {
            let sim = sim.killed();
            sim.disk.truncate(&older, len as u64).unwrap();
            match sim.try_open() {
                Ok(db) => assert!(prefix_len(&family(&db, "data"), 10) == 3 || !is_synced),
                failed => _ = assert_fails(failed, ErrorKind::Corruption),
            }
        }
    }
}

/// A crashed machine with 100 synced records, and ten more of which only the later reached the disk.
fn with_torn_tail() -> Sim {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    fill(&data, 0..100, 300);
    db.sync().unwrap();
    let log = sim.only_file(".log");
    let synced_len = sim.disk.read_file(&log).unwrap().len() as u64;
    fill(&data, 100..110, 300);
    let sim = sim.killed();
    sim.disk.overwrite(&log, synced_len.next_multiple_of(512) + 512, &[0; 512]).unwrap();
    sim
}

#[test]
fn unsynced_blocks_that_persist_out_of_order_end_the_history() {
    assert!((100..105).contains(&prefix_len(&with_torn_tail().open_data().1, 300)));
}

#[test]
fn writes_after_a_repaired_tail_survive_the_next_crash() {
    let sim = with_torn_tail().durability(Durability::Sync);
    let (_db, data) = sim.open_data();
    let kept = prefix_len(&data, 300);
    fill(&data, kept..kept + 2, 300);
    sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..kept + 2, 300));
}

#[test]
fn a_batch_over_two_families_survives_whole_or_not_at_all() {
    for durability in DURABILITIES {
        for (log_fails, flush_calls) in (0..30).flat_map(|calls| [(false, calls), (true, calls)]) {
            let sim = Sim::seeded(flush_calls).durability(durability);
            let db = sim.open();
            let sides = [family(&db, "a"), family(&db, "b")];
            sides[0].put("earlier", "").unwrap();
            let mut batch = Batch::new();
            // Values this large give each family files of its own.
            sides.iter().for_each(|side| batch.put(side, "key", noise(0, 5 * KIB)));
            if log_fails {
                sim.disk.inject(Fault::error(ErrorKind::Io).on(CallKind::Write).suffix(".log"));
            }
            let is_written = db.write(&batch).is_ok();
            sides.iter().for_each(|side| assert_eq!(read(side, "key").is_some(), is_written));
            sim.disk.inject(Fault::crash(Crash::Kill).after(flush_calls));
            _ = db.flush();
            for sim in sim.power_losses().take(2).chain([sim.killed()]) {
                let db = sim.open();
                assert!(read(&family(&db, "a"), "key") == read(&family(&db, "b"), "key"));
            }
        }
    }
}

#[test]
fn cleared_data_stays_gone_after_a_crash() {
    let clears: [fn(&Db); 2] =
        [|db| family(db, "data").delete_prefix("").unwrap(), |db| db.drop_family("data").unwrap()];
    for (durability, clear) in DURABILITIES.into_iter().flat_map(|d| clears.map(|c| (d, c))) {
        let sim = Sim::new().durability(durability);
        let (db, data) = sim.open_data();
        fill(&data, 0..500, 10);
        db.flush().unwrap();
        fill(&data, 500..1000, 10);
        clear(&db);
        family(&db, "data").put("only", "").unwrap();
        db.sync().unwrap();
        for sim in sim.power_losses() {
            assert_eq!(keys_of(sim.open_data().1.cursor()), ["only"]);
        }
    }
}

#[test]
fn a_drop_has_its_place_in_the_history() {
    for durability in DURABILITIES {
        let sim = Sim::new().durability(durability);
        let (db, data) = sim.open_data();
        family(&db, "source");
        data.put("copied from the source", "").unwrap();
        db.drop_family("source").unwrap();
        for sim in sim.power_losses() {
            let (db, data) = sim.open_data();
            assert_eq!(db.family_names().unwrap(), ["data"]);
            assert_value(&data, "copied from the source", "");
        }
    }
}

#[test]
fn a_merge_counts_once_however_often_recovery_is_cut_short() {
    let mut sim = Sim::new().durability(Durability::Sync);
    let (_db, data) = sim.open_with(lists());
    data.merge("list", "once").unwrap();
    for calls in 0..40 {
        sim = sim.after(Crash::PowerLoss, calls);
        sim.disk.inject(Fault::crash(Crash::PowerLoss).after(calls));
        _ = sim.try_open().and_then(|db| db.flush());
        assert_value(&sim.killed().open_data().1, "list", "once");
    }
}
