//! Until when a command was running. After a crash, what changed later is not that command's.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::Workspace;

const FILE: &str = "heartbeat";
const INTERVAL: Duration = Duration::from_millis(25);

/// Writes a file again and again until it is dropped. A beat that fails or is lost only gives the command less.
pub struct Heartbeat {
    _until_dropped: mpsc::Sender<()>,
    _counted: Arc<()>,
}

impl Workspace {
    /// Starts the heartbeat that is held while a command runs.
    pub fn heartbeat(&self) -> Heartbeat {
        let state_dir = self.places.state_dir.clone();
        let (sender, dropped) = mpsc::channel();
        let beat = move || {
            drop(fs::create_dir_all(&state_dir));
            while dropped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                drop(fs::write(state_dir.join(FILE), []));
            }
        };
        drop(std::thread::Builder::new().spawn(beat));
        Heartbeat { _until_dropped: sender, _counted: self.places.commands.clone() }
    }

    /// Whether a file has changed since the last beat. One that is gone has not, so that an undo brings it back.
    pub(crate) fn is_later(&self, path: &Path) -> bool {
        let changed =
            |path: PathBuf| path.symlink_metadata().ok().map(|found| (found.ctime(), found.ctime_nsec()));
        let is_beating = Arc::strong_count(&self.places.commands) > 1;
        !is_beating && changed(self.places.root.join(path)) > changed(self.places.state_dir.join(FILE))
    }
}
