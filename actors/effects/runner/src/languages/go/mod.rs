use std::path::Path;

use marina_engine::check::{Argv, NotReady};

use super::{Claim, Language, Planning, Relation, Tool, argv, map_selectors};

const TEST: &[&str] = &["go", "test", "-v", "-count=1"];
const EVERY_PACKAGE: &str = "./...";

pub(super) struct Go;

impl Language for Go {
    fn name(&self) -> &'static str {
        "Go"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        Claim::by_manifest(root, "go.mod")
    }

    fn package_manager(&self, _: &Path) -> Option<String> {
        Some("go".to_owned())
    }

    fn expected(&self, _: &Path) -> Result<Vec<Argv>, NotReady> {
        Ok(vec![argv(TEST, [EVERY_PACKAGE])])
    }

    fn chain(&self, planning: &mut Planning<'_>) -> Result<(), NotReady> {
        planning.add_tests(self)
    }

    fn relation(&self, _: &Path) -> Option<Relation> {
        Some(Relation::Folders)
    }

    fn test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady> {
        let mut every_package = Some(EVERY_PACKAGE.to_owned());
        let arguments = map_selectors(arguments, &["-run", "-count"], |word| {
            every_package = None;
            vec![package(planning.root(), word)]
        });
        Ok(argv(TEST, arguments.into_iter().chain(every_package)))
    }

    fn tool(&self, _: &Path, tool: Tool) -> Result<Argv, NotReady> {
        let verb = match tool {
            Tool::Typecheck | Tool::Build => "build",
            Tool::Lint => "vet",
        };
        Ok(Argv::of(&["go", verb, EVERY_PACKAGE]))
    }
}

/// A file does not compile without its package, and a folder without `./` would name a download.
fn package(root: &Path, word: &str) -> String {
    let folder =
        if word.ends_with(".go") { word.rsplit_once('/').map_or(".", |(folder, _)| folder) } else { word };
    if !folder.starts_with(['.', '/']) && root.join(folder.trim_end_matches("/...")).is_dir() {
        format!("./{folder}")
    } else {
        folder.to_owned()
    }
}
