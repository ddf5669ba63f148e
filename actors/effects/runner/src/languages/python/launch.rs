//! The interpreter and the import path that a project's Python checks run with.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use marina_engine::project::check::{Exit, NotReady};
use marina_process::Cancel;

use super::bytecode::Bytecode;
use super::{activation, environment, extension, layout};
use crate::Runner;
use crate::languages::{Part, programs};
use crate::launch::{Launch, ask};
use crate::project::files;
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

/// The folder for caches in a container, which is empty at every start.
const CONTAINER_CACHES: &str = "/tmp/marina-python";
pub(crate) const PYTEST_SETTINGS: [&str; 7] =
    ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"];

const INJECTED: [(&str, &str); 7] = [
    ("sitecustomize.py", include_str!("injected/sitecustomize.py")),
    ("marina_copy.py", include_str!("injected/marina_copy.py")),
    ("marina_source.py", include_str!("injected/marina_source.py")),
    ("marina_any.py", include_str!("injected/marina_any.py")),
    ("marina_report.py", include_str!("injected/marina_report.py")),
    ("marina_pytest.py", include_str!("injected/marina_pytest.py")),
    ("marina_unittest.py", include_str!("injected/marina_unittest.py")),
];

/// Which runner the injected code is to listen to.
#[derive(Clone, Copy, PartialEq, strum::AsRefStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Reporter {
    Pytest,
    Unittest,
    Django,
    /// Whichever starts, in whichever process.
    Any,
}

impl Reporter {
    pub(super) fn of(words: &[String]) -> Self {
        match words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["pytest", ..] | ["python" | "python3", "-m", "pytest", ..] => Self::Pytest,
            ["python" | "python3", "-m", "unittest", ..] => Self::Unittest,
            ["python" | "python3", "manage.py", "test", ..] => Self::Django,
            _ => Self::Any,
        }
    }
}

pub(super) fn prepare(launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
    let (runner, invocation) = (launch.runner, launch.invocation);
    let root = &runner.root;
    let runs_python =
        part != Part::Possible && (invocation.is_test || invocation.program().starts_with("pyt"));
    let caches = if runner.is_contained() {
        CONTAINER_CACHES.into()
    } else {
        fresh_caches(runner, runs_python, launch.cancel)?
    };
    activation::activate(launch, part)?;
    launch.inject(&INJECTED)?;
    if invocation.is_test {
        launch.set("MARINA_RUNNER", Reporter::of(&invocation.words).as_ref());
    }
    extension::rebuild_first(launch)?;
    confine_imports(launch);
    // A delivery may leave out the file that says where the source is.
    let mut sources = layout::source_folders(root);
    sources.extend(layout::source_folders(&runner.live_root));
    let shadowed: Vec<String> = layout::shadowed(root, &sources)
        .iter()
        .map(|stem| runner.seen(stem).to_string_lossy().into_owned())
        .collect();
    if !shadowed.is_empty() {
        launch.set("MARINA_SHADOWED", shadowed.join("\n"));
    }
    let own = import_roots(root, &sources, &invocation.words).into_iter().map(|folder| runner.seen(&folder));
    launch.add_folders("PYTHONPATH", [runner.seen_scratch(launch.scratch)].into_iter().chain(own).collect());
    launch.set("PYTHONPYCACHEPREFIX", &caches);
    launch.unset("PYTHONDONTWRITEBYTECODE");
    // It strips `assert`, and with it what many tests check.
    launch.unset("PYTHONOPTIMIZE");
    // What tests print must come before the summary, not when the buffer is flushed at exit.
    launch.set("PYTHONUNBUFFERED", "1");
    launch.set("PYTEST_ADDOPTS", pytest_options(launch, &caches.join("pytest-cache")));
    launch.set("MYPY_CACHE_DIR", caches.join("mypy-cache"));
    launch.set("RUFF_NO_CACHE", "true");
    if invocation.names("tox") {
        launch.set("TOX_OVERRIDE", tox_overrides(runner));
    }
    // It would wrap messages at a place that moves with the line's number.
    launch.add_words((invocation.program() == "mypy").then_some("--no-pretty"));
    Ok(())
}

/// tox gives its commands only the variables that its settings list, in a section that each format names otherwise.
fn tox_overrides(runner: &Runner) -> String {
    let ours = ["testenv", "env_run_base", "tool.tox.env_run_base"]
        .map(|section| format!("{section}.pass_env+=MARINA_*,PYTHONPATH,PYTHONPYCACHEPREFIX"));
    let inherited = runner.inherited("TOX_OVERRIDE").and_then(|value| value.into_string().ok());
    inherited.into_iter().chain(ours).collect::<Vec<_>>().join(";")
}

/// Tells the injected code where the copy and the live folder are.
fn confine_imports(launch: &mut Launch<'_>) {
    let runner = launch.runner;
    let Some((replica, live)) = &environment::confinement(runner) else { return };
    // A container has no live folder, but its image may have the project installed.
    let seen = |path: &Path| match runner.is_contained() {
        true => runner.seen(&replica.in_copy(path).unwrap_or(path.to_owned())),
        false => path.to_owned(),
    };
    let folders =
        [live.to_owned()].into_iter().chain(layout::source_folders(live).into_iter().map(|it| live.join(it)));
    let folders: Vec<String> = folders.map(|folder| seen(&folder).to_string_lossy().into_owned()).collect();
    launch.set("MARINA_COPY", runner.seen(&replica.top));
    launch.set("MARINA_LIVE", seen(&replica.live_top));
    launch.set("MARINA_LIVE_IMPORT_ROOTS", folders.join("\n"));
    launch.set("MARINA_DISTRIBUTION", layout::distribution(live).unwrap_or_default());
}

/// The folder for bytecode and tools' caches, with nothing left in it that came from the project's source.
fn fresh_caches(runner: &Runner, runs_python: bool, cancel: &Cancel) -> Result<PathBuf, Unstarted> {
    let bytecode = Bytecode::new(runner);
    if !bytecode.exists() && runs_python {
        // The answer only saves time. If Python is broken, the check itself will say so.
        let _ = probe(runner, cancel);
    }
    bytecode.forget_source().map_err(unwritable(&bytecode.prefix))?;
    Ok(bytecode.prefix)
}

pub(super) fn has_pytest(runner: &Runner, cancel: &Cancel) -> Result<bool, NotReady> {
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
                programs::locate(runner, "python").unwrap_or_default().display(),
                output.lines().next_back().map_or_else(|| format!("it {ending}"), str::to_owned),
            ),
        })
    })
}

/// Says whether pytest is importable, and on the first call fills the bytecode cache.
fn probe(runner: &Runner, cancel: &Cancel) -> Result<bool, Unstarted> {
    let answer = ask(runner, programs::command(runner, "python", cancel)?.args(["-B", "-c", PROBE]))?;
    let answer = String::from_utf8_lossy(&answer);
    let bytecode = Bytecode::new(runner);
    if !bytecode.exists() && !runner.is_contained() {
        let libraries = answer.lines().filter_map(|line| line.strip_prefix("library ")).map(Path::new);
        bytecode.borrow(&libraries.collect::<Vec<_>>());
    }
    Ok(answer.lines().any(|line| line == "pytest True"))
}

/// The folders that must come before any installed copy of the project.
fn import_roots(root: &Path, sources: &BTreeSet<String>, words: &[String]) -> Vec<PathBuf> {
    let is_plain = |name: &&str| root.join(name).is_dir() && !root.join(name).join("__init__.py").is_file();
    let mut folders: Vec<PathBuf> = sources.iter().map(|folder| root.join(folder)).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        // Lets tests import their neighbours, as they can under pytest.
        [_, "-m", "unittest", ..] => {
            folders.extend(["tests", "test"].into_iter().filter(is_plain).map(|name| root.join(name)));
        }
        // `-m` puts the root on the path itself.
        [_, "-m", ..] => {}
        ["python" | "python3" | "pytest" | "mypy" | "pyright", ..] => folders.push(root.to_owned()),
        // Any other command finds what it would find for its owner.
        _ => {}
    }
    folders
}

/// With an empty cache, `--lf` and `--stepwise` select every test.
fn pytest_options(launch: &Launch<'_>, cache: &Path) -> String {
    const NO_CACHE: &str = "no:cacheprovider";
    let (runner, commands) = (launch.runner, &launch.invocation.commands);
    let inherited = runner.inherited("PYTEST_ADDOPTS").unwrap_or_default().display().to_string();
    // Without that plugin the setting is unknown, which a strict configuration makes an error.
    if inherited.contains(NO_CACHE)
        || commands.iter().flat_map(|command| &command.words).any(|word| word.contains(NO_CACHE))
        || PYTEST_SETTINGS.iter().any(|name| files::mentions(&runner.root, name, NO_CACHE))
    {
        return inherited;
    }
    format!("{inherited} -o {}", shell_words::quote(&format!("cache_dir={}", cache.display())))
}
