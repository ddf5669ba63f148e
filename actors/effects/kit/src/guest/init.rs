//! A container's first process. When it ends the kernel ends every other, and it ends when the host's socket closes:
//! so no job outlives the Marina that started it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use marina_engine::base::text::sanitize;
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{ioctl_tiocsctty, setsid};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use super::children::Foreground;
use super::setup;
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
    let text = |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    let mut environment: BTreeMap<_, _> = env::vars_os().filter_map(text).chain(launch.environment).collect();
    environment.insert("PATH".to_owned(), path.clone());
    environment.insert("PWD".to_owned(), launch.directory.to_string_lossy().into());
    if launch.has_proxy {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let url = format!("http://{}", listener.local_addr()?);
        environment.extend(PROXY_VARIABLES.map(|variable| (variable.to_owned(), url.clone())));
        handed.push(listener.into());
    }
    env::set_current_dir(&launch.directory).map_err(|error| {
        io::Error::other(format!("Cannot enter {}: {error}.", launch.directory.display()))
    })?;
    channel::send(&host, &(), &handed.iter().map(AsFd::as_fd).collect::<Vec<_>>())?;
    drop(handed);

    let mut complaints = File::from(stderr.try_clone()?);
    let foreground = Foreground::obeying(host)?;
    if let Err(why) = setup::perform(&launch.setup, &environment, &foreground) {
        return writeln!(complaints, "marina: {}", sanitize(why.trim_end())).map(|()| EXIT_REFUSED);
    }
    // Found on the image's own PATH, where a Kit that is named like its program does not find itself.
    let program = locate(name, &path);
    let mut command = Command::new(program.as_deref().unwrap_or(name.as_ref()));
    command.arg0(name).args(arguments).envs(environment).env("PATH", format!("{MOUNT}/{COMMANDS}:{path}"));
    command.env("PWD", &launch.directory).stdin(stdin).stdout(stdout).stderr(stderr);
    let has_terminal = matches!(launch.wiring, Wiring::Terminal { .. });
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    unsafe {
        command.pre_exec(move || {
            setsid()?;
            Ok(if has_terminal { ioctl_tiocsctty(rustix::stdio::stdin()) } else { Ok(()) }?)
        });
    }
    match program.ok_or(ErrorKind::NotFound.into()).and_then(|_| foreground.run(command)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            writeln!(complaints, "marina: {name:?} is not in the image.").map(|()| 127)
        }
        Err(error) => writeln!(complaints, "marina: Cannot run {name:?}: {error}.").map(|()| 126),
        status => status,
    }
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
