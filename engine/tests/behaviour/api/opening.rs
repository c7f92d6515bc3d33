//! Opening a database: on the real disk, twice, read-only, and where there is none.

use std::time::Duration;

use tarndb::{Batch, Budget, Db, Durability, ErrorKind, FamilyOptions, Merge, Options, Prefix};

use crate::support::*;

#[test]
fn a_tour_of_the_interface_works_on_the_real_disk() -> tarndb::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let budget = Budget::new(256 << 20);
    let options = Options::default().budget(budget.clone()).durability(Durability::Process);
    let db = Db::open(folder.path().join("state"), options.clone())?;
    let users = db.family("users", FamilyOptions::default())?;
    let events = db.family(
        "events",
        FamilyOptions::default()
            .merge(Merge::Append)
            .prefix(Prefix::Fixed(8))
            .ttl(Duration::from_secs(86_400))
            .max_value_len(1 << 20),
    )?;

    users.put("ada", "admin")?;
    let role = users.get("ada")?;
    assert_eq!(role.as_deref(), Some(&b"admin"[..]));
    assert_eq!(users.get_many(&["ada", "bob"])?, [role, None]);
    users.delete("ada")?;
    users.delete_range("a".."b")?;
    events.merge("00000042", "login")?;

    let mut batch = Batch::new();
    batch.put(&users, "bob", "guest");
    db.write(&batch)?;

    let mut cursor = users.range("a".."m");
    while let Some((key, value)) = cursor.next()? {
        assert_eq!((key, value), (&b"bob"[..], &b"guest"[..]));
    }
    let snapshot = db.snapshot();
    assert!(users.at(&snapshot).get("bob")?.is_some());

    db.sync()?;
    db.flush()?;
    db.wait_idle()?;
    assert_value(&events, "00000042", "login");
    db.drop_family("events")?;
    db.close()?;

    let db = Db::open(folder.path().join("state"), options)?;
    assert_eq!(db.family_names()?, ["users"]);
    assert_eq!(keys_of(family(&db, "users").cursor()), ["bob"]);
    Ok(())
}

#[test]
fn handles_can_be_cloned_and_shared_between_threads() {
    fn shared<T: Clone + Send + Sync + 'static>() {}
    fn sent<T: Send + 'static>() {}
    shared::<(Db, tarndb::Family, Budget, Options, FamilyOptions, Batch)>();
    shared::<(tarndb::Snapshot, tarndb::Value, tarndb::Error)>();
    sent::<tarndb::Cursor>();
}

#[test]
fn every_way_of_reading_files_gives_the_same_data() {
    let folder = tempfile::tempdir().unwrap();
    let options = || Options::default().budget(Budget::new(MIB)).durability(Durability::None);
    let db = Db::open(&folder, options()).unwrap();
    fill(&family(&db, "small"), shuffled(10_000), 100);
    fill(&family(&db, "large"), shuffled(50), 20 * KIB);
    db.close().unwrap();

    for options in [options(), options().io_uring(false), options().mapped_reads(true)] {
        let db = Db::open(&folder, options).unwrap();
        for (name, count, len) in [("small", 10_000, 100), ("large", 50, 20 * KIB)] {
            let (data, asked) = (family(&db, name), shuffled(count + 10));
            let values = data.get_many(&keys(asked.clone())).unwrap();
            let expected = asked.iter().map(|&n| (n < count).then(|| noise(n, len)));
            assert!(values.into_iter().map(|value| value.map(Vec::from)).eq(expected));
            assert_filled(&data, 0..count, len);
        }
    }
}

#[test]
fn a_second_opener_is_locked_out_until_the_first_closes() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    assert_mentions(&assert_fails(sim.try_open(), ErrorKind::Locked), &[PATH]);
    assert_fails(Db::open(PATH, sim.options().read_only(true)), ErrorKind::Locked);
    data.put("still", "works").unwrap();
    assert_value(&sim.reopen(&db).1, "still", "works");
}

#[test]
fn readers_share_a_database_and_keep_writers_out() {
    let sim = Sim::new();
    sim.open_data().1.put("a", "1").unwrap();
    let readers = [(); 2].map(|()| Db::open(PATH, sim.options().read_only(true)).unwrap());
    readers.iter().for_each(|db| assert_value(&family(db, "data"), "a", "1"));
    assert_fails(sim.try_open(), ErrorKind::Locked);
}

#[test]
fn a_read_only_open_sees_the_log_and_changes_nothing() {
    let sim = Sim::new();
    let (db, data) = sim.open_data();
    for round in 0..10 {
        fill(&data, 0..100 + round, 50);
        db.flush().unwrap();
    }
    fill(&data, 100..200, 50);
    let sim = sim.killed();
    sim.disk.write_file("db/manifest.new", "left by a crash").unwrap();
    let before = sim.image();

    let db = Db::open(PATH, sim.options().read_only(true)).unwrap();
    assert_filled(&family(&db, "data"), 0..200, 50);
    sim.idle_for(Duration::from_secs(10));
    db.wait_idle().unwrap();
    db.close().unwrap();
    assert!(sim.image() == before);
    assert_eq!((sim.disk.counters().writes, sim.disk.counters().syncs), (0, 0));
}

#[test]
fn a_read_only_database_refuses_every_change() {
    let sim = Sim::new();
    sim.open_with(lists()).1.put("a", "1").unwrap();
    let db = Db::open(PATH, sim.options().read_only(true)).unwrap();
    let data = db.family("data", lists()).unwrap();
    let mut batch = Batch::new();
    batch.put(&data, "b", "2");
    for refused in [
        data.put("a", "2"),
        data.merge("a", "2"),
        data.delete("a"),
        data.delete_range("a".."b"),
        db.write(&batch),
        db.flush(),
        db.drop_family("data"),
        db.family("data", lists().max_value_len(9)).map(drop),
    ] {
        assert_fails(refused, ErrorKind::Unsupported);
    }
    assert_fails(db.family("other", lists()), ErrorKind::NotFound);
    assert_value(&data, "a", "1");
}

#[test]
fn reading_where_there_is_no_database_fails_and_creates_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for options in [Options::default().read_only(true), Options::default().create_if_missing(false)]
    {
        for path in [folder.path().to_owned(), folder.path().join("missing")] {
            let message = assert_fails(Db::open(&path, options.clone()), ErrorKind::NotFound);
            assert_mentions(&message, &[path.to_str().unwrap()]);
        }
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn files_of_others_in_the_folder_are_left_alone() {
    let sim = Sim::new();
    let others = ["db/notes.txt", "db/server.log", "db/000012.table"];
    others.iter().for_each(|path| sim.disk.write_file(path, "mine").unwrap());
    let (db, data) = sim.open_data();
    fill(&data, 0..10, 10);
    sim.reopen(&db).0.drop_family("data").unwrap();
    others.iter().for_each(|path| assert_eq!(sim.disk.read_file(path).unwrap(), b"mine"));
}
