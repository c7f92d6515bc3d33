//! Verifies all that an inventory names: each byte by its checksum, and each claim that one piece
//! makes about another.

use std::collections::BTreeMap;
use std::sync::Arc;

use tarndb_io::Result;
use tarndb_sst::Buffer;
use tarndb_sst::entry::Frames;
use tarndb_sst::file::{Extent, FileKind, StoredFile, header};
use tarndb_sst::filter::{Filter, part_of};
use tarndb_sst::key::{KeyHash, KeyRange, show};
use tarndb_sst::table::{Census, Table, TableInfo};

use super::findings::Findings;
use super::inventory::{Inventory, read_footer};
use super::walk::{Walk, carve};
use super::{CheckReport, logs};
use crate::manifest::{Catalog, Manifest};

pub(super) fn audit(inventory: &Inventory) -> Result<CheckReport> {
    let Inventory { folder, manifest, files, findings, .. } = inventory;
    let manifest_path = folder.path().join(Manifest::name());
    if findings.is_clean() {
        findings.expect(&manifest_path, 0, Catalog::load(folder, manifest, None));
    }
    let tables: BTreeMap<_, _> = inventory
        .tables()
        .map(|table| ((table.info.file, table.info.outline), &table.info))
        .collect();
    let present = tables.values().filter_map(|info| inventory.table(info));
    let entries = present.map(|table| audit_table(inventory, &table)).sum();
    for file in files.values().filter(|file| file.kind() != FileKind::Log) {
        let own = tables.range((file.id(), Extent::default())..).map(|(_, info)| *info);
        audit_rest(file, own.take_while(|info| info.file == file.id()), findings);
    }
    for entry in manifest.files.iter().filter(|entry| files.contains_key(&entry.id)) {
        let path = folder.path_of(entry.kind(), entry.id);
        if !findings.has_any_from(&path, 0) {
            let verified =
                folder.env().fs.open(&path).and_then(|file| entry.shared().verify(&*file));
            findings.expect(&path, 0, verified);
        }
    }
    let logs = logs::read(inventory, |_, _, _| Ok(()))?;
    logs.note.into_iter().for_each(|note| findings.note(note));
    let manifest_bytes = folder.env().fs.open(&manifest_path).ok().map(|file| file.size());
    let sizes = || files.values().map(|file| file.size()).chain(manifest_bytes);
    Ok(CheckReport {
        problems: findings.problems(),
        notes: findings.notes(),
        families: manifest.families.len(),
        files: sizes().count(),
        bytes: sizes().sum(),
        entries,
        log_records: logs.records,
    })
}

/// Returns how many of its entries are sound.
fn audit_table(inventory: &Inventory, table: &Arc<Table>) -> u64 {
    let (findings, info, path) = (&inventory.findings, table.info(), table.file().path());
    let layout = table.layout().ok();
    let prefix = layout.as_ref().and_then(|layout| layout.prefix);
    let parts = layout.iter().flat_map(|layout| &layout.filter_parts).enumerate();
    let filters: Vec<(u64, Option<Filter>)> = parts
        .map(|(part, &at)| {
            (at.offset, findings.visit(table.file(), at, || table.read_filter(part)))
        })
        .collect();

    let mut walk = Walk::new(table.clone(), KeyRange::default(), findings);
    let (mut census, mut large) = (Census::default(), Buffer::default());
    while walk.advance() {
        let (key, entry) = walk.current();
        let len = census.count(key, entry).unwrap_or_default();
        census.lengths.note(KeyHash::of(key), len);
        for member in [key].into_iter().chain(prefix.and_then(|rule| rule.of(key))) {
            let hash = KeyHash::of(member);
            if let Some((offset, Some(filter))) = filters.get(part_of(hash, filters.len()))
                && !filter.may_contain(hash)
            {
                findings.damage(&path, *offset, &format!("the filter lacks {}", show(member)));
            }
        }
        if entry.kind.is_framed() {
            for frame in Frames(entry.bytes).flatten() {
                inventory.has_payload(frame, &mut large);
            }
        }
    }

    census.deleted_ranges = walk.deleted.ranges().len() as u64;
    if walk.lost.is_empty() && census != info.census {
        findings.damage(&path, info.outline.offset, "the table does not match its census");
    }
    if !walk.deleted.ranges().iter().all(|range| info.range.covers(range)) {
        findings.damage(&path, info.outline.offset, "a range tombstone lies outside its table");
    }
    census.entries
}

/// Verifies what no table has led to: the footer, and tables and values that are no longer used.
fn audit_rest<'a>(
    file: &Arc<StoredFile>,
    mut tables: impl Iterator<Item = &'a TableInfo>,
    findings: &Findings,
) {
    let gaps = findings.take_gaps(file, header::LEN as u64);
    let tail = gaps.last().map_or(0, |gap| gap.offset);
    for mut gap in gaps {
        while gap.len > 0 && carve(file, &mut gap, &mut Buffer::default(), findings) {}
    }
    let path = file.path();
    if findings.has_any_from(&path, tail) {
        return;
    }
    if file.kind() == FileKind::Values {
        findings.expect(&path, tail, file.footer());
    } else if let Some(footer) = findings.expect(&path, tail, read_footer(file))
        && !tables.all(|table| footer.iter().any(|(_, info)| info == table))
    {
        findings.damage(&path, tail, "the footer does not match the manifest");
    }
}
