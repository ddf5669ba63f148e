//! Pictures of web pages, from the machine's own Chromium.
//!
//! A browser lives for one batch, and is driven over its debugging pipe, so it ends when Marina does. It reaches
//! loopback only, and a file's page gets other files only through its caller. Every call blocks.

mod pipe;
mod tab;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use marina_engine::base::text::headline;
use marina_engine::project::shot::{Batch, Page};
use marina_process::{Cancel, Command, Scratch, Streamed};

use self::pipe::Pipe;
use self::tab::Tab;

const PROGRAMS: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const FLAGS: [&str; 10] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--hide-scrollbars",
    "--mute-audio",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1",
];
/// Chromium takes its pipe as the descriptors 3 and 4.
const REDIRECT: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;

/// The bytes of a project's file with its real path, or why it may not be had.
pub type Files<'a> = &'a dyn Fn(&str) -> Result<(Vec<u8>, String), String>;

pub struct Rendered {
    pub png: Vec<u8>,
    pub notes: Vec<String>,
}

/// One result for each page. `chrome` is the program that the user has named, if any.
pub fn shoot(
    chrome: Option<&str>,
    batch: &Batch,
    files: Files<'_>,
    cancel: &Cancel,
) -> Result<Vec<Result<Rendered, String>>, String> {
    let program = find(chrome)?;
    let failed = |cause: io::Error| format!("The browser cannot be started: {cause}");
    let profile = tempfile::TempDir::with_prefix("marina-shot-").and_then(|dir| Scratch::create(dir.keep()));
    let (profile, stop) = (profile.map_err(failed)?, Cancel::default());
    let ((stdin, input), (output, stdout)) = (io::pipe().map_err(failed)?, io::pipe().map_err(failed)?);
    let command = command(&program, profile.path()).cancel(&stop);
    thread::scope(|threads| {
        let browser = threads.spawn(move || command.connect(stdin.into(), stdout.into()));
        let mut pipe = Pipe::open(input, output, cancel);
        let take = |page: &Page| Tab::open(&mut pipe, files)?.take(page, batch);
        let rendered: Vec<_> = batch.pages.iter().map(take).collect();
        pipe.close();
        stop.cancel();
        match browser.join() {
            _ if pipe.has_answered => Ok(rendered),
            Ok(Ok(Streamed { stderr, .. })) => {
                let words = String::from_utf8_lossy(&stderr);
                let last = headline(words.lines().last().unwrap_or("It said nothing."), 300);
                Err(format!("{} did not start as a Chromium does. {last}", program.display()))
            }
            Ok(Err(error)) => Err(error.to_string()),
            Err(_) => Err("The browser's thread panicked.".to_owned()),
        }
    })
}

fn find(chrome: Option<&str>) -> Result<PathBuf, String> {
    match chrome {
        Some(named) => {
            which::which(named).map_err(|_| format!("MARINA_CHROME names `{named}`, which is no program."))
        }
        None => PROGRAMS.iter().find_map(marina_process::trusted_program).ok_or_else(|| {
            "Neither Chromium nor Chrome is on PATH. Install one, or name it in MARINA_CHROME.".to_owned()
        }),
    }
}

fn command(program: &Path, profile: &Path) -> Command {
    // As root, it refuses to start with its sandbox.
    let unsandboxed = rustix::process::geteuid().is_root().then_some("--no-sandbox");
    Command::new("/bin/sh")
        .trusted()
        .args(["-c", REDIRECT])
        .arg(program)
        .args(FLAGS)
        .args(unsandboxed)
        .arg(format!("--user-data-dir={}", profile.display()))
        .env("XDG_CONFIG_HOME", profile)
        .env("XDG_CACHE_HOME", profile)
        .time_limit(Duration::MAX)
}
