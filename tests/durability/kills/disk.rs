//! An ext4 file system in a file, whose power can be cut.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::project::comes_true;

/// Without the periodic commit, only a sync brings anything to the disk while a round lasts.
const MOUNT: &str = r#"mount -o loop,commit=600 "$1" "$2""#;

pub(crate) struct Disk {
    images: TempDir,
    place: PathBuf,
}

impl Disk {
    /// Puts a disk over `place`, with the files that are there. `None` unless this user may mount one.
    pub(crate) fn over(place: &Path) -> Option<Self> {
        let disk = Self { images: TempDir::new().unwrap(), place: place.to_owned() };
        let make = r#"truncate -s 256M "$1" && mkfs.ext4 -q -b 4096 -E lazy_journal_init=1 -d "$2" "$1""#;
        disk.run(&format!("{make} && {MOUNT}")).then_some(disk)
    }

    /// Keeps what has reached the disk by now. All else is in the mounted system's memory, and is lost.
    pub(crate) fn cut_power(&self) {
        assert!(self.run(r#"cp --sparse=always "$1" "$1.cut""#));
    }

    /// Mounts the disk as it was at the cut.
    pub(crate) fn restart(&self) {
        assert!(comes_true(|| self.run(r#"umount "$2""#)), "the disk stays in use");
        assert!(
            self.run(&format!(r#"mv "$1.cut" "$1" && {MOUNT}"#)),
            "the disk cannot be mounted after the cut"
        );
    }

    /// The script gets the image and the place.
    fn run(&self, script: &str) -> bool {
        let mut shell = Command::new("sh");
        shell.args(["-c", script, "disk"]).arg(self.images.path().join("disk")).arg(&self.place);
        shell.output().unwrap().status.success()
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.run(r#"umount --lazy "$2""#);
    }
}
