//! The fence: what a child and its descendants may write, read and reach.
//!
//! A whole fence is made of Linux namespaces. Where those are forbidden, Landlock gives a part of it.

mod guarded;
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a fence lets hosts through"))]
mod hosts;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod namespaces;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, OnceLock};

pub use self::guarded::{Guarded, Watch};
pub use self::hosts::Hosts;

/// Paths name files or folders, and one that does not exist is passed over. Of two nested ones, the inner decides.
#[derive(Clone, Default)]
pub struct Fence {
    /// All else is read-only.
    pub writable: Vec<PathBuf>,
    /// Under Landlock, nothing new can be made directly in the folders above one of these.
    pub read_only: Vec<PathBuf>,
    /// Read-only, and the folders above them cannot be moved. Only a whole fence holds these.
    pub protected: Vec<PathBuf>,
    /// Under Landlock, one that lies in what is writable stays readable.
    pub hidden: Vec<PathBuf>,
    /// Files that seem to hold these bytes. Only a whole fence holds this, and all that follows.
    pub replaced: Vec<(PathBuf, Vec<u8>)>,
    /// Says by its path whether a Unix socket may be used.
    pub opens_socket: Option<fn(&Path) -> bool>,
    /// What can be reached beside the machine's loopback.
    pub hosts: Arc<Hosts>,
    /// The ports that it listens on appear on the machine's loopback too.
    pub is_server: bool,
}

/// How much of a fence this system can hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Strength {
    Whole,
    Partial { why: String, has_landlock: bool },
}

/// What must be kept for as long as a fenced child runs.
pub(crate) type Running = Box<dyn Send>;

impl Fence {
    /// The first call finds out by starting a child.
    pub fn strength() -> &'static Strength {
        static FOUND: OnceLock<Strength> = OnceLock::new();
        FOUND.get_or_init(probe)
    }

    pub fn is_whole() -> bool {
        *Self::strength() == Strength::Whole
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<(Child, Running)> {
        if Self::is_whole() {
            namespaces::spawn(self, command)
        } else {
            Ok((landlock::spawn(self, command)?, Box::new(())))
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<(Child, Running)> {
        Ok((command.spawn()?, Box::new(())))
    }
}

#[cfg(target_os = "linux")]
fn probe() -> Strength {
    match namespaces::probe() {
        Ok(()) => Strength::Whole,
        Err(cause) => Strength::Partial {
            why: format!("this system does not let Marina use namespaces: {cause}"),
            has_landlock: landlock::is_supported(),
        },
    }
}

#[cfg(not(target_os = "linux"))]
fn probe() -> Strength {
    Strength::Partial { why: "it needs Linux".to_owned(), has_landlock: false }
}

#[cfg(target_os = "linux")]
fn real(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect()
}

/// Paths that together cover `path` but for `left_out`: everything beside those, at each level above them.
#[cfg(target_os = "linux")]
fn all_but(path: PathBuf, left_out: &[PathBuf]) -> Vec<PathBuf> {
    if left_out.contains(&path) {
        return Vec::new();
    }
    if !left_out.iter().any(|inner| inner.starts_with(&path)) {
        return vec![path];
    }
    // A rule for a link would be one for its target.
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    entries.flat_map(|entry| all_but(entry.path(), left_out)).collect()
}

/// The only devices that can be used, beside terminals.
#[cfg(target_os = "linux")]
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
