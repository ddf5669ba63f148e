//! Marina inside a job's container: its first process, and the registered commands.

mod children;
mod init;
mod setup;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use rustix::process::{Pid, getpid, getppid, getsid};

use crate::channel::{self, CALL, COMMANDS, Call, FLAG, INIT, MARINA, MOUNT, SOCKET};
use crate::report::{EXIT_REFUSED, Report};
use crate::signals::passed_signals;

/// The exit status, if this process was started inside a job. Call it before anything else.
pub fn inside() -> Option<u8> {
    let mut words = env::args_os().skip(1);
    words.next().filter(|first| first == FLAG)?;
    let words: Vec<OsString> = words.collect();
    let leading: Vec<&str> = words.iter().map_while(|word| word.to_str()).collect();
    let done = match leading[..] {
        [INIT] => connect().and_then(init::run),
        [CALL, kit, ..] => match own_program(kit) {
            Some(program) => Err(Command::new(program).args(&words[2..]).exec()),
            None => call(kit, &words[2..]),
        },
        [MARINA, "kit", "run", kit, "--", ..] => call(kit, &words[5..]),
        [MARINA, "kit", "run", kit] => call(kit, &words[4..]),
        [MARINA, "kit", "list"] => list(),
        _ => Err(io::Error::other(
            "Inside a job there is only `marina kit list` and `marina kit run NAME -- ARGS`.",
        )),
    };
    Some(done.unwrap_or_else(|error| {
        say(&error.to_string());
        EXIT_REFUSED
    }))
}

/// An entrypoint that ends in `exec claude` means the image's own program, and not a child job of that name.
fn own_program(name: &str) -> Option<PathBuf> {
    let is_entrypoint = getppid() == Some(Pid::INIT) && getsid(None) == Ok(getpid());
    let mut found = is_entrypoint.then(|| which::which_all(name).ok()).flatten()?;
    found.find(|program| !program.starts_with(MOUNT))
}

fn call(kit: &str, arguments: &[OsString]) -> io::Result<u8> {
    let (host, mut signals) = (connect()?, passed_signals()?);
    let directory = env::current_dir().unwrap_or_default().into();
    let request = Call { kit: kit.to_owned(), arguments: arguments.to_vec(), directory };
    let turned_away = |_| io::Error::other("Marina did not take the call: too many are waiting.");
    channel::send(&host, &request, &[io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()])
        .map_err(turned_away)?;
    let forward = host.try_clone()?;
    thread::Builder::new()
        .spawn(move || signals.forever().try_for_each(|signal| channel::send(&forward, &signal, &[])))?;
    let (Report { status, notices }, _) = channel::receive(&host).map_err(turned_away)?;
    notices.iter().for_each(|notice| say(notice));
    Ok(status)
}

fn list() -> io::Result<u8> {
    let entries = fs::read_dir(Path::new(MOUNT).join(COMMANDS))?.flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).filter(|name| name != MARINA).collect();
    names.sort();
    names.iter().try_for_each(|name| writeln!(io::stdout(), "{}", name.display())).map(|()| 0)
}

fn connect() -> io::Result<UnixStream> {
    UnixStream::connect(Path::new(MOUNT).join(SOCKET))
        .map_err(|error| io::Error::other(format!("Cannot reach Marina on the host: {error}.")))
}

fn say(text: &str) {
    drop(writeln!(io::stderr(), "marina: {}", marina_engine::base::text::sanitize(text)));
}
