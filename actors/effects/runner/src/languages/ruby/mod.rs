//! Ruby's projects: RSpec, and Minitest or Test::Unit through Rake.

use std::path::Path;

use marina_engine::project::check::{Argv, NotReady};

use super::{Claim, Facts, Language, Part, Planning, argv, is_compiled};
use crate::Runner;
use crate::launch::Launch;
use crate::output::{Extent, Lines, Listener, Sign, Source, Tally, number, tally};
use crate::project::files;
use crate::project::invocation::Invocation;
use crate::unstarted::Unstarted;

const REPORTER: (&str, &str) = ("marina_report.rb", include_str!("injected/marina_report.rb"));
/// Loads the files that follow it, as Rake's test task does.
const LOAD_ALL: [&str; 5] = [
    "ruby",
    "-Ilib",
    "-Itest",
    "-e",
    "ARGV.shift(ARGV.size).flat_map { |a| Dir[a].sort }.each { |f| require \"./#{f}\" }",
];

const FACTS: Facts = Facts {
    name: "Ruby",
    extensions: &["rb"],
    manifests: &["Gemfile", "Rakefile", ".rspec"],
    managers: &[("Gemfile", "bundler")],
    programs: &[
        ("ruby", "apt install ruby"),
        ("bundle", "gem install bundler"),
        ("rake", "gem install rake"),
        ("rspec", "gem install rspec"),
    ],
    runner: || pattern!("(^| )(rspec|rake_test_loader|ruby -Ilib -Itest)( |$)"),
    sign,
    test_names: || pattern!(r"^test_.*\.rb$|_(test|spec)\.rb$"),
    test_text: || pattern!(r"(?m)^\s*(def test_|(RSpec\.)?describe\b)"),
    configuration: || pattern!(r"(^|/)(Rakefile|\.rspec|\.simplecov)$"),
    ..Facts::NONE
};

pub(super) struct Ruby;

impl Language for Ruby {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        let manifest = files::first_present(root, FACTS.manifests);
        let by_task = || has_test_task(root).then(|| "Rakefile".to_owned());
        let tests = first_spec(root).or_else(|| first_test(root, manifest.is_some())).or_else(by_task);
        Claim::of(manifest, tests)
    }

    fn expected(&self, root: &Path) -> Result<Vec<Argv>, NotReady> {
        let has_both = first_spec(root).is_some() && first_test(root, true).is_some();
        let last = self.test(root, &[])?;
        Ok(if has_both { vec![bundled(root, unit_tests(root, &[])), last] } else { vec![last] })
    }

    fn before_tests(&self, planning: &mut Planning<'_>) -> Result<bool, NotReady> {
        let root = planning.root();
        if planning.changed.iter().any(|path| path.starts_with("ext/") && is_compiled(path)) {
            planning.add_build(bundled(root, Argv::of(&["rake", "compile"])))?;
        }
        // A project may have unit tests beside its specs.
        if let [unit_tests, _] = self.expected(root)?.as_slice() {
            planning.add(unit_tests.clone())?;
        }
        Ok(true)
    }

    fn test(&self, root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
        let is_spec = first_spec(root).is_some() && !arguments.iter().any(|word| word.starts_with("test"));
        Ok(bundled(root, if is_spec { argv(&["rspec"], arguments) } else { unit_tests(root, arguments) }))
    }

    fn launch(&self, launch: &mut Launch<'_>, _: Part) -> Result<(), Unstarted> {
        if !launch.invocation.is_test {
            return Ok(());
        }
        // RUBYOPT has no quoting. The whole path is better where it can be given, as a script may set RUBYLIB anew.
        let mut path = launch.shared(REPORTER.0);
        if path.contains(char::is_whitespace) {
            launch.add_folders("RUBYLIB", vec![launch.runner.seen_scratch(launch.scratch)]);
            REPORTER.0.clone_into(&mut path);
        }
        launch.add_options("RUBYOPT", &format!("-r{path}"));
        launch.inject(&[REPORTER])
    }

    fn listen(&self, _: &Runner, _: &Invocation, _: Part) -> Listener {
        let source =
            Source::Injected { name: "ruby-report", extent: Extent::Partial, numbers_duplicates: true };
        Listener { formats: vec![Lines::of(summary)], names: Vec::new(), source: Some(source) }
    }
}

fn unit_tests(root: &Path, arguments: &[String]) -> Argv {
    let within = |folder: &str| format!("{}/**/{{test_*,*_test}}.rb", folder.trim_end_matches('/'));
    match arguments {
        [] if has_test_task(root) => Argv::of(&["rake", "test"]),
        [] => argv(&LOAD_ALL, [within("{test,tests}")]),
        _ => argv(
            &LOAD_ALL,
            arguments.iter().map(|word| if root.join(word).is_dir() { within(word) } else { word.clone() }),
        ),
    }
}

/// Bundler writes the lockfile when it installs. Without one, the machine's gems are all that there is.
fn bundled(root: &Path, command: Argv) -> Argv {
    if root.join("Gemfile.lock").is_file() { argv(&["bundle", "exec"], command.0) } else { command }
}

fn has_test_task(root: &Path) -> bool {
    let task = pattern!(
        r#"TestTask\.(new|create)(\s*(do|\{|\n|$)|[ (]+[:"']?test\b)|task[ (]+[:"']?test\b|application\.load_tasks"#
    );
    task.is_match(&files::read(root, "Rakefile").unwrap_or_default())
}

/// Minitest has specs too, which only a test task runs.
fn first_spec(root: &Path) -> Option<String> {
    let first = files::list(root, "spec", files::MAX_GLANCE_ENTRIES)
        .into_iter()
        .find(|path| path.ends_with("_spec.rb"))?;
    let is_minitest =
        [first.as_str(), "spec/spec_helper.rb"].iter().any(|path| files::mentions(root, path, "minitest/"));
    Some(first).filter(|_| !is_minitest)
}

/// Without a manifest, a file further down may have come with another language's test library.
fn first_test(root: &Path, has_manifest: bool) -> Option<String> {
    let is_test = |path: &String| {
        (FACTS.test_names)().is_match(files::name_of(path)) && !path.ends_with("test_helper.rb")
    };
    let is_placed = |path: &String| path.contains('/') && (has_manifest || path.matches('/').count() == 1);
    files::glance(root).into_iter().find(|path| is_placed(path) && is_test(path))
}

/// Reads the last line of Minitest, Test::Unit and RSpec.
fn summary(counts: &mut Tally, line: &str) {
    let summary =
        pattern!("^([0-9]+) (?:(?:runs|tests), [0-9]+ assertions|examples?), ([0-9]+ failures?.*)$");
    if let Some(found) = summary.captures(line) {
        counts.add_of(number(&found[1]), tally(&found[2]));
    }
}

fn sign(line: &str) -> Option<Sign> {
    const MISSING: [(&str, &str); 6] = [
        ("Run `bundle install` to install", NO_GEMS),
        ("(Bundler::GemNotFound)", NO_GEMS),
        (
            "cannot load such file -- rake/extensiontask",
            "rake-compiler is not installed. Run `gem install rake-compiler`.",
        ),
        (
            "can't find header files for ruby",
            "Ruby's headers are not installed. Install them, as with `apt install ruby-dev`.",
        ),
        (
            "You have to install development tools first",
            "There is no compiler. Install one, as with `apt install build-essential`.",
        ),
        (
            "Don't know how to build task 'compile'",
            "The extension cannot be rebuilt: the Rakefile has no `compile` task. Name the check in marina.toml.",
        ),
    ];
    const NO_GEMS: &str = "The gems in the Gemfile are not installed. Run `bundle install`.";
    let (_, reason) = MISSING.into_iter().find(|(words, _)| line.contains(words))?;
    Some(Sign::Missing(reason.to_owned()))
}
