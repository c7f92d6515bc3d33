//! Runs one mode over many seeds.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use clap::Parser;
use tarndb_fuzz::{Mode, Tally, be_killed};

const REPORT_EVERY: Duration = Duration::from_secs(10);

/// Checks tarndb's promises. A failure prints its seed and the command that replays it.
#[derive(Parser)]
struct Args {
    mode: Mode,
    /// The first seed. By default it is random.
    #[arg(long)]
    seed: Option<u64>,
    /// Stop after this many seeds, however long they take.
    #[arg(long, conflicts_with = "seconds")]
    count: Option<u64>,
    /// Stop after this long.
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// Take a seed that runs for this many seconds for a hang.
    #[arg(long, default_value_t = 300)]
    patience: u64,
    /// Be the process that `kills` kills, with its database in this folder.
    #[arg(long, hide = true)]
    victim: Option<PathBuf>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let first = args.seed.unwrap_or_else(|| fastrand::u64(..1 << 40));
    if let Some(folder) = args.victim {
        eprintln!("the victim has ended by itself: {:?}", be_killed(&folder, first));
        return ExitCode::FAILURE;
    }
    let (started, mut tally) = (Instant::now(), Tally::default());
    let (watchdog, mut reported) = (watch(args.mode, args.patience), started);
    eprintln!("{:?} from seed {first}", args.mode);
    while args.count.map_or(started.elapsed().as_secs() < args.seconds, |count| tally.seeds < count)
    {
        let seed = first.wrapping_add(tally.seeds);
        let _ = watchdog.send(seed);
        match args.mode.check(seed) {
            Ok(more) => tally += more,
            Err(violation) => {
                println!("FAILED {violation:?}");
                return ExitCode::FAILURE;
            }
        }
        if reported.elapsed() >= REPORT_EVERY {
            eprintln!("{tally}");
            reported = Instant::now();
        }
    }
    println!("passed in {} s: {tally}", started.elapsed().as_secs());
    ExitCode::SUCCESS
}

/// Ends the process if it is not sent a new seed in time. It counts its own wakings, so that time
/// in which the process is suspended does not count.
fn watch(mode: Mode, patience: u64) -> Sender<u64> {
    let (sender, seeds) = channel();
    std::thread::spawn(move || {
        let (mut seed, mut seconds) = (0, 0);
        while seconds < patience {
            match seeds.recv_timeout(Duration::from_secs(1)) {
                Ok(next) => (seed, seconds) = (next, 0),
                Err(RecvTimeoutError::Timeout) => seconds += 1,
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
        println!("FAILED seed {seed} hangs\nreplay: {}", mode.command(seed));
        std::process::exit(1);
    });
    sender
}
