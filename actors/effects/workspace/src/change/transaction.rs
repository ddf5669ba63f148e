//! Writes several files as one.
//!
//! New content is first staged beside its destination, where a full disk or a missing permission
//! shows before anything has changed. Renames then put it in place, and each notes how to undo it.
//! What is replaced or deleted is kept under a temporary name until all of them have succeeded.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::{DirBuilder, DirBuilderExt, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt};

use super::{Step, Version};
use crate::Error;
use crate::files::root::{Root, TEMPORARY_PREFIX, TEMPORARY_SUFFIX};
use crate::files::sync::sync;
use crate::git::Mode;
use crate::paths::{parents, shown};

/// `private` has the permissions for new folders, by path.
pub(super) fn apply(root: &Root, steps: &[Step], private: &BTreeMap<String, u32>) -> Result<(), Error> {
    let mut transaction = Transaction { root, private, undo: Vec::new() };
    let Err(cause) = transaction.run(steps) else {
        transaction.tidy(steps);
        return Ok(());
    };
    Err(match transaction.roll_back() {
        None => cause,
        Some(path) => Error::RollbackFailed { cause: cause.into(), path },
    })
}

struct Transaction<'a> {
    root: &'a Root,
    private: &'a BTreeMap<String, u32>,
    undo: Vec<Undo>,
}

enum Undo {
    Unstage(PathBuf),
    RemoveFile(PathBuf),
    RemoveDir(PathBuf),
    CreateDir(PathBuf, Permissions),
    PutBack { backup: PathBuf, path: PathBuf },
}

impl Transaction<'_> {
    fn run(&mut self, steps: &[Step]) -> Result<(), Error> {
        let mut staged = Vec::new();
        for step in steps {
            if let Some(after) = &step.after {
                let bytes = after.bytes(&step.path)?;
                let temporary =
                    self.stage(&step.path, after, &bytes).map_err(Error::io("write", &step.path))?;
                staged.push((step, temporary));
            }
        }
        // Deletions go first, since a new file or directory may need the name.
        let written: HashSet<_> = staged.iter().map(|(step, _)| step.path.as_path()).collect();
        for Step { path, .. } in steps.iter().filter(|step| step.after.is_none()) {
            // A backup cannot stay in a directory that is about to become a file.
            let backup = temporary_beside(parents(path).find(|dir| written.contains(dir)).unwrap_or(path));
            self.rename(path, &backup).map_err(Error::io("delete", path))?;
            self.undo.push(Undo::PutBack { backup, path: path.clone() });
        }
        for (Step { path, before, .. }, temporary) in &staged {
            let placed =
                if before.is_some() { self.replace(path, temporary) } else { self.create(path, temporary) };
            placed.map_err(Error::io("write", path))?;
        }
        // A replaced file changes only its own folder. Any other step may change those above it too.
        let levels = |step: &Step| if step.before.is_some() && step.after.is_some() { 1 } else { usize::MAX };
        let dirs: BTreeSet<_> =
            steps.iter().flat_map(|step| step.path.ancestors().skip(1).take(levels(step))).collect();
        dirs.into_iter().try_for_each(|dir| self.sync(dir).map_err(Error::io("sync", dir)))
    }

    fn stage(&mut self, path: &Path, version: &Version, bytes: &[u8]) -> io::Result<PathBuf> {
        let reachable = path.ancestors().find(|place| self.root.locate(place).is_ok()).unwrap_or(path);
        let temporary = temporary_beside(reachable);
        let (dir, name) = self.root.locate(&temporary)?;
        if version.mode == Mode::Link {
            dir.symlink_contents(OsStr::from_bytes(bytes), name)?;
            self.undo.push(Undo::Unstage(temporary.clone()));
            return Ok(temporary);
        }
        let permissions = permissions(version.permissions.unwrap_or(0o666), version.mode);
        let mut file =
            dir.open_with(name, OpenOptions::new().write(true).create_new(true).mode(permissions))?;
        self.undo.push(Undo::Unstage(temporary.clone()));
        if version.permissions.is_some() {
            // The umask applies to new files only.
            file.set_permissions(Permissions::from_mode(permissions))?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        Ok(temporary)
    }

    fn replace(&mut self, path: &Path, temporary: &Path) -> io::Result<()> {
        let backup = temporary_beside(path);
        let ((dir, name), (_, backup_name)) = (self.root.locate(path)?, self.root.locate(&backup)?);
        // With a second link the path is never missing, even for a crash. Not every file system has them.
        dir.hard_link(name, &dir, backup_name).or_else(|_| dir.rename(name, &dir, backup_name))?;
        // Renaming one link of a file onto another does nothing, so the backup may need removing too.
        self.undo.push(Undo::Unstage(backup.clone()));
        self.undo.push(Undo::PutBack { backup, path: path.into() });
        self.rename(temporary, path)
    }

    fn create(&mut self, path: &Path, temporary: &Path) -> io::Result<()> {
        let absent: Vec<_> = parents(path).take_while(|dir| matches!(self.root.dir(dir), Ok(None))).collect();
        for new_dir in absent.into_iter().rev() {
            let mode = self.private.get(&shown(new_dir)).map_or(0o777, |kept| kept | 0o700);
            let (dir, name) = self.root.locate(new_dir)?;
            dir.create_dir_with(name, DirBuilder::new().mode(mode))?;
            self.undo.push(Undo::RemoveDir(new_dir.into()));
        }
        if self.root.dir(path)?.is_some() {
            self.remove_empty_tree(path)?;
        }
        // Two names that differ only in case are one file on some systems, which no earlier check can see.
        if self.root.locate(path).and_then(|(dir, name)| dir.symlink_metadata(name)).is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        self.rename(temporary, path)?;
        self.undo.push(Undo::RemoveFile(path.into()));
        Ok(())
    }

    /// Fails if there is a file anywhere in it.
    fn remove_empty_tree(&mut self, path: &Path) -> io::Result<()> {
        for (child, _) in self.root.children(path)?.iter().filter(|(_, is_dir)| *is_dir) {
            self.remove_empty_tree(child)?;
        }
        let (dir, name) = self.root.locate(path)?;
        let permissions = dir.symlink_metadata(name)?.permissions();
        dir.remove_dir(name)?;
        self.undo.push(Undo::CreateDir(path.into(), permissions));
        Ok(())
    }

    /// The change is made by now, so a leftover is no reason to report a failure.
    fn tidy(self, steps: &[Step]) {
        for undo in &self.undo {
            if let Undo::PutBack { backup, .. } = undo {
                let _ = self.remove_file(backup);
            }
        }
        for step in steps.iter().filter(|step| step.after.is_none()) {
            let _ = parents(&step.path).try_for_each(|dir| self.remove_dir(dir));
        }
    }

    /// Returns a path that could not be put right, if there is one.
    fn roll_back(self) -> Option<PathBuf> {
        let mut stuck = None;
        for undo in self.undo.iter().rev() {
            let (path, result) = match undo {
                Undo::Unstage(temporary) => {
                    // After a failure, a temporary file may be the only copy of something.
                    if stuck.is_none() {
                        let _ = self.remove_file(temporary);
                    }
                    continue;
                }
                Undo::RemoveFile(path) => (path, self.remove_file(path)),
                Undo::RemoveDir(path) => (path, self.remove_dir(path)),
                Undo::PutBack { backup, path } => (path, self.rename(backup, path)),
                Undo::CreateDir(path, permissions) => {
                    let create = |(dir, name): (cap_std::fs::Dir, &OsStr)| {
                        dir.create_dir(name)?;
                        dir.set_permissions(name, permissions.clone())
                    };
                    (path, self.root.locate(path).and_then(create))
                }
            };
            if result.is_err() {
                stuck = Some(path.clone());
            }
        }
        stuck
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let ((from_dir, from), (to_dir, to)) = (self.root.locate(from)?, self.root.locate(to)?);
        from_dir.rename(from, &to_dir, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.root.locate(path).and_then(|(dir, name)| dir.remove_file(name))
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        self.root.locate(path).and_then(|(dir, name)| dir.remove_dir(name))
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        let Some(dir) = self.root.dir(path)? else { return Ok(()) };
        sync(&dir.open(".")?.into_std())
    }
}

/// `kept`, made executable for whoever may read it, or for nobody, if `mode` disagrees with it.
fn permissions(kept: u32, mode: Mode) -> u32 {
    match (mode == Mode::Executable, kept & 0o100 != 0) {
        (true, false) => kept | 0o100 | (kept & 0o044) >> 2,
        (false, true) => kept & !0o111,
        _ => kept,
    }
}

/// The time is in the name because process ids repeat, and a crash can leave such a file behind.
fn temporary_beside(path: &Path) -> PathBuf {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    let count = COUNT.fetch_add(1, Ordering::Relaxed);
    path.with_file_name(format!("{TEMPORARY_PREFIX}{now:x}-{count}{TEMPORARY_SUFFIX}"))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::super::Content;
    use super::*;

    fn step(path: &str, before: bool, after: bool) -> Step {
        let version =
            || Version { mode: Mode::File, permissions: None, content: Content::Bytes(b"new".into()) };
        Step { path: path.into(), before: before.then(version), after: after.then(version) }
    }

    #[test]
    fn a_late_failure_undoes_every_kind_of_step() {
        let dir = tempfile::tempdir().unwrap();
        let files = ["deleted", "edited", "swapped/inner", "taken"];
        fs::create_dir(dir.path().join("swapped")).unwrap();
        for file in files {
            fs::write(dir.path().join(file), "old").unwrap();
        }
        let root = Root::open(dir.path(), [Path::new("/"); 2], crate::Limits::default()).unwrap();
        let steps = [
            step("deleted", true, false),
            step("edited", true, true),
            step("new/deep/file", false, true),
            step("swapped", false, true),
            step("swapped/inner", true, false),
            step("taken", false, true),
        ];

        let error = apply(&root, &steps, &BTreeMap::new()).unwrap_err();

        assert_eq!(error.to_string(), "Cannot write `taken`: entity already exists.");
        let mut names: Vec<_> =
            fs::read_dir(dir.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        assert_eq!(names, ["deleted", "edited", "swapped", "taken"]);
        assert_eq!(files.map(|file| fs::read_to_string(dir.path().join(file)).unwrap()), ["old"; 4]);
    }
}
