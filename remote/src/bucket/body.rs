//! Receives the body of a get into memory that leaves the process with it.
//!
//! The allocator would keep buffers of this size, for each thread that has ever had one.

use std::io::{Read, Seek, SeekFrom};

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::{Error, GetResult, GetResultPayload, Result};
use tarndb_io::{Memory, Scratch};

fn failed(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::Generic { store: "download", source: cause.into() }
}

pub(super) async fn receive(answer: GetResult) -> Result<Bytes> {
    let range = answer.range;
    // Whoever has asked for it counts it.
    let mut body = Scratch::<u8>::zeroed(&Memory::default(), (range.end - range.start) as usize);
    match answer.payload {
        GetResultPayload::File(mut file, _) => {
            let read = move || {
                file.seek(SeekFrom::Start(range.start))?;
                file.read_exact(&mut body).map(|()| Bytes::from_owner(body))
            };
            tokio::task::spawn_blocking(read).await?.map_err(failed)
        }
        GetResultPayload::Stream(mut chunks) => {
            let mut rest = &mut body[..];
            while let Some(chunk) = chunks.try_next().await? {
                let room = rest.split_off_mut(..chunk.len());
                room.ok_or_else(|| failed("the body is too long"))?.copy_from_slice(&chunk);
            }
            if rest.is_empty() {
                Ok(Bytes::from_owner(body))
            } else {
                Err(failed("the body is too short"))
            }
        }
    }
}
