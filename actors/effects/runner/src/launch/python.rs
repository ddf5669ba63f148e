//! The interpreter and the import path that a project's Python checks run with.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use marina_engine::check::{Exit, NotReady};
use marina_process::{Cancel, Command};

use super::bytecode::Bytecode;
use super::{ask, base, locate, prepended};
use crate::Runner;
use crate::files;
use crate::output::Role;
use crate::project::layout;
use crate::scratch::Scratch;
use crate::unstarted::{Unstarted, unwritable};

/// Finds pytest without importing it, which takes several times as long as starting Python. The
/// project's folder leaves the path first, so that none of its code runs.
const PROBE: &str = "\
import sys
if sys.version_info < (3, 8): sys.exit('before Python 3.8, stale bytecode cannot be ruled out')
sys.path[:] = [entry for entry in sys.path if entry]
import importlib.util, os
spec = importlib.util.find_spec('pytest')
print('\\npytest', bool(spec and spec.loader and spec.origin))
print('library', os.path.dirname(os.__file__))
for entry in sys.path:
    if entry.endswith('-packages'): print('library', entry)
";

/// It is empty at every start.
const CONTAINER_CACHES: &str = "/tmp/marina-python";
const PYTEST_SETTINGS: [&str; 7] =
    ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"];

const INJECTED: [(&str, &str); 6] = [
    ("sitecustomize.py", include_str!("../languages/python/injected/sitecustomize.py")),
    ("marina_copy.py", include_str!("../languages/python/injected/marina_copy.py")),
    ("marina_source.py", include_str!("../languages/python/injected/marina_source.py")),
    ("marina_report.py", include_str!("../languages/python/injected/marina_report.py")),
    ("marina_pytest.py", include_str!("../languages/python/injected/marina_pytest.py")),
    ("marina_unittest.py", include_str!("../languages/python/injected/marina_unittest.py")),
];

/// Which runner the injected code is to listen to.
#[derive(Clone, Copy)]
pub(super) enum Reporter {
    Pytest,
    Unittest,
    Django,
    Script,
}

impl Reporter {
    pub(super) fn of(words: &[&str]) -> Option<Self> {
        match words {
            ["pytest", ..] | [_, "-m", "pytest", ..] => Some(Self::Pytest),
            [_, "-m", "unittest", ..] => Some(Self::Unittest),
            [_, "manage.py", ..] => Some(Self::Django),
            ["python" | "python3", ..] => Some(Self::Script),
            _ => None,
        }
    }

    pub(super) fn role(self) -> Role {
        if matches!(self, Self::Script) { Role::Partial } else { Role::Ceiling }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Pytest => "pytest",
            Self::Unittest => "unittest",
            Self::Django => "django",
            Self::Script => "script",
        }
    }
}

pub(super) fn prepare(
    runner: &Runner,
    mut command: Command,
    words: &[&str],
    reporter: Option<Reporter>,
    scratch: &Scratch,
    cancel: &Cancel,
) -> Result<Command, Unstarted> {
    let root = &runner.root;
    let (&program, arguments) = words.split_first().unwrap_or((&"", &[]));
    let caches =
        if runner.is_contained() { CONTAINER_CACHES.into() } else { fresh_caches(runner, program, cancel)? };
    if let Some(environment) = virtual_environment(runner.live_root()).filter(|_| !runner.is_contained()) {
        let search_path = prepended(runner, "PATH", vec![environment.join("bin")]);
        command = command.env("PATH", search_path).env("VIRTUAL_ENV", environment);
    }
    for (name, text) in INJECTED {
        scratch.write(name, text).map_err(unwritable(scratch.path()))?;
    }
    if let Some(reporter) = reporter {
        command = command.env("MARINA_RUNNER", reporter.name());
    }
    if let Some(replica) = &runner.replica {
        let live = runner.live_root();
        // A container has no live folder, but its image may have the project installed.
        let seen = |path: &Path| {
            if runner.is_contained() {
                runner.seen(&replica.in_copy(path).unwrap_or(path.to_owned()))
            } else {
                path.to_owned()
            }
        };
        let folders = [live.to_owned()]
            .into_iter()
            .chain(layout::source_folders(live).into_iter().map(|it| live.join(it)));
        let folders: Vec<String> =
            folders.map(|folder| seen(&folder).to_string_lossy().into_owned()).collect();
        command = command
            .env("MARINA_COPY", runner.seen(&replica.top))
            .env("MARINA_LIVE", seen(&replica.live_top))
            .env("MARINA_LIVE_IMPORT_ROOTS", folders.join("\n"))
            .env("MARINA_DISTRIBUTION", layout::distribution(live).unwrap_or_default());
    }
    // A delivery may leave out the file that says where the source is.
    let mut sources = layout::source_folders(root);
    sources.extend(layout::source_folders(runner.live_root()));
    let shadowed: Vec<String> = layout::shadowed(root, &sources)
        .iter()
        .map(|stem| runner.seen(stem).to_string_lossy().into_owned())
        .collect();
    if !shadowed.is_empty() {
        command = command.env("MARINA_SHADOWED", shadowed.join("\n"));
    }
    let own = import_roots(root, &sources, arguments).into_iter().map(|folder| runner.seen(&folder));
    let import_path = [runner.seen_scratch(scratch)].into_iter().chain(own).collect();
    Ok(command
        .args(arguments)
        .env("PYTHONPYCACHEPREFIX", &caches)
        .env_remove("PYTHONDONTWRITEBYTECODE")
        // It strips `assert`, and with it what many tests check.
        .env_remove("PYTHONOPTIMIZE")
        // What tests print must come before the summary, not when the buffer is flushed at exit.
        .env("PYTHONUNBUFFERED", "1")
        .env("PYTHONPATH", prepended(runner, "PYTHONPATH", import_path))
        .env("PYTEST_ADDOPTS", pytest_options(runner, &caches.join("pytest-cache")))
        .env("MYPY_CACHE_DIR", caches.join("mypy-cache"))
        .env("RUFF_NO_CACHE", "true"))
}

/// The folder for bytecode and tools' caches, with nothing left in it that came from the project's source.
fn fresh_caches(runner: &Runner, program: &str, cancel: &Cancel) -> Result<PathBuf, Unstarted> {
    let bytecode = Bytecode::new(runner);
    if !bytecode.exists() && matches!(program, "python" | "python3" | "pytest") {
        // The answer only saves time. If Python is broken, the check itself will say so.
        let _ = probe(runner, cancel);
    }
    bytecode.forget_source().map_err(unwritable(bytecode.prefix()))?;
    Ok(bytecode.prefix().to_owned())
}

pub(crate) fn has_pytest(runner: &Runner, cancel: &Cancel) -> Result<bool, NotReady> {
    let probed = match probe(runner, cancel) {
        // The check will meet the same fault, and report it as the infrastructure's.
        Err(Unstarted::Because(Exit::Broken { .. })) if runner.is_contained() => Ok(true),
        probed => probed,
    };
    probed.map_err(|unstarted| {
        NotReady(match unstarted {
            Unstarted::Because(exit) => exit.to_string(),
            Unstarted::Rejected { .. } if cancel.is_cancelled() => "The checks were stopped.".to_owned(),
            Unstarted::Rejected { ending, output } => format!(
                "{} cannot be used ({}). Repair or replace it, or create a virtual environment in .venv.",
                locate(runner, "python").unwrap_or_default().display(),
                output.lines().next_back().map_or_else(|| format!("it {ending}"), str::to_owned),
            ),
        })
    })
}

/// The nearest one within the repository, or else the active one.
pub(super) fn virtual_environment(root: &Path) -> Option<PathBuf> {
    let active = env::var_os("VIRTUAL_ENV").filter(|path| !path.is_empty()).map(|path| root.join(path));
    let top = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
    let upward = root.ancestors().take_while(|folder| folder.starts_with(top));
    let mut folders = upward.flat_map(|folder| [folder.join(".venv"), folder.join("venv")]).chain(active);
    folders.find(|folder| folder.join("bin/python").is_file())
}

/// Says whether pytest is importable, and on the first call fills the bytecode cache.
fn probe(runner: &Runner, cancel: &Cancel) -> Result<bool, Unstarted> {
    let answer = ask(runner, base(runner, "python", cancel)?.args(["-B", "-c", PROBE]))?;
    let answer = String::from_utf8_lossy(&answer);
    let bytecode = Bytecode::new(runner);
    if !bytecode.exists() && !runner.is_contained() {
        let libraries = answer.lines().filter_map(|line| line.strip_prefix("library ")).map(Path::new);
        bytecode.borrow(&libraries.collect::<Vec<_>>());
    }
    Ok(answer.lines().any(|line| line == "pytest True"))
}

/// The folders that must come before any installed copy of the project.
fn import_roots(root: &Path, sources: &BTreeSet<String>, arguments: &[&str]) -> Vec<PathBuf> {
    let is_plain = |name: &&str| root.join(name).is_dir() && !root.join(name).join("__init__.py").is_file();
    let mut folders: Vec<PathBuf> = sources.iter().map(|folder| root.join(folder)).collect();
    match arguments {
        // Lets tests import their neighbours, as they can under pytest.
        ["-m", "unittest", ..] => {
            folders.extend(["tests", "test"].into_iter().filter(is_plain).map(|name| root.join(name)));
        }
        // `-m` puts the root on the path itself.
        ["-m", ..] => {}
        _ => folders.push(root.to_owned()),
    }
    folders
}

/// With an empty cache, `--lf` and `--stepwise` select every test.
fn pytest_options(runner: &Runner, cache: &Path) -> String {
    const NO_CACHE: &str = "no:cacheprovider";
    let (root, inherited) =
        (&runner.root, runner.inherited("PYTEST_ADDOPTS").unwrap_or_default().display().to_string());
    // Without that plugin the setting is unknown, which a strict configuration makes an error.
    if inherited.contains(NO_CACHE)
        || PYTEST_SETTINGS.iter().any(|name| files::mentions(root, name, NO_CACHE))
    {
        return inherited;
    }
    format!("{inherited} -o {}", shell_words::quote(&format!("cache_dir={}", cache.display())))
}
