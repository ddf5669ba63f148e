//! Cargo's packages and workspaces.

mod filters;
mod launch;
mod names;
mod read;

use std::path::{Path, PathBuf};

use marina_engine::base::text::headline;
use marina_engine::project::check::{Argv, NotReady};

use super::{Claim, Facts, Language, Part, Tool, argv, map_selectors};
use crate::Runner;
use crate::launch::{Cache, Launch};
use crate::output::{Listener, Sign};
use crate::project::files;
use crate::project::invocation::Invocation;
use crate::unstarted::Unstarted;

const MANIFEST: &str = "Cargo.toml";
const HOME: Cache = Cache { user: "cargo", variable: "CARGO_HOME", usual: ".cargo", part: "" };
/// Cargo's locks and its record of use, which lie beside its programs and its credentials.
const HOME_FILES: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];

const FACTS: Facts = Facts {
    name: "Rust",
    extensions: &["rs"],
    manifests: &[MANIFEST],
    managers: &[("", "cargo")],
    programs: &[("cargo", "rustup default stable")],
    runner: || pattern!(r"(^| )cargo (\+\S+ )?test( |$)"),
    caches: &[
        Cache { part: "registry", ..HOME },
        Cache { part: "git", ..HOME },
        Cache { user: "cargo", variable: "CARGO_TARGET_DIR", usual: "", part: "" },
        Cache { user: "cargo", variable: "CARGO_BUILD_TARGET_DIR", usual: "", part: "" },
    ],
    sign,
    test_names: || pattern!(r"^tests?\.rs$"),
    possible_test_names: || pattern!(r"_tests?\.rs$"),
    test_text: || pattern!(r"#\[(\w+::)*(test|rstest|test_case)\b"),
    configuration: || pattern!(r"(^|/)(\.?clippy\.toml|rust-toolchain(\.toml)?|\.cargo/config[^/]*)$"),
    folders_are_modules: true,
    runs_by_package: true,
    ..Facts::NONE
};

pub(super) struct Rust;

impl Language for Rust {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        let is_test = |text: String| {
            (FACTS.test_text)().is_match(&text) || pattern!("//[/!] *```(rust)?\r?\n").is_match(&text)
        };
        let has_tests = |path: String| {
            FACTS.owns(&path) && (path.starts_with("tests/") || files::read(root, &path).is_ok_and(is_test))
        };
        Claim::by_manifest(root, &FACTS, || {
            // A manifest that is malformed must be told of.
            let Ok(flag) = workspace_flag(root) else { return true };
            files::own(root, if flag.is_some() { &[] } else { FACTS.manifests }).any(has_tests)
        })
    }

    fn covers(&self, root: &Path, folder: &str) -> bool {
        let manifest = files::read_toml(root, MANIFEST).unwrap_or_default();
        let Some(workspace) = manifest.get("workspace") else { return false };
        let mut excluded = workspace.get("exclude").and_then(toml::Value::as_array).into_iter().flatten();
        let holds = |path: &toml::Value| files::within(path.as_str()?.trim_start_matches("./"), folder);
        !excluded.any(|path| holds(path).is_some())
            && !matches!(workspace_flag(&root.join(folder)), Ok(Some(_)))
    }

    fn test(&self, root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
        let given = |flags: &[&str]| {
            arguments.iter().any(|word| word.split('=').next().is_some_and(|flag| flags.contains(&flag)))
        };
        let mut start = vec!["cargo", "test"];
        start.extend(workspace_flag(root)?.filter(|_| !given(&["-p", "--package", "--workspace", "--all"])));
        start.extend((!given(&["--no-fail-fast"])).then_some("--no-fail-fast"));
        // Cargo would take a path as a filter that matches nothing.
        let arguments = map_selectors(arguments, &[], |word| {
            match word.strip_prefix("tests/").and_then(|name| name.strip_suffix(".rs")) {
                Some(name) if !name.contains('/') => vec![format!("--test={name}")],
                _ => vec![word.to_owned()],
            }
        });
        Ok(argv(&start, arguments))
    }

    fn tool(&self, root: &Path, tool: Tool) -> Result<Argv, NotReady> {
        let (verb, targets) = match tool {
            Tool::Typecheck => ("check", Some("--all-targets")),
            Tool::Lint => ("clippy", Some("--all-targets")),
            Tool::Build => ("build", None),
        };
        Ok(argv(&["cargo", verb], workspace_flag(root)?.into_iter().chain(targets)))
    }

    /// Only the user's own settings can move the target folder: a project's could name any folder.
    fn more_caches(&self) -> Vec<PathBuf> {
        let Some(home) = HOME.path() else { return Vec::new() };
        let shared_target = || {
            let settings = files::read_toml(&home, "config.toml").ok()?;
            let target = home.parent()?.join(settings.get("build")?.get("target-dir")?.as_str()?);
            std::fs::create_dir_all(&target).ok().map(|()| target)
        };
        HOME_FILES.iter().map(|name| home.join(name)).chain(shared_target()).collect()
    }

    fn packages(&self, root: &Path) -> Vec<PathBuf> {
        let lock = root
            .ancestors()
            .find_map(|folder| files::read_toml(folder, "Cargo.lock").ok().filter(|lock| !lock.is_empty()))
            .unwrap_or_default();
        let name = |package: &toml::Value| {
            Some(format!("{}-{}", package.get("name")?.as_str()?, package.get("version")?.as_str()?))
        };
        let names: Vec<String> = lock
            .get("package")
            .and_then(toml::Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(name)
            .collect();
        let registries =
            HOME.path().into_iter().flat_map(|home| std::fs::read_dir(home.join("registry/src"))).flatten();
        registries
            .flatten()
            .flat_map(|registry| names.iter().map(move |name| registry.path().join(name)))
            .collect()
    }

    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
        match part {
            Part::Direct => launch::direct(launch),
            Part::Reached | Part::Possible => launch::reached(launch),
        }
    }

    fn listen(&self, runner: &Runner, _: &Invocation, part: Part) -> Listener {
        let names = names::Cargo::new(&runner.root, part == Part::Direct);
        Listener { formats: vec![Box::<read::Cargo>::default()], names: vec![Box::new(names)], source: None }
    }
}

fn sign(line: &str) -> Option<Sign> {
    let problem = line.strip_prefix("error: ")?;
    if problem.starts_with("no test target named") || problem.starts_with("no library targets found") {
        return Some(Sign::NoTests);
    }
    let found =
        pattern!(r"^(?:no such command: `(\S+)`|'cargo-(\S+)' is not installed)").captures(problem)?;
    let name = headline(found.get(1).or(found.get(2))?.as_str(), 60);
    Some(Sign::Missing(format!("`cargo {name}` is not installed. Add it with rustup.")))
}

/// In a member's folder the flag would reach crates outside the root.
fn workspace_flag(root: &Path) -> Result<Option<&'static str>, NotReady> {
    Ok(files::read_toml(root, MANIFEST)?.contains_key("workspace").then_some("--workspace"))
}
