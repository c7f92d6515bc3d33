//! Full disks, failed syncs and failed reads: reported, harmless, and over when the disk recovers.

use std::time::Duration;

use tarndb::{Db, Durability, ErrorKind, Family, Result};
use tarndb_io::sim::{CallKind, Effect, Fault};

use crate::support::*;

/// Runs `attempt` with a fault at call 0, 1, 2 and so on, until it no longer meets the fault.
fn at_each_call(mut attempt: impl FnMut(u64) -> Sim) {
    let struck = (0..).take_while(|&call| attempt(call).disk.counters().faults > 0).count();
    assert!(struck > 0, "the fault never struck");
}

#[test]
fn a_failed_manifest_write_loses_nothing() {
    let kinds = [CallKind::Create, CallKind::Write, CallKind::Sync, CallKind::Rename];
    let faults = kinds.into_iter().chain([CallKind::SyncDir]).flat_map(|kind| {
        let suffix = match kind {
            CallKind::Rename => "manifest",
            CallKind::SyncDir => "",
            _ => "manifest.new",
        };
        let fault = Fault::error(ErrorKind::NoSpace).on(kind).suffix(suffix);
        [Effect::None, Effect::Partial, Effect::Full].map(|effect| fault.clone().effect(effect))
    });
    for fault in faults {
        at_each_call(|call| {
            let sim = Sim::seeded(call).durability(Durability::Sync);
            let (db, data) = sim.open_data();
            fill(&data, 0..20, 10);
            db.flush().unwrap();
            fill(&data, 10..40, 10);
            sim.disk.inject(fault.clone().after(call));
            _ = db.flush().and_then(|()| db.wait_idle());
            sim.disk.clear_faults();
            sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..40, 10));
            fill(&data, 40..50, 10);
            settle(&db);
            sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..50, 10));
            sim
        });
    }
}

#[test]
fn running_out_of_space_at_any_call_keeps_synced_writes() {
    for durability in DURABILITIES {
        let origin = Sim::new().durability(durability);
        let (db, data) = origin.open_data();
        fill(&data, 0..10, 50);
        db.sync().unwrap();
        at_each_call(|call| {
            let (sim, mut synced) = (origin.killed(), 10);
            sim.disk.inject(Fault::error(ErrorKind::NoSpace).after(call).forever());
            let outcome = sim.try_open().and_then(|db| {
                let data = db.family("data", Default::default())?;
                for n in 10..14 {
                    data.put(key(n), noise(n, 50))?;
                    if n % 2 == 0 { db.sync() } else { db.flush() }?;
                    synced = n + 1;
                }
                db.wait_idle().and_then(|()| db.close())
            });
            if outcome.is_err() {
                assert_fails(outcome, ErrorKind::NoSpace);
            }
            sim.disk.clear_faults();
            for sim in sim.power_losses().take(2).chain([sim.clone()]) {
                (0..2).for_each(|_| assert_gets(&sim.open_data().1, 0..synced, 50));
            }
            sim
        });
    }
}

#[test]
fn a_full_disk_refuses_writes_serves_reads_and_recovers_by_itself() {
    for (durability, threaded) in DURABILITIES.into_iter().flat_map(|d| [(d, false), (d, true)]) {
        let sim = Sim::new().budget(256 * KIB).durability(durability);
        let sim = if threaded { sim.threaded() } else { sim };
        let (db, data) = sim.open_data();
        sim.disk.set_capacity(Some(500_000));
        let put = |n| data.put(key(n), noise(n, 200));
        let (written, error) = (0..20_000).find_map(|n| Some((n, put(n).err()?))).unwrap();
        assert_eq!(error.kind(), ErrorKind::NoSpace, "{error}");
        assert_filled(&data, 0..written, 200);

        sim.disk.set_capacity(None);
        fill(&data, written..written + 10, 200);
        db.sync().unwrap();
        for sim in sim.power_losses().take(3) {
            assert_filled(&sim.open_data().1, 0..written + 10, 200);
        }
    }
}

#[test]
fn a_database_on_a_full_disk_opens_and_is_read() {
    let sim = Sim::new();
    let (_db, data) = sim.open_data();
    fill(&data, 0..1000, 100);
    let sim = sim.killed();
    sim.disk.set_capacity(Some(sim.disk.used_bytes()));
    let (db, data) = sim.open_data();
    assert_fails(data.put("more", ""), ErrorKind::NoSpace);
    assert_filled(&data, 0..1000, 100);
    assert_fails(db.close(), ErrorKind::NoSpace);
    assert_filled(&sim.open_data().1, 0..1000, 100);
}

fn lost_sync(suffix: &str) -> Fault {
    Fault::error(ErrorKind::Io).on(CallKind::Sync).suffix(suffix).effect(Effect::None)
}

#[test]
fn a_write_whose_sync_failed_is_never_seen_and_later_ones_are_safe() {
    let sim = Sim::new().durability(Durability::Sync);
    let (_db, data) = sim.open_data();
    fill(&data, 0..10, 300);
    sim.disk.inject(lost_sync(".log"));
    assert_fails(data.put("failed", noise(0, 2000)), ErrorKind::Io);
    assert_absent(&data, "failed");
    fill(&data, 10..20, 300);
    sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..20, 300));
}

#[test]
fn a_sync_that_succeeds_after_a_failed_one_has_really_saved_everything() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    fill(&data, 0..100, 300);
    sim.disk.inject(lost_sync(".log"));
    assert_fails(db.sync(), ErrorKind::Io);
    db.sync().unwrap();
    sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..100, 300));
}

#[test]
fn a_file_whose_sync_failed_is_never_installed_and_the_log_stays() {
    for (suffix, len) in [(".table", 100), (".values", 5000)] {
        let sim = Sim::new().durability(Durability::Sync);
        let (db, data) = sim.open_data();
        fill(&data, 0..50, len);
        sim.disk.inject(lost_sync(suffix));
        assert_fails(db.flush(), ErrorKind::Io);
        assert_eq!((stats(&db).files, sim.files(suffix).len(), sim.files(".log").len()), (0, 0, 1));
        sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..50, len));
        db.flush().unwrap();
        sim.power_losses().for_each(|sim| assert_filled(&sim.open_data().1, 0..50, len));
    }
}

fn with_each_read_failing(work: impl Fn(&Db, &Family) -> Result<()>) {
    assert_eq!(unreported_reads(Fault::error(ErrorKind::Io), work), 0);
}

/// Strikes each read that `work` makes of a cold database, whose older run has several files, and
/// checks that no data suffers. Returns how often `work` succeeded all the same.
fn unreported_reads(fault: Fault, work: impl Fn(&Db, &Family) -> Result<()>) -> usize {
    let mut unreported = 0;
    let origin = Sim::new().budget(64 * KIB);
    let (db, data) = origin.open_data();
    fill(&data, shuffled(600), 150);
    settle(&db);
    assert!(stats(&db).files > 1);
    fill(&data, (0..600).step_by(4), 150);
    db.close().unwrap();
    at_each_call(|call| {
        let sim = origin.killed();
        let (db, data) = sim.open_data();
        sim.disk.inject(fault.clone().on(CallKind::Read).after(call));
        match work(&db, &data) {
            Ok(()) => unreported += usize::from(sim.disk.counters().faults > 0),
            failed => _ = assert_fails(failed, ErrorKind::Io),
        }
        sim.disk.clear_faults();
        work(&db, &data).unwrap();
        assert_filled(&data, 0..600, 150);
        sim
    });
    unreported
}

#[test]
fn a_failed_read_never_looks_like_the_end_of_a_scan() {
    for turn in [|cursor| cursor, tarndb::Cursor::rev] {
        with_each_read_failing(|db, data| {
            let (mut cursor, mut count) = (turn(data.at(&db.snapshot()).cursor()), 0);
            loop {
                match cursor.next() {
                    Ok(Some(_)) => count += 1,
                    Ok(None) => break,
                    Err(_) => return cursor.next().map(drop),
                }
            }
            assert_eq!(count, 600);
            Ok(())
        });
    }
}

#[test]
fn a_failed_read_never_looks_like_a_missing_key() {
    let asked = keys((0..600).step_by(37));
    with_each_read_failing(|_, data| {
        asked.iter().try_for_each(|key| data.get(key).map(|value| assert!(value.is_some())))
    });
    with_each_read_failing(|_, data| {
        data.get_many(&asked).map(|values| assert!(values.iter().all(Option::is_some)))
    });
}

#[test]
fn a_compaction_that_cannot_read_fails_and_keeps_its_inputs() {
    // Some reads only estimate sizes, and one of those may fail unreported if the rest succeed.
    unreported_reads(Fault::error(ErrorKind::Io), |db, _| db.wait_idle());
    assert_eq!(unreported_reads(Fault::error(ErrorKind::Io).forever(), |db, _| db.wait_idle()), 0);
}

#[test]
fn failed_background_work_is_tried_again_unasked() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    fill(&data, 0..100, 10);
    sim.disk.inject(Fault::error(ErrorKind::Io).forever());
    assert_fails(db.flush(), ErrorKind::Io);
    sim.idle_for(Duration::from_secs(100));
    assert_at_most(sim.disk.counters().faults, 40);
    sim.disk.clear_faults();
    sim.idle_for(Duration::from_secs(60));
    assert_eq!((stats(&db).flushes, sim.files(".log").len()), (1, 0));
}

#[test]
fn a_panic_in_background_work_is_an_error_and_not_a_hang() {
    let sim = Sim::new().threaded();
    let (db, data) = sim.open_data();
    fill(&data, 0..100, 10);
    sim.before(CallKind::Write, ".table", || panic!("in a flush"));
    assert_mentions(&assert_fails(db.flush(), ErrorKind::Io), &["in a flush"]);
    fill(&data, 100..200, 10);
    assert_filled(&sim.reopen(&db).1, 0..200, 10);
}
