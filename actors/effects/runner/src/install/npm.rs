use std::io;
use std::path::Path;

use marina_engine::project::check::NotReady;
use marina_process::Command;
use serde_json::Value;

use super::{Installer, REGISTRY, is_integrity, not_public, refusal};
use crate::project::files;
use crate::project::package::Package;
use crate::scratch::Scratch;

const LOCKFILE: &str = "package-lock.json";

pub(super) const INSTALLER: Installer = Installer {
    argv: &["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"],
    lockfile: LOCKFILE,
    admit,
    isolate,
};

fn admit(folder: &Path, text: &str) -> Result<(), NotReady> {
    let lock: Value = serde_json::from_str(text).map_err(|error| files::malformed(LOCKFILE, error))?;
    if folder.join("npm-shrinkwrap.json").exists() {
        return Err(refusal("npm-shrinkwrap.json would override the lockfile"));
    }
    if Package::read(folder)?.has_workspaces {
        return Err(refusal("npm workspaces are not supported"));
    }
    let packages = lock["packages"].as_object().filter(|_| lock["lockfileVersion"] == 3);
    let packages = packages.ok_or_else(|| refusal(format_args!("{LOCKFILE} is not of version 3")))?;
    for (path, package) in packages.iter().filter(|(path, _)| !path.is_empty()) {
        let is_installed =
            path.starts_with("node_modules/") && !path.split(['/', '\\']).any(|part| part == "..");
        let is_public = match package["resolved"].as_str() {
            Some(address) => address.starts_with(REGISTRY) && is_integrity(&package["integrity"]),
            // It comes inside another package, whose hash covers it.
            None if package["inBundle"] == true => path.matches("node_modules/").count() > 1,
            None => {
                is_integrity(&package["integrity"])
                    && package["version"].as_str().is_some_and(|version| !version.contains([':', '/']))
            }
        };
        if package["hasShrinkwrap"] == true {
            return Err(refusal("a package brings a shrinkwrap that would override the lockfile"));
        }
        if !is_installed || !is_public || package["link"] == true {
            return Err(not_public(path.trim_start_matches("node_modules/")));
        }
    }
    Ok(())
}

fn isolate(npm: Command, scratch: &Scratch) -> io::Result<Command> {
    Ok(npm
        // The second keeps npm from looking for a workspace root further up.
        .args(["--include=dev", "--workspaces=false"])
        .env("npm_config_userconfig", scratch.write("user.npmrc", "")?)
        .env("npm_config_globalconfig", scratch.write("global.npmrc", "")?)
        .env("npm_config_cache", scratch.path().join("cache"))
        .env("npm_config_registry", REGISTRY)
        .env("npm_config_update_notifier", "false"))
}
