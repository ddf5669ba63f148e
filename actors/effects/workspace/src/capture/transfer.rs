//! Carries a captured tree to another machine through a Git remote. The project's history stays behind.

use marina_engine::project::source::TreeId;
use marina_process::Cancel;

use super::retention::commit;
use crate::git::{Git, Mode, Repository};
use crate::{Error, Workspace};

/// Where a parcel's ref lies on the remote.
const NAMESPACE: &str = "refs/marina/verify/";
/// The fetched tree's ref in a worker's repository.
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

impl Workspace {
    /// Puts a captured tree on a remote, as a commit with no parent.
    pub fn push_tree(&self, tree: &TreeId, parcel: Parcel<'_>) -> Result<(), Error> {
        let repository = self.candidate_repository()?;
        parcel.set(&repository, &commit(&repository, tree, None, parcel.name)?)
    }

    pub fn withdraw_tree(&self, parcel: Parcel<'_>) -> Result<(), Error> {
        parcel.set(&self.candidate_repository()?, "")
    }

    /// Makes this folder a repository that holds `tree`, and refuses a parcel that is another. Git hashes every object
    /// that arrives, so a ref whose tree has the right name has the right files.
    pub fn fetch_tree(
        &self,
        tree: &TreeId,
        Parcel { remote, name, cancel }: Parcel<'_>,
    ) -> Result<(), Error> {
        let dir = &self.places.root;
        let format = if tree.0.len() == SHA256_DIGITS { "sha256" } else { "sha1" };
        Git::new(dir, "init")
            .args(["--quiet", "--template=", &format!("--object-format={format}")])
            .output()?;
        let wanted = format!("+{NAMESPACE}{name}:{FETCHED}");
        Git::remote(dir, "fetch", cancel).args(["--quiet", "--no-tags", "--", remote, &wanted]).output()?;
        let repository = Repository::rooted_at(dir)?.ok_or(Error::NothingToCapture)?;
        let found =
            repository.resolve(&format!("{FETCHED}^{{tree}}"))?.map(|id| id.to_string()).unwrap_or_default();
        if found != tree.0 {
            let reason = format!("the remote has the tree {found} in place of {tree}.");
            return Err(Error::Git { command: "fetch", reason });
        }
        let stores = self.stores_of(Some(repository));
        let submodule = stores.tree(tree)?.items.into_iter().find(|(_, item)| item.mode == Mode::Submodule);
        submodule.map_or(Ok(()), |(path, _)| Err(Error::NotTransferred(path)))
    }
}

impl Parcel<'_> {
    fn set(self, repository: &Repository, commit: &str) -> Result<(), Error> {
        let plain =
            ["--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--"];
        let push = Git::remote(&repository.dir, "push", self.cancel).args(plain);
        push.args([self.remote, &format!("{commit}:{NAMESPACE}{}", self.name)]).output().map(drop)
    }
}
