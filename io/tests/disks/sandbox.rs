//! The real disk's fallbacks, on a thread that forbids itself a system call as containers do.

#![allow(unsafe_code)]

use std::thread;

use libc::{c_int, c_long, c_ulong};
use tarndb_io::{Disk, ErrorKind};

use crate::fixture::{Fixture, noise};

/// Makes `call` fail with `errno` for the rest of this thread's life.
fn refuse(call: c_long, errno: c_int) {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, call as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | errno as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let (on, unused): (c_ulong, c_ulong) = (1, 0);
    // SAFETY: the program outlives the call, which copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused), 0);
        assert_eq!(
            libc::prctl(
                libc::PR_SET_SECCOMP,
                c_ulong::from(libc::SECCOMP_MODE_FILTER),
                &raw const program
            ),
            0
        );
    }
}

fn on_own_thread(test: impl FnOnce(&Fixture) + Send) {
    thread::scope(|scope| {
        scope.spawn(|| test(&Fixture::real(Disk::default())));
    });
}

#[test]
fn batches_work_where_io_uring_is_refused() {
    for call in [libc::SYS_io_uring_setup, libc::SYS_io_uring_register, libc::SYS_io_uring_enter] {
        on_own_thread(|it| {
            refuse(call, libc::EPERM);
            assert!(!Disk::default().uses_io_uring());
            it.check_batches(300);
        });
    }
}

#[test]
fn batches_work_when_a_ring_in_use_starts_failing() {
    on_own_thread(|it| {
        it.check_batches(300);
        let bytes = noise(0, 1 << 20);
        let file = it.cold_file("f", &bytes);
        refuse(libc::SYS_io_uring_enter, libc::ENOMEM);
        let reads: Vec<_> = (0..256).map(|page| (&*file, page * 4096, 4096)).collect();
        assert!(it.read_many(&reads).unwrap().concat() == bytes);
        it.check_batches(300);
        assert!(!Disk::default().uses_io_uring());
    });
}

#[test]
fn batches_work_where_the_page_cache_cannot_be_asked() {
    on_own_thread(|it| {
        refuse(libc::SYS_preadv2, libc::EOPNOTSUPP);
        it.check_batches(300);
    });
}

#[test]
fn records_are_written_where_no_window_can_be_reserved() {
    for errno in [libc::EOPNOTSUPP, libc::ENOSPC] {
        on_own_thread(|it| {
            refuse(libc::SYS_fallocate, errno);
            let records = noise(0, 200_000);
            let mut appender = it.fs.create(&it.path("log")).unwrap().appender(0);
            records
                .chunks(100)
                .for_each(|record| appender.append(&[&record[..8], &record[8..]]).unwrap());
            assert!(it.read("log") == records);
        });
    }
}

#[test]
fn appending_to_a_full_disk_is_no_space() {
    on_own_thread(|it| {
        let mut appender = it.fs.create(&it.path("log")).unwrap().appender(0);
        appender.append(&[b"first"]).unwrap();
        refuse(libc::SYS_fallocate, libc::ENOSPC);
        refuse(libc::SYS_pwrite64, libc::ENOSPC);
        let error = (0..100_000).find_map(|_| appender.append(&[&[1; 130]]).err()).unwrap();
        assert_eq!(error.kind(), ErrorKind::NoSpace);
    });
}
