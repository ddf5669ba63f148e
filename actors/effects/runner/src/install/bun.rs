use std::io;
use std::path::Path;

use marina_engine::base::text::headline;
use marina_engine::project::check::NotReady;
use marina_process::Command;
use serde_json::Value;

use super::{
    Installer, MAX_NAME_CHARS, REGISTRY, is_integrity, not_public, refusal, require_registry_ranges,
};
use crate::project::files;
use crate::project::package::MANIFEST;
use crate::scratch::Scratch;

const LOCKFILE: &str = "bun.lock";
/// The parser recurses, and a real lockfile nests five deep.
const MAX_NESTING: i64 = 64;

pub(super) const INSTALLER: Installer = Installer {
    argv: &["bun", "install", "--frozen-lockfile", "--ignore-scripts"],
    lockfile: LOCKFILE,
    admit,
    isolate,
};

fn admit(folder: &Path, text: &str) -> Result<(), NotReady> {
    let mut depths = text.bytes().scan(0, |depth, byte| {
        *depth = (*depth + i64::from(b"[{".contains(&byte)) - i64::from(b"]}".contains(&byte))).max(0);
        Some(*depth)
    });
    if depths.any(|depth| depth > MAX_NESTING) {
        return Err(files::malformed(LOCKFILE, "it is nested too deeply"));
    }
    let lock: Value = json5::from_str(text).map_err(|error| files::malformed(LOCKFILE, error))?;
    let settings = files::read_toml(folder, "bunfig.toml")?;
    if settings.get("install").is_some_and(|it| it.get("registry").or(it.get("scopes")).is_some()) {
        return Err(refusal("bunfig.toml names a registry of its own"));
    }
    let manifest: Value = serde_json::from_str(&files::read(folder, MANIFEST)?).unwrap_or_default();
    let patches =
        [&lock, &manifest].into_iter().filter_map(|it| it["patchedDependencies"].as_object()).flatten();
    for (_, patch) in patches {
        require_captured(folder, "patch", patch.as_str().unwrap_or_default(), None)?;
    }
    let declared = manifest["workspaces"].as_array().or(manifest["workspaces"]["packages"].as_array());
    if declared.into_iter().flatten().filter_map(Value::as_str).any(escapes) {
        return Err(refusal("a workspace lies outside the project"));
    }
    for path in lock["workspaces"].as_object().into_iter().flat_map(|workspaces| workspaces.keys()) {
        require_captured(folder, "workspace", path, Some(MANIFEST))?;
        require_registry_ranges(&folder.join(path))?;
    }
    for (name, package) in lock["packages"].as_object().into_iter().flatten() {
        let resolution = package[0].as_str().unwrap_or_default();
        let is_public = pattern!("^@?[^@:]+@[0-9][0-9A-Za-z.+-]*$").is_match(resolution)
            && package[1].as_str().is_some_and(|address| address.is_empty() || address.starts_with(REGISTRY))
            && is_integrity(&package[3]);
        match resolution.split_once("@workspace:") {
            Some((_, path)) => require_captured(folder, "workspace", path, Some(MANIFEST))?,
            None if is_public => {}
            None => return Err(not_public(name)),
        }
    }
    Ok(())
}

fn require_captured(folder: &Path, what: &str, path: &str, file: Option<&str>) -> Result<(), NotReady> {
    let mut real = folder.join(path);
    real.extend(file);
    if escapes(path) || !real.is_file() || !files::real(&real).starts_with(folder) {
        return Err(refusal(format_args!("the {what} `{}` is not in it", headline(path, MAX_NAME_CHARS))));
    }
    Ok(())
}

fn escapes(path: &str) -> bool {
    path.starts_with('/') || path.split(['/', '\\']).any(|part| part == "..")
}

fn isolate(bun: Command, scratch: &Scratch) -> io::Result<Command> {
    let settings = scratch.write("bunfig.toml", "")?;
    Ok(bun
        // Links into a cache that is about to be deleted would be worth nothing.
        .args(["--backend=copyfile", &format!("--config={}", settings.display())])
        .arg(format!("--registry={REGISTRY}"))
        .env("HOME", scratch.path())
        .env("XDG_CONFIG_HOME", scratch.path())
        .env("BUN_INSTALL_CACHE_DIR", scratch.path().join("cache")))
}
