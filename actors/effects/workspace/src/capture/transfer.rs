//! Carries a captured tree to another machine through a Git remote. The project's history stays behind.

use std::path::Path;

use marina_engine::project::source::TreeId;
use marina_process::Cancel;

use super::retention::commit;
use crate::Error;
use crate::git::{Git, Mode, Repository, Stores};

/// On the remote.
const NAMESPACE: &str = "refs/marina/verify/";
/// In a worker's repository.
const FETCHED: &str = "refs/marina/fetched";
const SHA256_DIGITS: usize = 64;

/// One tree's place on a remote.
#[derive(Clone, Copy)]
pub struct Parcel<'a> {
    /// A URL or a path, as `git push` takes it.
    pub remote: &'a str,
    pub name: &'a str,
    pub cancel: &'a Cancel,
}

impl Parcel<'_> {
    pub(crate) fn push(self, repository: &Repository, tree: &TreeId) -> Result<(), Error> {
        self.set(repository, &commit(repository, tree, None, self.name)?)
    }

    pub(crate) fn withdraw(self, repository: &Repository) -> Result<(), Error> {
        self.set(repository, "")
    }

    /// Git hashes every object that arrives, so a ref whose tree has the right name has the right files.
    pub(crate) fn fetch(
        self,
        dir: &Path,
        tree: &TreeId,
        stores: impl FnOnce(Repository) -> Stores,
    ) -> Result<(), Error> {
        let format = if tree.0.len() == SHA256_DIGITS { "sha256" } else { "sha1" };
        Git::new(dir, "init")
            .args(["--quiet", "--template=", &format!("--object-format={format}")])
            .output()?;
        let wanted = format!("+{NAMESPACE}{}:{FETCHED}", self.name);
        Git::remote(dir, "fetch", self.cancel)
            .args(["--quiet", "--no-tags", "--", self.remote, &wanted])
            .output()?;
        let repository = Repository::rooted_at(dir)?.ok_or(Error::NothingToCapture)?;
        let found =
            repository.resolve(&format!("{FETCHED}^{{tree}}"))?.map(|id| id.to_string()).unwrap_or_default();
        if found != tree.0 {
            return Err(Error::Git {
                command: "fetch",
                reason: format!("the remote has the tree {found} in place of {tree}."),
            });
        }
        let stores = stores(repository);
        let submodule = stores.tree(tree)?.items.into_iter().find(|(_, item)| item.mode == Mode::Submodule);
        submodule.map_or(Ok(()), |(path, _)| Err(Error::NotTransferred(path)))
    }

    fn set(self, repository: &Repository, commit: &str) -> Result<(), Error> {
        let plain =
            ["--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--"];
        let push = Git::remote(&repository.dir, "push", self.cancel).args(plain);
        push.args([self.remote, &format!("{commit}:{NAMESPACE}{}", self.name)]).output().map(drop)
    }
}
