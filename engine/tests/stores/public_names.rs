//! The calls that outside programs are written against, from each kind of thread.

use tarndb::{Budget, Db, Durability, Options, Result};
use tokio::runtime::Builder;

use crate::place::*;
use crate::support::*;

fn whole_story() -> Result<()> {
    let (place, folder) = (Place::plain(), tempfile::tempdir().unwrap());
    let path = |name| folder.path().join(name);
    let options = Options::default().budget(Budget::new(256 << 20)).durability(Durability::Process);
    let db = Db::open(path("state"), options.clone())?;
    family(&db, "users").put("ada", "admin")?;
    family(&db, "users").put("zoe", "guest")?;

    let store = place.store.clone();
    let saved = store.save(&db.checkpoint()?)?;
    let copy = store.restore(saved.id, path("copy"), options.clone())?;
    let half = store.restore_range(&[saved.id], "a".."m", path("half"), options.clone())?;
    let remote = options.remote(store.clone(), "shard-0", 1 << 30);
    let lazy = store.restore(saved.id, path("cache"), remote)?;
    for checkpoint in store.list()? {
        store.delete(checkpoint.id)?;
    }
    db.close()?;

    assert!(saved.total_bytes > 0 && saved.uploaded_bytes == saved.total_bytes);
    assert_eq!(keys_of(family(&copy, "users").cursor()), ["ada", "zoe"]);
    assert_eq!(keys_of(family(&half, "users").cursor()), ["ada"]);
    assert_value(&family(&lazy, "users"), "zoe", "guest");
    family(&lazy, "users").put("bob", "guest")?;
    lazy.publish()?;
    lazy.close()?;
    store.release_database("shard-0")?;
    place.assert_empty();
    Ok(())
}

#[test]
fn the_whole_story_runs_on_a_plain_thread() {
    whole_story().unwrap();
}

#[test]
fn the_whole_story_runs_inside_a_current_thread_runtime() {
    let runtime = Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { whole_story() }).unwrap();
}

#[test]
fn the_whole_story_runs_in_a_task_of_a_multi_thread_runtime() {
    let runtime = Builder::new_multi_thread().worker_threads(1).build().unwrap();
    runtime.block_on(runtime.spawn(async { whole_story() })).unwrap().unwrap();
}

#[test]
fn a_task_makes_more_requests_than_its_runtime_allows_it_in_one_turn() {
    let runtime = Builder::new_current_thread().build().unwrap();
    let task = runtime.spawn(async {
        let place = Place::simulated();
        place.publish_filled(0..5000, 1000);
        let (db, data) = place.open(&machine(), MIB);
        requests(&db, || assert_gets(&data, (0..5000).step_by(17), 1000))
    });
    assert!(runtime.block_on(task).unwrap() > 256);
}
