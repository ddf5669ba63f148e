use std::path::Path;

use marina_engine::check::{Argv, NotReady};

use super::relevant::{self, Relation};
use super::{Claim, Language, Planning, Tool, argv};
use crate::files;

const MAVEN: &str = "pom.xml";
const MARKERS: &[&str] =
    &[MAVEN, "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
const EXTENSIONS: &[&str] = &["java", "kt", "groovy", "scala"];

pub(super) struct Java;

impl Language for Java {
    fn name(&self) -> &'static str {
        "Java"
    }

    fn extensions(&self) -> &'static [&'static str] {
        EXTENSIONS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        Claim::by_manifest(root, files::first_present(root, MARKERS)?)
    }

    fn package_manager(&self, root: &Path) -> Option<String> {
        Some(if root.join(MAVEN).is_file() { "maven" } else { "gradle" }.to_owned())
    }

    fn expected(&self, root: &Path) -> Result<Vec<Argv>, NotReady> {
        Ok(vec![test(root, &[])])
    }

    fn chain(&self, planning: &mut Planning<'_>) -> Result<(), NotReady> {
        planning.add_tests(self)
    }

    fn test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady> {
        Ok(test(planning.root(), arguments))
    }

    fn tool(&self, _: &Path, _: Tool) -> Result<Argv, NotReady> {
        Err(NotReady("A Java project has only its tests, which compile it too. Run `code test`.".to_owned()))
    }

    fn relation(&self, root: &Path) -> Option<Relation> {
        // Gradle fails in each subproject where a filter matches nothing.
        let has_subprojects = !root.join(MAVEN).is_file()
            && ["settings.gradle", "settings.gradle.kts"]
                .iter()
                .any(|name| files::mentions(root, name, "include"));
        (!has_subprojects).then_some(Relation::Files { is_test, uses })
    }
}

fn test(root: &Path, arguments: &[String]) -> Argv {
    let class = |word: &String| {
        let name = word.strip_prefix("-Dtest=").or_else(|| word.strip_prefix("--tests=")).unwrap_or(word);
        if files::has_extension(name, EXTENSIONS) { files::stem_of(name) } else { name }.to_owned()
    };
    let words = arguments.iter().filter(|word| !["--tests", "-q"].contains(&word.as_str()));
    let (flags, classes): (Vec<String>, Vec<String>) =
        words.map(class).partition(|word| word.starts_with('-'));
    if root.join(MAVEN).is_file() {
        let selection = (!classes.is_empty()).then(|| format!("-Dtest={}", classes.join(",")));
        argv(&["mvn", "-B", "-q", "test"], selection.into_iter().chain(flags))
    } else {
        let selection = classes.into_iter().flat_map(|class| ["--tests".to_owned(), class]);
        argv(&["gradle", "test", "-q"], selection.chain(flags))
    }
}

fn is_test(path: &str) -> bool {
    path.contains("src/test/") && pattern!("^Test|Tests?$|TestCase$").is_match(files::stem_of(path))
}

/// A class in the same package needs no import, so any mention counts.
fn uses(_: &str, text: &str, source: &str) -> bool {
    relevant::words(text).any(|word| word == files::stem_of(source))
}
