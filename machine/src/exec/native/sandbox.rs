//! Cuts a native worker off from its parent's files and memory, and from the kernel.

use std::ffi::c_int;
use std::ops::Range;
use std::os::fd::RawFd;
use std::{fs, io};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

/// Turns the status of a C function into a result.
pub fn checked(status: c_int) -> io::Result<()> {
    if status == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The mappings through which a child could change what its parent sees.
pub fn shared_mappings() -> io::Result<Vec<Range<usize>>> {
    let shared = |line: &str| {
        let (range, permissions) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        let address = |digits| usize::from_str_radix(digits, 16).ok();
        (permissions.get(3..4)? == "s").then_some(address(start)?..address(end)?)
    };
    Ok(String::from_utf8_lossy(&fs::read("/proc/self/maps")?).lines().filter_map(shared).collect())
}

/// Ties the worker's life to its parent's, and gives up what it has inherited.
///
/// # Safety
/// Nothing may use `memory`, or a file other than `kept`, afterwards.
pub unsafe fn detach(parent: Pid, mut kept: [RawFd; 2], memory: &[Range<usize>]) -> io::Result<()> {
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if process::getppid() != Some(parent) {
        return Err(io::Error::from_raw_os_error(libc::ESRCH));
    }
    process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    kept.sort_unstable();
    // SAFETY: the caller has finished with these files and this memory.
    unsafe {
        for files in [0..kept[0], kept[0] + 1..kept[1], kept[1] + 1..RawFd::MAX] {
            close(files);
        }
        memory
            .iter()
            .try_for_each(|range| rustix::mm::munmap(range.start as *mut _, range.len()))?;
    }
    Ok(())
}

/// # Safety
/// Nothing may use these files afterwards.
unsafe fn close(files: Range<RawFd>) {
    /// Before Linux 5.9, files are closed one by one, and a campaign has far fewer than this.
    const MOST: RawFd = 4096;
    // SAFETY: the caller has finished with the files.
    unsafe {
        if !files.is_empty()
            && libc::syscall(libc::SYS_close_range, files.start, files.end - 1, 0) != 0
        {
            for file in files.start..files.end.min(MOST) {
                libc::close(file);
            }
        }
    }
}

/// Raises SIGSYS at any system call from the guest's addresses, which are below 4 GiB, or from
/// 32-bit mode. The worker's own code keeps only the few that it needs.
pub fn forbid_system_calls() -> io::Result<()> {
    const AUDIT_ARCH_X86_64: u32 = 0xc000_003e;
    // Offsets in the kernel's `seccomp_data`.
    const NUMBER: u32 = 0;
    const ARCHITECTURE: u32 = 4;
    const UPPER_HALF_OF_ADDRESS: u32 = 12;
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let skip =
        |value, if_equal, if_not| instruction(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, if_not);
    let answer = |action| instruction(BPF_RET | BPF_K, action, 0, 0);
    let mut filter = [
        load(ARCHITECTURE),
        skip(AUDIT_ARCH_X86_64, 0, 8),
        load(UPPER_HALF_OF_ADDRESS),
        skip(0, 6, 0),
        load(NUMBER),
        skip(libc::SYS_read as u32, 5, 0),
        skip(libc::SYS_write as u32, 4, 0),
        skip(libc::SYS_mprotect as u32, 3, 0),
        skip(libc::SYS_rt_sigreturn as u32, 2, 0),
        skip(libc::SYS_exit_group as u32, 1, 0),
        answer(libc::SECCOMP_RET_TRAP),
        answer(libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: the program points to the filter, which the kernel copies during the call.
    unsafe {
        checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))?;
        checked(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program))
    }
}
