//! What is plain data about a language.

use regex::Regex;

use crate::launch::Cache;
use crate::output::Sign;
use crate::project::files;
use crate::project::invocation::Command;

/// Compiled on first use.
pub(crate) type Pattern = fn() -> &'static Regex;

pub(crate) struct Facts {
    pub(crate) name: &'static str,
    pub(crate) extensions: &'static [&'static str],
    /// A folder further down is a project only if it has one of these.
    pub(crate) manifests: &'static [&'static str],
    /// Each package manager, after the file that shows it. The first whose file is there counts, and "" is always there.
    pub(crate) managers: &'static [(&'static str, &'static str)],
    /// Each program with the command that installs it, or with nothing if it comes with the project's dependencies.
    pub(crate) programs: &'static [(&'static str, &'static str)],
    /// Matches a command that starts a test runner whose report Marina can read. Its words have no folders.
    pub(crate) runner: Pattern,
    pub(crate) caches: &'static [Cache],
    /// Reads a line of output for why the command will not succeed.
    pub(crate) sign: fn(&str) -> Option<Sign>,
    /// Whether the file at this path, with this text, imports something from a folder.
    pub(crate) imports_from: fn(path: &str, text: &str, folder: &str) -> bool,
    /// Matches the names of files that are wholly tests.
    pub(crate) test_names: Pattern,
    /// Matches the names of files that are tests if their text matches `test_text`.
    pub(crate) possible_test_names: Pattern,
    pub(crate) test_text: Pattern,
    /// Matches the paths of files that are wholly check configuration.
    pub(crate) configuration: Pattern,
    /// Matches the paths of files that are check configuration only by coming or going.
    pub(crate) markers: Pattern,
    /// A folder such as `fixtures` or `spec` may be a module of its source.
    pub(crate) folders_are_modules: bool,
    /// A folder that is named to its runner is a package, with source in it beside the tests.
    pub(crate) runs_by_package: bool,
    /// The tool only starts other programs, so it is no project beside those of other languages.
    pub(crate) is_task_runner: bool,
}

const NEVER: Pattern = || pattern!(r"[^\s\S]");

impl Facts {
    pub(super) const NONE: Self = Self {
        name: "",
        extensions: &[],
        manifests: &[],
        managers: &[],
        programs: &[],
        runner: NEVER,
        caches: &[],
        sign: |_| None,
        imports_from: |_, _, _| false,
        test_names: NEVER,
        possible_test_names: NEVER,
        test_text: NEVER,
        configuration: NEVER,
        markers: NEVER,
        folders_are_modules: false,
        runs_by_package: false,
        is_task_runner: false,
    };

    pub(crate) fn owns(&self, path: &str) -> bool {
        files::has_extension(path, self.extensions)
    }

    pub(super) fn has_program(&self, program: &str) -> bool {
        self.programs.iter().any(|(own, _)| *own == program)
    }

    pub(super) fn is_named_by(&self, command: &Command) -> bool {
        // As in `python3.12` and `jest.js`.
        let bare = |name| pattern!(r"([0-9]\.[0-9]+|\.[cm]?js)$").replace(name, "");
        command
            .programs()
            .map(bare)
            .any(|name| self.programs.iter().any(|(own, _)| files::name_of(own) == name))
    }

    pub(super) fn is_run_by(&self, command: &Command) -> bool {
        self.is_named_by(command)
            && (self.runner)().is_match(&command.programs().collect::<Vec<_>>().join(" "))
    }
}
