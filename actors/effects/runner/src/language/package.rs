//! What package.json and the files around it say.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use marina_engine::check::NotReady;
use serde_json::{Map, Value};

use crate::files;

pub(crate) const MANIFEST: &str = "package.json";

const LOCKFILES: [(&str, &str); 6] = [
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];

#[derive(Default)]
pub(crate) struct Package {
    scripts: BTreeMap<String, String>,
    dependencies: Vec<String>,
    has_workspaces: bool,
    manager: Option<&'static str>,
}

impl Package {
    /// A folder without the manifest reads as a package that declares nothing.
    pub(crate) fn read(root: &Path) -> Result<Self, NotReady> {
        if !root.join(MANIFEST).is_file() {
            return Ok(Self::default());
        }
        let manifest: Map<String, Value> = serde_json::from_str(&files::read(root, MANIFEST)?)
            .map_err(|error| files::malformed(MANIFEST, error))?;
        let entries = |key| manifest.get(key).and_then(Value::as_object).into_iter().flatten();
        let declared = manifest.get("packageManager").and_then(|field| field.as_str()?.split('@').next());
        Ok(Self {
            scripts: entries("scripts")
                .filter_map(|(name, text)| Some((name.clone(), text.as_str()?.to_owned())))
                .filter(|(_, text)| !text.trim().is_empty() && !is_placeholder(text))
                .collect(),
            dependencies: entries("dependencies")
                .chain(entries("devDependencies"))
                .map(|(name, _)| name.clone())
                .collect(),
            has_workspaces: manifest.contains_key("workspaces") || root.join("pnpm-workspace.yaml").is_file(),
            manager: LOCKFILES.iter().map(|&(_, manager)| manager).find(|&manager| declared == Some(manager)),
        })
    }

    pub(super) fn has_script(&self, name: &str) -> bool {
        self.scripts.contains_key(name)
    }

    /// The words of a script and of the scripts that it mentions, which show the runners it starts.
    pub(crate) fn words_reached_from(&self, name: &str) -> BTreeSet<&str> {
        let mut words = BTreeSet::new();
        let mut pending = vec![format!("pre{name}"), name.to_owned(), format!("post{name}")];
        while let Some(name) = pending.pop() {
            let is_named = |script: &str| match name.split_once('*') {
                Some((start, _)) => start.ends_with(':') && script.starts_with(start),
                None => script == name,
            };
            for (_, text) in self.scripts.iter().filter(|(script, _)| is_named(script)) {
                let found = text.split(|c: char| c.is_whitespace() || "&|;()\"'=".contains(c));
                pending.extend(found.filter(|word| words.insert(*word)).map(str::to_owned));
            }
        }
        words
    }

    pub(super) fn manager(&self, root: &Path) -> &'static str {
        let locked = |folder: &Path| LOCKFILES.iter().find(|(name, _)| folder.join(name).is_file());
        let nearest = || files::up_to_repository(root).find_map(locked).map(|&(_, manager)| manager);
        self.manager.or_else(nearest).unwrap_or("npm")
    }

    pub(super) fn require_installed(&self, root: &Path) -> Result<(), NotReady> {
        // A node_modules further up may belong to something else, so it must hold what we need.
        let provides = |folder: &Path| {
            let modules = folder.join("node_modules");
            folder.join(".pnp.cjs").is_file()
                || self.dependencies.iter().any(|name| modules.join(name).exists())
        };
        let needs_nothing = self.dependencies.is_empty() && !self.has_workspaces;
        if needs_nothing || root.join("node_modules").is_dir() || root.ancestors().any(provides) {
            return Ok(());
        }
        Err(NotReady(format!(
            "The dependencies in {MANIFEST} are not installed (no node_modules). Run `{} install`.",
            self.manager(root)
        )))
    }
}

/// What `npm init` writes.
fn is_placeholder(script: &str) -> bool {
    script.starts_with("echo") && script.contains("no test specified")
}
