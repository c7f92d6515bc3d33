//! Makes up the orders, and adds them up. It does not use tarndb.

use std::ops::Range;

const CUSTOMERS: u64 = 1_000_000;

/// Customers fall into this many groups, which are what tasks share out between them.
pub const KEY_GROUPS: u8 = 128;

pub fn key_group(customer: u64) -> u8 {
    (customer % u64::from(KEY_GROUPS)) as u8
}

pub struct Order {
    pub number: u64,
    pub customer: u64,
    pub cents: u64,
    pub address: [u8; 96],
}

/// A part of the stream, which is the same each time. A few customers order often, and most rarely.
pub fn orders(numbers: Range<u64>) -> impl Iterator<Item = Order> {
    numbers.map(|number| {
        // Seeds that are close together would give orders that are alike.
        let mut rng = fastrand::Rng::with_seed(number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut address = [b' '; 96];
        rng.fill(&mut address[..48]);
        let customer = (rng.f64().powi(2) * CUSTOMERS as f64) as u64;
        Order { number, customer, cents: rng.u64(100..20_000), address }
    })
}

/// Each customer's totals over the orders before `end`.
pub fn expected_totals(end: u64) -> Vec<Totals> {
    let mut totals = vec![Totals::default(); CUSTOMERS as usize];
    orders(0..end).for_each(|order| totals[order.customer as usize].add(order.cents));
    totals
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub orders: u64,
    pub cents: u64,
}

impl Totals {
    pub fn add(&mut self, cents: u64) {
        self.orders += 1;
        self.cents += cents;
    }

    pub fn encode(self) -> [u8; PAIR_BYTES] {
        encode_pair(self.orders, self.cents)
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let (orders, cents) = decode_pair(bytes);
        Self { orders, cents }
    }
}

pub const PAIR_BYTES: usize = 16;

pub fn encode_pair(first: u64, second: u64) -> [u8; PAIR_BYTES] {
    (u128::from(second) << 64 | u128::from(first)).to_le_bytes()
}

pub fn decode_pair(bytes: &[u8]) -> (u64, u64) {
    let numbers = bytes.as_chunks().0;
    (u64::from_le_bytes(numbers[0]), u64::from_le_bytes(numbers[1]))
}
