//! Large values give their space back, however few of the keys they are.

use tarndb::{Db, FamilyOptions, Options};

#[test]
fn a_few_large_values_among_many_small_ones_are_freed() {
    for (by_range, salt) in (0..8).map(|salt| (salt % 2 == 1, salt)) {
        let db = Db::in_memory(Options::default()).unwrap();
        let family = db.family("f", FamilyOptions::default()).unwrap();
        let settled_bytes = || {
            db.flush().and_then(|()| db.wait_idle()).unwrap();
            db.stats().unwrap().disk_bytes
        };
        (0..20_000).for_each(|key| family.put(format!("a{salt}-{key}"), "small").unwrap());
        let mut large = vec![0; 1 << 20];
        fastrand::Rng::with_seed(1).fill(&mut large);
        (0..10).for_each(|key| family.put(format!("b{key}"), &large).unwrap());
        assert!(settled_bytes() > 10 << 20);
        if by_range {
            family.delete_prefix("b").unwrap();
        } else {
            (0..10).for_each(|key| family.delete(format!("b{key}")).unwrap());
        }
        assert!(settled_bytes() < 1 << 20, "keys {salt}");
    }
}
