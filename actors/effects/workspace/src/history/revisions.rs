//! The folder as it would be at one of its repository's commits.

use std::path::Path;

use marina_engine::project::source::TreeId;

use crate::diff::{Endings, Settings, StatCache, changed_paths};
use crate::git::{Id, Kind, Repository, records};
use crate::history::amend::Amendment;
use crate::paths::{path_from, shown};
use crate::{Error, Workspace};

impl Workspace {
    /// The commit at which `tip` left `base`.
    pub fn merge_base(&self, base: &str, tip: &str) -> Result<String, Error> {
        let repository = self.repository()?.ok_or(Error::NoRepository)?;
        if is_before_all(&repository, base)? {
            return Ok(base.to_owned());
        }
        let commits = [commit(&repository, base)?, commit(&repository, tip)?].map(|id| id.to_string());
        match repository.git("merge-base").args(commits).answer()? {
            Some(id) => Ok(String::from_utf8_lossy(&id).trim().to_owned()),
            None => Err(Error::NoMergeBase { base: base.to_owned(), advice: advice(&repository, None)? }),
        }
    }

    /// The snapshot `now`, with each file that Git finds changed since `revision` as it was there. The rest keep
    /// their bytes on disk, which filters and line endings may make differ from the committed ones.
    pub fn as_of(&self, now: &TreeId, revision: &str) -> Result<TreeId, Error> {
        let (root, stores) = (self.open()?, self.stores()?);
        let repository = stores.repository().ok_or(Error::NoRepository)?;
        let (head, is_empty) = (commit(repository, "HEAD")?, is_before_all(repository, revision)?);
        let then = if is_empty { head.format().id(Kind::Tree, b"") } else { commit(repository, revision)? };
        let uncommitted =
            changed_paths(&root, &stores, repository.resolve("HEAD^{tree}")?, StatCache::Distrusted)?;
        let git = repository.git("diff-tree").args([
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            "--relative",
            "--ignore-submodules",
        ]);
        let committed = git.args([then.to_string(), head.to_string()]).output()?;
        let paths: Vec<_> =
            records(&committed).map(|path| shown(&path_from(path))).chain(uncommitted).collect();
        // A folder that is new since then has no tree there.
        let tree = repository
            .resolve(&format!("{then}:{}", repository.subfolder().display()))?
            .filter(|_| !is_empty)
            .map(|id| TreeId(id.to_string()));
        let change = if tree.is_some() { Amendment::Take } else { Amendment::Remove };
        let mut changes: Vec<_> = paths.iter().map(|path| (path.clone(), change.clone())).collect();
        let tree = tree.as_ref().unwrap_or(now);
        changes.extend(self.with_working_endings(repository, tree, now, &paths)?);
        self.amend(now, tree, &changes)
    }

    /// The committed files among `paths` that Git checks out with other line endings.
    fn with_working_endings(
        &self,
        repository: &Repository,
        committed: &TreeId,
        now: &TreeId,
        paths: &[String],
    ) -> Result<Vec<(String, Amendment)>, Error> {
        let endings =
            Settings::load(repository)?.endings(repository, &Vec::from_iter(paths.iter().map(Path::new)))?;
        let paths =
            Vec::from_iter(paths.iter().filter(|path| endings[Path::new(path)] != Endings::Kept).cloned());
        let both = self.file_at(committed, &paths)?.into_iter().zip(self.file_at(now, &paths)?);
        let converted = paths.into_iter().zip(both).filter_map(|(path, (old, new))| {
            let bytes = endings[Path::new(&path)].undo(&old?, &new?)?;
            Some((path, Amendment::Bytes(bytes)))
        });
        Ok(converted.collect())
    }

    /// The text files of `tree` that hold any of these texts.
    pub fn files_holding(&self, tree: &TreeId, texts: &[String]) -> Result<Vec<String>, Error> {
        self.stores()?.with_holder(tree, |store, id| {
            let patterns = texts.iter().flat_map(|text| ["-e", text]);
            let git = store
                .git("grep")
                .args(["-l", "-z", "-I", "-F", "--full-name", "--no-color"])
                .args(patterns)
                .args([id.to_string()]);
            let (found, prefix) = (git.answer()?.unwrap_or_default(), format!("{id}:"));
            Ok(records(&found)
                .filter_map(|name| name.strip_prefix(prefix.as_bytes()))
                .map(|name| shown(&path_from(name)))
                .collect())
        })
    }
}

/// Whether `revision` asks for the parent of a first commit, before which there was nothing.
fn is_before_all(repository: &Repository, revision: &str) -> Result<bool, Error> {
    let Some(child) = revision.strip_suffix('^') else { return Ok(false) };
    Ok(repository.resolve(revision)?.is_none()
        && repository.resolve(child)?.is_some()
        && !is_shallow(repository)?)
}

fn is_shallow(repository: &Repository) -> Result<bool, Error> {
    Ok(repository.git("rev-parse").args(["--is-shallow-repository"]).output()?.starts_with(b"true"))
}

fn commit(repository: &Repository, revision: &str) -> Result<Id, Error> {
    // In two steps, since a suffix would become part of a search such as `:/fix`.
    let found = repository
        .resolve(revision)?
        .map(|object| repository.resolve(&format!("{object}^{{commit}}")))
        .transpose()?;
    match found.flatten() {
        Some(id) => Ok(id),
        None if revision == "HEAD" => Err(Error::NothingCommitted),
        None => Err(Error::UnknownRevision {
            revision: revision.to_owned(),
            advice: advice(repository, Some(revision))?,
        }),
    }
}

/// A CI job's clone usually has one commit of one branch.
fn advice(repository: &Repository, missing: Option<&str>) -> Result<String, Error> {
    let is_shallow = is_shallow(repository)?;
    let branch =
        missing.filter(|name| !name.contains(['~', '^'])).map(|name| name.trim_start_matches("origin/"));
    let fetch = branch.map(|name| format!(" {name}:refs/remotes/origin/{name}")).unwrap_or_default();
    Ok(match branch {
        _ if is_shallow => {
            format!(
                " This clone is shallow. Run `git fetch --unshallow origin{fetch}`, or in GitHub Actions check out with `fetch-depth: 0`."
            )
        }
        Some(name) if repository.resolve(&format!("origin/{name}"))?.is_some() => {
            format!(" Did you mean `origin/{name}`?")
        }
        _ => String::new(),
    })
}
