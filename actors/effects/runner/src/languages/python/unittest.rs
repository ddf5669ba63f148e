//! Says to unittest what pytest would have understood.
//!
//! Discovery passes silently over folders without `__init__.py` and over `*_test.py`, so it is used
//! only when it reaches every test file. Otherwise the modules are named.

use std::path::Path;

use marina_engine::base::limits::WORDS_PER_COMMAND;
use marina_engine::project::check::{Argv, NotReady};

use crate::languages::{argv, map_selectors};
use crate::project::files::{self, MAX_WALK_ENTRIES};

const START: &[&str] = &["python", "-m", "unittest"];
const DISCOVERY_FLAGS: [&str; 3] = ["-s", "-t", "-p"];

pub(super) fn command(root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
    if arguments.first().is_some_and(|word| word == "discover") {
        return Ok(argv(START, arguments));
    }
    let mut selectors = Vec::new();
    let flags = map_selectors(arguments, &["-k", "-s", "-t", "-p"], |word| {
        selectors.push(word.trim_start_matches("./").trim_end_matches('/').to_owned());
        Vec::new()
    });
    let selection = match selectors.as_slice() {
        [] if flags.iter().any(|flag| DISCOVERY_FLAGS.contains(&flag.as_str())) => {
            vec!["discover".to_owned()]
        }
        [] => everything_in(root, ""),
        [folder] if root.join(folder).is_dir() => {
            everything_in(root, if folder == "." { "" } else { folder })
        }
        _ => selectors
            .iter()
            .flat_map(
                |word| if root.join(word).is_dir() { test_files(root, word) } else { vec![word.clone()] },
            )
            .map(|path| module(root, &path))
            .collect(),
    };
    // With no names left, unittest would run everything.
    if selection.is_empty() {
        return Err(NotReady(format!("No tests were found in {}.", selectors.join(", "))));
    }
    if START.len() + selection.len() + flags.len() > WORDS_PER_COMMAND {
        return Err(NotReady(
            "unittest cannot discover all of these tests. Install pytest, or add __init__.py to their folders."
                .to_owned(),
        ));
    }
    let flags = flags.iter().map(|flag| match flag.as_str() {
        "-x" => "-f",
        "-vv" => "-v",
        other => other,
    });
    Ok(argv(START, selection.iter().map(String::as_str).chain(flags)))
}

pub(super) fn is_test_file(path: &str) -> bool {
    let name = files::name_of(path);
    name.ends_with("_test.py") || name.ends_with(".py") && name.starts_with("test_") || name == "tests.py"
}

/// The first of the selected files, or of all, that has tests which unittest would pass over.
pub(super) fn beyond_reach(root: &Path, arguments: &[String]) -> Option<String> {
    let needs_pytest = |path: &String| {
        let text = files::read(root, path).unwrap_or_default();
        let tests =
            pattern!(r"(?m)^(?:(?:async +)?def +(test\w*)|class +(Test\w*) *(?:\( *(?:object)? *\))? *:)");
        // Older suites have functions of these names, and a class without a base may be mixed into real cases.
        tests.captures_iter(&text).any(|found| match (found.get(1), found.get(2)) {
            (Some(function), _) => !["test_suite", "test_main"].contains(&function.as_str()),
            (_, class) => class
                .is_some_and(|class| files::words(&text).filter(|word| *word == class.as_str()).count() == 1),
        })
    };
    let selectors = arguments.iter().filter(|word| !word.starts_with('-') && !word.contains("::"));
    let is_selected = |path: &String| {
        arguments.iter().all(|word| word.starts_with('-'))
            || selectors
                .clone()
                .filter_map(|word| files::join("", word))
                .any(|folder| files::within(&folder, path).is_some())
    };
    test_files(root, "").into_iter().filter(is_selected).find(needs_pytest)
}

/// Whether pytest, left to its defaults, would pass over tests that unittest finds.
pub(super) fn finds_more(root: &Path) -> bool {
    test_files(root, "").iter().any(|path| {
        let (name, text) = (files::name_of(path), files::read(root, path).unwrap_or_default());
        let is_collected = name.starts_with("test_") || name.ends_with("_test.py");
        text.contains("def load_tests(")
            || !is_collected && text.contains("TestCase") && text.contains("def test")
    })
}

/// `a/b.py::C::d` as `a.b.C.d`. Anything that is not a path stays as it is.
pub(super) fn dotted(selector: &str) -> String {
    let mut parts = selector.trim_start_matches("./").split("::");
    let path = parts.next().unwrap_or_default();
    let module = path.strip_suffix(".py").unwrap_or(path).trim_end_matches('/').replace('/', ".");
    parts.fold(module, |name, part| format!("{name}.{part}"))
}

fn everything_in(root: &Path, folder: &str) -> Vec<String> {
    let paths = test_files(root, folder);
    let all_named = |test: fn(&str) -> bool| paths.iter().all(|path| test(files::name_of(path)));
    let pattern =
        match (all_named(|name| name.starts_with("test")), all_named(|name| name.ends_with("_test.py"))) {
            (true, _) => None,
            (_, true) => Some(["-p", "*_test.py"]),
            _ => return paths.iter().map(|path| module(root, path)).collect(),
        };
    let top = paths.first().and_then(|path| Some(path.split_once('/')?.0)).filter(|_| folder.is_empty());
    let reaches_all = |start: &&str| paths.iter().all(|path| is_discovered(root, start, path));
    let Some(start) = [Some(folder), top].into_iter().flatten().find(reaches_all) else {
        return paths.iter().map(|path| module(root, path)).collect();
    };
    let mut words = vec!["discover"];
    if !start.is_empty() {
        words.extend(["-s", start]);
        // Without this, a package's relative imports fail.
        if is_discovered(root, "", &format!("{start}/test.py")) {
            words.extend(["-t", "."]);
        }
    }
    words.into_iter().chain(pattern.into_iter().flatten()).map(str::to_owned).collect()
}

fn test_files(root: &Path, folder: &str) -> Vec<String> {
    let is_data = |path: &str| {
        files::is_aside(path.strip_prefix(folder).unwrap_or(path)) && !is_discovered(root, folder, path)
    };
    // unittest's own pattern also takes names such as testcalc.py, which elsewhere may be plain source.
    let is_test = |path: &str| {
        let in_test_folder = path.starts_with("tests/") || path.starts_with("test/");
        is_test_file(path)
            || in_test_folder && files::name_of(path).starts_with("test") && path.ends_with(".py")
    };
    let paths = files::list(root, folder, MAX_WALK_ENTRIES).into_iter();
    paths.filter(|path| is_test(path) && !is_data(path)).collect()
}

/// Whether every folder between `start` and the file is a package.
fn is_discovered(root: &Path, start: &str, path: &str) -> bool {
    let mut folders = Path::new(path).ancestors().skip(1).take_while(|folder| *folder != Path::new(start));
    Path::new(path).starts_with(start)
        && folders.all(|folder| root.join(folder).join("__init__.py").is_file())
}

/// `test` and `src` are on the import path when they are not packages. `test.x` would be looked for
/// in the standard library, and `src.x` would load the project a second time.
fn module(root: &Path, selector: &str) -> String {
    let is_import_root = |folder: &&&str| !root.join(folder).join("__init__.py").is_file();
    let inner =
        ["test/", "src/"].iter().filter(is_import_root).find_map(|folder| selector.strip_prefix(folder));
    dotted(inner.unwrap_or(selector))
}
