//! What package.json and the files around it say.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use marina_engine::base::text::without_bom;
use marina_engine::project::check::{Argv, NotReady};
use marina_engine::project::options::Dependencies;
use serde_json::{Map, Value};

use crate::project::files;
use crate::{Purpose, Runner};

pub(crate) const MANIFEST: &str = "package.json";

const LOCKFILES: [(&str, Dependencies); 6] = [
    ("bun.lock", Dependencies::Bun),
    ("bun.lockb", Dependencies::Bun),
    ("pnpm-lock.yaml", Dependencies::Pnpm),
    ("yarn.lock", Dependencies::Yarn),
    ("package-lock.json", Dependencies::Npm),
    ("npm-shrinkwrap.json", Dependencies::Npm),
];

#[derive(Default)]
pub(crate) struct Package {
    name: String,
    /// The paths under `main` and `exports`.
    pub(crate) entry_points: Vec<String>,
    scripts: BTreeMap<String, String>,
    dependencies: Vec<String>,
    has_optional_dependencies: bool,
    pub(crate) has_workspaces: bool,
    /// Globs for the folders of a workspace's members. One that starts with `!` leaves folders out.
    members: Vec<String>,
    manager: Option<Dependencies>,
}

impl Package {
    /// A folder without the manifest reads as a package that declares nothing.
    pub(crate) fn read(root: &Path) -> Result<Self, NotReady> {
        if !root.join(MANIFEST).is_file() {
            return Ok(Self::default());
        }
        let mut package = Self::parse(&files::read_manifest(root, MANIFEST)?)?;
        package.has_workspaces |= root.join("pnpm-workspace.yaml").is_file();
        let settings = files::read(root, "pnpm-workspace.yaml").unwrap_or_default();
        let list = pattern!(r"(?m)^packages:(.*(?:\n(?:[\s#-].*)?)*)").captures(&settings);
        let items = pattern!(r#"(?m)(?:^\s*-|[\[,])\s*["']?([^\s"',\]]+)"#);
        let items =
            list.iter().filter_map(|list| list.get(1)).flat_map(|list| items.captures_iter(list.as_str()));
        package.members.extend(items.map(|item| item[1].to_owned()));
        Ok(package)
    }

    pub(crate) fn parse(text: &str) -> Result<Self, NotReady> {
        let manifest: Map<String, Value> =
            serde_json::from_str(without_bom(text)).map_err(|error| files::malformed(MANIFEST, error))?;
        let field = |key| manifest.get(key).unwrap_or(&Value::Null);
        let entries = |key| field(key).as_object().into_iter().flatten();
        let declared = field("packageManager").as_str().and_then(|field| field.split('@').next());
        let mut managers = LOCKFILES.iter().map(|&(_, manager)| manager);
        Ok(Self {
            name: field("name").as_str().unwrap_or_default().to_owned(),
            entry_points: [field("main"), field("exports")].map(strings).concat(),
            scripts: entries("scripts")
                .filter_map(|(name, text)| Some((name.clone(), text.as_str()?.to_owned())))
                .filter(|(_, text)| !text.trim().is_empty() && !is_placeholder(text))
                .collect(),
            dependencies: entries("dependencies")
                .chain(entries("devDependencies"))
                .map(|(name, _)| name.clone())
                .collect(),
            has_optional_dependencies: entries("optionalDependencies").next().is_some(),
            has_workspaces: manifest.contains_key("workspaces"),
            members: strings(field("workspaces").get("packages").unwrap_or(field("workspaces"))),
            manager: managers.find(|manager| declared == Some(&manager.to_string())),
        })
    }

    pub(crate) fn has_script(&self, name: &str) -> bool {
        self.scripts.contains_key(name)
    }

    pub(crate) fn script(&self, name: &str) -> Option<&str> {
        self.scripts.get(name).map(String::as_str)
    }

    pub(crate) fn is_imported_by(&self, specifier: &str) -> bool {
        !self.name.is_empty() && files::within(&self.name, specifier).is_some()
    }

    pub(crate) fn has_member(&self, folder: &str) -> bool {
        let matches = |glob: &&String| {
            let glob = glob.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
            files::glob("^", glob, "$").is_some_and(|pattern| pattern.is_match(folder))
        };
        let mut matching = self.members.iter().filter(matches).peekable();
        matching.peek().is_some() && !matching.any(|glob| glob.starts_with('!'))
    }

    pub(crate) fn needs_nothing(&self) -> bool {
        self.dependencies.is_empty() && !self.has_optional_dependencies && !self.has_workspaces
    }

    /// A script, those that it mentions, and those that run before and after any of them, by name.
    pub(crate) fn scripts_reached_from(&self, name: &str) -> BTreeMap<&str, &str> {
        let mut reached = BTreeMap::new();
        let mut pending = vec![name];
        while let Some(name) = pending.pop() {
            let is_named = |script: &str| match name.split_once('*') {
                Some((start, _)) => start.ends_with(':') && script.starts_with(start),
                None => script.strip_suffix(name).is_some_and(|start| ["", "pre", "post"].contains(&start)),
            };
            for (script, text) in self.scripts.iter().filter(|(script, _)| is_named(script)) {
                if reached.insert(script.as_str(), text.as_str()).is_none() {
                    pending.extend(words(text));
                }
            }
        }
        reached
    }

    /// Whether it has this script, and the `test` script does not already run it.
    pub(crate) fn has_beside_tests(&self, name: &str) -> bool {
        let starts =
            pattern!(r"\b(?:(?:npm|pnpm|yarn|bun) +(?:-\S+ +)*(?:run(?:-script)? +)?)(?:-\S+ +)*([\w:.-]+)");
        let reached = self.scripts_reached_from("test").into_values();
        self.has_script(name)
            && !reached.flat_map(|text| starts.captures_iter(text)).any(|found| &found[1] == name)
    }

    /// The words of those scripts, which show the runners that they start.
    pub(crate) fn words_reached_from(&self, name: &str) -> BTreeSet<&str> {
        self.scripts_reached_from(name).into_values().flat_map(words).collect()
    }

    /// The package's manager, which is shown as its program's name.
    pub(crate) fn manager(&self, root: &Path) -> Dependencies {
        let locked = |folder: &Path| LOCKFILES.iter().find(|(name, _)| folder.join(name).is_file());
        let nearest = || files::up_to_repository(root).find_map(locked).map(|&(_, manager)| manager);
        self.manager.or_else(nearest).unwrap_or(Dependencies::Npm)
    }

    pub(crate) fn require_installed(&self, runner: &Runner) -> Result<(), NotReady> {
        let root = &runner.root;
        // A node_modules further up may belong to something else, so it must hold what we need.
        let provides = |folder: &Path| {
            let modules = folder.join("node_modules");
            folder.join(".pnp.cjs").is_file()
                || self.dependencies.iter().any(|name| modules.join(name).exists())
        };
        let can_do_without = self.dependencies.is_empty() && !self.has_workspaces;
        if can_do_without || root.join("node_modules").is_dir() || runner.folders_upward().any(provides) {
            return Ok(());
        }
        let advice = match runner.purpose() {
            Some(Purpose::Delivery) => {
                "A delivery never has the live folder's: add `dependencies:auto`".to_owned()
            }
            Some(Purpose::Candidate) => {
                format!("Run `{} install`, or add `dependencies:auto`", self.manager(root))
            }
            _ => format!("Run `{} install`", self.manager(root)),
        };
        Err(NotReady(format!(
            "The dependencies in {} are not installed (no node_modules). {advice}.",
            runner.in_workspace(MANIFEST)
        )))
    }
}

fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn words(script: &str) -> impl Iterator<Item = &str> {
    script.split(|c: char| c.is_whitespace() || "&|;()\"'=".contains(c)).filter(|word| !word.is_empty())
}

/// What `npm init` writes.
fn is_placeholder(script: &str) -> bool {
    script.starts_with("echo") && script.contains("no test specified")
}

pub(crate) fn script(root: &Path, name: &str) -> Result<Argv, NotReady> {
    let package = Package::read(root)?;
    if !package.has_script(name) {
        return Err(NotReady(format!("This project has no `{name}` script. Add one to {MANIFEST}.")));
    }
    Ok(Argv::of(&[&package.manager(root).to_string(), "run", name]))
}
