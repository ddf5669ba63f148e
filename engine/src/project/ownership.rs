//! Which changes to a folder are an attempt's own.
//!
//! Each thing that an attempt does to the files is recorded as an [`Act`]. Taking its acts back out of the folder, last
//! first, leaves what everyone else has changed meanwhile. What that takes out is the attempt's [`Share`].

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::project::source::{Change, TreeId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Act {
    /// An edit, a write or a patch.
    Write(Vec<Rewrite>),
    /// Of all that changed between the two trees, it owns only these files.
    Check { before: TreeId, after: TreeId, by_products: Vec<String> },
    /// Any other command, or a native agent's turn. It owns all that changed between two surveys, which hold
    /// ignored files too. `after` is `None` until it has ended.
    Command { before: TreeId, after: Option<TreeId> },
}

/// `None` means that the file is absent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewrite {
    pub path: String,
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
}

/// Names a file's mode and bytes, which are stored with the checkpoints.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion(pub String);

/// An attempt's own changes are those from `before` to `after`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// The folder as it would have ended without the attempt.
    pub before: TreeId,
    /// The folder as it ended.
    pub after: TreeId,
    /// The files that its own writes changed.
    pub written: Vec<String>,
    /// The changed files that Git ignores. The two trees hold these too.
    pub ignored: Vec<String>,
    /// The files that changed while one of its commands ran.
    pub by_commands: Vec<String>,
    /// The files in which someone else's changes overlap its own.
    pub entangled: Vec<String>,
    /// The files that someone else changed while it was active.
    pub by_others: Vec<String>,
}

impl Share {
    /// Every difference between two trees.
    pub fn all_between(before: TreeId, after: TreeId) -> Self {
        let [written, ignored, by_commands, entangled, by_others] = Default::default();
        Self { before, after, written, ignored, by_commands, entangled, by_others }
    }

    /// Whether a changed file belongs in a commit: Git does not ignore it, and no check merely left it behind.
    pub fn is_work(&self, path: &String) -> bool {
        let is_own = self.written.contains(path) || self.by_commands.contains(path);
        (is_own || !is_by_product(path)) && !self.ignored.contains(path)
    }

    pub fn undo(self, spared: Vec<String>) -> Change {
        let Self { before, after, written, entangled, ignored: mut by_products, .. } = self;
        by_products.retain(|path| !written.contains(path));
        Change::Undo { before, after, written, by_products, entangled, spared }
    }
}

impl Act {
    pub fn by_products(&self) -> &[String] {
        if let Self::Check { by_products, .. } = self { by_products } else { &[] }
    }

    pub fn is_running(&self) -> bool {
        matches!(self, Self::Command { after: None, .. })
    }
}

/// Whether test runners and builds are known to leave a file of this name. Nothing shows who wrote a file, so
/// any other may be one that a person saved while the checks ran, and that they never saw.
pub fn is_by_product(path: &str) -> bool {
    static KNOWN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?xi)
            (^|/) ( __pycache__ | \.\w+_cache | \.cache | \.hypothesis | \.tox | \.nox | \.eggs | [^/]+\.egg-info | htmlcov
                | \.nyc_output | \.turbo | \.gradle | \.phpunit\.cache | CMakeFiles | test-(results|reports) | surefire-reports ) /
          | ^ ( target | build | dist | coverage | tmp | logs? | Testing ) /
          | \. ( log | tmp | pid | pyc | o | a | so | d | class | gcda | gcno | profraw | lcov | tsbuildinfo | trs | tap ) $
          | (^|/) ( \.coverage [^/]* | coverage\.(xml|json|out) | lcov\.info | (junit|TEST-|report)[^/]*\.xml | \.eslintcache
                | \.phpunit\.result\.cache | \.yarn/install-state\.gz | \.rspec_status | Cargo\.lock | Gemfile\.lock | uv\.lock | package-lock\.json ) $";
        Regex::new(pattern).expect("the pattern is a constant")
    });
    KNOWN.is_match(path)
}

pub fn is_named_like_build_output(folder: &Path) -> bool {
    "target build dist out obj _build builddir coverage htmlcov".split(' ').any(|name| folder.ends_with(name))
}

/// Whether an ignored file looks like something that a build or a run makes.
pub fn looks_generated(path: &str) -> bool {
    is_by_product(path) || Path::new(path).ancestors().skip(1).any(is_named_like_build_output)
}
