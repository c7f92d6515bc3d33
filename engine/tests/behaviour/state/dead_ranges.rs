//! What one cursor has found dead must not hide from another view what is alive there.

use std::sync::Arc;
use std::time::Duration;

use tarndb::{Budget, Cursor, Db, Family, FamilyOptions, ManualClock, Options};

fn open(options: FamilyOptions) -> (Db, Family, Arc<ManualClock>) {
    let clock = Arc::new(ManualClock::new(1_000_000));
    let budget = Budget::with_threads(64 << 20, 0);
    let db = Db::in_memory(Options::default().budget(budget).clock(clock.clone())).unwrap();
    let family = db.family("f", options).unwrap();
    (0..200_u8).for_each(|key| family.put([key], "value").unwrap());
    (db, family, clock)
}

fn count(mut cursor: Cursor) -> usize {
    std::iter::from_fn(|| cursor.next().unwrap().map(drop)).count()
}

#[test]
fn a_snapshot_keeps_keys_that_later_cursors_found_deleted() {
    let (db, family, _) = open(FamilyOptions::default());
    (0..50_u8).for_each(|key| family.delete([key]).unwrap());
    assert_eq!(count(family.cursor()), 150);
    let snapshot = db.snapshot();
    (50..100_u8).for_each(|key| family.delete([key]).unwrap());
    assert_eq!(count(family.cursor()), 100);
    assert_eq!(count(family.at(&snapshot).cursor()), 150);
}

#[test]
fn keys_that_expire_in_an_old_snapshot_live_on_under_a_longer_ttl() {
    let (db, family, clock) = open(FamilyOptions::default().ttl(Duration::from_secs(10)));
    let snapshot = db.snapshot();
    db.family("f", FamilyOptions::default().no_ttl()).unwrap();
    clock.advance(Duration::from_secs(20));
    for _ in 0..3 {
        count(family.at(&snapshot).cursor());
        assert_eq!(count(family.cursor()), 200);
    }
}

#[test]
fn a_snapshot_keeps_keys_that_a_filter_has_removed_since() {
    let (db, family, _) = open(FamilyOptions::default().compaction_filter(|key, _| key[0] >= 100));
    db.flush().unwrap();
    (0..200_u8).for_each(|key| family.put([key], "again").unwrap());
    db.flush().unwrap();
    (0..100_u8).step_by(2).chain(180..200).for_each(|key| family.delete([key]).unwrap());
    assert_eq!(count(family.cursor()), 130);
    let snapshot = db.snapshot();
    db.wait_idle().unwrap();
    assert_eq!(count(family.cursor()), 80);
    assert_eq!(count(family.at(&snapshot).cursor()), 130);
}
