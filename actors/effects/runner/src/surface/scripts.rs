//! The files that a recipe runs as scripts, as opposed to those that it only reads and those that it tests.

use std::collections::BTreeSet;

use marina_engine::project::check::{Check, CheckKind, Step};

use crate::project::invocation::{self, Command, Read, Role, is_named_like_a_check};
use crate::project::makefile::Makefile;
use crate::project::{declared, files, javascript};

pub(super) const CHECK_SCRIPTS: [&str; 3] = ["test", "lint", "typecheck"];
/// Their value is code or settings that a runner loads.
const LOADING_FLAGS: [&str; 10] = [
    "-r",
    "--require",
    "--import",
    "--loader",
    "--preload",
    "--config",
    "--file",
    "--test-reporter",
    "--project",
    "--bootstrap",
];

/// The commands that a recipe may run, as the projects in `folders` would have it.
pub(super) struct Commands {
    pub(super) tests: Vec<Command>,
    pub(super) others: Vec<Command>,
}

impl Commands {
    pub(super) fn of(steps: &[Step], folders: &BTreeSet<&str>, read: Read<'_>) -> Self {
        let name = declared::FILE_NAMES.into_iter().find_map(|name| Some((name, read(name)?)));
        let in_file = name.and_then(|(name, text)| declared::parse(name, &text).ok()).unwrap_or_default();
        let named = steps.iter().filter_map(|step| match step {
            Step::Command(argv) => Some(Check::new(CheckKind::Test, argv.clone())),
            Step::Declared(declared) => Some(Check::declared(declared.clone())),
            _ => None,
        });
        let checks = named.chain(in_file.into_iter().map(Check::declared));
        let mut tests: Vec<Command> =
            checks.flat_map(|check| invocation::follow(&check.argv.0, &check.folder, read)).collect();
        let mut others = Vec::new();
        for folder in folders {
            let follow = |program: &str, name: &str| {
                invocation::follow(&[program.to_owned(), name.to_owned()], folder, read)
            };
            let makefile =
                Makefile::read(None, &|path| read(&files::join(folder, path)?)).unwrap_or_default();
            tests.extend(makefile.test_target().into_iter().flat_map(|target| follow("make", target)));
            tests.extend([follow("npm", CHECK_SCRIPTS[0]), follow("rake", "test")].into_iter().flatten());
            others.extend(CHECK_SCRIPTS[1..].iter().flat_map(|name| follow("npm", name)));
        }
        Self { tests, others }
    }

    pub(super) fn scripts(&self) -> BTreeSet<String> {
        let in_workspace = |command| {
            loaded_by(command).into_iter().filter_map(move |path| files::join(&command.folder, path))
        };
        self.tests.iter().chain(&self.others).flat_map(in_workspace).collect()
    }

    /// The files that hold what a program should print: those that are compared, unless a check writes them itself.
    pub(super) fn expectations(&self) -> BTreeSet<String> {
        let written: BTreeSet<String> = self.tests.iter().flat_map(written_by).collect();
        let compares = |command: &&Command| {
            command.words.first().is_some_and(|program| program == "diff" || program == "cmp")
        };
        let operands = self.tests.iter().filter(compares).flat_map(|command| {
            let words = command.words.iter().skip(1).filter(|word| !word.starts_with('-'));
            words.filter_map(|word| files::join(&command.folder, word))
        });
        // A script may write even these, when it is asked to update them.
        let is_named_so = pattern!(r"(?i)expect|golden|want|\.(ok|ref)$");
        operands.filter(|path| !written.contains(path) || is_named_so.is_match(path)).collect()
    }
}

/// Node finds a script without its extension, and a folder's by its index.
pub(super) fn includes(scripts: &BTreeSet<String>, path: &str) -> bool {
    let bare = pattern!(r"(/index)?\.[cm]?[jt]s$").replace(path, "");
    scripts.contains(path) || scripts.contains(&*bare)
}

fn written_by(command: &Command) -> impl Iterator<Item = String> {
    let named = command.words.windows(2).filter(|pair| ["-o", "--output", "tee"].contains(&pair[0].as_str()));
    let paths = command.outputs.iter().chain(named.map(|pair| &pair[1]));
    paths.filter_map(|path| files::join(&command.folder, path))
}

fn loaded_by(command: &Command) -> Vec<&str> {
    let is_judge = command.role == Role::Judge;
    // A folder that is searched for tests is no script, and its index may be source.
    let is_searched =
        |path: &str| command.names("--test") && !files::has_extension(path, javascript::EXTENSIONS);
    let script = command
        .script()
        .filter(|path| !is_searched(path) && (is_judge || is_named_like_a_check(files::stem_of(path))));
    let mut paths = Vec::from_iter(script);
    let mut words = command.words.iter().map(String::as_str).filter(|_| is_judge);
    // An interpreter's own `-c` takes code.
    let takes_settings =
        !command.words.first().is_some_and(|program| pattern!("(sh|node|python3?|ruby)$").is_match(program));
    while let Some(word) = words.next() {
        let (flag, joined) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        if LOADING_FLAGS.contains(&flag) || flag == "-c" && takes_settings {
            paths.extend(joined.or_else(|| words.next()));
        }
    }
    paths
}
