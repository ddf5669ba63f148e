//! Limits what a child and its descendants can do to the file system, with Landlock.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

#[derive(Clone, Debug)]
pub struct Confinement {
    /// Files and folders. One that does not exist is passed over.
    pub writable: Vec<PathBuf>,
    /// Real paths that stay read-only though they lie in a writable folder. Nothing new can then be made
    /// directly in the folders above them.
    pub read_only: Vec<PathBuf>,
    /// A real path. Nothing in it can be read, unless it lies in what is writable.
    pub hidden: PathBuf,
}

impl Confinement {
    /// Whether this system enforces one. Elsewhere a confined child runs as any other.
    pub fn is_supported() -> bool {
        let nothing = Self { writable: Vec::new(), read_only: Vec::new(), hidden: "/".into() };
        std::thread::spawn(move || nothing.restrict_this_thread())
            .join()
            .is_ok_and(|done| done.unwrap_or(false))
    }

    /// Landlock binds a thread and what it starts, for good. So a thread is spent on each child.
    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let spawned = std::thread::scope(|scope| {
            scope.spawn(|| self.restrict_this_thread().and_then(|_| command.spawn())).join()
        });
        spawned.map_err(|_| io::Error::other("confining it panicked"))?
    }

    #[cfg(target_os = "linux")]
    fn restrict_this_thread(&self) -> io::Result<bool> {
        use landlock::{
            ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
            path_beneath_rules,
        };

        let is_open = |path: &&PathBuf| !self.hidden.starts_with(path);
        let mut readable = all_but("/".into(), std::slice::from_ref(&self.hidden));
        readable.extend(self.read_only.iter().filter(is_open).cloned());
        let real = self.writable.iter().filter_map(|path| path.canonicalize().ok());
        let writable = real.flat_map(|path| all_but(path, &self.read_only));
        let everything = AccessFs::from_all(ABI::V9);
        let restrict = || {
            Ruleset::default()
                .handle_access(everything)?
                .create()?
                // Tools list the folders above a project as they look for their settings.
                .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
                .add_rules(path_beneath_rules(
                    readable,
                    AccessFs::from_read(ABI::V9) | AccessFs::ResolveUnix,
                ))?
                .add_rules(path_beneath_rules(writable, everything))?
                .restrict_self()
        };
        restrict().map(|status| status.ruleset != RulesetStatus::NotEnforced).map_err(io::Error::other)
    }

    #[cfg(not(target_os = "linux"))]
    fn restrict_this_thread(&self) -> io::Result<bool> {
        Ok(false)
    }
}

/// Landlock only allows, so a path is left out by allowing everything beside it, at each level above it.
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
