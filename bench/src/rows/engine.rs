//! The Engine table.

use super::Length::{PerMib, PerRecord};
use super::{Goal, Group, Row, Table};
use crate::data::{Distribution, KeyShape, Shape};
use crate::engines::{Direction, Durability};
use crate::workloads::{Workload, Ycsb};

const TEXT: Shape = Shape { keys: KeyShape::Text, ..Shape::MAIN };
const ZIPF: Shape = Shape { distribution: Distribution::Zipf, ..Shape::MAIN };
const KIB: Shape = Shape { value_len: 1024, ..Shape::MAIN };
// A fill takes time by the record, so tiny values get the smaller state and the huge state gets KiBs.
const TINY: Shape = Shape { value_len: 8, state: 2.0, ..Shape::MAIN };
const HUGE: Shape = Shape { state: 40.0, ..KIB };

pub fn rows() -> Vec<Row> {
    let fill = Row::new("fill-random", Workload::FillRandom, PerRecord(1.0)).speed(4.0);
    let overwrite = Row::new("overwrite", Workload::Overwrite, PerRecord(1.0)).speed(4.0);
    let get = Row::new("get-uniform", Workload::Get, PerMib(4_000)).speed(4.0);
    let hot = Row::new("get-hot", Workload::Get, PerMib(25_000)).state(0.25).speed(10.0);
    let absent = Row::new("get-absent", Workload::GetAbsent, PerMib(25_000)).speed(6.0);
    let seek = Row::new("seek", Workload::Seek, PerMib(1_500)).speed(4.0);
    let scan =
        |name, direction| Row::new(name, Workload::Scan(direction), PerRecord(2.0)).speed(5.0);

    let variants = [
        fill.variant("text", TEXT),
        fill.variant("8b", Shape { state: 1.0, ..TINY }),
        fill.variant("1k", KIB),
        hot.variant("text", Shape { state: 0.25, ..TEXT }),
        get.variant("text", TEXT),
        get.variant("8b", TINY),
        get.variant("40x", HUGE),
        Row { name: "get".to_owned(), ..get.clone() }.variant("zipf", ZIPF),
        absent.variant("40x", HUGE),
        seek.variant("text", TEXT),
    ];
    let mut rows = vec![
        frugal(fill.clone()),
        logged(fill),
        frugal(overwrite.clone()),
        logged(overwrite),
        Row::new("fill-sequential", Workload::FillSequential, PerRecord(1.0)).speed(3.0),
        Row::new("fill-batches", Workload::FillBatches, PerRecord(1.0)).speed(3.0),
        hot,
        get,
        absent,
        seek,
        scan("scan-forward", Direction::Forward),
        scan("scan-reverse", Direction::Reverse),
        Row::new("write-and-scan", Workload::WriteAndScan, PerMib(1_500)).speed(3.0),
    ];
    rows.extend([1, 2].into_iter().flat_map(ycsb));
    rows.push(
        Row::new("latency", Workload::Latency, PerMib(18_000))
            .goal(Goal::WriteTail(0.5))
            .goal(Goal::ReadTail(0.5)),
    );
    rows.extend(device_bound());
    rows.extend(variants);
    rows
}

fn frugal(row: Row) -> Row {
    row.goal(Goal::Written(0.5)).goal(Goal::DiskSize(1.25))
}

fn logged(row: Row) -> Row {
    Row { name: format!("{}-logged", row.name), durability: Durability::Process, ..row }
}

fn ycsb(threads: usize) -> [Row; 6] {
    use Ycsb::{A, B, C, D, E, F};
    [(A, 9_000), (B, 6_000), (C, 6_000), (D, 6_000), (E, 800), (F, 6_000)].map(|(mix, ops)| {
        let name = format!("ycsb-{mix:?}-{threads}").to_lowercase();
        let row = Row::new(&name, Workload::Ycsb(mix), PerMib(ops)).shape(ZIPF);
        Row { group: Group::Ycsb, threads, ..row.speed(Table::Engine.floor()) }
    })
}

fn device_bound() -> [Row; 4] {
    let synced = |threads, ops| Row {
        threads,
        durability: Durability::Sync,
        ..Row::new(&format!("synced-{threads}"), Workload::FillRandom, PerMib(ops))
    };
    let cold = |name, workload, ops| Row { cold: true, ..Row::new(name, workload, PerMib(ops)) };
    [
        synced(1, 50).speed(1.0),
        synced(8, 100).speed(1.0),
        cold("cold-get", Workload::Get, 200).shape(HUGE).speed(1.0),
        cold("cold-get-many", Workload::GetMany, 400)
            .shape(HUGE)
            .speed(1.0)
            .goal(Goal::DiskRate(0.7)),
    ]
    .map(|row| Row { group: Group::Device, ..row })
}
