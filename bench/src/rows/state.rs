//! The State table. Nothing here has a log, as under Flink.

use super::Length::{PerMib, PerRecord};
use super::{Goal, Row};
use crate::data::{Distribution, KeyShape, Shape};
use crate::workloads::Workload;

pub fn rows() -> Vec<Row> {
    let within =
        Row::new("value-within", Workload::GetAndPut, PerRecord(10.0)).state(0.25).speed(10.0);
    let beyond = Row::new("value-beyond", Workload::GetAndPut, PerMib(12_000)).speed(5.0);
    let variants = [
        within.variant("text", Shape { keys: KeyShape::Text, ..within.shape }),
        beyond.variant("zipf", Shape { distribution: Distribution::Zipf, ..beyond.shape }),
    ];
    let timers = Shape { value_len: 0, state: 0.25, ..Shape::MAIN };
    let large = Shape { value_len: 16 << 10, ..Shape::MAIN };
    let mut rows = vec![
        within,
        beyond,
        Row::new("lists", Workload::Lists, PerRecord(2.0)).state(2.0).speed(5.0),
        Row::new("maps", Workload::Maps, PerMib(12_000)).speed(4.0),
        Row::new("timers", Workload::Timers, PerRecord(1.0)).shape(timers).speed(5.0),
        Row::new("ttl", Workload::Expiring, PerRecord(6.0))
            .state(1.0)
            .speed(3.0)
            .goal(Goal::DiskGrowth(1.1)),
        Row::new("large-values", Workload::Overwrite, PerRecord(6.0)).shape(large).speed(3.0),
    ];
    rows.extend(variants);
    rows
}
