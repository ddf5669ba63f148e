//! What a commit holds.

use std::path::Path;

use marina_engine::project::source::TreeId;

use super::Git;
use crate::Error;

/// The tree of `revision` in the repository around `dir`; `None` if it names no commit.
pub fn tree_of_commit(dir: &Path, revision: &str) -> Result<Option<TreeId>, Error> {
    let resolve = |name: &str| {
        let id =
            Git::new(dir, "rev-parse").args(["--verify", "--quiet", "--end-of-options", name]).answer()?;
        Ok::<_, Error>(id.map(|id| String::from_utf8_lossy(&id).trim().to_owned()))
    };
    // In two steps, since a suffix would become part of a search such as `:/fix`.
    let Some(object) = resolve(revision)?.filter(|id| !id.starts_with('^')) else { return Ok(None) };
    Ok(resolve(&format!("{object}^{{commit}}^{{tree}}"))?.map(TreeId))
}
