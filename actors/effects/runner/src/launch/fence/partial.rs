//! Keeps tokens from a command where there are no namespaces.
//!
//! Landlock can hide a file, but not show other bytes in its place. So each file with a token is hidden, and its
//! tool is sent to a copy without it. A tool that cannot be sent anywhere may fail, and the denial names the file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use marina_process::Fence;

use super::Cache;
use super::credentials::in_home;
use crate::Runner;

/// Settings, each with the variable that names another file in their place, and the flag that goes before it.
const REDIRECTS: [(&str, &str, &str); 7] = [
    (".gitconfig .config/git/config", "GIT_CONFIG_GLOBAL", ""),
    (".npmrc", "NPM_CONFIG_USERCONFIG", ""),
    (".pip/pip.conf .config/pip/pip.conf /etc/pip.conf", "PIP_CONFIG_FILE", ""),
    (".config/uv/uv.toml /etc/uv/uv.toml", "UV_CONFIG_FILE", ""),
    (".config/go/env", "GOENV", ""),
    (".bundle/config", "BUNDLE_USER_CONFIG", ""),
    (".m2/settings.xml", "MAVEN_ARGS", "--settings "),
];
/// Yarn and pnpm read their usual files whatever they are told, so Node.js is made to read the copies.
const FOR_NODE: &str = include_str!("settings-copies.cjs");

/// Gives the variables to set. `folder` is the command's own, and `node_options` are those that it has so far.
pub(crate) fn hide_tokens(
    fence: &mut Fence,
    runner: &Runner,
    folder: &Path,
    node_options: &str,
) -> io::Result<Vec<(&'static str, OsString)>> {
    let (mut variables, mut copies) = (Vec::new(), BTreeMap::new());
    // Landlock cannot hide a part of what is writable.
    let outside = std::mem::take(&mut fence.replaced).into_iter().filter(|(path, _)| !is_own(runner, path));
    for (place, (path, bytes)) in outside.enumerate() {
        let copy = folder.join(format!("settings-{place}"));
        fs::write(&copy, bytes)?;
        let is_its = |(names, variable, _): &&(&'static str, &str, &str)| match env::var_os(variable) {
            Some(named) => path == named,
            None => in_home(names).any(|usual| usual == path),
        };
        for (_, variable, flag) in REDIRECTS.iter().filter(is_its) {
            variables.push((*variable, format!("{flag}{}", copy.display()).into()));
        }
        fence.hidden.push(path.clone());
        copies.insert(path, copy);
    }
    if !copies.is_empty() {
        let script = folder.join("settings-copies.cjs");
        fs::write(&script, FOR_NODE)?;
        fs::write(folder.join("settings-copies.json"), serde_json::to_vec(&copies)?)?;
        variables.push(("NODE_OPTIONS", format!("--require {script:?} {node_options}").into()));
    }
    fence.writable.push(folder.to_owned());
    variables.extend(cut_out_of_caches(fence, runner, folder)?.map(|cache| ("XDG_CACHE_HOME", cache.into())));
    Ok(variables)
}

fn is_own(runner: &Runner, path: &Path) -> bool {
    path.starts_with(&runner.workspace) || path.ends_with(".git/config")
}

/// A store may lie in a cache, as a browser's does. Nothing new can then be made in the folders above it, so this
/// gives a stand-in for `~/.cache` if that is one of them: a folder of links to its entries.
fn cut_out_of_caches(fence: &mut Fence, runner: &Runner, folder: &Path) -> io::Result<Option<PathBuf>> {
    let is_cache = |outer: &Path| !runner.workspace.starts_with(outer) && !env::temp_dir().starts_with(outer);
    let lies_in_cache = |store: &&PathBuf| {
        let mut around = fence.writable.iter().filter(|outer| store.starts_with(outer)).peekable();
        store.exists() && around.peek().is_some() && around.all(|outer| is_cache(outer))
    };
    let stores: Vec<PathBuf> = fence.hidden.iter().filter(lies_in_cache).cloned().collect();
    let users = Cache::USERS.path().filter(|cache| stores.iter().any(|store| store.starts_with(cache)));
    fence.read_only.extend(stores);
    let Some(users) = users else { return Ok(None) };
    let stand_in = folder.join("cache");
    fs::create_dir_all(&stand_in)?;
    for entry in fs::read_dir(users)?.flatten() {
        std::os::unix::fs::symlink(entry.path(), stand_in.join(entry.file_name()))?;
    }
    Ok(Some(stand_in))
}
