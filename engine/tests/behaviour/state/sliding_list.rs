//! The guard of a list whose elements expire as fast as they come.

use std::sync::Arc;
use std::time::Duration;

use tarndb::{Budget, Db, ErrorKind, FamilyOptions, ManualClock, Merge, Options};

#[test]
fn expired_elements_in_the_memtable_do_not_make_every_append_read() {
    let clock = Arc::new(ManualClock::new(1_000_000));
    let options = Options::default().budget(Budget::with_threads(64 << 20, 0));
    let db = Db::in_memory(options.clock(clock.clone())).unwrap();
    let options = FamilyOptions::default().merge(Merge::Append).max_value_len(1000);
    let lists = db.family("f", options.ttl(Duration::from_millis(10))).unwrap();
    for _ in 0..3000 {
        clock.advance(Duration::from_millis(1));
        lists.merge("key", [1; 10]).unwrap();
    }
    let guard_reads = db.stats().unwrap().guard_reads;
    assert!(guard_reads < 50, "{guard_reads}");
    assert_eq!(lists.merge("key", [2; 901]).unwrap_err().kind(), ErrorKind::TooLarge);
    lists.merge("key", [2; 900]).unwrap();
}
