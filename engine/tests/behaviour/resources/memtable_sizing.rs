//! New memtables are sized after earlier ones, which must not add up to more than the budget.

use tarndb::{Batch, Budget, Db, Durability, FamilyOptions, Options};

#[test]
fn a_small_batch_over_families_that_were_each_once_large_stays_in_the_budget() {
    let (folder, budget) = (tempfile::tempdir().unwrap(), Budget::with_threads(4 << 20, 0));
    let options = Options::default().budget(budget.clone()).durability(Durability::None);
    let db = Db::open(&folder, options).unwrap();
    let mut batch = Batch::new();
    for name in 0..32 {
        let family = db.family(&name.to_string(), FamilyOptions::default()).unwrap();
        (0..12_000_u32).for_each(|key| family.put(key.to_be_bytes(), "").unwrap());
        db.flush().unwrap();
        batch.put(&family, "key", "value");
    }
    db.write(&batch).unwrap();
    assert_eq!(budget.usage().overshoot, 0);
}
