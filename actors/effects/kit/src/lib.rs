//! Kits: commands that are packaged as images, and run in a fresh container at each call.
//!
//! A job's container has no network. Its first process is Marina itself ([`inside`]), which hands the host the
//! program's streams and a listening port. The host serves that port as a proxy, so the allowlist and the secrets
//! never enter the container. Every call blocks.

mod channel;
mod error;
mod files;
mod guest;
mod image;
mod job;
mod proxy;
mod registry;
mod report;
mod secrets;
mod signals;
mod slots;
mod source;
mod split;

use std::path::{Path, PathBuf};

use marina_container::Containers;
use marina_engine::isolation::kit::Limits;
use marina_engine::isolation::kit::job::Command;

pub use self::error::Error;
pub use self::guest::inside;
pub use self::job::{Caller, Invocation};
pub use self::registry::{Listed, Origin};
pub use self::report::{EXIT_REFUSED, Report};
pub use self::secrets::Secrets;
pub use self::slots::is_running;
pub use self::source::Packaged;

/// The Kits of one user.
pub struct Kits {
    /// Marina's home, which must exist and be canonical.
    pub home: PathBuf,
    /// Where installed Kits are named.
    pub commands_file: PathBuf,
    pub containers: Containers,
    pub limits: Limits,
    pub packaged: &'static [Packaged],
    /// Besides the stored secrets, values that no record may hold.
    pub withheld: Vec<String>,
    pub log: Log,
}

pub struct Project {
    /// Canonical.
    pub root: PathBuf,
    /// Holds its journal.
    pub state_dir: PathBuf,
}

/// Makes one step of a job durable in the journal of a state directory.
pub type Log = fn(state_dir: &Path, job: &str, Command) -> Result<(), String>;

impl Kits {
    pub(crate) fn guest_home(&self) -> PathBuf {
        self.home.join("kits/home")
    }
}
