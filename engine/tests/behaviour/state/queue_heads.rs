//! The head of a queue is known without a merge, and is right after any kind of write.

use std::collections::BTreeMap;

use tarndb::{Durability, FamilyOptions, Merge};

use crate::support::*;

#[test]
fn popping_a_queue_in_tables_reads_each_block_about_once() {
    // So small a budget caches no blocks.
    let (db, data) = Sim::new().budget(200 << 10).durability(Durability::None).open_data();
    fill(&data, 0..20_000, 8);
    data.compact().unwrap();
    let reads = growth(
        &db,
        |stats| stats.file_reads,
        || {
            for number in 0..2_000 {
                assert_eq!(next_key(&mut data.cursor()), Some(key(number)));
                data.delete(key(number)).unwrap();
            }
        },
    );
    assert_at_most(reads, 500);
}

#[test]
fn queues_match_a_model_through_every_kind_of_write() {
    for seed in 0..8 {
        let sim = Sim::new().budget(MIB).durability(Durability::None);
        let (db, data) = sim.open_with(FamilyOptions::default().merge(Merge::Append));
        let (mut rng, mut model) =
            (fastrand::Rng::with_seed(seed), BTreeMap::<String, Vec<u8>>::new());
        for step in 0..20_000 {
            let queue = format!("{}/", rng.u8(..3));
            let first =
                model.range(queue.clone()..).next().filter(|(key, _)| key.starts_with(&queue));
            let head = first.map_or(step / 8, |(key, _)| key[2..10].parse().unwrap());
            let near = format!("{queue}{}", key((head + rng.usize(..120)).saturating_sub(3)));
            let near = if rng.u8(..200) == 0 { near + &"x".repeat(300) } else { near };
            let value = noise(step, if rng.u8(..200) == 0 { 300 } else { rng.usize(..9) });
            match rng.u16(..1000) {
                ..400 => {
                    let (mut cursor, count) =
                        (data.prefix(&queue), [1, 1, 1, 3, 60][rng.usize(..5)]);
                    let mut expected =
                        model.range(queue.clone()..).filter(|it| it.0.starts_with(&queue));
                    for _ in 0..count {
                        let expected =
                            expected.next().map(|(key, value)| (key.as_bytes(), &value[..]));
                        assert_eq!(cursor.next().unwrap(), expected, "seed {seed}, step {step}");
                    }
                    if let Some(first) = first.map(|(key, _)| key.clone()) {
                        data.delete(&first).unwrap();
                        model.remove(&first);
                    }
                }
                400..950 => {
                    data.put(&near, &value).unwrap();
                    model.insert(near, value);
                }
                950..960 => {
                    data.merge(&near, &value).unwrap();
                    model.entry(near).or_default().extend(value);
                }
                960..965 => {
                    let end = format!("{queue}{}", key(head + 20));
                    data.delete_range(&near..&end).unwrap();
                    model.retain(|key, _| !(&near..&end).contains(&key));
                }
                965..975 => {
                    let expected = model.range(near.clone()..).next().map(|(key, _)| key.clone());
                    assert_eq!(
                        next_key(&mut data.range(&near..)),
                        expected,
                        "seed {seed}, step {step}"
                    );
                }
                975 => {
                    let mut load = db.bulk_load();
                    load.put(&data, &near, &value).and_then(|()| load.finish()).unwrap();
                    model.insert(near, value);
                }
                _ => {
                    data.delete(&near).unwrap();
                    model.remove(&near);
                }
            }
        }
    }
}
