//! A stream of orders updates per-customer state that is several times larger than the memory
//! budget. The database is then opened again, and every customer is verified.
//!
//! Run it with `cargo run --release --example orders`.

use std::error::Error;
use std::time::Instant;

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};
use tarndb::{Batch, Budget, Db, Durability, Family, FamilyOptions, Merge, Options};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const BUDGET_BYTES: usize = 32 << 20;
const CUSTOMERS: u64 = 1_000_000;
const ORDERS: u64 = 4_000_000;

fn main() -> Result<()> {
    // The folder is removed when this goes out of scope.
    let folder = tempfile::tempdir()?;
    // The budget bounds all of the engine's memory. With `Durability::Process`, a write that has
    // returned survives a crash of the process, and `sync` or `close` makes it survive power loss.
    let options =
        Options::default().budget(Budget::new(BUDGET_BYTES)).durability(Durability::Process);

    let state = State::open(Db::open(&folder, options.clone())?)?;
    timed("Processed", ORDERS, "orders", |bar| {
        for order in orders() {
            state.process(&order)?;
            advance(bar, order.number);
        }
        Ok(())
    })?;
    let memory = state.db.stats()?.memory;
    // Dropping a database closes it too, but only `close` can report a failure.
    state.db.close()?;

    let state = State::open(Db::open(&folder, options)?)?;
    let expected = expected_totals();
    let active = expected.iter().filter(|totals| totals.orders > 0).count() as u64;
    let state_bytes =
        timed("Reopened and verified", active, "customers", |bar| state.verify(&expected, bar))?;
    println!(
        "The state is {}, {:.1} times the budget of {}. The engine used {} of memory and {} of disk.",
        HumanBytes(state_bytes),
        state_bytes as f64 / BUDGET_BYTES as f64,
        HumanBytes(BUDGET_BYTES as u64),
        HumanBytes(memory.used as u64),
        HumanBytes(state.db.stats()?.disk_bytes),
    );
    Ok(state.db.close()?)
}

/// The job's state. A family is an ordered map from bytes to bytes, with options of its own.
struct State {
    db: Db,
    /// Customer → [`Totals`] and the latest address: a value that is read, changed and put back.
    profiles: Family,
    /// Customer → the number and amount of each order: a list that grows without being read.
    histories: Family,
    /// Counters for the whole job, which are added to without being read.
    counters: Family,
}

impl State {
    /// Opens the families, or creates them the first time.
    fn open(db: Db) -> Result<Self> {
        Ok(Self {
            profiles: db.family("profiles", FamilyOptions::default())?,
            histories: db.family("histories", FamilyOptions::default().merge(Merge::Append))?,
            counters: db.family("counters", FamilyOptions::default().merge(Merge::Add))?,
            db,
        })
    }

    fn process(&self, order: &Order) -> Result<()> {
        // Keys are ordered bytewise, so big-endian numbers keep their order.
        let key = order.customer.to_be_bytes();
        let mut totals = self.profiles.get(key)?.map(|it| Totals::decode(&it)).unwrap_or_default();
        totals.add(order.cents);

        // A batch is atomic across families: no reader, and no crash, sees a part of an order.
        let mut batch = Batch::new();
        batch.put(&self.profiles, key, [&totals.encode()[..], &order.address].concat());
        batch.merge(&self.histories, key, encode_pair(order.number, order.cents));
        batch.merge(&self.counters, "revenue", order.cents.to_le_bytes());
        Ok(self.db.write(&batch)?)
    }

    /// Compares all state with `expected`, and returns the bytes of its keys and values.
    fn verify(&self, expected: &[Totals], bar: &ProgressBar) -> Result<u64> {
        // A cursor lends each key and value until it moves on. `range` and `prefix` give a part.
        let (mut profiles, mut histories) = (self.profiles.cursor(), self.histories.cursor());
        let active = (0_u64..).zip(expected).filter(|(_, totals)| totals.orders > 0);
        let mut bytes = 0;
        for (done, (customer, totals)) in (0..).zip(active) {
            let (key, profile) = profiles.next()?.ok_or("a profile is missing")?;
            assert_eq!((key, Totals::decode(profile)), (&customer.to_be_bytes()[..], *totals));

            // A list reads as its elements, one after the other.
            let (history_key, history) = histories.next()?.ok_or("a history is missing")?;
            let mut listed = Totals::default();
            history.chunks(PAIR_BYTES).for_each(|order| listed.add(decode_pair(order).1));
            assert_eq!((history_key, listed), (key, *totals));

            bytes += (2 * key.len() + profile.len() + history.len()) as u64;
            advance(bar, done);
        }
        assert!(profiles.next()?.is_none() && histories.next()?.is_none());

        let revenue: u64 = expected.iter().map(|totals| totals.cents).sum();
        assert_eq!(self.counters.get("revenue")?.as_deref(), Some(&revenue.to_le_bytes()[..]));
        Ok(bytes)
    }
}

// The rest makes up the orders and shows progress. It does not use tarndb.

struct Order {
    number: u64,
    customer: u64,
    cents: u64,
    address: [u8; 96],
}

/// The same stream every time. A few customers order often, and most rarely.
fn orders() -> impl Iterator<Item = Order> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..ORDERS).map(move |number| {
        let mut address = [b' '; 96];
        rng.fill(&mut address[..48]);
        let customer = (rng.f64().powi(2) * CUSTOMERS as f64) as u64;
        Order { number, customer, cents: rng.u64(100..20_000), address }
    })
}

fn expected_totals() -> Vec<Totals> {
    let mut totals = vec![Totals::default(); CUSTOMERS as usize];
    orders().for_each(|order| totals[order.customer as usize].add(order.cents));
    totals
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Totals {
    orders: u64,
    cents: u64,
}

impl Totals {
    fn add(&mut self, cents: u64) {
        self.orders += 1;
        self.cents += cents;
    }

    fn encode(self) -> [u8; PAIR_BYTES] {
        encode_pair(self.orders, self.cents)
    }

    fn decode(bytes: &[u8]) -> Self {
        let (orders, cents) = decode_pair(bytes);
        Self { orders, cents }
    }
}

const PAIR_BYTES: usize = 16;

fn encode_pair(first: u64, second: u64) -> [u8; PAIR_BYTES] {
    (u128::from(second) << 64 | u128::from(first)).to_le_bytes()
}

fn decode_pair(bytes: &[u8]) -> (u64, u64) {
    let numbers = bytes.as_chunks().0;
    (u64::from_le_bytes(numbers[0]), u64::from_le_bytes(numbers[1]))
}

/// Runs `work` on `count` things under a progress bar, and prints its throughput.
fn timed<T>(
    verb: &str,
    count: u64,
    things: &'static str,
    work: impl FnOnce(&ProgressBar) -> Result<T>,
) -> Result<T> {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} {msg}")?;
    let (bar, start) =
        (ProgressBar::new(count).with_style(style).with_message(things), Instant::now());
    let result = work(&bar)?;
    bar.finish_and_clear();
    let seconds = start.elapsed().as_secs_f64();
    let rate = HumanCount((count as f64 / seconds) as u64);
    println!("{verb} {} {things} in {seconds:.1} s: {rate} a second.", HumanCount(count));
    Ok(result)
}

/// Moves the bar now and then, which is a line of text where there is no terminal to draw it on.
fn advance(bar: &ProgressBar, done: u64) {
    if done.is_multiple_of(10_000) {
        bar.set_position(done);
    }
    if done > 0 && done.is_multiple_of(500_000) && bar.is_hidden() {
        eprintln!("  {} {}", HumanCount(done), bar.message());
    }
}
