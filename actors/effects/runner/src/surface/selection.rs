//! The files that a project's settings and commands point its test runners at.

use regex::Regex;

use super::names::{self, Likeness};
use crate::languages;
use crate::project::invocation::Command;
use crate::project::{files, javascript};

/// What follows one of these words says which tests to run, as what follows a language's own runner does.
const OTHER_RUNNERS: [&str; 2] = ["test", "jasmine"];
/// A runner is looked for among this many words of a command.
const MAX_RUNNER_WORDS: usize = 16;
/// Their value is no test.
const VALUED_FLAGS: [&str; 12] = [
    "-k",
    "-m",
    "-r",
    "--require",
    "--import",
    "--config",
    "--cov",
    "--ignore",
    "--exclude",
    "--grep",
    "--reporter",
    "--test-name-pattern",
];

#[derive(Clone, Debug, Default)]
pub(super) struct Selection {
    /// Paths and globs within a folder whose name says that it is only for tests.
    suites: Vec<Regex>,
    /// The other globs and files, which may take in source too.
    globs: Vec<Regex>,
    /// The other folders. Python's runners search them by name, and JavaScript's may run any file.
    folders: Vec<Regex>,
    /// Matches the definitions of what pytest's `python_functions` calls tests.
    functions: Vec<Regex>,
}

impl Selection {
    pub(super) fn add_command(&mut self, command: &Command) {
        let names: Vec<&str> = command.programs().take(MAX_RUNNER_WORDS).collect();
        // A task runner's target selects nothing, and nor does a file that is compared.
        if names.first().is_some_and(|program| ["make", "rake", "diff", "cmp", "grep"].contains(program)) {
            return;
        }
        let ends_runner = |last: &usize| {
            let start = names[..=*last].join(" ");
            OTHER_RUNNERS.contains(&names[*last])
                || languages::facts().any(|facts| (facts.runner)().is_match(&start))
        };
        if let Some(last) = (0..names.len()).find(ends_runner) {
            self.add_arguments(&command.folder, &command.words[last + 1..]);
        }
    }

    pub(super) fn add_arguments(&mut self, folder: &str, words: &[String]) {
        let mut is_value = false;
        for word in words {
            if !is_value && !word.starts_with(['-', '!']) {
                self.add_path(folder, word.split("::").next().unwrap_or(word));
            }
            is_value = VALUED_FLAGS.contains(&word.as_str());
        }
    }

    pub(super) fn add_pytest_settings(&mut self, folder: &str, name: &str, text: &str) {
        let setting = |key| {
            if files::has_extension(name, &["toml"]) {
                toml_setting(text, key)
            } else {
                ini_setting(text, key)
            }
        };
        setting("testpaths").iter().for_each(|path| self.add_path(folder, path));
        self.globs.extend(setting("python_files").iter().filter_map(|glob| files::glob("(^|/)", glob, "$")));
        let definition =
            |glob: &String| files::glob(r"(?m)^\s*(async +)?def +", glob.trim_end_matches('*'), "");
        self.functions.extend(setting("python_functions").iter().filter_map(definition));
    }

    pub(super) fn likeness(&self, path: &str) -> Likeness {
        let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(path));
        if languages::facts_of(path).is_some_and(|facts| facts.runs_by_package) {
            Likeness::Unlike
        } else if matches(&self.suites) {
            Likeness::Certain
        } else if matches(&self.globs)
            || matches(&self.folders) && files::has_extension(path, javascript::EXTENSIONS)
        {
            Likeness::Possible
        } else {
            Likeness::Unlike
        }
    }

    pub(super) fn holds_tests(&self, path: &str, text: &str) -> bool {
        names::holds_tests(path, text)
            || path.ends_with(".py") && self.functions.iter().any(|pattern| pattern.is_match(text))
    }

    fn add_path(&mut self, folder: &str, path: &str) {
        let top = &if folder.is_empty() { "^".to_owned() } else { format!("^{}/", regex::escape(folder)) };
        let path = path.trim_start_matches("./").trim_end_matches('/');
        let is_suite = pattern!(
            r"(?xi)^_*(
                (unit|integration|functional|acceptance|regression|smoke|system|e2e)([_-]?(tests?|specs?))?
                | tests? | test[_-]?(suite|cases)s? | specs? | checks? | qa | t
            )_*(/|$)"
        );
        if path.is_empty() || path == "." {
            self.folders.extend(files::glob(top, "", ""));
        } else if is_suite.is_match(path) {
            self.suites.extend(files::glob(top, path, "(/|$)"));
        } else {
            // unittest's `-p` takes a glob for names at any depth.
            let start = if path.contains('*') && !path.contains('/') { "(^|/)" } else { top };
            self.globs.extend(files::glob(start, path, "$"));
            self.folders.extend(files::glob(top, path, "/"));
        }
    }
}

fn toml_setting(text: &str, key: &str) -> Vec<String> {
    let table: toml::Table = text.parse().unwrap_or_default();
    let pytest = table.get("pytest").or_else(|| table.get("tool")?.get("pytest"));
    match pytest.and_then(|pytest| pytest.get("ini_options").unwrap_or(pytest).get(key)) {
        Some(toml::Value::String(line)) => shell_words::split(line).unwrap_or_default(),
        Some(toml::Value::Array(list)) => {
            list.iter().filter_map(|it| Some(it.as_str()?.to_owned())).collect()
        }
        _ => Vec::new(),
    }
}

fn ini_setting(text: &str, key: &str) -> Vec<String> {
    let (mut in_section, mut in_setting) = (false, false);
    let mut words = Vec::new();
    for line in text.lines().filter(|line| !pattern!(r"^\s*([#;]|$)").is_match(line)) {
        let mut value = line;
        if line.starts_with('[') {
            (in_section, in_setting) = (pattern!(r"^\[(tool:)?pytest\]").is_match(line), false);
        } else if !line.starts_with([' ', '\t']) {
            let (name, rest) = line.split_once(['=', ':']).unwrap_or_default();
            (in_setting, value) = (in_section && name.trim() == key, rest);
        }
        if in_setting {
            words.extend(shell_words::split(value).unwrap_or_default());
        }
    }
    words
}
