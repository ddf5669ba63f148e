//! Maven and Gradle print next to nothing, and leave JUnit's XML reports behind.

use marina_engine::project::check::CaseOutcome;

use crate::output::{BUILD, Names, Sign, Tally, TestIds, failed, number, skipped};

pub(super) fn is_report(path: &str) -> bool {
    path.ends_with(".xml")
        && pattern!("(^|/)((surefire|failsafe)-reports|test-results)/(.*/)?TEST-[^/]*$").is_match(path)
        // A build copies the test resources, and reports may be among them.
        && !path.split('/').any(|part| part == "test-classes" || part == "resources")
}

/// Maven's summary for each module, and the one that Gradle prints after a failure.
pub(super) fn summary(tally: &mut Tally, line: &str) {
    let maven = pattern!(
        r"^(?:\[[A-Z]+\] )?Tests run: ([0-9]+), Failures: ([0-9]+), Errors: ([0-9]+), Skipped: ([0-9]+)(?:, Flakes: [0-9]+)?$"
    );
    let gradle = pattern!("^([0-9]+) tests? completed, ([0-9]+) failed()(?:, ([0-9]+) skipped)?$");
    if let Some(found) = maven.captures(line).or_else(|| gradle.captures(line)) {
        let [ran, failures, errors, skips] = [1, 2, 3, 4]
            .map(|group| found.get(group).filter(|it| !it.is_empty()).map_or(0, |it| number(it.as_str())));
        tally.add_of(ran, failed(failures) + failed(errors) + skipped(skips));
    }
}

pub(super) fn sign(line: &str) -> Option<Sign> {
    let missing = |reason: &str| Some(Sign::Missing(reason.to_owned()));
    let unfetched = pattern!(
        r"^\[ERROR\] .*(could not be resolved|Could not resolve dependencies)|^ *> Could not resolve all |^Exception in thread .main. java.net.|^(wget|curl): Failed to fetch"
    );
    if line.trim_start().starts_with("> No tests found for given includes") {
        Some(Sign::NoTests)
    } else if line.contains("JAVA_HOME") && (line.contains("not defined") || line.contains("is not set")) {
        missing("Java was not found. Install a JDK, as with `apt install default-jdk`, or set JAVA_HOME.")
    } else if unfetched.is_match(line) {
        missing("The build's dependencies could not be fetched. See its output.")
    } else {
        None
    }
}

/// The one thing that no report tells.
pub(super) struct Compilation;

impl Names for Compilation {
    fn read(&mut self, line: &str, ids: &mut TestIds) {
        if pattern!(r"^\[ERROR\] COMPILATION ERROR|^Execution failed for task '\S*:compile").is_match(line) {
            ids.merge(BUILD, CaseOutcome::Unloadable);
        }
    }
}
