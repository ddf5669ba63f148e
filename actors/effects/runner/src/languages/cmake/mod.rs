//! CMake's projects, which are built outside their folder and tested with CTest.

mod read;

use std::fs;
use std::path::Path;

use marina_engine::project::check::{Argv, NotReady};
use sha2::{Digest, Sha256};

use super::{Claim, Facts, Language, Part, Planning, any_of, argv, filter_for, is_source};
use crate::Runner;
use crate::launch::{Builds, Launch, Stamps};
use crate::output::{BUILD, Lines, Listener, Sign};
use crate::project::files;
use crate::project::invocation::Invocation;
use crate::unstarted::Unstarted;

const LISTS: &str = "CMakeLists.txt";
const TEST: &[&str] = &["ctest", "--output-on-failure"];

const FACTS: Facts = Facts {
    name: "CMake",
    extensions: &["c", "cc", "cpp", "cxx", "h", "hh", "hpp"],
    manifests: &[LISTS],
    programs: &[("cmake", "apt install cmake"), ("ctest", "apt install cmake")],
    runner: || pattern!("(^| )ctest( |$)"),
    sign,
    test_names: || pattern!(r"^(tests?|test[_-].*|.*[_-](unit)?tests?)\.c[a-z]*$"),
    possible_test_names: || pattern!(r"(?i)(^test.*|^check.*|[^aeno]tests?)\.c[a-z]*$"),
    test_text: || pattern!(r"\bmain\s*\(|\b(TEST|TEST_F|TEST_CASE|START_TEST)\s*\("),
    configuration: || pattern!(r"(^|/)(CTest(Custom|Config)\.cmake(\.in)?|CMakePresets\.json)$"),
    ..Facts::NONE
};

pub(super) struct Cmake;

impl Language for Cmake {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        // Without tests, the lists may be there for another language's build, and not work alone.
        Claim::of(files::first_present(root, FACTS.manifests), has_tests(root).then(|| LISTS.to_owned()))
    }

    fn covers(&self, _: &Path, _: &str) -> bool {
        true
    }

    fn plan_test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady> {
        planning.note("CMake builds the project for CTest, outside its folder".to_owned());
        self.test(planning.root(), arguments)
    }

    fn test(&self, _: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
        let filter = ["-R".to_owned(), any_of(arguments.iter().map(|word| files::stem_of(word)))];
        Ok(argv(TEST, filter.into_iter().filter(|_| !arguments.is_empty())))
    }

    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
        let runner = launch.runner;
        if part == Part::Reached && runner.replica.is_some() {
            forget_borrowed_settings(&runner.root);
        }
        let has_own_build = launch.has_flag("--test-dir")
            || launch.has_flag("--preset")
            || !runner.root.join(LISTS).is_file();
        if part != Part::Direct
            || launch.invocation.program() != "ctest"
            || !launch.invocation.is_test
            || has_own_build
        {
            return Ok(());
        }
        let lists = files::read(&runner.root, LISTS).unwrap_or_default();
        let folder = shell_words::quote(&build_folder(launch, &lists)?).into_owned();
        let switches: String = test_options(&lists).map(|name| format!(" -D{name}=ON")).collect();
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        launch.build_first(format!("cmake -S . -B {folder}{switches} >/dev/null"));
        launch.build_first(format!("cmake --build {folder} --parallel {jobs}"));
        launch.build_first(format!("cd {folder}"));
        // Nothing says which of CTest's tests a file is part of.
        let by_name = launch.narrowing.filter(|it| {
            it.placed(FACTS.extensions).paths().is_empty() && it.files.iter().all(|path| is_source(path))
        });
        if let Some(narrowing) = by_name
            && !launch.has_flag("-R")
            && !narrowing.unplaced.contains(BUILD)
            && let Some(filter) = filter_for(narrowing.unplaced.iter().map(String::as_str))
        {
            launch.add_words(["-R".to_owned(), format!("^{filter}$")]);
        }
        Ok(())
    }

    fn listen(&self, _: &Runner, _: &Invocation, _: Part) -> Listener {
        Listener {
            formats: vec![Lines::of(read::counts)],
            names: vec![Box::new(read::Results)],
            source: None,
        }
    }
}

pub(super) fn has_tests(root: &Path) -> bool {
    let adds_tests = || pattern!(r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest|add_test\s*\()");
    files::read(root, LISTS).is_ok_and(|lists| !lists.is_empty() && adds_tests().is_match(&lists))
}

/// The options that switch a project's ordinary tests on, and not those for a kind, such as `X_NETWORK_TESTS`.
fn test_options(lists: &str) -> impl Iterator<Item = &str> {
    let names = pattern!(r"(?i)\boption\s*\(\s*(\w+)").captures_iter(lists).filter_map(|found| found.get(1));
    let is_switch = pattern!(r"(?i)^(\w*(BUILD|ENABLE|WITH)|[a-z0-9]+)_(UNIT_?)?TEST(S|ING)?$");
    let is_negative = pattern!("(?i)(^|_)(NO|SKIP|DISABLE|WITHOUT)_");
    names.map(|name| name.as_str()).filter(|name| is_switch.is_match(name) && !is_negative.is_match(name))
}

/// The folder to build in, which holds nothing that is out of date.
fn build_folder(launch: &mut Launch<'_>, lists: &str) -> Result<String, Unstarted> {
    let runner = launch.runner;
    if runner.is_contained() {
        return Ok(launch.shared("build"));
    }
    let folder = runner.cache_for("cmake");
    match &runner.replica {
        Some(replica) => launch.hold(Builds::claim(&folder, &replica.top, |_| true, launch.cancel)?),
        None => {
            let sources = || files::walk(&runner.root, usize::MAX).map(|entry| entry.into_path());
            let distrusted = sources().filter(|path| folder.exists() && FACTS.owns(&path.to_string_lossy()));
            Stamps::take(sources()).expose(runner, "cmake", distrusted)?;
        }
    }
    // CMake would keep an option's first default for good.
    let options: String =
        lists.lines().filter(|line| pattern!(r"(?i)option\s*\(|\bCACHE\b").is_match(line)).collect();
    Ok(folder.join(format!("{:.8}", hex::encode(Sha256::digest(options)))).to_string_lossy().into_owned())
}

/// A build folder that a copy borrowed would go on building the live source.
fn forget_borrowed_settings(root: &Path) {
    let own = format!("CMAKE_HOME_DIRECTORY:INTERNAL={}", root.display());
    for entry in files::walk(root, 3).filter(|entry| entry.file_name() == "CMakeCache.txt") {
        if fs::read_to_string(entry.path()).is_ok_and(|text| !text.contains(&own)) {
            let _ = fs::remove_file(entry.path())
                .and_then(|()| fs::remove_dir_all(entry.path().with_file_name("CMakeFiles")));
        }
    }
}

fn sign(line: &str) -> Option<Sign> {
    if pattern!("No CMAKE_[A-Z]+_COMPILER could be found|unable to find a build program").is_match(line) {
        return Some(Sign::Missing(
            "CMake found no build tools. Install them, as with `apt install build-essential`.".to_owned(),
        ));
    }
    (line == "No tests were found!!!").then_some(Sign::NoTests)
}
