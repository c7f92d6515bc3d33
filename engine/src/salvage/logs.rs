//! Reads the logs as opening does, except that it carries on behind damage.
//!
//! A bad record that no sync covered is not damage. It is where a crash ended the history, and
//! what follows it is left out here too.

use tarndb_io::{Error, Result, Timestamp};
use tarndb_sst::file::{FileId, header};

use super::findings::Findings;
use super::inventory::Inventory;
use crate::log::{FIRST_RECORD_OFFSET, LogReader, encode_start};
use crate::manifest::LogEntry;
use crate::write::Encoded;

#[derive(Default)]
pub(super) struct Outcome {
    pub records: u64,
    /// Whether writes may be missing, to any key of any family.
    pub has_losses: bool,
    /// Says that sound records were left out.
    pub note: Option<String>,
}

struct Log {
    reader: LogReader,
    len: Option<u64>,
    /// These are `None` if they are damaged.
    synced_len: Option<u64>,
    generation: Option<u64>,
}

/// Gives `take` each sound record in order: its log's generation if known, its time and its changes.
pub(super) fn read(
    inventory: &Inventory,
    mut take: impl FnMut(Option<u64>, Timestamp, Encoded<'_>) -> Result<()>,
) -> Result<Outcome> {
    let entries = &inventory.manifest.logs;
    let mut logs: Vec<_> = entries.iter().filter_map(|entry| Log::open(inventory, entry)).collect();
    if inventory.lost_manifest {
        logs.sort_by_key(|log| log.generation.unwrap_or(u64::MAX));
    }
    let mut outcome = Outcome { has_losses: logs.len() < entries.len(), ..Outcome::default() };
    let mut rest = &mut logs[..];
    while let Some((log, later)) = rest.split_first_mut() {
        // A sync covers all earlier logs.
        if later.iter().any(|later| later.synced_len > Some(FIRST_RECORD_OFFSET)) {
            log.synced_len = log.len.or(log.synced_len);
        }
        if !log.read(&inventory.findings, &mut outcome, &mut take)? {
            break;
        }
        rest = later;
    }
    Ok(outcome)
}

impl Log {
    fn open(inventory: &Inventory, entry: &LogEntry) -> Option<Self> {
        let (folder, findings) = (&inventory.folder, &inventory.findings);
        let stored = inventory.files.get(&entry.id)?;
        let path = stored.path();
        let reader =
            folder.env().fs.open(&path).and_then(|file| LogReader::new(folder, entry.id, file));
        let reader = findings.expect(&path, stored.size(), reader)?;
        // The offsets only put the problems in order. Their messages have the exact ones.
        let synced_len = findings.expect(&path, header::LEN as u64, reader.synced_len());
        let generation = findings.expect(&path, header::LEN as u64 + 1, reader.generation());
        let log = Self { reader, len: entry.len, synced_len, generation };
        findings.expect(&path, header::LEN as u64, log.verify_padding(entry.id));
        Some(log)
    }

    fn verify_padding(&self, id: FileId) -> Result<()> {
        let Some((synced_len, generation)) = self.synced_len.zip(self.generation) else {
            return Ok(());
        };
        let expected = encode_start(id, synced_len, generation);
        let mut found = vec![0; expected.len()];
        self.reader.file.read_at(0, &mut found)?;
        match (header::LEN..found.len()).find(|&at| found[at] != expected[at]) {
            Some(at) => Err(Error::corruption(&self.reader.path, at as u64, "padding is not zero")),
            None => Ok(()),
        }
    }

    /// Returns whether the history goes on in the next log.
    fn read(
        &mut self,
        findings: &Findings,
        outcome: &mut Outcome,
        take: &mut impl FnMut(Option<u64>, Timestamp, Encoded<'_>) -> Result<()>,
    ) -> Result<bool> {
        let (reader, end) = (&mut self.reader, self.len.unwrap_or(u64::MAX));
        let path = reader.path.clone();
        // Without the mark, a lost last record looks like one that was never written.
        outcome.has_losses |= self.synced_len.is_none();
        while reader.offset < end {
            let offset = reader.offset;
            let is_unreadable = match findings.expect(&path, offset, reader.next()) {
                Some(Some(record)) => {
                    match Encoded::parse(record.ops) {
                        Ok(ops) => take(self.generation, record.now, ops)?,
                        Err(what) => {
                            findings.damage(&path, offset, what.0);
                            outcome.has_losses = true;
                        }
                    }
                    outcome.records += 1;
                    continue;
                }
                read => read.is_none(),
            };
            let resumes = findings.expect(&path, offset, reader.resume()) == Some(true);
            let was_synced = self.synced_len.map_or(resumes, |synced_len| offset < synced_len);
            if !was_synced && !is_unreadable {
                let goes_on = self.len.is_none();
                outcome.note = (resumes || !goes_on).then(|| {
                    let path = path.display();
                    format!("{path} breaks off at offset {offset}, before later unsynced writes")
                });
                return Ok(goes_on);
            }
            findings.damage(&path, offset, "a record that was synced is lost");
            outcome.has_losses = true;
            if !resumes {
                break;
            }
        }
        Ok(true)
    }
}
