use marina_engine::project::source::Listing;

use crate::files::root::Stat;
use crate::files::walk::{self, Kind};
use crate::limits::MAX_LISTED_PATHS;
use crate::paths::shown;
use crate::{Error, Workspace};

impl Workspace {
    /// Everything under `dir` that is not ignored. An ignored `dir` is listed, since it was asked for. With a
    /// `glob`, only the files that match it are.
    pub fn list(&self, dir: Option<&str>, glob: Option<&str>) -> Result<Listing, Error> {
        self.list_up_to(dir, glob, MAX_LISTED_PATHS)
    }

    pub fn list_up_to(&self, dir: Option<&str>, glob: Option<&str>, most: usize) -> Result<Listing, Error> {
        let (root, repository) = (&self.open()?, self.repository_for_browsing());
        let (scope, stat) = root.resolve_existing(dir.unwrap_or("."))?;
        if !matches!(stat, Stat::Directory) {
            return Err(Error::NotDirectory(scope));
        }
        let matches = super::glob::matcher(glob, &scope)?;
        let mut by_depth: Vec<_> = walk::browse(root, repository.as_ref(), &scope)?
            .into_iter()
            .filter(|entry| glob.is_none() || entry.kind != Kind::Directory && matches(&entry.path))
            .map(|entry| {
                let slash = if entry.kind == Kind::Directory { "/" } else { "" };
                (entry.path.iter().count(), shown(&entry.path) + slash)
            })
            .collect();
        // Shallow paths say the most about a project, so the deepest are cut first.
        by_depth.sort_unstable();
        let omitted = by_depth.len().saturating_sub(most) as u64;
        let mut paths: Vec<_> = by_depth.into_iter().take(most).map(|(_, path)| path).collect();
        paths.sort_unstable();
        Ok(Listing { paths, omitted })
    }
}
