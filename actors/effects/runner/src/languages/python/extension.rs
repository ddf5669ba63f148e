//! Compiled extensions. One is built again when its source is no longer what it was built from, or the old code
//! would pass for the new. One in the project's folder is replaced. One in the environment stays, and the check
//! imports a new one from Marina's own folder.

use std::fs;
use std::path::{Path, PathBuf};

use super::{environment, layout};
use crate::Runner;
use crate::languages::is_compiled;
use crate::launch::{Launch, Stamps};
use crate::project::files;
use crate::unstarted::Unstarted;

pub(super) const BUILD: &[&str] = &["python", "setup.py", "build_ext", "--inplace"];
const SCRIPT: (&str, &str) = ("marina_extension.py", include_str!("injected/marina_extension.py"));

/// With no old binary, only the change itself says that a build is due.
pub(super) fn is_changed_and_unbuilt(runner: &Runner, changed: &[String]) -> bool {
    changed.iter().any(|path| is_compiled(path))
        && declares_in_setup(&runner.root)
        && [&runner.root, &runner.live_root].iter().all(|root| Parts::of(root).binaries.is_empty())
        && installed(runner).is_empty()
}

pub(super) fn rebuild_first(launch: &mut Launch<'_>) -> Result<(), Unstarted> {
    let runner = launch.runner;
    if launch.words == BUILD {
        launch.words = vec!["python".to_owned(), launch.shared(SCRIPT.0)];
        return launch.inject(&[SCRIPT]);
    }
    if !launch.invocation.is_test || runner.needs_changes() || !is_declared(&runner.root) {
        return Ok(());
    }
    let live = Parts::of(&runner.live_root);
    if !is_stale(runner, &live)? {
        return Ok(());
    }
    let script = shell_words::quote(&launch.shared(SCRIPT.0)).into_owned();
    let place = if live.binaries.is_empty() { " --apart" } else { "" };
    // The build is no test run, and may import a test runner all the same.
    launch.build_first(format!(
        "MARINA_RUNNER= \"$(command -v python || command -v python3)\" {script}{place}"
    ));
    launch.inject(&[SCRIPT])
}

/// The project's binaries in its environment, as its installer listed them.
fn installed(runner: &Runner) -> Vec<PathBuf> {
    let root = &runner.live_root;
    let (Some(environment), Some(name)) = (environment::of(root), layout::distribution(root)) else {
        return Vec::new();
    };
    let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let libraries = children(environment.join("lib")).map(|version| version.join("site-packages"));
    let is_own = |entry: &PathBuf| {
        entry
            .file_name()
            .is_some_and(|it| it.to_string_lossy().to_lowercase().starts_with(&format!("{name}-")))
    };
    let binaries = |entry: PathBuf| {
        let record = files::read(&entry, "RECORD").unwrap_or_default();
        let paths =
            record.lines().filter_map(|line| line.split(',').next()).filter(|path| path.ends_with(".so"));
        paths.map(|path| entry.with_file_name(path)).collect::<Vec<_>>()
    };
    libraries.flat_map(children).filter(is_own).flat_map(binaries).collect()
}

fn declares_in_setup(root: &Path) -> bool {
    let declaration = pattern!(r"ext_modules|Extension\(|cythonize|cffi_modules");
    root.join("setup.py").is_file()
        && declaration.is_match(&files::read(root, "setup.py").unwrap_or_default())
}

fn is_declared(root: &Path) -> bool {
    let declaration =
        pattern!(r"ext-modules|maturin|mesonpy|scikit.build|setuptools.rust|[Cc]ython|pybind11");
    declares_in_setup(root) || declaration.is_match(&files::read(root, "pyproject.toml").unwrap_or_default())
}

/// A copy's binaries are the live folder's, so they are good only if those are and the sources are the same.
fn is_stale(runner: &Runner, live: &Parts) -> Result<bool, Unstarted> {
    let (root, live_root) = (&runner.root, &runner.live_root);
    let in_live = |paths: &[String]| paths.iter().map(|path| live_root.join(path)).collect::<Vec<_>>();
    let binaries = if live.binaries.is_empty() { installed(runner) } else { in_live(&live.binaries) };
    if binaries.is_empty() {
        return Ok(false);
    }
    if runner.replica.is_none() {
        Stamps::take(in_live(&live.sources)).expose(runner, "extension", [])?;
    }
    let newest =
        |paths: &[PathBuf]| paths.iter().filter_map(|path| path.metadata().ok()?.modified().ok()).max();
    let differs = || {
        let own = Parts::of(root);
        let is_same = |path: &String| fs::read(root.join(path)).ok() == fs::read(live_root.join(path)).ok();
        own.binaries.is_empty() && !live.binaries.is_empty()
            || !own.sources.iter().all(is_same)
            || live.sources.iter().any(|path| !own.sources.contains(path))
    };
    Ok(newest(&in_live(&live.sources)) > newest(&binaries) || runner.replica.is_some() && differs())
}

struct Parts {
    sources: Vec<String>,
    binaries: Vec<String>,
}

impl Parts {
    fn of(root: &Path) -> Self {
        let mut paths = files::list(root, "", files::MAX_WALK_ENTRIES);
        paths.retain(|path| !pattern!("^(build|dist|target)/").is_match(path));
        let is_binary = |path: &&String| pattern!(r"\.(cpython-[^/]*|pypy[^/]*|abi3)\.so$").is_match(path);
        // Cython writes a C file beside its own, at the time of the build.
        let is_written = |path: &String| {
            ["pyx", "py"].iter().any(|own| {
                root.join(path).with_extension(own).is_file()
                    && !path.ends_with(own)
                    && files::mentions(root, path, "Generated by Cython")
            })
        };
        Self {
            binaries: paths.iter().filter(is_binary).cloned().collect(),
            sources: paths.iter().filter(|path| is_compiled(path) && !is_written(path)).cloned().collect(),
        }
    }
}
