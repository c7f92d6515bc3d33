//! Writes a savepoint.

use std::io::{self, Write};
use std::path::Path;

use lz4_flex::frame::{BlockSize, FrameEncoder, FrameInfo};
use tarndb_compaction::merge::{MergeCursor, Operator, Rules};
use tarndb_io::{Error, Result};
use tarndb_sst::Buffer;
use tarndb_sst::entry::Kind;
use tarndb_sst::key::{Direction, KeyRange, Prefix};

use super::{END, FAMILY, LAST_PART, MAGIC, OPERAND, PARTS, STAMPED, VALUE, VERSION};
use crate::db::Core;
use crate::family::Settings;
use crate::read::{FrozenView, layers};

struct Sink<W: Write>(FrameEncoder<W>);

fn failed(cause: impl Into<io::Error>) -> Error {
    Error::io("write", Path::new("the savepoint"), cause.into())
}

impl<W: Write> Sink<W> {
    #[inline]
    fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).map_err(failed)
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.raw(&(bytes.len() as u32).to_le_bytes())?;
        self.raw(bytes)
    }

    fn family(&mut self, name: &str, settings: &Settings) -> Result<()> {
        self.raw(&[FAMILY])?;
        self.bytes(name.as_bytes())?;
        match &settings.operator {
            None => self.raw(&[0]),
            Some(Operator::Append) => self.raw(&[1]),
            Some(Operator::Add) => self.raw(&[2]),
            Some(Operator::Custom(name)) => {
                self.raw(&[3]).and_then(|()| self.bytes(name.as_bytes()))
            }
        }?;
        let (rule, first, second) = match settings.prefix {
            None => (0, 0, 0),
            Some(Prefix::Fixed(len)) => (1, len, 0),
            Some(Prefix::Delimited { delimiter, count }) => (2, delimiter.into(), count),
            Some(Prefix::LengthAt { offset, width }) => (3, offset, width),
        };
        self.raw(&[rule])?;
        let ttl_ms = settings.aging.and_then(|aging| aging.ttl_ms).unwrap_or_default();
        let numbers = [first as u64, second as u64, ttl_ms, settings.max_value_len as u64];
        self.raw(numbers.map(u64::to_le_bytes).as_flattened())
    }

    /// Returns how many there were.
    fn keys(&mut self, core: &Core, frozen: &FrozenView) -> Result<u64> {
        let (all, view) = (KeyRange::default(), &frozen.view);
        let rules = Rules { filter: None, ..view.rules(view.expiry(core)) };
        let aging = view.config.settings.aging.filter(|aging| aging.ttl_ms.is_some());
        let mut entries =
            MergeCursor::new(layers(frozen, &all, Direction::Forward, 0)?, all, Direction::Forward);
        let (mut buffers, mut large, mut keys) = (Default::default(), Buffer::default(), 0);
        entries.seek(Some(&[]))?;
        while entries.advance()? {
            let (key, entry) = entries.current();
            let Some(entry) = rules.settle(key, entry, aging.map(|it| it.since), &mut buffers)?
            else {
                continue;
            };
            keys += 1;
            self.raw(&[if entry.kind == Kind::Value { VALUE } else { PARTS }])?;
            self.bytes(key)?;
            if entry.kind == Kind::Value {
                self.bytes(entry.bytes)?;
                continue;
            }
            for frame in entry.frames() {
                let frame = frame?;
                let operand = if frame.operand { OPERAND } else { 0 };
                match frame.stamp.filter(|_| aging.is_some()) {
                    Some(stamp) => {
                        self.raw(&[operand | STAMPED]).and_then(|()| self.raw(&stamp.to_le_bytes()))
                    }
                    None => self.raw(&[operand]),
                }?;
                self.bytes(rules.values.payload(frame, &mut large)?)?;
            }
            self.raw(&[LAST_PART])?;
        }
        Ok(keys)
    }
}

pub(crate) fn export(core: &Core, out: impl Write) -> Result<u64> {
    let mut writer = core.writer.lock();
    core.check_open()?;
    let names: Vec<_> = writer.families().map(|family| family.name.clone()).collect();
    let mut families: Vec<_> = names.into_iter().zip(writer.freeze_all().into_values()).collect();
    drop(writer);
    families.sort_by(|a, b| a.0.cmp(&b.0));

    let frame = FrameInfo::new()
        .block_size(BlockSize::Max256KB)
        .block_checksums(true)
        .content_checksum(true);
    let (mut sink, mut keys) = (Sink(FrameEncoder::with_frame_info(frame, out)), 0);
    sink.raw(MAGIC)?;
    sink.raw(&[VERSION])?;
    for (name, frozen) in families {
        sink.family(&name, &frozen.view.config.settings)?;
        keys += sink.keys(core, &frozen)?;
    }
    sink.raw(&[END])?;
    sink.raw(&u64::to_le_bytes(keys))?;
    sink.0.finish().map_err(failed)?.flush().map_err(failed).map(|()| keys)
}
