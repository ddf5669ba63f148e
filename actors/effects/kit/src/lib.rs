//! Kits: commands that are packaged as images, and run in a fresh container at each call.
//!
//! A job's container has no network. Its first process is Marina itself ([`inside`]), which hands the host the
//! program's streams and a listening port. The host serves that port as a proxy, so the allowlist and the secrets
//! never enter the container. Every call blocks.

mod channel;
mod error;
mod guest;
mod image;
mod job;
mod proxy;
mod registry;
mod secrets;
mod slots;
mod source;
mod split;

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use marina_container::Containers;
use marina_engine::kit::Limits;
use marina_engine::kit::job::Command;

pub use self::error::Error;
pub use self::guest::inside;
pub use self::job::{Caller, EXIT_REFUSED, Project, Report};
pub use self::registry::{Listed, Origin};
pub use self::secrets::Secrets;
pub use self::slots::is_running;
pub use self::source::Packaged;

/// The Kits of one user.
pub struct Kits {
    /// Marina's home, which must exist and be canonical.
    pub home: PathBuf,
    pub containers: Containers,
    pub limits: Limits,
    pub packaged: &'static [Packaged],
    /// Besides the stored secrets, values that no record may hold.
    pub withheld: Vec<String>,
    pub log: Log,
}

/// Makes one step of a job durable in the journal of a state directory.
pub type Log = fn(state_dir: &Path, job: &str, Command) -> Result<(), String>;

impl Kits {
    pub(crate) fn guest_home(&self) -> PathBuf {
        self.home.join("kits/home")
    }
}

fn create_private(dir: &Path) -> Result<(), Error> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(Error::io("create", dir))
}

/// Waits for a directory's lock, which lasts as long as the result.
fn lock(dir: &Path) -> Result<File, Error> {
    create_private(dir)?;
    File::open(dir).and_then(|file| file.lock().map(|()| file)).map_err(Error::io("lock", dir))
}

/// An absent file reads as an empty one.
fn read_text(path: &Path, limit_bytes: u64) -> Result<String, Error> {
    let text = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        file => file.and_then(|file| io::read_to_string(io::Read::take(file, limit_bytes + 1))),
    };
    let is_within = |text: String| match text.len() as u64 > limit_bytes {
        true => Err(io::Error::other(format!("it is over {} KiB", limit_bytes >> 10))),
        false => Ok(text),
    };
    text.and_then(is_within).map_err(Error::io("read", path))
}

/// All at once, with mode 0600, and through a symbolic link.
fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let write = || {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let dir = path.parent().ok_or(io::ErrorKind::NotFound)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(dir)?.sync_all()
    };
    write().map_err(Error::io("write", path))
}
