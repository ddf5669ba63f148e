//! Finds a project's virtual environment, wherever its tools keep it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use sha2::{Digest, Sha256};

use crate::Runner;
use crate::project::files;
use crate::replica::Replica;

/// That of a runner's live folder. A worktree that has none borrows its lender's.
pub(super) fn of_live(runner: &Runner) -> Option<PathBuf> {
    of(&lender(runner)
        .and_then(|lender| lender.in_live(&runner.live_root))
        .unwrap_or(runner.live_root.clone()))
}

/// Where a runner's files are a copy of another folder's, and Python must keep to the copy. With that folder's root.
pub(super) fn confinement(runner: &Runner) -> Option<(Replica, PathBuf)> {
    let Some(lender) = lender(runner) else {
        return Some((runner.replica.clone()?, runner.live_root.clone()));
    };
    let (root, top) =
        (lender.in_live(&runner.live_root)?, runner.replica.as_ref().unwrap_or(&lender).top.clone());
    Some((Replica { top, ..lender }, root))
}

/// The folder whose environment a worktree uses, and which that environment may have installed.
pub(super) fn lender(runner: &Runner) -> Option<Replica> {
    runner.as_borrower().filter(|_| !runner.is_contained() && own(&runner.live_root).is_none())
}

/// The project's own, or else the active one.
pub(super) fn of(root: &Path) -> Option<PathBuf> {
    own(root)
        .or_else(|| variable("VIRTUAL_ENV").map(|path| root.join(path)).filter(|path| is_environment(path)))
}

/// The nearest one within the repository.
fn own(root: &Path) -> Option<PathBuf> {
    let top = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
    let of_folder = |folder: &Path| {
        let of_uv = variable("UV_PROJECT_ENVIRONMENT").filter(|_| folder.join("pyproject.toml").is_file());
        let mut inside = of_uv.into_iter().chain([".venv", "venv", "env"].map(PathBuf::from));
        let inside = inside.find_map(|path| Some(folder.join(path)).filter(|path| is_environment(path)));
        inside.or_else(|| of_poetry(folder)).or_else(|| of_pipenv(folder))
    };
    root.ancestors().take_while(|folder| folder.starts_with(top)).find_map(of_folder)
}

fn is_environment(folder: &Path) -> bool {
    folder.join("bin/python").is_file()
}

/// Poetry names one `<project>-<digest of its folder>-py<version>`. Asking Poetry would take a second.
fn of_poetry(project: &Path) -> Option<PathBuf> {
    if !project.join("poetry.lock").is_file() && !files::mentions(project, "pyproject.toml", "poetry") {
        return None;
    }
    let user = |name, linux| {
        let usual = if cfg!(target_os = "macos") {
            if name == "XDG_CACHE_HOME" { "Library/Caches" } else { "Library/Application Support" }
        } else {
            linux
        };
        Some(variable(name).or_else(|| Some(env::home_dir()?.join(usual)))?.join("pypoetry"))
    };
    let user_settings = variable("POETRY_CONFIG_DIR").or_else(|| user("XDG_CONFIG_HOME", ".config"))?;
    let tables = [files::read_toml(project, "poetry.toml"), files::read_toml(&user_settings, "config.toml")];
    let setting = |find: fn(&toml::Table) -> Option<&toml::Value>| {
        tables.iter().flatten().find_map(|table| find(table)?.as_str()).map(PathBuf::from)
    };
    let cache = variable("POETRY_CACHE_DIR")
        .or_else(|| setting(|table| table.get("cache-dir")))
        .or_else(|| user("XDG_CACHE_HOME", ".cache"))?;
    let named = variable("POETRY_VIRTUALENVS_PATH")
        .or_else(|| setting(|table| table.get("virtualenvs")?.get("path")));
    let folder = named.map_or(cache.join("virtualenvs"), |path| {
        path.strip_prefix("{cache-dir}").map_or(project.join(&path), |rest| cache.join(rest))
    });
    let digest = format!("-{:.8}", URL_SAFE.encode(Sha256::digest(project.as_os_str().as_encoded_bytes())));
    let in_use = files::read_toml(&folder, "envs.toml").unwrap_or_default();
    let in_use =
        in_use.iter().find(|(name, _)| name.ends_with(&digest)).and_then(|(_, it)| it.get("minor")?.as_str());
    newest(&folder, |path| {
        path.to_string_lossy().contains(&format!("{digest}-py{}", in_use.unwrap_or_default()))
    })
}

/// Pipenv writes the project's folder into each.
fn of_pipenv(project: &Path) -> Option<PathBuf> {
    if !project.join("Pipfile").is_file() {
        return None;
    }
    let folder =
        variable("WORKON_HOME").or_else(|| Some(env::home_dir()?.join(".local/share/virtualenvs")))?;
    newest(&folder, |path| files::read(path, ".project").is_ok_and(|text| Path::new(text.trim()) == project))
}

fn newest(folder: &Path, is_own: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    paths
        .filter(|path| is_own(path) && is_environment(path))
        .max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok())
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
