//! Temporary directories that never outlive Marina.
//!
//! Each has a sweeper: a shell that waits for the watchdog to finish, then removes the directory.
//! The sweeper holds a lock on the directory and a leftover is removed only under that lock, so a
//! restarted Marina cannot make the directory anew while an old sweeper could still remove it.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use crate::watchdog;

/// The sweeper starts inside the directory, and so can tell that from a later one of the same name.
const SWEEPER_SCRIPT: &str = r#"
PATH=$PATH:/usr/bin:/bin
trap '' HUP INT TERM
read -r _
[ ! -h "$1" ] && [ . -ef "$1" ] || exit 0
cd /
find "$1" -type d ! -perm -700 -exec chmod u+rwx {} \;
rm -rf "$1"
"#;

const PRIVATE_MODE: u32 = 0o700;
/// How long the sweeper of a Marina that has just died is waited for.
const SWEEP_TIME: Duration = Duration::from_secs(15);
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

/// A private directory that is removed on drop, or after its groups have ended if Marina dies.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    sweeper: Child,
}

impl Scratch {
    /// Makes the directory at exactly `path`, whose parent must exist, in place of any leftover.
    pub fn create(path: PathBuf) -> io::Result<Self> {
        Self::remove_leftover(&path)?;
        DirBuilder::new().mode(PRIVATE_MODE).create(&path).map_err(failure("create", &path))?;
        match start_sweeper(&path) {
            Ok(sweeper) => Ok(Self { path, sweeper }),
            Err(error) => {
                let _ = fs::remove_dir(&path);
                Err(failure("watch over", &path)(error))
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes this user's directory at `path`, if there is one that no live [`Scratch`] owns.
    pub fn remove_leftover(path: &Path) -> io::Result<()> {
        let remove = || {
            let found = fs::symlink_metadata(path)?;
            if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
                let reason = "it is not a directory of yours. Move it away";
                return Err(io::Error::new(ErrorKind::AlreadyExists, reason));
            }
            fs::set_permissions(path, Permissions::from_mode(PRIVATE_MODE))?;
            let _lock = lock(path)?;
            remove_tree(path)
        };
        match remove() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result.map_err(failure("clear", path)),
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // In this order, a death halfway through still leaves the sweeper to finish.
        let _ = remove_tree(&self.path);
        let _ = self.sweeper.kill();
        let _ = self.sweeper.wait();
    }
}

fn start_sweeper(path: &Path) -> io::Result<Child> {
    let path = path.canonicalize()?;
    let mut shell = watchdog::shell(SWEEPER_SCRIPT, "marina-sweeper");
    // It prints nothing: stdout is just a descriptor through which to hand it the lock.
    shell.arg(&path).current_dir(&path).stdin(watchdog::finished()?).stdout(lock(&path)?).spawn()
}

fn lock(path: &Path) -> io::Result<File> {
    let dir = File::open(path)?;
    let started = Instant::now();
    // A file system without locks is still better used than refused.
    while let Err(TryLockError::WouldBlock) = dir.try_lock() {
        if started.elapsed() > SWEEP_TIME {
            let reason = "a running Marina is using it. Try again when that has finished";
            return Err(io::Error::new(ErrorKind::ResourceBusy, reason));
        }
        thread::sleep(LOOK_INTERVAL);
    }
    Ok(dir)
}

/// Some tools, such as Go, leave read-only directories, whose entries cannot be removed.
fn remove_tree(path: &Path) -> io::Result<()> {
    fs::remove_dir_all(path).or_else(|_| {
        let mut pending = vec![path.to_owned()];
        while let Some(dir) = pending.pop() {
            if fs::symlink_metadata(&dir).is_ok_and(|found| found.is_dir()) {
                let _ = fs::set_permissions(&dir, Permissions::from_mode(PRIVATE_MODE));
                pending.extend(fs::read_dir(&dir).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
        }
        fs::remove_dir_all(path)
    })
}

fn failure(action: &str, path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("Cannot {action} `{}`: {error}.", path.display()))
}
