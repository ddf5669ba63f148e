use std::path::Path;

use marina_engine::check::{Argv, NotReady};

use super::package::{MANIFEST, Package};
use super::{Claim, Language, Planning, Tool, argv, map_selectors};
use crate::files::{self, MAX_GLANCE_ENTRIES, MAX_WALK_ENTRIES};

pub(crate) const EXTENSIONS: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
/// Detection reads no more files than this in search of one that imports `node:test`.
const MAX_GLANCE_READS: usize = 32;

pub(super) struct JavaScript;

impl Language for JavaScript {
    fn name(&self) -> &'static str {
        "JavaScript"
    }

    fn extensions(&self) -> &'static [&'static str] {
        EXTENSIONS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        let has_script = Package::read(root).is_ok_and(|package| package.has_script("test"));
        let tests =
            if has_script { Some(MANIFEST.to_owned()) } else { glimpse(root, files::glance(root)).next() };
        Claim::of(files::first_present(root, &[MANIFEST]), tests)
    }

    fn package_manager(&self, root: &Path) -> Option<String> {
        let manager = Package::read(root).unwrap_or_default().manager(root);
        root.join(MANIFEST).is_file().then(|| manager.to_owned())
    }

    fn expected(&self, root: &Path) -> Vec<Argv> {
        let without_script = || node_test(glimpse(root, files::list(root, "", MAX_GLANCE_ENTRIES)).collect());
        Package::read(root).map(|package| chain(root, &package, without_script)).unwrap_or_default()
    }

    fn chain(&self, planning: &mut Planning<'_>) -> Result<Vec<Argv>, NotReady> {
        let root = planning.root();
        let package = Package::read(root)?;
        let chain = chain(root, &package, || node_test(node_test_files(root, "")));
        if chain.is_empty() {
            return Err(no_tests());
        }
        package.require_installed(root)?;
        Ok(chain)
    }

    fn test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady> {
        let root = planning.root();
        let package = Package::read(root)?;
        let argv = if package.has_script("test") {
            let manager = package.manager(root);
            let arguments = arguments.strip_prefix(&["--".to_owned()]).unwrap_or(arguments);
            // The other managers would pass the separator on to the runner.
            let separator = (manager == "npm" && !arguments.is_empty()).then(|| "--".to_owned());
            argv(&[manager, "run", "test"], separator.iter().chain(arguments))
        } else {
            let everything = node_test(node_test_files(root, "")).ok_or_else(no_tests)?;
            // Whether Node searches a folder or tries to load it depends on its version.
            let selected = map_selectors(arguments, &[], |word| {
                let found = if root.join(word).is_dir() { node_test_files(root, word) } else { Vec::new() };
                if found.is_empty() { vec![word.to_owned()] } else { found }
            });
            if arguments.is_empty() { everything } else { argv(&["node", "--test"], selected) }
        };
        package.require_installed(root)?;
        Ok(argv)
    }

    fn tool(&self, root: &Path, tool: Tool) -> Result<Argv, NotReady> {
        let package = Package::read(root)?;
        match tool {
            Tool::Typecheck if !package.has_script("typecheck") && root.join("tsconfig.json").is_file() => {
                package.require_installed(root).map(|()| Argv::of(&["tsc", "--noEmit"]))
            }
            Tool::Typecheck => script(root, "typecheck"),
            Tool::Lint => script(root, "lint"),
            Tool::Build => script(root, "build"),
        }
    }
}

pub(super) fn script(root: &Path, name: &str) -> Result<Argv, NotReady> {
    let package = Package::read(root)?;
    if !package.has_script(name) {
        return Err(NotReady(format!("This project has no `{name}` script. Add one to {MANIFEST}.")));
    }
    package.require_installed(root)?;
    Ok(Argv::of(&[package.manager(root), "run", name]))
}

fn chain(root: &Path, package: &Package, tests_without_script: impl FnOnce() -> Option<Argv>) -> Vec<Argv> {
    let manager = package.manager(root);
    let script = |name| package.has_script(name).then(|| Argv::of(&[manager, "run", name]));
    let test = script("test").or_else(tests_without_script);
    [script("typecheck"), script("lint"), test, script("build")].into_iter().flatten().collect()
}

fn no_tests() -> NotReady {
    NotReady(format!(
        "No tests were found: {MANIFEST} has no test script, and no test file imports node:test. Add either."
    ))
}

/// Names the files only if Node's own search would miss one.
fn node_test(paths: Vec<String>) -> Option<Argv> {
    let is_found_by_node = |path: &String| {
        let stem = files::name_of(path).rsplit_once('.').map_or("", |(stem, _)| stem);
        files::has_extension(path, &["js", "mjs", "cjs"])
            && (path.split('/').any(|part| part == "test")
                || stem.starts_with("test-")
                || stem.rsplit(['.', '-', '_']).next() == Some("test"))
    };
    let named = if paths.iter().all(is_found_by_node) { &[] } else { paths.as_slice() };
    (!paths.is_empty()).then(|| argv(&["node", "--test"], named))
}

fn node_test_files(root: &Path, folder: &str) -> Vec<String> {
    let paths = files::list(root, folder, MAX_WALK_ENTRIES).into_iter();
    paths.filter(|path| is_named_like_a_test(path) && imports_node_test(root, path)).collect()
}

fn glimpse(root: &Path, paths: Vec<String>) -> impl Iterator<Item = String> {
    let likely = paths.into_iter().filter(|path| is_named_like_a_test(path)).take(MAX_GLANCE_READS);
    likely.filter(move |path| imports_node_test(root, path))
}

pub(crate) fn is_named_like_a_test(path: &str) -> bool {
    files::has_extension(path, EXTENSIONS)
        && path.split(['/', '.', '-', '_']).any(|part| ["test", "tests", "spec"].contains(&part))
}

fn imports_node_test(root: &Path, path: &str) -> bool {
    files::read(root, path).is_ok_and(|text| text.contains("'node:test'") || text.contains("\"node:test\""))
}
