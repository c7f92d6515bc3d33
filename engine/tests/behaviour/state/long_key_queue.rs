//! A queue's head is cheap also where its keys are too long to be remembered whole.

use tarndb::{Db, FamilyOptions, Options};

#[test]
fn the_head_of_a_queue_of_long_keys_is_found_without_crawling() {
    const ENTRIES: u32 = 1000;
    let db = Db::in_memory(Options::default()).unwrap();
    let queue = db.family("queue", FamilyOptions::default()).unwrap();
    let key = |number: u32| [&number.to_be_bytes()[..], &[7; 1100]].concat();
    (0..10).for_each(|number| queue.put(key(number), "entry").unwrap());
    for number in 0..ENTRIES {
        assert_eq!(queue.cursor().next().unwrap().unwrap().0, key(number));
        queue.delete(key(number)).unwrap();
        queue.put(key(number + 10), "entry").unwrap();
    }
    let skipped = db.stats().unwrap().keys_skipped;
    assert!(skipped < 4 * u64::from(ENTRIES), "{skipped}");
    queue.put(key(500), "late").unwrap();
    assert_eq!(queue.cursor().next().unwrap().unwrap().0, key(500));
}
