//! Reads and counters in forms that compare and print well.

use tarndb::{Cursor, Db, ErrorKind, Family, FamilyStats, Result, Stats};

pub type Entries = Vec<(Vec<u8>, Vec<u8>)>;

pub fn try_scan(mut cursor: Cursor) -> Result<Entries> {
    let mut entries = Vec::new();
    while let Some((key, value)) = cursor.next()? {
        entries.push((key.to_vec(), value.to_vec()));
    }
    Ok(entries)
}

#[track_caller]
pub fn scan(cursor: Cursor) -> Entries {
    try_scan(cursor).unwrap()
}

/// The keys that are left in `cursor`, with escapes for bytes that are not text.
#[track_caller]
pub fn keys_of(cursor: Cursor) -> Vec<String> {
    scan(cursor).iter().map(|(key, _)| key.escape_ascii().to_string()).collect()
}

#[track_caller]
pub fn next_key(cursor: &mut Cursor) -> Option<String> {
    cursor.next().unwrap().map(|(key, _)| key.escape_ascii().to_string())
}

/// The value of `key`, on which `get`, `get_many` and cursors in both directions must agree.
#[track_caller]
pub fn read(family: &Family, key: impl AsRef<[u8]>) -> Option<Vec<u8>> {
    let key = key.as_ref();
    let value = family.get(key).unwrap();
    assert!(family.get_many(&[key]).unwrap() == [value.clone()], "get_many differs from get");
    for mut cursor in [family.range(key..=key), family.range(key..=key).rev()] {
        let scanned = cursor.next().unwrap().map(|(_, value)| value);
        assert!(scanned == value.as_deref(), "a cursor differs from get");
    }
    value.map(Vec::from)
}

#[track_caller]
pub fn assert_value(family: &Family, key: impl AsRef<[u8]>, expected: &str) {
    let value = read(family, key);
    assert_eq!(value.as_deref().map(String::from_utf8_lossy), Some(expected.into()));
}

#[track_caller]
pub fn assert_absent(family: &Family, key: impl AsRef<[u8]>) {
    assert_eq!(read(family, key).as_deref().map(String::from_utf8_lossy), None);
}

pub fn number(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(bytes.try_into().unwrap())
}

/// Checks that `result` is an error of `kind`, and returns its message.
#[track_caller]
pub fn assert_fails<T>(result: Result<T>, kind: ErrorKind) -> String {
    let Err(error) = result else { panic!("expected {kind:?}, but the call succeeded") };
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{message:?} does not mention {part:?}");
    }
}

#[track_caller]
pub fn assert_at_most<T: PartialOrd + std::fmt::Debug>(amount: T, most: T) {
    assert!(amount <= most, "{amount:?} is more than {most:?}");
}

pub fn stats(db: &Db) -> Stats {
    db.stats().unwrap()
}

pub fn family_stats(db: &Db, name: &str) -> FamilyStats {
    stats(db).families.into_iter().find(|family| family.name == name).unwrap()
}

/// How much `work` adds to a counter.
pub fn growth(db: &Db, counter: impl Fn(&Stats) -> u64, work: impl FnOnce()) -> u64 {
    let before = counter(&stats(db));
    work();
    counter(&stats(db)) - before
}
