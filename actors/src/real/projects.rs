//! Which folders can be workspaces, and which look like projects.

use std::path::Path;

use marina_engine::base::refusal::Refusal;

const DEPTH: usize = 3;
/// Entries looked at under one root.
const ENTRIES: usize = 20_000;

pub(super) fn locate(path: &str, marina_home: &Path) -> Result<String, Refusal> {
    let refuse =
        |why: &dyn std::fmt::Display| Refusal::Declined(format!("{path} cannot be a workspace: {why}."));
    let real = Path::new(path).canonicalize().map_err(|cause| refuse(&cause))?;
    if !real.is_dir() {
        return Err(refuse(&"it is not a folder"));
    }
    if real.starts_with(marina_home) || real.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        return Err(refuse(&"it holds Git's or Marina's own data"));
    }
    real.into_os_string().into_string().map_err(|_| refuse(&"its path is not valid UTF-8"))
}

/// Hidden and ignored folders are passed over, and links are not followed.
pub(super) fn discover(root: &str) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.max_depth(Some(DEPTH))
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != "node_modules")
        .sort_by_file_name(Ord::cmp);
    let is_folder = |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let is_project = |path: &Path| path.join(".git").exists() || marina_runner::has_manifest(path);
    let projects = walk.build().take(ENTRIES).flatten().filter(|it| is_folder(it) && is_project(it.path()));
    projects.filter_map(|entry| entry.path().to_str().map(str::to_owned)).collect()
}
