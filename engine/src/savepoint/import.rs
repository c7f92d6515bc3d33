//! Reads a savepoint into a bulk load.

use std::fmt::Display;
use std::io::{self, BufRead, Read};
use std::time::Duration;

use lz4_flex::frame::FrameDecoder;
use tarndb_compaction::merge::Operator;
use tarndb_io::{Error, ErrorKind, Result};
use tarndb_sst::entry::{Entry, Frame, Kind};

use super::{END, FAMILY, LAST_PART, MAGIC, OPERAND, PARTS, STAMPED, VALUE, VERSION};
use crate::family::Config;
use crate::{Db, Family, FamilyOptions, MAX_KEY_LEN, MAX_VALUE_LEN, Prefix};

struct Source<R: Read> {
    frame: FrameDecoder<R>,
    /// How much has been read, after decompression.
    offset: u64,
}

impl<R: Read> Source<R> {
    #[cold]
    fn damaged(&self, what: impl Display) -> Error {
        Error::corruption("the savepoint".as_ref(), self.offset, what)
    }

    #[cold]
    fn failed(&self, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::UnexpectedEof => self.damaged("it ends too soon"),
            _ if cause.get_ref().is_some_and(|cause| cause.is::<lz4_flex::frame::Error>()) => {
                self.damaged(cause)
            }
            _ => Error::io("read", "the savepoint".as_ref(), cause),
        }
    }

    #[inline]
    fn array<const LEN: usize>(&mut self) -> Result<[u8; LEN]> {
        let mut bytes = [0; LEN];
        self.frame.read_exact(&mut bytes).map_err(|cause| self.failed(cause))?;
        self.offset += LEN as u64;
        Ok(bytes)
    }

    #[inline]
    fn byte(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    fn number(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// Reads at most `limit` bytes into `out`, which grows only as they turn out to be there.
    #[inline]
    fn bytes(&mut self, limit: usize, out: &mut Vec<u8>) -> Result<()> {
        let len = u32::from_le_bytes(self.array()?) as usize;
        if len > limit {
            return Err(self.damaged(format!("a length of {len} is past the limit of {limit}")));
        }
        out.clear();
        while out.len() < len {
            let taken = match self.frame.fill_buf() {
                Ok([]) => return Err(self.damaged("it ends too soon")),
                Ok(ready) => &ready[..ready.len().min(len - out.len())],
                Err(cause) => return Err(self.failed(cause)),
            };
            out.extend_from_slice(taken);
            let taken = taken.len();
            self.frame.consume(taken);
        }
        self.offset += len as u64;
        Ok(())
    }

    fn name(&mut self) -> Result<String> {
        let mut name = Vec::new();
        self.bytes(MAX_KEY_LEN, &mut name)?;
        String::from_utf8(name).map_err(|_| self.damaged("a name is not UTF-8"))
    }

    fn start(&mut self) -> Result<()> {
        match self.array() {
            Ok(magic) if magic == *MAGIC => {}
            Err(error) if error.kind() != ErrorKind::Corruption => return Err(error),
            _ => return Err(self.damaged("it is no savepoint, or its start is lost")),
        }
        match self.byte()? {
            VERSION => Ok(()),
            version => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "the savepoint has format {version}, and this tarndb reads format {VERSION}"
                ),
            )),
        }
    }

    fn family(&mut self, db: &Db) -> Result<Family> {
        let name = self.name()?;
        let operator = match self.byte()? {
            0 => None,
            1 => Some(Operator::Append),
            2 => Some(Operator::Add),
            3 => Some(Operator::Custom(self.name()?)),
            _ => return Err(self.damaged("a merge operator is unknown")),
        };
        let (rule, first, second) =
            (self.byte()?, self.number()? as usize, self.number()? as usize);
        let options = FamilyOptions::default();
        let options = match rule {
            0 => options,
            1 => options.prefix(Prefix::Fixed(first)),
            2 => options.prefix(Prefix::Delimited { delimiter: first as u8, count: second }),
            3 => options.prefix(Prefix::LengthAt { offset: first, width: second }),
            _ => return Err(self.damaged("a prefix rule is unknown")),
        };
        let options = match self.number()? {
            0 => options,
            ttl_ms => options.ttl(Duration::from_millis(ttl_ms)),
        };
        let options = options.max_value_len(self.number()? as usize);
        let mut config =
            Config::default().with(&options, || db.core().now()).map_err(|it| self.damaged(it))?;
        config.settings.operator = operator;
        Ok(Family::new(db.clone(), db.core().create_new_family(&name, config)?))
    }

    /// Reads the parts of one value as frames into `frames`.
    fn parts(
        &mut self,
        config: &Config,
        payload: &mut Vec<u8>,
        frames: &mut Vec<u8>,
    ) -> Result<()> {
        let mut len = 0;
        frames.clear();
        loop {
            let flags = self.byte()?;
            if flags == LAST_PART && !frames.is_empty() {
                return Ok(());
            }
            let stamp = (flags & STAMPED != 0).then(|| self.number()).transpose()?;
            let (operand, settings) = (flags & OPERAND != 0, &config.settings);
            if flags > OPERAND | STAMPED
                || stamp.is_some() != settings.aging.is_some()
                || if operand { settings.operator.is_none() } else { !frames.is_empty() }
            {
                return Err(self.damaged("a part does not fit its family"));
            }
            self.bytes(MAX_VALUE_LEN - len, payload)?;
            len += if config.has_lists() { payload.len() } else { 0 };
            Frame { payload, stamp, operand, apart: false }.write(frames);
        }
    }

    fn end(&mut self, keys: u64) -> Result<()> {
        if self.number()? != keys {
            return Err(self.damaged("keys are missing"));
        }
        // Reading on verifies the frame's own checksum.
        match self.frame.read(&mut [0]) {
            Ok(0) => Ok(()),
            Ok(_) => Err(self.damaged("there is more behind its end")),
            Err(cause) => Err(self.failed(cause)),
        }
    }

    fn load(&mut self, db: &Db, created: &mut Vec<Family>) -> Result<u64> {
        let (mut load, mut config, mut keys) = (db.bulk_load(), Default::default(), 0);
        let [mut key, mut payload, mut bytes] = Default::default();
        self.start()?;
        loop {
            match (self.byte()?, created.last()) {
                (FAMILY, _) => {
                    load.end_families()?;
                    config = created.push_mut(self.family(db)?).state().view.load().config.clone();
                }
                (tag @ (VALUE | PARTS), Some(family)) => {
                    self.bytes(MAX_KEY_LEN, &mut key)?;
                    let kind = match tag {
                        VALUE => self.bytes(MAX_VALUE_LEN, &mut bytes).map(|()| Kind::Value),
                        _ => self.parts(&config, &mut payload, &mut bytes).map(|()| Kind::Frames),
                    }?;
                    load.add(family, &key, Entry { kind, bytes: &bytes })?;
                    keys += 1;
                }
                (END, _) => return self.end(keys).and_then(|()| load.finish()).map(|()| keys),
                _ => return Err(self.damaged("a record is unknown")),
            }
        }
    }
}

pub(crate) fn import(db: &Db, input: impl Read) -> Result<u64> {
    let mut created = Vec::new();
    let imported = Source { frame: FrameDecoder::new(input), offset: 0 }.load(db, &mut created);
    for family in created.iter().filter(|_| imported.is_err()) {
        if let Err(error) = db.drop_family(family.name()) {
            tracing::warn!(%error, "a failed import leaves an empty family");
        }
    }
    imported
}
