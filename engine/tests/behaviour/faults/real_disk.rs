//! On the real disk, with the default options, trouble is an error and never a signal.

#![allow(unsafe_code)]

use std::fs::File;

use tarndb::{Budget, Db, ErrorKind, Options};

use crate::support::*;

/// Lets no file of this process grow past `bytes`: the nearest to a full disk without privileges.
fn limit_file_size(bytes: Option<libc::rlim_t>) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` outlives the calls, and ignoring a signal installs no code.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        assert_eq!(libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit), 0);
        limit.rlim_cur = bytes.unwrap_or(limit.rlim_max);
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &raw const limit), 0);
    }
}

#[test]
fn files_that_cannot_grow_give_errors_until_they_can() {
    in_own_process(|| {
        for durability in DURABILITIES {
            let folder = tempfile::tempdir().unwrap();
            let options = Options::default().budget(Budget::new(2 * MIB)).durability(durability);
            let db = Db::open(&folder, options.clone()).unwrap();
            let data = family(&db, "data");
            limit_file_size(Some(100_000));
            let written = (0..10_000).find(|&n| data.put(key(n), noise(n, 3000)).is_err()).unwrap();
            assert_filled(&data, 0..written, 3000);

            limit_file_size(None);
            fill(&data, written..written + 5, 3000);
            db.close().unwrap();
            let db = Db::open(&folder, options).unwrap();
            assert_filled(&family(&db, "data"), 0..written + 5, 3000);
        }
    });
}

#[test]
fn a_table_that_is_shortened_while_open_gives_corruption() {
    in_own_process(|| {
        let folder = tempfile::tempdir().unwrap();
        let options = || Options::default().durability(tarndb::Durability::None);
        fill(&family(&Db::open(&folder, options()).unwrap(), "data"), 0..10_000, 100);
        let data = family(&Db::open(&folder, options()).unwrap(), "data");
        assert_gets(&data, [0], 100);
        for path in folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.extension().is_some_and(|extension| extension == "table") {
                File::options().write(true).open(path).unwrap().set_len(4096).unwrap();
            }
        }
        assert_fails(data.get(key(5000)), ErrorKind::Corruption);
        assert_fails(data.get_many(&keys((0..10_000).step_by(100))), ErrorKind::Corruption);
        assert_fails(try_scan(data.cursor()), ErrorKind::Corruption);
    });
}
