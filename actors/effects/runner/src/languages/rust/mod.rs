use std::path::Path;

use marina_engine::check::{Argv, NotReady};

use super::{Claim, Language, Planning, Relation, Tool, argv, map_selectors};
use crate::files;

pub(super) struct Rust;

impl Language for Rust {
    fn name(&self) -> &'static str {
        "Rust"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        Claim::by_manifest(root, "Cargo.toml")
    }

    fn package_manager(&self, _: &Path) -> Option<String> {
        Some("cargo".to_owned())
    }

    fn expected(&self, root: &Path) -> Result<Vec<Argv>, NotReady> {
        test(root, &[]).map(|argv| vec![argv])
    }

    fn chain(&self, planning: &mut Planning<'_>) -> Result<(), NotReady> {
        planning.add_tests(self)
    }

    fn relation(&self, _: &Path) -> Option<Relation> {
        None
    }

    fn test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady> {
        test(planning.root(), arguments)
    }

    fn tool(&self, root: &Path, tool: Tool) -> Result<Argv, NotReady> {
        let (verb, targets) = match tool {
            Tool::Typecheck => ("check", Some("--all-targets")),
            Tool::Lint => ("clippy", Some("--all-targets")),
            Tool::Build => ("build", None),
        };
        Ok(argv(&["cargo", verb], workspace_flag(root)?.into_iter().chain(targets)))
    }
}

fn test(root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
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

/// In a member's folder the flag would reach crates outside the root.
fn workspace_flag(root: &Path) -> Result<Option<&'static str>, NotReady> {
    Ok(files::read_toml(root, "Cargo.toml")?.contains_key("workspace").then_some("--workspace"))
}
