//! A queue that is emptied by many small range deletes has as cheap a head as any other.

use tarndb::{Budget, Db, FamilyOptions, Options};

#[test]
fn the_head_is_found_without_passing_every_range_tombstone() {
    const ENTRIES: u32 = 2000;
    for is_flushed in [false, true] {
        let budget = Budget::with_threads(64 << 20, 0);
        let db = Db::in_memory(Options::default().budget(budget)).unwrap();
        let queue = db.family("queue", FamilyOptions::default()).unwrap();
        (0..ENTRIES).for_each(|key| queue.put(key.to_be_bytes(), "entry").unwrap());
        if is_flushed {
            db.flush().unwrap();
        }
        for key in (0..ENTRIES).map(u32::to_be_bytes) {
            assert_eq!(queue.cursor().next().unwrap().unwrap().0, key);
            queue.delete_range(key..=key).unwrap();
        }
        assert!(queue.cursor().next().unwrap().is_none());
        let skipped = db.stats().unwrap().keys_skipped;
        assert!((1..4 * u64::from(ENTRIES)).contains(&skipped), "{skipped}");
    }
}
