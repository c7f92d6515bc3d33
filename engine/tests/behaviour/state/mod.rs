//! The patterns of stream state: lists, sums, maps, queues and expiry.

mod dead_ranges;
mod deletes;
mod filter;
mod list_limit;
mod long_key_queue;
mod merges;
mod prefixes;
mod queue_heads;
mod queues;
mod range_delete_queue;
mod sliding_list;
mod ttl;
mod ttl_space;
