//! A TCP relay that makes a server on loopback seem far away.
//!
//! It parses nothing. In HTTP/1.1 without pipelining, a request starts whenever the client speaks
//! first or speaks after the server, and that is when the relay waits.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;

const CHUNK_BYTES: usize = 128 << 10;
/// How much idle time a direction may make up for, so that late wake-ups do not slow the link.
const SLACK: Duration = Duration::from_millis(2);
/// A connection that overflows the queue is tried again only after a second.
const BACKLOG: i32 = 4096;

/// The way to a far store.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Link {
    /// Added to each request.
    pub delay: Duration,
    /// Shared by all connections, in each direction.
    pub bytes_per_second: f64,
}

/// Accepts connections until it is dropped.
pub struct Relay {
    address: SocketAddr,
    is_stopped: Arc<AtomicBool>,
}

impl Relay {
    pub fn start(server: SocketAddr, link: Link) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        rustix::net::listen(&listener, BACKLOG)?;
        let relay = Self { address: listener.local_addr()?, is_stopped: Arc::default() };
        let is_stopped = relay.is_stopped.clone();
        let wires = Arc::new([Wire::new(link), Wire::new(link)]);
        thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !is_stopped.load(SeqCst)).flatten() {
                let wires = wires.clone();
                // A failure closes the connection, which the client reports.
                thread::spawn(move || connect(&client, server, link.delay, &wires));
            }
        });
        Ok(relay)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.is_stopped.store(true, SeqCst);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}

fn connect(
    client: &TcpStream,
    server: SocketAddr,
    delay: Duration,
    [up, down]: &[Wire; 2],
) -> io::Result<()> {
    let server = &TcpStream::connect(server)?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let is_answered = AtomicBool::new(true);
    thread::scope(|scope| {
        scope.spawn(|| down.carry(server, client, || is_answered.store(true, SeqCst)));
        up.carry(client, server, || {
            if is_answered.swap(false, SeqCst) {
                thread::sleep(delay);
            }
        });
    });
    Ok(())
}

/// One direction of the link. Chunks cross it one after the other.
struct Wire {
    bytes_per_second: f64,
    free_at: Mutex<Instant>,
}

impl Wire {
    fn new(link: Link) -> Self {
        Self { bytes_per_second: link.bytes_per_second, free_at: Mutex::new(Instant::now()) }
    }

    /// Copies until either end closes, and then closes both.
    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream, before_chunk: impl Fn()) {
        let mut chunk = vec![0; CHUNK_BYTES];
        while let Ok(len @ 1..) = from.read(&mut chunk) {
            before_chunk();
            thread::sleep(self.book(len).saturating_duration_since(Instant::now()));
            if to.write_all(&chunk[..len]).is_err() {
                break;
            }
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    }

    /// When `len` more bytes will have crossed.
    fn book(&self, len: usize) -> Instant {
        let mut free_at = self.free_at.lock();
        let start = (*free_at).max(Instant::now() - SLACK);
        *free_at = start + Duration::from_secs_f64(len as f64 / self.bytes_per_second);
        *free_at
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A busy machine can only lengthen the time, so the bound is safe.
    #[test]
    fn each_request_is_delayed_and_each_answer_is_paced() -> io::Result<()> {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let link = Link { delay: Duration::from_millis(20), bytes_per_second: 10e6 };
        let relay = Relay::start(server.local_addr()?, link)?;
        let mut client = TcpStream::connect(relay.address())?;
        let (mut server, _) = server.accept()?;
        let start = Instant::now();
        for request in 1..=3 {
            let (mut asked, mut answer) = ([0], vec![0; 100_000]);
            client.write_all(&[request])?;
            server.read_exact(&mut asked)?;
            thread::scope(|scope| {
                scope.spawn(|| server.write_all(&asked.repeat(100_000)));
                client.read_exact(&mut answer)
            })?;
            assert!(answer.iter().all(|&byte| byte == request));
        }
        assert!(start.elapsed() >= 3 * (link.delay + Duration::from_millis(10) - SLACK));
        Ok(())
    }
}
