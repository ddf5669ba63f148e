//! A container's first process. When it ends the kernel ends every other, and it ends when the host's socket closes:
//! so no job outlives the Marina that started it.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::process::{Pid, Signal, WaitOptions, ioctl_tiocsctty, kill_process_group, setsid, wait};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::channel::{self, COMMANDS, Launch, MOUNT, Wiring};
use crate::report::EXIT_REFUSED;

const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

pub(super) fn run(host: UnixStream) -> io::Result<u8> {
    // The program has the same user, and could otherwise trace this process and hold it.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let (launch, _): (Launch, _) = channel::receive(&host)?;
    let ([stdin, stdout, stderr], mut handed) = streams(launch.wiring)?;
    let (name, arguments) = launch.words.split_first().ok_or(ErrorKind::InvalidInput)?;
    let path = env::var("PATH").unwrap_or(USUAL_PATH.to_owned());
    // Found on the image's own PATH, where a Kit that is named like its program does not find itself.
    let program = locate(name, &path);
    let mut command = Command::new(program.as_deref().unwrap_or(name.as_ref()));
    command
        .arg0(name)
        .args(arguments)
        .envs(launch.environment)
        .env("PATH", format!("{MOUNT}/{COMMANDS}:{path}"));
    if launch.has_proxy {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let url = format!("http://{}", listener.local_addr()?);
        command.envs(PROXY_VARIABLES.map(|variable| (variable, &url)));
        handed.push(listener.into());
    }
    env::set_current_dir(&launch.directory).map_err(|error| {
        io::Error::other(format!("Cannot enter {}: {error}.", launch.directory.display()))
    })?;
    channel::send(&host, &(), &handed.iter().map(AsFd::as_fd).collect::<Vec<_>>())?;
    drop(handed);

    let mut complaints = File::from(stderr.try_clone()?);
    command.env("PWD", &launch.directory).stdin(stdin).stdout(stdout).stderr(stderr);
    let has_terminal = matches!(launch.wiring, Wiring::Terminal { .. });
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    unsafe {
        command.pre_exec(move || {
            setsid()?;
            Ok(if has_terminal { ioctl_tiocsctty(rustix::stdio::stdin()) } else { Ok(()) }?)
        });
    }
    let leader = match program.ok_or(ErrorKind::NotFound.into()).and_then(|_| command.spawn()) {
        Ok(child) => Pid::from_child(&child),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return writeln!(complaints, "marina: {name:?} is not in the image.").map(|()| 127);
        }
        Err(error) => return writeln!(complaints, "marina: Cannot run {name:?}: {error}.").map(|()| 126),
    };
    drop((command, complaints));
    std::thread::Builder::new().spawn(move || obey(&host, leader))?;
    reap(leader)
}

/// The program's three streams, and their other ends.
fn streams(wiring: Wiring) -> io::Result<([OwnedFd; 3], Vec<OwnedFd>)> {
    if let Wiring::Terminal { rows, columns } = wiring {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        unlockpt(&master)?;
        tcsetwinsize(&master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        return Ok(([slave.try_clone()?, slave.try_clone()?, slave], vec![master.try_clone()?, master]));
    }
    let ((stdin, input), (output, stdout)) = (io::pipe()?, io::pipe()?);
    let mut handed = vec![input.into(), output.into()];
    let stderr = if wiring == Wiring::Merged {
        stdout.try_clone()?
    } else {
        let (errors, stderr) = io::pipe()?;
        handed.push(errors.into());
        stderr
    };
    Ok(([stdin.into(), stdout.into(), stderr.into()], handed))
}

fn locate(name: &OsStr, path: &str) -> Option<PathBuf> {
    if name.as_encoded_bytes().contains(&b'/') {
        Some(name.into())
    } else {
        which::which_in(name, Some(path), "/").ok()
    }
}

/// A signal goes to the program's whole group, as a terminal's does.
fn obey(host: &UnixStream, leader: Pid) -> ! {
    while let Ok((number, _)) = channel::receive(host) {
        // The group may have ended meanwhile.
        let _ = Signal::from_named_raw(number).map(|signal| kill_process_group(leader, signal));
    }
    std::process::exit(EXIT_REFUSED.into())
}

/// Orphans become this process's children too.
fn reap(leader: Pid) -> io::Result<u8> {
    loop {
        if let Some((pid, status)) = retry_on_intr(|| wait(WaitOptions::empty()))?
            && pid == leader
        {
            let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
            return Ok(code.map_or(EXIT_REFUSED, |code| code as u8));
        }
    }
}
