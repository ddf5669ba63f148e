//! Scripts that need a package from npm.

use std::process::Command;

use tempfile::TempDir;

use crate::support::project::{Project, available};

/// `node` with the first of `modules`, and their folder, which must outlive it. `None` unless `package` is beside a
/// `node_modules/.bin` on PATH.
pub(crate) fn script(
    project: &Project,
    modules: &[(&str, &str)],
    package: &str,
) -> Option<(Command, TempDir)> {
    let path = std::env::var_os("PATH").unwrap();
    let mut prefixes = std::env::split_paths(&path).filter_map(|bin| Some(bin.parent()?.to_owned()));
    let installed =
        prefixes.find(|installed| installed.join(package).is_dir()).unwrap_or("node_modules".into());
    if !available(&["node", "--version"]) || !available(&["test", "-d", installed.join(package).to_str()?]) {
        return None;
    }
    // A module finds packages only in the folders above it.
    let folder = TempDir::new().unwrap();
    std::os::unix::fs::symlink(installed, folder.path().join("node_modules")).unwrap();
    modules.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let mut node = project.program("node");
    node.arg(folder.path().join(modules[0].0));
    Some((node, folder))
}
