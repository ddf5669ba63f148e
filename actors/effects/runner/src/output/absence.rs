//! Tells a check that failed from one that had no runner or no tests.

use marina_engine::check::{Check, CheckKind, Exit, TestCounts};
use marina_engine::text::headline;

use crate::toolchain::Toolchain;

const SHELL_NOT_FOUND: i32 = 127;
/// pytest's code, which unittest took up in Python 3.12.
const PYTHON_NO_TESTS: i32 = 5;
const MAX_NAME_CHARS: usize = 60;

pub(super) struct Absence {
    toolchain: Toolchain,
    is_test: bool,
    /// What a shell could not find, which counts only with the shell's exit code.
    command: Option<String>,
    /// Why the runner cannot start.
    missing: Option<String>,
    /// Test modules that unittest counted as errors because they import pytest.
    modules_needing_pytest: u64,
    found_nothing: bool,
}

impl Absence {
    pub(super) fn new(check: &Check) -> Self {
        let toolchain = Toolchain::of(check.argv.0.first().map_or("", String::as_str));
        let is_test = check.kind == CheckKind::Test;
        Self {
            toolchain,
            is_test,
            command: None,
            missing: None,
            modules_needing_pytest: 0,
            found_nothing: false,
        }
    }

    pub(super) fn read(&mut self, line: &str) {
        if line.contains("not found") {
            let shell = pattern!(
                r"^\S+: (?:(?:line )?[0-9]+: )?(\S+): (?:command )?not found$|command not found: (\S+)$"
            );
            let name = shell.captures(line).and_then(|found| found.get(1).or(found.get(2)));
            self.command = name.map(|name| headline(name.as_str(), MAX_NAME_CHARS)).or(self.command.take());
        }
        let starts = |starts: &[&str]| starts.iter().any(|start| line.trim_start().starts_with(start));
        match self.toolchain {
            Toolchain::Python => {
                if let Some(found) = pattern!(r": No module named (pytest|mypy|pyright|ruff)$").captures(line)
                {
                    self.missing = Some(not_in_python(&found[1]));
                } else if starts(&[
                    "ImportError: Couldn't import Django",
                    "ModuleNotFoundError: No module named 'django'",
                ]) {
                    self.missing = Some(not_in_python("django"));
                }
                self.modules_needing_pytest +=
                    u64::from(line == "ModuleNotFoundError: No module named 'pytest'");
                self.found_nothing |= starts(&["ERROR: file or directory not found: ", "ERROR: not found: "]);
            }
            Toolchain::Cargo => {
                let absent = pattern!(r"^error: (?:no such command: `(\S+)`|'cargo-(\S+)' is not installed)");
                if let Some(name) = absent.captures(line).and_then(|found| found.get(1).or(found.get(2))) {
                    let name = headline(name.as_str(), MAX_NAME_CHARS);
                    self.missing = Some(format!("`cargo {name}` is not installed. Add it with rustup."));
                }
                self.found_nothing |=
                    starts(&["error: no test target named", "error: no library targets found"]);
            }
            Toolchain::Go => self.found_nothing |= line == "no packages to test",
            Toolchain::Node => {
                if starts(&[
                    "npm error Missing script:",
                    "npm ERR! Missing script:",
                    "error: Script not found",
                ]) {
                    self.missing = Some("package.json has no such script. Add it.".to_owned());
                }
                self.found_nothing |= starts(&[
                    "No tests found",
                    "No test files found",
                    "Error: No test files found",
                    "error: 0 test files matching",
                    "The following filters did not match any test files",
                    "✘ Couldn’t find any files to test",
                    "Could not find '",
                    "Error: no test specified",
                ]);
            }
            Toolchain::Java => {
                self.found_nothing |= starts(&["> No tests found for given includes"]);
                if line.contains("JAVA_HOME") && (line.contains("not defined") || line.contains("is not set")) {
                    self.missing = Some("Java was not found. Install a JDK, or set JAVA_HOME.".to_owned());
                } else if pattern!(r"^\[ERROR\] .*(could not be resolved|Could not resolve dependencies)|^ *> Could not resolve all ").is_match(line) {
                    self.missing = Some("The build's dependencies could not be fetched. See its output.".to_owned());
                }
            }
            Toolchain::Other => {}
        }
    }

    /// What a code other than zero means, if not failure. A test that failed outranks any excuse.
    pub(super) fn explain(self, code: i32, counts: Option<TestCounts>) -> Option<Exit> {
        let TestCounts { passed, failed, .. } = counts.unwrap_or_default();
        if self.modules_needing_pytest >= failed.max(1) {
            return Some(Exit::Missing { reason: not_in_python("pytest") });
        }
        if failed > 0 {
            return None;
        }
        if let Some(name) = self.command.filter(|_| code == SHELL_NOT_FOUND) {
            let reason = format!("`{name}` was not found. Install the project's dependencies.");
            return Some(Exit::Missing { reason });
        }
        let found_nothing =
            self.found_nothing || self.toolchain == Toolchain::Python && code == PYTHON_NO_TESTS;
        match self.missing {
            _ if passed > 0 => None,
            Some(reason) => Some(Exit::Missing { reason }),
            None => (self.is_test && found_nothing).then_some(Exit::NoTests(code)),
        }
    }
}

pub(crate) fn not_in_python(module: &str) -> String {
    format!("{module} is not installed. Run `python -m pip install {module}` in the project's environment.")
}
