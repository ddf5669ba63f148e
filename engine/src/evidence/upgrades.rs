//! Changes to the versions of dependencies. A copy of the start borrows what is installed now, so after one of these
//! the start's tests may fail for that reason alone.

use serde_json::Value;

use super::edits::Edit;
use crate::base::text::without_bom;
use crate::syntax::{Grammar, Source};

const NPM_MANIFEST: &str = "package.json";
const MANIFESTS: [&str; 7] =
    [NPM_MANIFEST, "pyproject.toml", "requirements.txt", "Cargo.toml", "go.mod", "Gemfile", "composer.json"];

/// An npm package of which a manifest asks for another major version than it did.
#[derive(Debug, PartialEq, Eq)]
pub struct Upgrade {
    pub package: String,
    /// That of the manifest, with a `/` after it unless it is the root.
    folder: String,
    major: String,
}

pub fn is_manifest(path: &str) -> bool {
    MANIFESTS.iter().any(|name| path.rsplit('/').next() == Some(name))
}

/// Whether some line of a manifest differs only in a version, other than the project's own.
pub fn changes_a_version(manifest: &Edit) -> bool {
    let is_in_version = |c: char| c.is_ascii_digit() || "^~.".contains(c);
    let [old, new] = [&manifest.old, &manifest.new].map(|text| text.as_deref().unwrap_or_default());
    let only_in = |text: &str, other: &str| -> Vec<String> {
        let is_own = |line: &str| line.trim_start_matches([' ', '\t', '"']).starts_with("version");
        let lines = text.lines().filter(|line| !is_own(line) && other.lines().all(|same| same != *line));
        lines.map(|line| line.replace(is_in_version, "")).collect()
    };
    let added = only_in(new, old);
    only_in(old, new).iter().any(|line| added.contains(line))
}

impl Upgrade {
    pub fn all_in(manifest: &Edit) -> Vec<Self> {
        let Some(folder) = manifest.path.strip_suffix(NPM_MANIFEST) else { return Vec::new() };
        let [old, new] = [&manifest.old, &manifest.new].map(|text| json(text.as_deref().unwrap_or_default()));
        let upgrade = |(package, wanted): (&String, &Value)| {
            let (before, major) = (major_of(&old["dependencies"][package])?, major_of(wanted)?);
            (before != major).then(|| Self { package: package.clone(), folder: folder.to_owned(), major })
        };
        new["dependencies"].as_object().into_iter().flatten().filter_map(upgrade).collect()
    }

    /// The package's own manifest, where it is installed.
    pub fn installed_at(&self) -> String {
        format!("{}node_modules/{}/{NPM_MANIFEST}", self.folder, self.package)
    }

    /// Whether a file is JavaScript or TypeScript of the project that has this dependency.
    pub(crate) fn may_affect(&self, path: &str) -> bool {
        path.starts_with(&self.folder)
            && matches!(Grammar::of(path), Some(Grammar::JavaScript | Grammar::TypeScript))
    }

    /// Whether the text at [`Self::installed_at`] is that of the new version.
    pub fn is_installed(&self, manifest: &str) -> bool {
        major_of(&json(manifest)["version"]).as_ref() == Some(&self.major)
    }

    /// Whether a changed source file imported the package before the change.
    pub fn was_used_in(&self, source: &Edit) -> bool {
        let old = Grammar::of(&source.path)
            .zip(source.old.as_ref())
            .and_then(|(grammar, text)| Source::parse(grammar, text));
        let is_package = |name: &str| {
            name.strip_prefix(&self.package).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.may_affect(&source.path) && old.is_some_and(|old| old.imports().any(is_package))
    }
}

fn json(text: &str) -> Value {
    serde_json::from_str(without_bom(text)).unwrap_or_default()
}

/// A version up to its first number that is not 0. A range that may span several major versions has none.
fn major_of(version: &Value) -> Option<String> {
    let version = version.as_str()?.trim_start_matches(['^', '~']);
    let numbers: Vec<&str> = version.split('.').collect();
    let major = &numbers[..=numbers.iter().position(|number| *number != "0")?];
    let is_plain = !version.contains([' ', '|']) && major.iter().all(|number| number.parse::<u64>().is_ok());
    is_plain.then(|| major.join("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_dependency_that_excludes_its_old_major_version_is_an_upgrade() {
        for (section, old, new, major) in [
            ("dependencies", "^1.0.0", "^2.0.1", Some("2")),
            ("dependencies", "~0.6.1", "0.7.0", Some("0.7")),
            ("dependencies", "^1.0.0", "^1.5.0", None),
            ("dependencies", ">=1.0.0", "^2.0.0", None),
            ("dependencies", "^1.0.0 || ^2.0.0", "^2.0.0", None),
            ("engines", "^18.0.0", "^20.0.0", None),
        ] {
            let text = |version| Some(format!("\u{feff}{{\"{section}\": {{\"a\": \"{version}\"}}}}"));
            let manifest = Edit { path: "web/package.json".to_owned(), old: text(old), new: text(new) };
            let expected = major.map(|major| Upgrade {
                package: "a".to_owned(),
                folder: "web/".to_owned(),
                major: major.to_owned(),
            });
            assert_eq!(Upgrade::all_in(&manifest), Vec::from_iter(expected), "{section} {old} {new}");
        }
    }

    #[test]
    fn only_a_real_import_in_the_manifests_own_project_uses_the_package() {
        let upgrade =
            Upgrade { package: "debug".to_owned(), folder: "web/".to_owned(), major: "4".to_owned() };
        for (path, text, is_used) in [
            ("web/a.js", "const log = require('debug');", true),
            ("web/a.ts", "import log from \"debug/node\";", true),
            ("web/a.js", "const level = 'debug'; // require('debug')", false),
            ("web/a.js", "require('debugger'); log('debug');", false),
            ("api/a.js", "require('debug');", false),
            ("web/a.py", "require('debug')", false),
        ] {
            let source = Edit { path: path.to_owned(), old: Some(text.to_owned()), new: None };
            assert_eq!(upgrade.was_used_in(&source), is_used, "{path}: {text}");
        }
    }
}
