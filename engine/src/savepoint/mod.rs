//! Savepoints: all keys and values in order, in a format that owes nothing to that of tables.
//!
//! ```text
//! savepoint := LZ4 frame of ( "tarndb savepoint"  version:u8  (family key*)*  end )
//! family    := 'F'  bytes(name)  merge  prefix  ttl in ms:u64  max value length:u64
//! merge     := 0 | 1 | 2 | 3 bytes(name)                       none, append, add, custom
//! prefix    := rule:u8  u64  u64                               none, fixed, delimited, length at
//! key       := 'V'  bytes(key)  bytes(value)
//!            | 'P'  bytes(key)  part*  0xff
//! part      := (stamped << 1 | operand):u8  [stamp:u64]  bytes(payload)
//! end       := 'E'  keys:u64
//! bytes(x)  := length:u32  x
//! ```

mod export;
mod import;

pub(crate) use export::export;
pub(crate) use import::import;

const MAGIC: &[u8; 16] = b"tarndb savepoint";
const VERSION: u8 = 1;

const FAMILY: u8 = b'F';
const VALUE: u8 = b'V';
const PARTS: u8 = b'P';
const END: u8 = b'E';

const OPERAND: u8 = 1;
const STAMPED: u8 = 2;
const LAST_PART: u8 = 0xff;
