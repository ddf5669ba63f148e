//! What a check starts, and the commands that it reaches through package scripts, Make targets, Rake tasks
//! and shell scripts. Which languages take part, and which files are the check's own, follow from those.

use std::collections::BTreeSet;
use std::path::Path;

use crate::project::files;
use crate::project::makefile::Makefile;
use crate::project::package::{MANIFEST, Package};
use crate::project::shell::{self, Simple};

const MAX_COMMANDS: usize = 2_000;
const MAX_DEPTH: usize = 8;
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// Commands that may mention any program, and start none.
const INERT: [&str; 14] = [
    "echo", "printf", "rm", "mkdir", "cp", "mv", "cd", "test", "[", "command", "which", "type", "export",
    "for",
];
const INTERPRETERS: [&str; 16] = [
    "node",
    "bun",
    "deno",
    "tsx",
    "ts-node",
    "babel-node",
    "sh",
    "bash",
    "dash",
    "zsh",
    "python",
    "python3",
    "ruby",
    "perl",
    "php",
    "lua",
];
/// Programs that run the rest of their line.
const WRAPPERS: [&str; 14] = [
    "npx",
    "bunx",
    "env",
    "cross-env",
    "c8",
    "nyc",
    "exec",
    "uv",
    "poetry",
    "pipenv",
    "pdm",
    "bundle",
    "timeout",
    "valgrind",
];
/// After one of these words, an interpreter runs no file.
const NOT_RUNNING: [&str; 9] = ["-c", "--check", "-e", "--eval", "-p", "-m", "-n", "test", "build"];

/// Gives a file's text by its path from the workspace's root.
pub(crate) type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(crate) struct Invocation {
    pub(crate) words: Vec<String>,
    /// The first is what `words` start.
    pub(crate) commands: Vec<Command>,
    pub(crate) is_test: bool,
    pub(crate) is_whitespace_check: bool,
    /// Only a part of the suite runs, or a proof pairs it with other source, so its coverage means nothing.
    pub(crate) is_partial: bool,
}

#[derive(PartialEq)]
pub(crate) struct Command {
    /// Relative to the workspace's root.
    pub(crate) folder: String,
    pub(crate) words: Vec<String>,
    /// The variables that are set for the command, each as `NAME=value`.
    pub(crate) variables: Vec<String>,
    /// The files that its output is redirected to.
    pub(crate) outputs: Vec<String>,
    pub(crate) role: Role,
}

/// How much a command is part of the check, from the most to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// The check, a package script or a checking target names it, and goes by how it ends.
    Judge,
    /// The command builds what is checked, or is itself what is checked.
    Subject,
    /// The command stands in a script, which may well pass it by.
    Possible,
}

impl Invocation {
    pub(crate) fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub(crate) fn names(&self, program: &str) -> bool {
        self.commands.iter().any(|command| command.names(program))
    }
}

impl Command {
    fn new(folder: &str, words: Vec<String>, role: Role) -> Self {
        Self { folder: folder.to_owned(), words, variables: Vec::new(), outputs: Vec::new(), role }
    }

    /// The command's words without their folders. They are empty for a command that starts no other program.
    pub(crate) fn programs(&self) -> impl Iterator<Item = &str> {
        let is_inert = self.words.first().is_some_and(|program| INERT.contains(&program.as_str()))
            || self.words.iter().take(4).any(|word| word == "install");
        self.words.iter().filter(move |_| !is_inert).map(|word| files::name_of(word))
    }

    pub(crate) fn names(&self, program: &str) -> bool {
        self.programs().any(|name| name == files::name_of(program))
    }

    /// The file of the project that it runs, as it spells it.
    pub(crate) fn script(&self) -> Option<&str> {
        let is_own = |path: &&str| !pattern!(r"^/|\$|(^|/)(node_modules|vendor|\.?venv)/").is_match(path);
        let is_skipped = |word: &str| {
            word.starts_with('-')
                || word.contains('=')
                || word == "run"
                || word.starts_with(|c: char| c.is_ascii_digit())
        };
        let mut words = self.words.iter().map(String::as_str);
        let program = words.find(|word| !is_skipped(word) && !WRAPPERS.contains(word))?;
        if !INTERPRETERS.contains(&files::name_of(program)) && ![".", "source"].contains(&program) {
            return Some(program).filter(|path| path.contains('/') || path.ends_with(".py")).filter(is_own);
        }
        let is_shell = SHELLS.contains(&program);
        while let Some(word) = words.next() {
            match word {
                "-e" if is_shell => {}
                _ if NOT_RUNNING.contains(&word) => return None,
                "-r" | "--require" | "--import" | "--loader" | "--preload" | "-I" | "-W" | "-X" | "-o" => {
                    words.next();
                }
                _ if is_skipped(word) => {}
                _ => return Some(word).filter(is_own),
            }
        }
        None
    }
}

/// The command that `words` are in `folder`, then all that it reaches.
pub(crate) fn follow(words: &[String], folder: &str, read: Read<'_>) -> Vec<Command> {
    let mut follower = Follower { read, commands: Vec::new(), seen: BTreeSet::new(), depth: 0 };
    follower.command(Command::new(folder, words.to_vec(), Role::Judge));
    follower.commands
}

/// [`follow`] for a workspace on the disk.
pub(crate) fn follow_in(workspace: &Path, words: &[String], folder: &str) -> Vec<Command> {
    follow(words, folder, &|path| {
        files::read(workspace, path).ok().filter(|_| workspace.join(path).is_file())
    })
}

struct Follower<'a> {
    read: Read<'a>,
    commands: Vec<Command>,
    /// Each script or target that was followed, with its folder.
    seen: BTreeSet<(String, String)>,
    depth: usize,
}

impl Follower<'_> {
    fn text(&mut self, text: &str, folder: &str, role: Role) {
        let mut current = folder.to_owned();
        for Simple { words, variables, outputs, is_observed } in shell::commands(text) {
            if let [program, path] = words.as_slice()
                && program == "cd"
                && !path.contains('$')
            {
                // The subshell of an earlier `cd` may have ended, which is not tracked.
                current = files::join(&current, path).unwrap_or(current);
            }
            let role = role.max(if is_observed { Role::Subject } else { Role::Judge });
            self.command(Command { folder: current.clone(), words, variables, outputs, role });
        }
    }

    fn command(&mut self, command: Command) {
        if self.commands.len() >= MAX_COMMANDS || self.depth >= MAX_DEPTH {
            return;
        }
        let (folder, words, role) = (command.folder.clone(), command.words.clone(), command.role);
        let script = command.script().and_then(|path| files::join(&folder, path));
        let task_runner = ["npm", "pnpm", "yarn", "bun", "make", "rake"];
        let runner = command.programs().position(|name| task_runner.contains(&name));
        self.commands.push(command);
        self.depth += 1;
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        match runner.map_or(words.as_slice(), |at| &words[at..]) {
            [shell, "-c" | "-ec", line, ..] if SHELLS.contains(shell) => self.text(line, &folder, role),
            [program, rest @ ..] if runner.is_some() && files::name_of(program) == "make" => {
                self.make(rest, &folder, role)
            }
            [program, ..] if runner.is_some() && files::name_of(program) == "rake" => self.rake(&folder),
            ["bun", "test", ..] => {}
            [_, rest @ ..] if runner.is_some() => self.package_script(rest, &folder, role),
            _ => {}
        }
        if let Some(path) = script.filter(|path| self.seen.insert((folder.clone(), path.clone())))
            && let Some(text) = (self.read)(&path)
        {
            if files::has_extension(&path, &["sh", "bash"])
                || pattern!(r"^#!.*\b(ba|da|z)?sh\b").is_match(&text)
            {
                self.text(&text, &folder, Role::Possible);
            } else if files::name_of(&path) == "runtests.py"
                && pattern!(r"\b(unittest|pytest|django)\b").is_match(&text)
            {
                // One that mentions none of them is a runner of its own, whose exit code is all that it shows.
                self.text("python -m unittest", &folder, role);
            }
        }
        self.depth -= 1;
    }

    fn package_script(&mut self, arguments: &[&str], folder: &str, role: Role) {
        let Some(folder) = moved(folder, arguments, &["--prefix", "--cwd", "--dir", "-C"]) else { return };
        let manifest = files::join(&folder, MANIFEST).and_then(|path| (self.read)(&path));
        let package = manifest.and_then(|text| Package::parse(&text).ok()).unwrap_or_default();
        let Some(name) = arguments.iter().find(|word| package.has_script(word)) else { return };
        for (name, text) in package.scripts_reached_from(name) {
            if self.seen.insert((folder.clone(), format!("script {name}"))) {
                self.text(text, &folder, role);
            }
        }
    }

    fn make(&mut self, arguments: &[&str], folder: &str, role: Role) {
        let Some(folder) = moved(folder, arguments, &["-C", "--directory"]) else { return };
        let read = |path: &str| (self.read)(&files::join(&folder, path)?);
        let Some(makefile) = Makefile::read(value_of(arguments, &["-f", "--file"]), &read) else { return };
        let named = arguments.iter().copied().filter(|word| makefile.has_target(word));
        let mut targets: Vec<&str> = named.collect();
        targets.extend(makefile.default_target().filter(|_| targets.is_empty()));
        let is_outermost = !self.seen.iter().any(|(_, name)| name.starts_with("target "));
        let variables = makefile.exported();
        if !variables.is_empty() {
            self.command(Command { variables, ..Command::new(&folder, vec!["export".to_owned()], role) });
        }
        for target in targets {
            if !self.seen.insert((folder.clone(), format!("target {target}"))) {
                continue;
            }
            for (owner, line) in makefile.recipes(target) {
                let checks = owner == target && is_outermost || is_named_like_a_check(owner);
                self.text(&line, &folder, role.max(if checks { Role::Judge } else { Role::Subject }));
            }
        }
    }

    /// A Rakefile is a program, so this goes by what it mentions.
    fn rake(&mut self, folder: &str) {
        let Some(text) = files::join(folder, "Rakefile").and_then(|path| (self.read)(&path)) else { return };
        for (task, command) in [("TestTask", "ruby rake_test_loader"), ("RSpec::Core::RakeTask", "rspec")] {
            if text.contains(task) {
                self.text(command, folder, Role::Judge);
            }
        }
        for found in pattern!(r#"(?m)\b(sh|ruby)[ (]+["']([^"'\n]+)["']"#).captures_iter(&text) {
            self.text(&format!("{} {}", found[1].replace("sh", ""), &found[2]), folder, Role::Possible);
        }
    }
}

pub(crate) fn is_named_like_a_check(name: &str) -> bool {
    pattern!(r"(?i)(^|[^a-z])(run|unit|self)?(test|check|spec|lint|verify|smoke|ci|unit|integration|e2e)s?([^a-z]|$)").is_match(name)
}

fn moved(folder: &str, arguments: &[&str], flags: &[&str]) -> Option<String> {
    files::join(folder, value_of(arguments, flags).unwrap_or("."))
}

fn value_of<'a>(arguments: &[&'a str], flags: &[&str]) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(at, word)| match word.split_once('=') {
        Some((flag, value)) => flags.contains(&flag).then_some(value),
        None => arguments.get(at + 1).copied().filter(|_| flags.contains(word)),
    })
}
