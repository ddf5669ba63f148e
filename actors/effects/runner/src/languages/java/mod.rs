//! Maven and Gradle, through the project's wrapper where it has one.

mod read;

use std::fs;
use std::path::{Path, PathBuf};

use marina_engine::project::check::{Argv, NotReady};

use super::{Claim, Facts, Language, Part, argv};
use crate::Runner;
use crate::languages::planning::relevant::Relation;
use crate::launch::{Cache, Launch};
use crate::output::{Lines, Listener, Reports, Source};
use crate::project::files;
use crate::project::invocation::Invocation;
use crate::unstarted::Unstarted;

const MAVEN: &str = "pom.xml";
const GRADLE_SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
const EXTENSIONS: &[&str] = &["java", "kt", "groovy", "scala"];
/// Selecting a class must not fail in the modules that lack it.
const MAVEN_FLAGS: [&str; 2] = ["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"];
/// Gradle would skip tests that it remembers, and its daemon would outlive the check.
const GRADLE_FLAGS: [&str; 5] =
    ["--rerun-tasks", "--no-build-cache", "--no-daemon", "--console=plain", "--continue"];

const FACTS: Facts = Facts {
    name: "Java",
    extensions: EXTENSIONS,
    manifests: &[MAVEN, "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
    managers: &[(MAVEN, "maven"), ("", "gradle")],
    programs: &[
        ("mvn", "apt install maven"),
        ("gradle", "apt install gradle"),
        ("./mvnw", ""),
        ("./gradlew", ""),
    ],
    runner: || pattern!(r"(^| )(mvn|gradle)w? (.* )?(test|verify|check)( |$)"),
    caches: &[
        Cache { user: "mvn", variable: "", usual: ".m2", part: "" },
        Cache { user: "mvnw", variable: "MAVEN_USER_HOME", usual: ".m2", part: "" },
        Cache { user: "gradle", variable: "GRADLE_USER_HOME", usual: ".gradle", part: "" },
        Cache { user: "gradlew", variable: "GRADLE_USER_HOME", usual: ".gradle", part: "" },
    ],
    sign: read::sign,
    possible_test_names: || pattern!(r"(Test|Tests|TestCase)\.[a-z]+$"),
    test_text: || pattern!(r"@\w*Test\b|\b(junit|testng|kotest|scalatest|munit|spock)\."),
    configuration: || {
        pattern!(
            r"(?x)(^|/)(
                (pom\.xml | (build|settings)\.gradle(\.kts)? | gradle\.properties | mvnw | gradlew | junit-platform\.properties)$
                | \.mvn/ | gradle/wrapper/
            )"
        )
    },
    folders_are_modules: true,
    runs_by_package: true,
    ..Facts::NONE
};

pub(super) struct Java;

impl Language for Java {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        let is_test = |path: String| {
            FACTS.owns(&path) && pattern!("(^|/)(src/[a-zA-Z]*[tT]est|tests?)/").is_match(&path)
        };
        // `files::own` would pass over a package such as com.example.
        let paths = || files::list(root, "", files::MAX_WALK_ENTRIES).into_iter();
        Claim::by_manifest(root, &FACTS, || root.join("src/test").is_dir() || paths().any(is_test))
    }

    fn covers(&self, root: &Path, folder: &str) -> bool {
        let top = folder.split('/').next().unwrap_or(folder);
        let lists_it = files::mentions(root, MAVEN, &format!("<module>{top}"));
        // A Gradle build with settings of its own stands alone.
        lists_it
            || has_subprojects(root) && files::first_present(&root.join(folder), &GRADLE_SETTINGS).is_none()
    }

    fn relation(&self, root: &Path) -> Option<Relation> {
        can_select(root, root.join(MAVEN).is_file()).then_some(Relation::Files { is_test, uses })
    }

    fn test(&self, root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
        let class = |word: &String| {
            let name = word.strip_prefix("-Dtest=").or_else(|| word.strip_prefix("--tests=")).unwrap_or(word);
            if files::has_extension(name, EXTENSIONS) { files::stem_of(name) } else { name }.to_owned()
        };
        let words = arguments.iter().filter(|word| !["--tests", "-q"].contains(&word.as_str()));
        let (flags, classes): (Vec<String>, Vec<String>) =
            words.map(class).partition(|word| word.starts_with('-'));
        let program = |wrapper, plain| if root.join(wrapper).is_file() { wrapper } else { plain };
        if root.join(MAVEN).is_file() {
            let selection = (!classes.is_empty()).then(|| format!("-Dtest={}", classes.join(",")));
            Ok(argv(&[program("./mvnw", "mvn"), "-B", "-q", "test"], selection.into_iter().chain(flags)))
        } else {
            let selection = classes.into_iter().flat_map(|class| ["--tests".to_owned(), class]);
            Ok(argv(&[program("./gradlew", "gradle"), "test", "-q"], selection.chain(flags)))
        }
    }

    fn locate(&self, runner: &Runner, program: &str) -> Option<PathBuf> {
        let wrapper = if program.ends_with('w') { program.to_owned() } else { format!("{program}w") };
        Some(runner.root.join(files::name_of(&wrapper))).filter(|path| path.is_file())
    }

    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
        let runner = launch.runner;
        if let Some(folder) = launch.temporary().filter(|_| part != Part::Possible) {
            launch.add_options("JAVA_TOOL_OPTIONS", &format!("-Djava.io.tmpdir=\"{}\"", folder.display()));
        }
        if part == Part::Reached && uses_gradle(launch.invocation) {
            launch.add_options("GRADLE_OPTS", "-Dorg.gradle.caching=false -Dorg.gradle.daemon=false");
            // Gradle runs a test task again if its output is gone.
            let reports = Reports::known(&runner.root, read::is_report, false);
            for path in reports.stale().filter(|path| path.iter().any(|part| part == "build")) {
                drop(fs::remove_file(path));
            }
        }
        if part != Part::Direct {
            return Ok(());
        }
        let is_maven = launch.invocation.program().contains("mvn");
        narrow(launch, is_maven)?;
        if is_maven {
            launch.add_words(MAVEN_FLAGS);
            // The first also ends well after some crashes, so a verdict must not rest on it.
            let flag = if runner.is_proof() { "-Dmaven.test.failure.ignore=true" } else { "--fail-at-end" };
            launch.add_words([flag]);
        } else {
            launch.add_words(GRADLE_FLAGS);
        }
        // A wrapper that was committed from Windows may not be executable.
        if let Some(wrapper) =
            self.locate(runner, launch.invocation.program()).filter(|path| which::which(path).is_err())
        {
            launch.words.splice(..1, ["sh".to_owned(), runner.seen(&wrapper).to_string_lossy().into_owned()]);
        }
        Ok(())
    }

    fn listen(&self, runner: &Runner, invocation: &Invocation, part: Part) -> Listener {
        let reports =
            || Source::Reports(Reports::known(&runner.root, read::is_report, uses_gradle(invocation)));
        Listener {
            formats: vec![Lines::of(read::summary)],
            names: vec![Box::new(read::Compilation)],
            source: (part != Part::Possible).then(reports),
        }
    }
}

fn uses_gradle(invocation: &Invocation) -> bool {
    invocation.names("gradle") || invocation.names("gradlew")
}

fn has_subprojects(root: &Path) -> bool {
    GRADLE_SETTINGS.iter().any(|name| files::mentions(root, name, "include"))
}

/// Maven's `-Dtest` overrides what a pom includes and excludes. Gradle fails in each subproject where a filter
/// matches nothing.
fn can_select(root: &Path, is_maven: bool) -> bool {
    let chooses = |path: &Path| {
        let text = fs::read_to_string(path).unwrap_or_default();
        let mut plugins = text.split("<plugin>").filter(|plugin| plugin.contains("surefire"));
        text.contains("<surefire.")
            || plugins.any(|plugin| pattern!("<(exclude|include|suiteXml)").is_match(plugin))
    };
    let mut poms = files::walk(root, 4).filter(|entry| entry.file_name() == MAVEN);
    if is_maven { !poms.any(|pom| chooses(pom.path())) } else { !has_subprojects(root) }
}

/// Selects the classes of the wanted tests, in a command that only runs `test`.
fn narrow(launch: &mut Launch<'_>, is_maven: bool) -> Result<(), Unstarted> {
    let root = &launch.runner.root;
    let is_plain = launch.words[1..].iter().filter(|word| !word.starts_with('-')).eq(["test"])
        && !launch.has_flag("-Dtest")
        && !launch.has_flag("--tests");
    if launch.narrowing.is_none() || !is_plain || !can_select(root, is_maven) {
        return Ok(());
    }
    let Some(selection) = launch.selection(EXTENSIONS)? else { return Ok(()) };
    let paths = selection.paths();
    // The tests of a base class, or of a nested one, run under other names.
    let is_simple = |path: &&str| {
        let text = files::read(root, path).unwrap_or_default();
        is_test(path)
            && path.ends_with(".java")
            && !text.contains("@Nested")
            && !text.contains("abstract class")
    };
    let classes: Vec<&str> = paths.iter().map(|path| files::stem_of(path)).collect();
    match () {
        () if !paths.iter().all(is_simple) => {}
        () if is_maven => launch.add_words([format!("-Dtest={}", classes.join(","))]),
        () => launch.add_words(classes.iter().flat_map(|class| ["--tests".to_owned(), format!("*{class}")])),
    }
    Ok(())
}

fn is_test(path: &str) -> bool {
    path.contains("src/test/") && pattern!("^Test|Tests?$|TestCase$").is_match(files::stem_of(path))
}

/// A class in the same package needs no import, so any mention counts.
fn uses(_: &str, text: &str, source: &str) -> bool {
    files::has_word(text, files::stem_of(source))
}
