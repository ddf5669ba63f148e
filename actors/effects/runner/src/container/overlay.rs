//! The project's files, laid over an image that holds some version of them.
//!
//! All of them go, and not just the changed ones: nothing says that the image holds HEAD, and a verdict is about exact bytes.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use marina_engine::isolation::container::Container;
use tar::{Builder, HeaderMode};

use super::SCRATCH;
use crate::Runner;
use crate::git::tracked;
use crate::scratch::Scratch;
use crate::unstarted::{Unstarted, broken};

const MAX_BYTES: u64 = 256 << 20;

pub(super) struct Overlay {
    /// The paths to delete, then an archive.
    pub(super) input: Vec<u8>,
    deletion_bytes: usize,
}

impl Overlay {
    pub(super) fn of(runner: &Runner, container: &Container, scratch: &Scratch) -> Result<Self, Unstarted> {
        let tracked = tracked(&runner.workspace)?.into_iter().map(|(path, _)| path);
        let paths: BTreeSet<PathBuf> = tracked.chain(runner.changes.iter().map(PathBuf::from)).collect();
        let (mut present, mut deleted, mut bytes) = (Vec::new(), Vec::new(), 0);
        for path in &paths {
            let own = runner.workspace.join(path);
            // Through a link, it would be some other file of this machine.
            let is_reached_plainly =
                own.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder));
            match own.symlink_metadata().ok().filter(|_| is_reached_plainly) {
                Some(found) if found.is_file() || found.is_symlink() => {
                    bytes += found.len();
                    present.push(path);
                }
                // A submodule stays as the image has it.
                Some(_) if !paths.iter().any(|other| other != path && other.starts_with(path)) => {}
                _ => deleted.extend([path.as_os_str().as_bytes(), b"\0"].concat()),
            }
        }
        if bytes > MAX_BYTES {
            return Err(broken(format!(
                "The project's files are over {} MiB. Use sync:mount.",
                MAX_BYTES >> 20
            )));
        }
        let deletion_bytes = deleted.len();
        let pack = || -> io::Result<Vec<u8>> {
            let (mut archive, below_root) =
                (Builder::new(deleted), |folder: &str| PathBuf::from(folder.trim_start_matches('/')));
            archive.mode(HeaderMode::Deterministic);
            archive.follow_symlinks(false);
            archive.sparse(false);
            let add = |archive: &mut Builder<_>, path: &Path| {
                archive.append_path_with_name(
                    runner.workspace.join(path),
                    below_root(&container.workdir).join(path),
                )
            };
            present.iter().try_for_each(|path| add(&mut archive, path))?;
            archive.append_dir_all(below_root(SCRATCH), scratch.path())?;
            archive.into_inner()
        };
        let input = pack().map_err(|error| broken(format!("Cannot read the project's files: {error}.")))?;
        Ok(Self { input, deletion_bytes })
    }

    /// Shell text that reads the input. Every file gets the present time, so that no build takes it for old.
    pub(super) fn script(&self) -> String {
        // On overlay storage `/` is not writable even for root, which has no capabilities here.
        let open_root = "chmod u+w / 2>/dev/null";
        format!(
            "{open_root}; dd bs=1 count={} 2>/dev/null | xargs -0 rm -f -- && tar -C / -xmof -",
            self.deletion_bytes
        )
    }
}
