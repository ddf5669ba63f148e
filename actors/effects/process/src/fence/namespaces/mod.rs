//! A whole fence: mount, process, network and IPC namespaces, in a user namespace unless Marina is root.
//!
//! ```text
//! Marina ── keeper ── init ── the command
//! ```
//!
//! The keeper makes the namespaces, hands Marina sockets of the new network, and ends as the command did. Init is
//! the first process inside, so the kernel ends every other when it ends. Both are forks of Marina that never call
//! `exec`: from the fork on they make only system calls, and all that they need is worked out beforehand.

mod listening;
mod mounts;
mod names;
mod relay;
mod sockets;

use std::ffi::{CStr, CString};
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{self, DumpableBehavior, Signal};
use rustix::thread::{self, CapabilitySet, UnshareFlags};

use self::mounts::Mounts;
use self::relay::Relay;
use self::sockets::Inside;
use super::{Fence, Running};

/// What root may still do in the fence: use its files, its processes and its ports. It cannot mount or trace.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SETFCAP)
    .union(CapabilitySet::NET_BIND_SERVICE);
/// How long what the command leaves behind has between TERM and KILL.
const TERM_GRACE: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 500_000_000 };

/// All that the forks need.
struct Plan {
    /// The keeper's end of its channel to the relay, and the relay's.
    channel: (UnixStream, RawFd),
    user_map: String,
    group_map: String,
    is_root: bool,
    last_process_id: String,
    addresses: Vec<Ipv4Addr>,
    mounts: Mounts,
    folder: CString,
}

/// Sets up a fence with a mount of each kind, around a shell that does nothing.
pub(super) fn probe() -> io::Result<()> {
    let fence = Fence { writable: vec![std::env::temp_dir()], ..Fence::default() };
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", ":"]).current_dir("/").env_clear().stdin(Stdio::null()).stdout(Stdio::null());
    let (mut child, _running) = spawn(&fence, shell.stderr(Stdio::null()))?;
    if child.wait()?.success() { Ok(()) } else { Err(io::Error::other("a shell did not run in them")) }
}

pub(super) fn spawn(fence: &Fence, command: &mut Command) -> io::Result<(Child, Running)> {
    let (ours, keepers) = UnixStream::pair()?;
    let (user, group) = (process::geteuid(), process::getegid().as_raw());
    let folder = command.get_current_dir().map_or_else(std::env::current_dir, std::path::absolute)?;
    let mut plan = Plan {
        channel: (keepers, ours.as_raw_fd()),
        user_map: format!("{0} {0} 1", user.as_raw()),
        group_map: format!("{group} {group} 1"),
        is_root: user.is_root(),
        last_process_id: unused_process_id().to_string(),
        addresses: names::addresses(&fence.hosts),
        mounts: Mounts::of(fence, names::settings())?,
        folder: c_path(&folder)?,
    };
    let relay = Relay::start(Inside::new(ours), Arc::clone(&fence.hosts), fence.is_server)?;
    // SAFETY: the closure only makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(move || plan.enter()) };
    Ok((command.spawn()?, Box::new(relay)))
}

/// Where the fence starts to number its processes. Commands leave their ids in lock files and in the names of
/// temporary files. From 2 on, those would name the machine's own lasting processes, and be the same for all commands.
fn unused_process_id() -> u32 {
    const LASTING: u32 = 1000;
    let setting =
        |name: &str| std::fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().parse().ok();
    let (most, latest): (u32, u32) =
        (setting("pid_max").unwrap_or(0).max(4 * LASTING), setting("ns_last_pid").unwrap_or(0));
    let chance = std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.subsec_nanos());
    LASTING + (latest + most / 2 + chance % (most / 4)) % (most - 2 * LASTING)
}

impl Plan {
    /// Runs in Marina's child, and returns only in that child's grandchild, or with an error.
    fn enter(&mut self) -> io::Result<()> {
        // SAFETY: this process has its own copy of the descriptor, and never drops its owner.
        unsafe { libc::close(self.channel.1) };
        let signals = block_signals()?;
        self.unshare()?;
        // The forks hold Marina's memory, with its keys. This keeps the command from reading it.
        process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        sockets::raise_loopback(&self.addresses)?;
        while sockets::serve(self.channel.0.as_fd())? {}
        let (report, reporter) = pipe_with(PipeFlags::CLOEXEC)?;
        if let Some(init) = fork()? {
            keep(init, &self.channel.0, &report);
        }
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        // Not every kernel has this file, and the fence holds without it.
        let _ = write_file(c"/proc/sys/kernel/ns_last_pid", self.last_process_id.as_bytes());
        self.mounts.apply(self.is_root)?;
        if let Some(leader) = fork()? {
            be_init(leader, &reporter);
        }
        process::setsid()?;
        // The folder that it is in lies under the new mounts.
        process::chdir(&self.folder)?;
        give_up_privileges()?;
        close_range(3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
        // SAFETY: the set is one that the system has filled in.
        checked(unsafe { libc::sigprocmask(libc::SIG_SETMASK, &signals, std::ptr::null_mut()) }.into())
            .map(drop)
    }

    /// Root stays in its own user namespace if it can, since in a new one other users' files would be shut to it.
    fn unshare(&self) -> io::Result<()> {
        let kinds = UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWNET | UnshareFlags::NEWIPC;
        // SAFETY: this process has one thread, and its descriptors are not among what it stops sharing.
        unsafe {
            if self.is_root && thread::unshare_unsafe(kinds).is_ok() {
                return Ok(());
            }
            thread::unshare_unsafe(kinds | UnshareFlags::NEWUSER)?;
        }
        write_file(c"/proc/self/setgroups", b"deny")?;
        write_file(c"/proc/self/uid_map", self.user_map.as_bytes())?;
        write_file(c"/proc/self/gid_map", self.group_map.as_bytes())
    }
}

/// Serves the relay until init has ended, and ends init if Marina has.
fn keep(init: libc::pid_t, channel: &UnixStream, report: &OwnedFd) -> ! {
    close_all_but([channel.as_raw_fd(), report.as_raw_fd()]);
    loop {
        let mut watched = [PollFd::new(report, PollFlags::IN), PollFd::new(channel, PollFlags::IN)];
        if poll(&mut watched, None).is_ok() && !watched[0].revents().is_empty() {
            break;
        } else if !watched[1].revents().is_empty() && sockets::serve(channel.as_fd()).is_err() {
            // SAFETY: a system call with plain numbers.
            unsafe { libc::kill(init, libc::SIGKILL) };
            break;
        }
    }
    let mut bytes = libc::SIGKILL.to_ne_bytes();
    let _ = rustix::io::read(report, &mut bytes);
    let status = i32::from_ne_bytes(bytes);
    // SAFETY: system calls with plain numbers, and with a set that is initialised first.
    unsafe {
        libc::waitpid(init, std::ptr::null_mut(), 0);
        if libc::WIFSIGNALED(status) {
            let signal = libc::WTERMSIG(status);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_UNBLOCK, &signal_set(&[signal]), std::ptr::null_mut());
            libc::kill(libc::getpid(), signal);
        }
        libc::_exit(libc::WEXITSTATUS(status))
    }
}

/// Reaps orphans and passes TERM on to everyone. Once `leader` has ended, the others are asked to end too.
fn be_init(leader: libc::pid_t, reporter: &OwnedFd) -> ! {
    close_all_but([reporter.as_raw_fd()]);
    let (awaited, mut ending) = (signal_set(&[libc::SIGCHLD, libc::SIGTERM]), None);
    // SAFETY: system calls with plain numbers, and with pointers to locals.
    unsafe {
        loop {
            let mut status = 0;
            let ask_all_to_end = || [libc::SIGTERM, libc::SIGCONT].map(|signal| libc::kill(-1, signal));
            match libc::waitpid(-1, &mut status, libc::WNOHANG) {
                ..0 => break,
                ended if ended == leader => {
                    ending = Some(status);
                    ask_all_to_end();
                }
                1.. => {}
                0 => {
                    let patience = if ending.is_some() { &TERM_GRACE } else { std::ptr::null() };
                    match libc::sigtimedwait(&awaited, std::ptr::null_mut(), patience) {
                        libc::SIGTERM => drop(ask_all_to_end()),
                        ..0 if ending.is_some() => break,
                        _ => {}
                    }
                }
            }
        }
        let _ = rustix::io::write(reporter, &ending.unwrap_or(libc::SIGKILL).to_ne_bytes());
        libc::_exit(0)
    }
}

fn give_up_privileges() -> io::Result<()> {
    for bit in 0..u64::BITS {
        let capability = CapabilitySet::from_bits_retain(1 << bit);
        match thread::remove_capability_from_bounding_set(capability.difference(KEPT_CAPABILITIES)) {
            // The kernel has no such capability, or it is one that is kept.
            Ok(()) | Err(rustix::io::Errno::INVAL) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let mut sets = thread::capabilities(None)?;
    sets.inheritable = CapabilitySet::empty();
    thread::set_capabilities(None, sets)?;
    Ok(thread::set_no_new_privs(true)?)
}

/// The forks must not run Marina's handlers. Gives the signals that were blocked before.
fn block_signals() -> io::Result<libc::sigset_t> {
    let (mut all, mut before) = (signal_set(&[]), signal_set(&[]));
    // SAFETY: both sets are initialised.
    unsafe {
        libc::sigfillset(&mut all);
        checked(libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before).into()).map(|_| before)
    }
}

fn signal_set(signals: &[i32]) -> libc::sigset_t {
    // SAFETY: a set of zero bytes is an empty one.
    let mut set = unsafe { std::mem::zeroed() };
    for &signal in signals {
        // SAFETY: the set is initialised.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}

/// The child's id, or `None` in the child.
fn fork() -> io::Result<Option<libc::pid_t>> {
    // SAFETY: this process has one thread.
    let child = unsafe { libc::fork() };
    checked(child.into()).map(|_| Some(child).filter(|&child| child > 0))
}

/// Whoever waits for one of Marina's pipes or locks must not wait for a fork.
fn close_all_but<const N: usize>(mut kept: [RawFd; N]) {
    kept.sort_unstable();
    let mut first = 0;
    for descriptor in kept.map(RawFd::unsigned_abs) {
        if descriptor > first {
            close_range(first, descriptor - 1, 0);
        }
        first = descriptor + 1;
    }
    close_range(first, u32::MAX, 0);
}

fn close_range(first: u32, last: u32, flags: u32) {
    // SAFETY: the descriptors' owners are never used or dropped in this process again.
    unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) };
}

fn write_file(path: &CStr, bytes: &[u8]) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC, Mode::from(0o644))?;
    Ok(rustix::io::write(file, bytes).map(drop)?)
}

fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn c_path(path: &Path) -> io::Result<CString> {
    CString::new(path.as_os_str().as_bytes()).map_err(io::Error::other)
}
