//! Turns a command as typed into a process that checks the source as it is now.

mod builds;
mod bytecode;
mod cargo;
mod fence;
mod git;
mod modules;
mod node;
mod python;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use marina_engine::check::{Check, CheckKind};
use marina_process::{Cancel, Command, Error, Finished};

use self::builds::Builds;
pub use self::fence::Fence;
pub(crate) use self::fence::hint as denial_hint;
pub(crate) use self::git::has_commit;
pub(crate) use self::python::has_pytest;
use crate::output::{Account, Reports, Role, Roll};
use crate::scratch::Scratch;
use crate::toolchain::Toolchain;
use crate::unstarted::{PROBE_TIME_LIMIT, Unstarted, answer, broken, unwritable};
use crate::{Runner, container};

const MAX_OUTPUT_BYTES: usize = 64 * 1024;

/// No colour, progress bars, watch modes or update checks.
const PLAIN_OUTPUT: [(&str, &str); 9] = [
    ("CI", "1"),
    ("NO_COLOR", "1"),
    ("TERM", "dumb"),
    ("PY_COLORS", "0"),
    ("CARGO_TERM_COLOR", "never"),
    ("CARGO_TERM_PROGRESS_WHEN", "never"),
    ("CARGO_TERM_QUIET", "false"),
    ("CARGO_TERM_VERBOSE", "false"),
    ("npm_config_update_notifier", "false"),
];
/// The third makes `node --test` report to a parent runner in a binary format. Ours are set when
/// Marina itself runs within a check.
const NOT_INHERITED: [&str; 7] = [
    "FORCE_COLOR",
    "CLICOLOR_FORCE",
    "NODE_TEST_CONTEXT",
    "MARINA_COPY",
    "MARINA_KEEP_GOING",
    "MARINA_RUNNER",
    "MARINA_SHADOWED",
];
/// Selecting a class must not fail in the modules that lack it.
const MAVEN_FLAGS: [&str; 2] = ["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"];
/// Gradle would skip tests that it remembers, and its daemon would outlive the check.
const GRADLE_FLAGS: [&str; 5] =
    ["--rerun-tasks", "--no-build-cache", "--no-daemon", "--console=plain", "--continue"];

pub(crate) struct Launch {
    command: Command,
    time_limit: Duration,
    roll: Roll,
    source: Option<Source>,
    /// Cargo was asked to be quiet, but names its tests only when it is not.
    hides_progress: bool,
    scratch: Scratch,
    _builds: Option<Builds>,
}

/// Where a runner reports, apart from its output.
enum Source {
    Injected { role: Role, numbers_duplicates: bool },
    Xml(Reports),
}

impl Launch {
    pub(crate) fn prepare(runner: &Runner, check: &Check, cancel: &Cancel) -> Result<Self, Unstarted> {
        let words: Vec<&str> = check.argv.0.iter().map(String::as_str).collect();
        let Some((&program, arguments)) = words.split_first() else {
            return Err(broken("The command is empty.".to_owned()));
        };
        let toolchain = Toolchain::of(program);
        if let Some(replica) = &runner.replica
            && runner.is_proof()
            && !runner.needs_changes()
            && toolchain == Toolchain::Node
        {
            modules::borrow(replica).map_err(unwritable(&replica.top))?;
        }
        let is_test = check.kind == CheckKind::Test;
        let mut base = base(runner, program, cancel)?;
        if runner.is_proof() {
            base = base.env("MARINA_KEEP_GOING", "1");
        }
        let scratch = Scratch::new(&runner.cache_dir).map_err(unwritable(&runner.cache_dir))?;
        let (mut source, mut builds, mut hides_progress) = (None, None, false);
        let command = match (toolchain, arguments) {
            (Toolchain::Python, _) => {
                let reporter = python::Reporter::of(&words).filter(|_| is_test);
                source = reporter.map(|it| Source::Injected { role: it.role(), numbers_duplicates: false });
                python::prepare(runner, base, &words, reporter, &scratch, cancel)?
            }
            (Toolchain::Node, _) => {
                let mut command = node::confine(runner, base);
                if is_test && !runner.needs_changes() {
                    let role = if program == "node" { Role::Ceiling } else { Role::Partial };
                    source = Some(Source::Injected { role, numbers_duplicates: true });
                    command = node::report(runner, command, program, &scratch, cancel)?;
                }
                command.args(arguments)
            }
            (Toolchain::Cargo, [verb, rest @ ..]) if *verb != "fmt" => {
                if runner.is_contained() {
                    // The folder's own builds are the host's, and an image's may be trusted as they are.
                    let target = runner.mounted().map(|_| runner.seen_scratch(&scratch).join("target"));
                    base =
                        target.into_iter().fold(base, |cargo, target| cargo.env("CARGO_TARGET_DIR", target));
                } else if let Some(replica) = &runner.replica {
                    let claimed = Builds::claim(runner, replica, &base, !rest.contains(&"--locked"), cancel)?;
                    base = builds.insert(claimed).direct(base);
                } else {
                    cargo::expose_changes(runner, &base)?;
                }
                let is_quiet = |word: &&&str| is_test && ["-q", "--quiet"].contains(word);
                hides_progress = rest.iter().any(|word| is_quiet(&word));
                let keeps_going = is_test && runner.is_proof() && !rest.contains(&"--no-fail-fast");
                base.arg(verb)
                    .args(keeps_going.then_some("--no-fail-fast"))
                    .args(rest.iter().filter(|word| !is_quiet(word)))
            }
            (Toolchain::Go, _) => go(runner, base, arguments),
            (Toolchain::Java, _) => {
                source = Some(Source::Xml(Reports::before_run(&runner.root)));
                let flags: &[&str] = if program == "mvn" { &MAVEN_FLAGS } else { &GRADLE_FLAGS };
                let keeps_going = program == "mvn" && runner.is_proof();
                base.args(arguments)
                    .args(flags)
                    .args(keeps_going.then_some("-Dmaven.test.failure.ignore=true"))
            }
            (_, [verb, rest @ ..]) if program == "git" => {
                git::prepare(runner, base, verb, &scratch)?.args(rest)
            }
            _ => base.args(arguments),
        };
        let time_limit = check.budget_ms.map_or(runner.time_limit, Duration::from_millis);
        let command = command.time_limit(time_limit).output_limit(MAX_OUTPUT_BYTES);
        Ok(Self {
            command,
            time_limit,
            roll: Roll::new(runner),
            source,
            hides_progress,
            scratch,
            _builds: builds,
        })
    }

    pub(crate) fn run(&self, runner: &Runner, on_output: impl FnMut(&[u8])) -> Result<Finished, Unstarted> {
        let mut finished = match runner.is_contained() {
            true => container::run(runner, self.command.clone(), self.time_limit, &self.scratch, on_output)?,
            false => self.command.run(on_output)?,
        };
        if self.hides_progress {
            let progress =
                pattern!(r"(?m)^(test .* \.\.\. ok| +(Compiling|Finished|Running|Doc-tests) .*)\n");
            finished.output = progress.replace_all(&finished.output, "").into_owned();
        }
        Ok(finished)
    }

    /// What the runner reported apart from its output.
    pub(crate) fn account(self) -> Option<Account> {
        match self.source? {
            Source::Injected { role, numbers_duplicates } => {
                Account::read(&self.scratch.path().join("report"), self.roll, role, numbers_duplicates)
            }
            Source::Xml(reports) => reports.read(self.roll),
        }
    }
}

/// Go's build cache goes by content, so copies can share one.
fn go(runner: &Runner, mut go: Command, arguments: &[&str]) -> Command {
    if runner.replica.is_some() && !runner.is_contained() {
        let work = runner.folders_upward().map(|folder| folder.join("go.work")).find(|path| path.is_file());
        let is_off = env::var_os("GOWORK").is_some_and(|value| value == "off");
        go = go.env("GOWORK", work.filter(|_| !is_off).unwrap_or_else(|| "off".into()));
        go = go.env("GOCACHE", runner.cache_dir.join("go"));
    }
    match arguments {
        // Without -v there are no counts, and without -count a remembered pass is replayed.
        ["test", rest @ ..] => go
            .args(["test", "-v", "-count=1"])
            .args(rest.iter().filter(|word| !(runner.is_proof() && **word == "-failfast"))),
        _ => go.args(arguments),
    }
}

/// Where a program is: the project's own copy comes before the machine's.
pub(crate) fn locate(runner: &Runner, program: &str) -> Option<PathBuf> {
    let root = &runner.root;
    let mut own = Vec::new();
    if matches!(program, "tsc" | "pyright") {
        own.extend(runner.folders_upward().map(|folder| folder.join("node_modules/.bin")));
    }
    if Toolchain::of(program) == Toolchain::Python {
        own.extend(
            python::virtual_environment(runner.live_root()).map(|environment| environment.join("bin")),
        );
    }
    if runner.is_contained() {
        // Whether the image has it is learnt when it runs.
        let wrapper = matches!(program, "mvn" | "gradle").then(|| root.join(format!("{program}w")));
        let installed =
            own.iter().filter(|folder| folder.ends_with(".bin")).map(|folder| folder.join(program));
        return Some(
            wrapper
                .into_iter()
                .chain(installed)
                .find(|path| path.is_file())
                .map_or(program.into(), |path| runner.seen(&path)),
        );
    }
    let search_path = prepended(runner, "PATH", own);
    let find = |name: &str| which::which_in(name, Some(&search_path), root).ok();
    match program {
        "mvn" | "gradle" => which::which(root.join(format!("{program}w"))).ok().or_else(|| find(program)),
        "python" => find(program).or_else(|| find("python3")),
        _ => find(program),
    }
}

fn base(runner: &Runner, program: &str, cancel: &Cancel) -> Result<Command, Unstarted> {
    let path = locate(runner, program).ok_or_else(|| Error::NotFound { program: program.to_owned() })?;
    let fence = runner.fence.as_ref().filter(|_| program != "git" && !runner.is_contained());
    if fence.is_some() {
        // A rule can name only what exists.
        std::fs::create_dir_all(&runner.cache_dir).map_err(unwritable(&runner.cache_dir))?;
    }
    let command = Command::new(path).confined(fence.map(|fence| fence.around(runner, program)));
    let command = command.cwd(&runner.root).env("PWD", runner.seen(&runner.root)).cancel(cancel);
    let command = PLAIN_OUTPUT.iter().fold(command, |command, (name, value)| command.env(name, value));
    Ok(NOT_INHERITED.iter().fold(command, Command::env_remove))
}

/// The standard output of a question that must be answered.
fn ask(runner: &Runner, command: Command) -> Result<Vec<u8>, Unstarted> {
    if runner.is_contained() {
        let scratch = Scratch::new(&runner.cache_dir).map_err(unwritable(&runner.cache_dir))?;
        let Finished { ending, output, .. } =
            container::run(runner, command, PROBE_TIME_LIMIT, &scratch, |_| {})?;
        return if ending.success() {
            Ok(output.into_bytes())
        } else {
            Err(Unstarted::Rejected { ending, output })
        };
    }
    answer(command)
}

/// A search path with `folders` before the inherited ones. A name with a colon cannot be in one.
fn prepended(runner: &Runner, variable: &str, folders: Vec<PathBuf>) -> OsString {
    let inherited = runner.inherited(variable);
    let own = folders.into_iter().filter(|folder| env::join_paths([folder]).is_ok());
    env::join_paths(own.chain(inherited.iter().flat_map(env::split_paths))).unwrap_or_default()
}
