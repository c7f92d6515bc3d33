//! RocksDB's options. `docs/benchmarks.md` lists them with their reasons.

use anyhow::Result;
use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, BlockBasedTablePinningTier, Cache, DBCompressionType,
    DataBlockIndexType, Options, SliceTransform, WriteBufferManager,
};

use super::expiry::Expiry;
use crate::engines::{BACKGROUND_THREADS, Content, Setup};

pub fn options(setup: &Setup, expiry: Option<&Expiry>) -> Result<Options> {
    let mut options = match setup.content {
        // The operator that Flink uses. It is C++, so merging never calls back into Rust.
        Content::Lists => Options::default()
            .get_options_from_string("merge_operator={id=stringappendtest;delimiter=}")?,
        _ => Options::default(),
    };
    options.create_if_missing(true);
    options.set_max_background_jobs(BACKGROUND_THREADS as i32);
    options.set_compression_type(DBCompressionType::Lz4);

    // Memtables are charged to the cache, so what writes leave unused serves reads.
    let cache = Cache::new_hyper_clock_cache(setup.budget, 0);
    let memtable = setup.budget / 4;
    options.set_write_buffer_manager(&WriteBufferManager::new_write_buffer_manager_with_cache(
        3 * memtable,
        false,
        cache.clone(),
    ));
    options.set_write_buffer_size(memtable);
    options.set_max_write_buffer_number(3);
    options.set_memtable_prefix_bloom_ratio(0.05);
    options.set_memtable_whole_key_filtering(true);
    options.set_allow_concurrent_memtable_write(setup.writers > 1);

    // RocksDB's default proportions, at this memtable size.
    options.set_target_file_size_base(memtable as u64);
    options.set_max_bytes_for_level_base(4 * memtable as u64);
    options.set_block_based_table_factory(&table_options(setup, &cache));

    if let Content::Prefixed { len } = setup.content {
        options.set_prefix_extractor(SliceTransform::create_fixed_prefix(len));
    }
    if let Some(expiry) = expiry {
        expiry.filter_compactions(&mut options);
    }
    if setup.has_large_values() {
        options.set_enable_blob_files(true);
        options.set_min_blob_size(Setup::LARGE_VALUE_LEN as u64 / 2);
        options.set_blob_compression_type(DBCompressionType::Lz4);
        options.set_enable_blob_gc(true);
        options.set_blob_cache(&cache);
    }
    Ok(options)
}

fn table_options(setup: &Setup, cache: &Cache) -> BlockBasedOptions {
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(cache);
    table.set_bloom_filter(10.0, false);
    table.set_data_block_index_type(DataBlockIndexType::BinaryAndHash);
    table.set_cache_index_and_filter_blocks(true);
    table.set_cache_index_and_filter_blocks_with_high_priority(true);
    if setup.needs_partitions() {
        table.set_index_type(BlockBasedIndexType::TwoLevelIndexSearch);
        table.set_partition_filters(true);
        table.set_pin_top_level_index_and_filter(true);
        table.set_pin_l0_filter_and_index_blocks_in_cache(true);
    } else {
        // Still charged to the cache, but found without a lookup.
        table.set_unpartitioned_pinning_tier(BlockBasedTablePinningTier::All);
    }
    table
}
