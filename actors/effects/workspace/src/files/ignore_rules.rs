//! What a set of `.gitignore` files ignores, whether or not they are the ones on disk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use marina_engine::base::text::decode;

use crate::Error;
use crate::git::Tree;
use crate::paths::parents;

pub(crate) const IGNORE_FILE: &str = ".gitignore";

/// The rules, by the directories of their files.
#[derive(Default)]
pub(crate) struct IgnoreRules(HashMap<PathBuf, Gitignore>);

impl IgnoreRules {
    pub(crate) fn of(tree: &Tree) -> Result<Self, Error> {
        let paths: Vec<_> =
            tree.items.keys().filter(|path| path.ends_with(IGNORE_FILE)).map(AsRef::as_ref).collect();
        let mut rules = Self::default();
        for (path, (_, blob)) in tree.blobs(&paths)? {
            rules.add(path, &blob.load(path)?)?;
        }
        Ok(rules)
    }

    pub(crate) fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let mut builder = GitignoreBuilder::new(".");
        for line in decode(bytes).lines() {
            // To Git, a malformed pattern matches nothing.
            let _ = builder.add_line(None, line);
        }
        let failed = |error| Error::io("apply the rules in", path)(std::io::Error::other(error));
        self.0.insert(path.parent().unwrap_or(path).into(), builder.build().map_err(failed)?);
        Ok(())
    }

    pub(crate) fn ignore(&self, file: &Path) -> bool {
        self.ignore_as(file, false)
    }

    /// Nothing under an ignored directory can be included again.
    pub(crate) fn ignore_as(&self, path: &Path, is_dir: bool) -> bool {
        self.match_one(path, is_dir) || parents(path).any(|dir| self.match_one(dir, true))
    }

    /// The nearest file with a matching rule decides.
    fn match_one(&self, path: &Path, is_dir: bool) -> bool {
        let verdict = |dir: &Path| Some(self.0.get(dir)?.matched(path.strip_prefix(dir).ok()?, is_dir));
        path.ancestors()
            .skip(1)
            .filter_map(verdict)
            .find(|found| !found.is_none())
            .is_some_and(|m| m.is_ignore())
    }
}
