//! Where a Python project keeps its importable source, and what it is called once installed.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use toml::Value;

use crate::project::files::{self, MAX_GLANCE_ENTRIES};

/// Settings under `tool` in pyproject.toml that name such folders. `*` stands for a list's entries.
const FOLDER_SETTINGS: [&[&str]; 6] = [
    &["setuptools", "package-dir", ""],
    &["setuptools", "packages", "find", "where", "*"],
    &["poetry", "packages", "*", "from"],
    &["pdm", "build", "package-dir"],
    &["maturin", "python-source"],
    &["uv", "build-backend", "module-root"],
];
const HATCH_PACKAGES: &[&str] = &["hatch", "build", "targets", "wheel", "packages", "*"];

/// The folders other than the root whose contents are imported by their own names.
pub(crate) fn source_folders(root: &Path) -> BTreeSet<String> {
    let pyproject = files::read_toml(root, "pyproject.toml").unwrap_or_default();
    let setting = |path| pyproject.get("tool").map(|tools| strings(tools, path)).unwrap_or_default();
    let packages = setting(HATCH_PACKAGES).into_iter().filter_map(|path| Some(path.rsplit_once('/')?.0));
    let mut folders: BTreeSet<String> =
        FOLDER_SETTINGS.into_iter().flat_map(setting).chain(packages).map(str::to_owned).collect();
    for (name, declaration) in [
        ("setup.cfg", pattern!(r"(?m)^package_dir\s*=\s*= *(\S+)")),
        ("setup.py", pattern!(r#"package_dir\s*=\s*\{\s*(?:""|'')\s*:\s*["']([^"']+)"#)),
    ] {
        let text = files::read(root, name).unwrap_or_default();
        folders.extend(declaration.captures(&text).map(|found| found[1].to_owned()));
    }
    if !root.join("src/__init__.py").is_file() && holds_importable_source(root) {
        folders.insert("src".to_owned());
    }
    let is_inside =
        |folder: &str| Path::new(folder).components().all(|it| matches!(it, Component::Normal(_)));
    let folders = folders.iter().map(|folder| folder.trim_start_matches("./").trim_end_matches('/'));
    folders.filter(|folder| !folder.is_empty() && is_inside(folder)).map(str::to_owned).collect()
}

/// The packages and modules in `folders` that have a namesake at the root, without their extension.
pub(crate) fn shadowed(root: &Path, folders: &BTreeSet<String>) -> Vec<PathBuf> {
    let is_package = |stem: &Path| stem.join("__init__.py").is_file();
    let is_module = |stem: &Path| stem.with_extension("py").is_file();
    // Where nothing is built, `a` and `src.a` may be two modules that are both in use.
    let is_built = files::first_present(root, &["setup.py", "setup.cfg"]).is_some()
        || files::mentions(root, "pyproject.toml", "[build-system]");
    let mut found = BTreeSet::new();
    for entry in files::walk(root, 1).take(MAX_GLANCE_ENTRIES) {
        let name = entry.file_name().to_string_lossy();
        let name = name.strip_suffix(".py").unwrap_or(&name);
        let own = root.join(name);
        // Tests and their settings are loaded by path, and each must stay itself.
        if !pattern!(r"\.|^(conftest|tests?|test_.*|.*_test|__.*)$").is_match(name)
            && (is_package(&own) || is_module(&own))
        {
            let mut stems = folders.iter().map(|folder| root.join(folder).join(name));
            found.extend(stems.find(|stem| is_package(stem) || is_built && is_module(stem)));
        }
    }
    found.into_iter().collect()
}

/// The project's name as an installer spells it.
pub(crate) fn distribution(root: &Path) -> Option<String> {
    let pyproject = Value::Table(files::read_toml(root, "pyproject.toml").unwrap_or_default());
    let declared =
        [&["project", "name"][..], &["tool", "poetry", "name"]].map(|path| strings(&pyproject, path));
    let name = declared.concat().first().map(|&name| name.to_owned()).or_else(|| {
        let text = files::read(root, "setup.cfg").ok()?;
        Some(pattern!(r"(?m)^\[metadata\][^\[]*?^name *= *(\S+)").captures(&text)?[1].to_owned())
    })?;
    Some(name.to_lowercase().replace(['-', '.'], "_"))
}

fn strings<'a>(value: &'a Value, path: &[&str]) -> Vec<&'a str> {
    match path.split_first() {
        None => value.as_str().into_iter().collect(),
        Some((&"*", rest)) => {
            value.as_array().into_iter().flatten().flat_map(|it| strings(it, rest)).collect()
        }
        Some((key, rest)) => value.get(key).map(|it| strings(it, rest)).unwrap_or_default(),
    }
}

/// Loose modules in an unpackaged `src` are imported as `src.name`, and may shadow standard ones.
fn holds_importable_source(root: &Path) -> bool {
    let is_packaged = files::first_present(root, &["pyproject.toml", "setup.py", "setup.cfg"]).is_some();
    let ending = if is_packaged { ".py" } else { "/__init__.py" };
    files::list(root, "src", MAX_GLANCE_ENTRIES).iter().any(|path| path.ends_with(ending))
}
