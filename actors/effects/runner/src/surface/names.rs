//! Files that are wholly tests or wholly check configuration, by their names.

use crate::languages;
use crate::project::{declared, files, javascript};

const TEST_FOLDERS: [&str; 10] = [
    "test",
    "tests",
    "__tests__",
    "spec",
    "testdata",
    "__snapshots__",
    "__mocks__",
    "__fixtures__",
    "snapshots",
    "testFixtures",
];

/// Their data is for tests, but code in them may be a source module of that name.
const DATA_FOLDERS: [&str; 4] = ["fixtures", "golden", "goldens", "e2e"];

/// How surely a path is that of a test.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Unlike,
    /// Only the content can tell.
    Possible,
    Certain,
}

pub(super) fn likeness(path: &str) -> Likeness {
    let (name, own) = (files::name_of(path), languages::facts_of(path));
    let is_module = own.is_some_and(|facts| facts.folders_are_modules);
    let is_nested_script = |depth| depth > 0 && files::has_extension(path, javascript::EXTENSIONS);
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders).split('/');
    let by_folder = folders.enumerate().map(|(depth, folder)| match folder {
        // Its inline tests are told from its source item by item.
        _ if path.ends_with(".rs")
            && (!TEST_FOLDERS.contains(&folder) || ["snapshots", "spec"].contains(&folder)) =>
        {
            Likeness::Unlike
        }
        // Outside a test folder, these two are as likely to be the names of source modules.
        "snapshots" | "spec" if is_module => Likeness::Possible,
        _ if TEST_FOLDERS.contains(&folder) => Likeness::Certain,
        _ if !DATA_FOLDERS.contains(&folder) => Likeness::Unlike,
        _ if is_module || is_nested_script(depth) => Likeness::Possible,
        _ => Likeness::Certain,
    });
    let by_name = match own {
        _ if pattern!(r"\.snap$|\.(test|spec|test-d)\.[^.]+$").is_match(name) => Likeness::Certain,
        Some(facts) if (facts.test_names)().is_match(name) => Likeness::Certain,
        Some(facts) if (facts.possible_test_names)().is_match(name) => Likeness::Possible,
        _ if pattern!(r"^x?t/.*\.t$").is_match(path) => Likeness::Certain,
        _ => Likeness::Unlike,
    };
    by_folder.fold(by_name, Likeness::max)
}

pub(super) fn holds_tests(path: &str, text: &str) -> bool {
    languages::facts_of(path).is_some_and(|facts| (facts.test_text)().is_match(text))
}

pub(super) fn is_configuration(path: &str) -> bool {
    declared::FILE_NAMES.contains(&path)
        || languages::facts().any(|facts| (facts.configuration)().is_match(path))
}
