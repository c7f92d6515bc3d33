//! The patterns of stream state: lists, sums, maps, queues and expiry.

mod dead_ranges;
mod deletes;
mod filter;
mod list_limit;
mod merges;
mod prefixes;
mod queues;
mod ttl;
mod ttl_space;
