//! Shell projects that are tested with Bats.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use marina_engine::project::check::{Argv, CaseOutcome, NotReady};

use super::{Claim, Facts, Language, Part, argv, filter_for, javascript};
use crate::Runner;
use crate::launch::Launch;
use crate::output::{BUILD, Listener, Names, Point, Runs, Tap, TestIds};
use crate::project::files;
use crate::project::invocation::Invocation;
use crate::unstarted::Unstarted;

/// Where projects keep Bats itself, as a submodule.
const OWN_COPIES: [&str; 4] = ["test/bats", "tests/bats", "test/libs/bats", "test/libs/bats-core"];

const FACTS: Facts = Facts {
    name: "Bats",
    extensions: &["bats", "bash", "sh"],
    programs: &[("bats", "apt install bats")],
    runner: || pattern!("(^| )bats( |$)"),
    test_names: || pattern!(r"\.bats$|^(tests?|test[_-].*|.*[_-]tests?)\.(ba)?sh$"),
    ..Facts::NONE
};

pub(super) struct Bats;

impl Language for Bats {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        Claim::of(None, test_files(root).next())
    }

    fn test(&self, root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
        let folder = |path: String| path.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned();
        let folders = || test_files(root).map(folder).collect::<BTreeSet<_>>();
        Ok(if arguments.is_empty() { argv(&["bats"], folders()) } else { argv(&["bats"], arguments) })
    }

    fn locate(&self, runner: &Runner, program: &str) -> Option<PathBuf> {
        let mut copies = OWN_COPIES.iter().map(|folder| runner.root.join(folder).join("bin/bats"));
        copies.find(|path| path.is_file()).or_else(|| javascript::installed_program(runner, program))
    }

    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
        let is_plain = part == Part::Direct && !launch.words.iter().any(|word| word.starts_with('-'));
        let selection =
            launch.narrowing.filter(|_| is_plain).and_then(|narrowing| narrowing.of_kind(&["bats"]));
        let Some(selection) = selection else { return Ok(()) };
        let mut paths = named_files(&launch.runner.root, &launch.words);
        paths.retain(|path| selection.paths().contains(path.as_str()));
        if paths.is_empty() {
            return Err(Unstarted::NO_TESTS);
        }
        launch.words.truncate(1);
        let titles: Vec<&str> =
            selection.tests.iter().map(|(_, rest)| rest.trim_start_matches(" > ")).collect();
        // Bats filters by a title as it is written, before the shell has expanded it.
        let is_written = |(path, rest): &(String, String)| {
            self::titles(&launch.runner.root, path).iter().any(|it| rest.ends_with(it))
        };
        if selection.files.is_empty()
            && selection.tests.iter().all(is_written)
            && let Some(filter) = filter_for(titles)
        {
            launch.add_words(["--filter".to_owned(), format!("^{filter}$")]);
        }
        launch.add_words(paths);
        Ok(())
    }

    /// Under another command, Bats's TAP is read as any other is.
    fn listen(&self, runner: &Runner, invocation: &Invocation, part: Part) -> Listener {
        if part != Part::Direct {
            return Listener::default();
        }
        let files = named_files(&runner.root, &invocation.words);
        let tests = files
            .iter()
            .flat_map(|path| titles(&runner.root, path).into_iter().map(move |title| (path.clone(), title)));
        let names = Titles { tests: tests.collect(), next: 0 };
        Listener {
            formats: vec![Box::new(Tap::new(&runner.root, Runs::One))],
            names: vec![Box::new(names)],
            source: None,
        }
    }
}

/// The project's test files, and not those of Bats and its libraries, which projects keep among their own.
fn test_files(root: &Path) -> impl Iterator<Item = String> {
    let is_library = |path: &str| pattern!("/(bats[^/]*|libs?|(test_)?helpers?|support)/").is_match(path);
    files::glance(root)
        .into_iter()
        .filter(move |path| path.ends_with(".bats") && !files::is_aside(path) && !is_library(path))
}

/// The files that a command runs, in its order.
fn named_files(root: &Path, words: &[String]) -> Vec<String> {
    let is_recursive = words.iter().any(|word| word == "-r" || word == "--recursive");
    let within = |named: String| {
        let mut paths = files::list(root, &named, files::MAX_GLANCE_ENTRIES);
        paths.retain(|path| is_recursive || files::folder_of(path) == named);
        if root.join(&named).is_file() { vec![named] } else { paths }
    };
    let named = words.iter().skip(1).filter_map(|word| files::join("", word));
    named.flat_map(within).filter(|path| path.ends_with(".bats")).collect()
}

fn titles(root: &Path, path: &str) -> Vec<String> {
    let text = files::read(root, path).unwrap_or_default();
    let tests = pattern!(r#"(?m)^\s*@test\s+["']?(.*?)["']?\s+\{"#).captures_iter(&text);
    tests.map(|found| found[1].to_owned()).collect()
}

/// TAP names no file. Bats runs tests in the order in which they are written, and that tells.
struct Titles {
    /// Each test's file and title.
    tests: Vec<(String, String)>,
    next: usize,
}

impl Names for Titles {
    fn read(&mut self, line: &str, ids: &mut TestIds) {
        let Some(Point { name, outcome }) = Point::of(line, false) else { return };
        // A locale may sort the files otherwise, so the search goes round.
        let mut places = (self.next..self.tests.len()).chain(0..self.next);
        let place = places.find(|place| self.tests[*place].1 == name).unwrap_or(self.next);
        self.next = (place + 1).min(self.tests.len());
        match self.tests.get(place) {
            _ if name == "bats-gather-tests" => ids.merge(BUILD, CaseOutcome::Unloadable),
            Some((path, _)) => ids.number(&format!("{path} > {name}"), outcome),
            None => ids.number(name, outcome),
        }
    }
}
