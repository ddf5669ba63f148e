//! Go modules and workspaces.

mod modules;
mod names;
mod read;

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use marina_engine::project::check::{Argv, NotReady};

use self::modules::Modules;
use super::{Claim, Facts, Language, Part, Relation, Tool, argv, filter_for, map_selectors};
use crate::Runner;
use crate::launch::{Cache, Launch};
use crate::narrowing::{Narrowing, own_name};
use crate::output::{Listener, Sign};
use crate::project::files;
use crate::project::invocation::Invocation;
use crate::unstarted::Unstarted;

const TEST: &[&str] = &["go", "test", "-v", "-count=1"];
const TEST_ENDING: &str = "_test.go";

const FACTS: Facts = Facts {
    name: "Go",
    extensions: &["go"],
    manifests: &["go.work", "go.mod"],
    managers: &[("", "go")],
    programs: &[("go", "apt install golang-go")],
    runner: || pattern!("(^| )go test( |$)"),
    caches: &[
        Cache { user: "go", variable: "GOPATH", usual: "go", part: "pkg" },
        Cache { user: "go", variable: "GOMODCACHE", usual: "", part: "" },
        Cache { user: "go", variable: "GOCACHE", usual: "", part: "" },
    ],
    sign,
    test_names: || pattern!(r"_test\.go$"),
    configuration: || pattern!(r"(^|/)go\.work$"),
    markers: || pattern!(r"(^|/)go\.mod$"),
    folders_are_modules: true,
    runs_by_package: true,
    ..Facts::NONE
};

fn sign(line: &str) -> Option<Sign> {
    if pattern!("^go.*: -race requires cgo|^cgo: C compiler .* not found").is_match(line) {
        return Some(Sign::Missing(
            "These tests need cgo, and so a C compiler. Run `apt install gcc`.".to_owned(),
        ));
    }
    (line == "no packages to test").then_some(Sign::NoTests)
}

pub(super) struct Go;

impl Language for Go {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        let has_tests = |folder: &String| {
            files::own(&root.join(folder), &["go.mod"]).any(|path| path.ends_with(TEST_ENDING))
        };
        Claim::by_manifest(root, &FACTS, || modules::folders(root).iter().any(has_tests))
    }

    fn covers(&self, root: &Path, folder: &str) -> bool {
        modules::folders(root).iter().any(|module| module == folder)
    }

    fn relation(&self, _: &Path) -> Option<Relation> {
        Some(Relation::Folders(TEST_ENDING))
    }

    fn test(&self, root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
        let mut every_package = every_package(root);
        let arguments = map_selectors(arguments, &["-run", "-count"], |word| {
            every_package.clear();
            vec![package(root, word)]
        });
        Ok(argv(TEST, arguments.into_iter().chain(every_package)))
    }

    fn tool(&self, root: &Path, tool: Tool) -> Result<Argv, NotReady> {
        let verb = match tool {
            Tool::Typecheck | Tool::Build => "build",
            Tool::Lint => "vet",
        };
        Ok(argv(&["go", verb], every_package(root)))
    }

    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
        let runner = launch.runner;
        if part == Part::Direct
            && !runner.is_contained()
            && env::var_os("GOWORK").is_none_or(|value| value != "off")
        {
            // Go refuses a module that the workspace above it does not use, and what lies above a copy is an accident.
            let uses =
                |folder: &&Path| modules::folders(folder).iter().any(|it| folder.join(it) == runner.root);
            let work = runner.folders_upward().find(|folder| folder.join("go.work").is_file());
            let work = work.filter(|folder| {
                !runner.root.join("go.mod").is_file() || **folder == runner.root || uses(folder)
            });
            launch.set("GOWORK", work.map_or("off".into(), |folder| folder.join("go.work")));
        }
        let selection = launch.narrowing.and_then(|narrowing| narrowing.of_kind(FACTS.extensions));
        let filter = selection.as_ref().and_then(|selection| filter(&runner.root, selection));
        // Without -v there are no counts, and without -count a remembered pass is replayed.
        match launch.words.split_at_checked(2).filter(|(start, _)| part == Part::Direct && start[1] == "test")
        {
            Some((_, rest)) => {
                let kept = rest.iter().filter(|word| *word != "-failfast").cloned();
                let rest = kept
                    .flat_map(|word| packages(&runner.root, word, selection.as_ref()))
                    .collect::<Vec<_>>();
                if selection.is_some()
                    && launch.words.iter().any(|word| word.ends_with("..."))
                    && !rest.iter().any(|word| word.starts_with('.'))
                {
                    return Err(Unstarted::NO_TESTS);
                }
                // A later -run, which is the command's own, takes its place.
                launch.words =
                    argv(TEST, filter.map(|filter| format!("-run={filter}")).into_iter().chain(rest)).0;
            }
            None if launch.invocation.is_test => {
                let filter =
                    filter.filter(|_| part == Part::Reached).map(|filter| format!(" -test.run={filter}"));
                launch.add_options(
                    "GOFLAGS",
                    &format!("-test.v=true -test.count=1{}", filter.unwrap_or_default()),
                );
            }
            None => {}
        }
        Ok(())
    }

    fn listen(&self, runner: &Runner, invocation: &Invocation, _: Part) -> Listener {
        let folders =
            invocation.commands.iter().filter_map(|command| files::within(&runner.folder, &command.folder));
        let names = names::Go::new(Modules::of(&runner.root, folders.collect()));
        Listener { formats: vec![Box::<read::Go>::default()], names: vec![Box::new(names)], source: None }
    }
}

fn every_package(root: &Path) -> Vec<String> {
    let pattern =
        |folder: String| if folder.is_empty() { "./...".to_owned() } else { format!("./{folder}/...") };
    modules::folders(root).into_iter().map(pattern).collect()
}

/// The packages with wanted tests among those that a pattern such as `./...` takes in. Any other word stays.
fn packages(root: &Path, word: String, selection: Option<&Narrowing>) -> Vec<String> {
    let top =
        word.strip_suffix("/...").filter(|top| top.starts_with('.')).and_then(|top| files::join("", top));
    let (Some(top), Some(selection)) = (top, selection) else { return vec![word] };
    let package = |path: &str| {
        let inner = files::folder_of(files::within(&top, path)?);
        let mut above = files::folders_above(path).take_while(|folder| *folder != top);
        let is_left_out = pattern!(r"(^|/)([._]|(testdata|vendor)(/|$))").is_match(inner)
            || above.any(|folder| root.join(folder).join("go.mod").is_file());
        // Only a pattern passes over a package that build constraints leave empty.
        let ending = if files::mentions(root, path, "//go:build") { "/..." } else { "" };
        let folder = format!("./{}", files::folder_of(path));
        (path.ends_with(TEST_ENDING) && !is_left_out)
            .then(|| format!("{}{ending}", folder.trim_end_matches('/')))
    };
    selection.paths().into_iter().filter_map(package).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The pattern for `-run`. `None` if it is too long, or a wanted file has tests that run under a suite's name.
fn filter(root: &Path, selection: &Narrowing) -> Option<String> {
    let mut names: BTreeSet<String> =
        selection.tests.iter().map(|(_, rest)| own_name(rest).to_owned()).collect();
    for path in selection.files.iter().filter(|path| path.ends_with(TEST_ENDING)) {
        let text =
            files::read(root, path).ok().filter(|text| !pattern!(r"(?m)^func \(.*\) Test").is_match(text))?;
        let own = modules::tests_in(&text);
        if own.is_empty() {
            return None;
        }
        names.extend(own);
    }
    Some(format!("^{}$", filter_for(names.iter().map(String::as_str))?))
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
