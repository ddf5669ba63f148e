//! PHP's projects, with PHPUnit or with Pest, which stands on it.

use std::path::{Path, PathBuf};

use marina_engine::project::check::{Argv, NotReady};

use super::{Claim, Facts, Language, Part, argv, filter_for};
use crate::Runner;
use crate::launch::Launch;
use crate::narrowing::{Narrowing, own_name};
use crate::output::{Lines, Listener, Sign, Source, Tally, failed, number, passed, skipped};
use crate::project::files;
use crate::project::invocation::Invocation;
use crate::unstarted::Unstarted;

const SETTINGS: [&str; 3] = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];
const REPORT: &str = "phpunit-report.xml";

const FACTS: Facts = Facts {
    name: "PHP",
    extensions: &["php"],
    manifests: &["composer.json", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"],
    managers: &[("composer.json", "composer")],
    programs: &[
        ("php", "apt install php-cli"),
        ("composer", "apt install composer"),
        ("phpunit", "composer install"),
        ("vendor/bin/phpunit", "composer install"),
        ("./vendor/bin/phpunit", "composer install"),
        ("pest", "composer install"),
    ],
    runner: || pattern!("(^| )(phpunit|pest)( |$)"),
    sign,
    possible_test_names: || pattern!(r"Test(Case)?\.php$"),
    test_text: || pattern!(r"extends\s+\S*TestCase|function test"),
    configuration: || pattern!(r"(^|/)phpunit(\.dist)?\.xml(\.dist)?$"),
    ..Facts::NONE
};

pub(super) struct Php;

impl Language for Php {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        let manifest = files::first_present(root, FACTS.manifests);
        let settings = files::first_present(root, &SETTINGS).map(str::to_owned);
        Claim::of(manifest, settings.or_else(|| first_test(root)))
    }

    fn test(&self, root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
        let program =
            if files::mentions(root, "composer.json", "\"pestphp/pest\"") { "pest" } else { "phpunit" };
        // Without settings it has to be told where the tests are.
        let needs_folder = arguments.is_empty() && files::first_present(root, &SETTINGS).is_none();
        let folder = first_test(root)
            .filter(|_| needs_folder)
            .and_then(|path| path.split('/').next().map(str::to_owned));
        Ok(argv(&[program], arguments.iter().cloned().chain(folder)))
    }

    fn locate(&self, runner: &Runner, program: &str) -> Option<PathBuf> {
        Some(runner.root.join("vendor/bin").join(files::name_of(program))).filter(|path| path.is_file())
    }

    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
        let programs = launch.runner.root.join("vendor/bin");
        if programs.is_dir() {
            launch.add_programs(&programs);
        }
        if part != Part::Direct || !is_runner(launch.invocation) {
            return Ok(());
        }
        let may_filter = launch.invocation.program().ends_with("phpunit") && !launch.has_flag("--filter");
        let selection = if may_filter { launch.selection(FACTS.extensions)? } else { None };
        // Its record of results would be a new file in the project.
        let mut flags = vec!["--do-not-cache-result".to_owned()];
        if !launch.has_flag("--log-junit") {
            flags.push(format!("--log-junit={}", launch.shared(REPORT)));
        }
        if let Some(filter) = selection.and_then(|it| filter(&launch.runner.root, &it)) {
            flags.push(format!("--filter={filter}"));
        }
        launch.words.splice(1..1, flags);
        Ok(())
    }

    fn listen(&self, _: &Runner, _: &Invocation, _: Part) -> Listener {
        Listener { formats: vec![Lines::of(summary)], names: Vec::new(), source: Some(Source::Junit(REPORT)) }
    }
}

fn is_runner(invocation: &Invocation) -> bool {
    invocation.is_test && ["phpunit", "pest"].contains(&files::name_of(invocation.program()))
}

fn first_test(root: &Path) -> Option<String> {
    files::glance(root).into_iter().find(|path| path.ends_with("Test.php") && !files::is_aside(path))
}

/// `None` if a wanted file has tests that run under another class's name, or the filter would be too long.
fn filter(root: &Path, selection: &Narrowing) -> Option<String> {
    let mut starts = Vec::new();
    let tests = selection.tests.iter().map(|(path, rest)| (path, own_name(rest)));
    for (path, test) in selection.files.iter().map(|path| (path, "")).chain(tests) {
        let text = files::read(root, path).ok()?;
        let class = pattern!(r"(?m)^\s*(?:final\s+)?class\s+(\w+)").captures(&text)?;
        starts.push(format!("{}::{test}", &class[1]));
    }
    Some(format!(r"/\b{}\b/", filter_for(starts.iter().map(String::as_str))?))
}

fn summary(counts: &mut Tally, line: &str) {
    if let Some(found) = pattern!(r"^OK \(([0-9]+) tests?, [0-9]+ assertions?\)$").captures(line) {
        counts.add(passed(number(&found[1])));
    } else if let Some(found) = pattern!("^Tests: ([0-9]+), Assertions: [0-9]+(.*)$").captures(line) {
        let others = pattern!(", (Errors|Failures|Skipped|Incomplete): ([0-9]+)").captures_iter(&found[2]);
        let others = others.map(
            |it| if ["Errors", "Failures"].contains(&&it[1]) { failed } else { skipped }(number(&it[2])),
        );
        counts.add_of(number(&found[1]), others.fold(passed(0), |sum, more| sum + more));
    } else if line == "No tests executed!" {
        counts.add(passed(0));
    }
}

fn sign(line: &str) -> Option<Sign> {
    if line.contains("vendor/autoload.php") && pattern!("(?i)cannot open|failed opening").is_match(line) {
        return Some(Sign::Missing(
            "The packages in composer.json are not installed. Run `composer install`.".to_owned(),
        ));
    }
    (line == "No tests executed!").then_some(Sign::NoTests)
}
