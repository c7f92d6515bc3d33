//! Numbered keys, and values that follow from their numbers.

use tarndb::Family;

/// Keys sort as their numbers do.
pub fn key(number: usize) -> String {
    format!("{number:08}")
}

pub fn keys(numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    numbers.into_iter().map(key).collect()
}

/// Bytes that do not compress, so that sizes on disk are known.
pub fn noise(seed: usize, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed as u64).fill(&mut bytes);
    bytes
}

/// The numbers below `count`, in an order that makes all flushes overlap.
pub fn shuffled(count: usize) -> Vec<usize> {
    let mut numbers: Vec<_> = (0..count).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut numbers);
    numbers
}

/// Gives each numbered key `len` bytes of its own noise.
pub fn fill(family: &Family, numbers: impl IntoIterator<Item = usize>, len: usize) {
    numbers.into_iter().for_each(|number| family.put(key(number), noise(number, len)).unwrap());
}

pub fn erase(family: &Family, numbers: impl IntoIterator<Item = usize>) {
    numbers.into_iter().for_each(|number| family.delete(key(number)).unwrap());
}

/// Checks by `get` that the numbered keys are as [`fill`] left them.
#[track_caller]
pub fn assert_gets(family: &Family, numbers: impl IntoIterator<Item = usize>, len: usize) {
    for number in numbers {
        let value = family.get(key(number)).unwrap();
        assert!(value.as_deref() == Some(&noise(number, len)), "key {number} is wrong or missing");
    }
}

/// Checks by a scan and by `get` that the family is just what [`fill`] makes of these arguments.
#[track_caller]
pub fn assert_filled(family: &Family, numbers: impl Iterator<Item = usize> + Clone, len: usize) {
    let mut cursor = family.cursor();
    for number in numbers.clone() {
        let entry = cursor.next().unwrap();
        assert_eq!(entry.map(|(key, _)| String::from_utf8_lossy(key)), Some(key(number).into()));
        assert!(entry.unwrap().1 == noise(number, len), "key {number} has the wrong value");
    }
    assert_eq!(cursor.next().unwrap().map(|(key, _)| String::from_utf8_lossy(key)), None);
    assert_gets(family, numbers, len);
}
