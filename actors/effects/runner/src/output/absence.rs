//! Tells a check that failed from one that had no runner, no tests, or not the environment that it needs.

use marina_engine::base::text::headline;
use marina_engine::project::check::{Exit, TestCounts};

use crate::project::files;

const SHELL_NOT_FOUND: i32 = 127;
const MAX_NAME_CHARS: usize = 60;

/// What a line of a toolchain's output says about why the command will not succeed.
pub(crate) enum Sign {
    /// The runner cannot start, for this reason.
    Missing(String),
    /// One test was counted as a failure, for this reason.
    MissingForTest(String),
    NoTests,
    /// There were no tests, if the command ends with this code.
    NoTestsIf(i32),
}

pub(crate) struct Absence {
    pub(crate) signs: Vec<fn(&str) -> Option<Sign>>,
    /// Says that a program was not found, and how to get it.
    pub(crate) advise: fn(&str) -> String,
    /// The variables that Marina has and that the command did not get.
    pub(crate) withheld: Vec<String>,
    pub(crate) is_test: bool,
    /// Only a part of the suite runs, so its coverage means nothing.
    pub(crate) is_partial: bool,
    pub(crate) seen: Seen,
}

#[derive(Default)]
pub(crate) struct Seen {
    /// What a shell could not find, which counts only with the shell's exit code.
    command: Option<String>,
    /// Make ends with a code of its own, and prints the shell's.
    make_saw_not_found: bool,
    missing: Option<String>,
    excused_tests: Option<(u64, String)>,
    no_tests: bool,
    no_tests_code: Option<i32>,
    low_coverage: bool,
    /// A withheld variable, and whether the line that named it reads as a complaint about it.
    variable: Option<(String, bool)>,
}

impl Absence {
    pub(super) fn read(&mut self, line: &str) {
        let seen = &mut self.seen;
        if line.contains("not found") || line.contains("No such file") {
            let shell = pattern!(
                r"^\S+: (?:(?:line )?[0-9]+: )?(\S+): (?:command )?not found$|command not found: (\S+)$|^(?:\S*make\S*|\S*env): ['‘]?([^\s'’]+)['’]?: No such file or directory$"
            );
            let name = shell.captures(line).and_then(|found| found.iter().skip(1).flatten().next());
            // A program of the project's own that is not there is a failure of the project's.
            let is_tool = |name: &&str| {
                !name.contains('/') || pattern!("^/|node_modules/|venv/|vendor/").is_match(name)
            };
            let name = name.map(|name| name.as_str()).filter(is_tool);
            seen.command = name.map(|name| headline(name, MAX_NAME_CHARS)).or(seen.command.take());
        }
        seen.make_saw_not_found |= line.contains("make") && line.ends_with("] Error 127");
        seen.low_coverage |= self.is_partial && is_about_coverage(line);
        for sign in self.signs.iter().filter_map(|sign| sign(line)) {
            match sign {
                Sign::Missing(reason) => seen.missing = Some(reason),
                Sign::MissingForTest(reason) => seen.excused_tests.get_or_insert((0, reason)).0 += 1,
                Sign::NoTests => seen.no_tests = true,
                Sign::NoTestsIf(code) => seen.no_tests_code = Some(code),
            }
        }
        let is_named = |name: &&String| files::has_word(line, name);
        if let Some(name) =
            self.withheld.iter().find(is_named).filter(|_| !matches!(seen.variable, Some((_, true))))
        {
            seen.variable = Some((name.clone(), complains_of_variable(line)));
        }
    }

    /// What a code other than zero means. A test that failed outranks any excuse but a withheld variable.
    pub(super) fn explain(self, code: i32, counts: Option<TestCounts>, remarks: &mut Vec<String>) -> Exit {
        let (TestCounts { passed, failed, .. }, seen) = (counts.unwrap_or_default(), self.seen);
        if let Some((name, is_cause)) = seen.variable {
            let reason = withheld(&name);
            if is_cause {
                return Exit::Missing { reason };
            }
            remarks.push(reason);
        }
        if let Some((_, reason)) = seen.excused_tests.filter(|(excused, _)| *excused >= failed) {
            return Exit::Missing { reason };
        }
        if failed > 0 {
            return Exit::Code(code);
        }
        if let Some(name) = seen.command.filter(|_| code == SHELL_NOT_FOUND || seen.make_saw_not_found) {
            return Exit::Missing { reason: (self.advise)(&name) };
        }
        if seen.low_coverage && counts.is_some() {
            remarks.push("a coverage threshold applies only to the whole suite on its own source".to_owned());
            return Exit::Code(0);
        }
        match seen.missing {
            _ if passed > 0 => Exit::Code(code),
            Some(reason) => Exit::Missing { reason },
            None if self.is_test && (seen.no_tests || seen.no_tests_code == Some(code)) => {
                Exit::NoTests(code)
            }
            None => Exit::Code(code),
        }
    }
}

pub(crate) fn withheld(name: &str) -> String {
    format!(
        "{name} was withheld from the checks, as every credential is. If they need it, their owner can set \
         MARINA_CODE_PASS_ENV={name}; a model provider's key is never passed."
    )
}

/// Whether `line` says that coverage is too low, as pytest-cov, coverage.py, Jest, Vitest, c8, nyc, Node, SimpleCov and
/// JaCoCo put it.
fn is_about_coverage(line: &str) -> bool {
    let complaint = pattern!(
        r"(?x) ^FAIL\ Required\ test\ coverage | Coverage\ failure: | ^Jest:\ .*(threshold|Coverage\ data)
        | [Cc]overage.*does\ not\ meet.*threshold | is\ below\ the\ expected\ minimum\ coverage
        | Coverage\ checks\ have\ not\ been\ met"
    );
    complaint.is_match(line)
}

fn complains_of_variable(line: &str) -> bool {
    let complaint = pattern!(
        r"(?xi-u) KeyError | ImproperlyConfigured | UndefinedValue | NotPresent | unbound\ variable | \b(
            not\ (set|found|defined|present|configured|provided) | unset | missing | required | undefined | empty
            | must\ be\ (set|defined|provided) | set\ the
        )\b"
    );
    complaint.is_match(line)
}
