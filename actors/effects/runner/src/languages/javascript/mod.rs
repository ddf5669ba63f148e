use std::path::Path;

use marina_engine::check::{Argv, NotReady};
use marina_engine::options::Dependencies;

use super::{Claim, Language, Planning, Relation, Tool, argv, map_selectors};
use crate::files::{self, MAX_GLANCE_ENTRIES, MAX_WALK_ENTRIES};
use crate::project::javascript::{EXTENSIONS, is_named_like_a_test};
use crate::project::package::{MANIFEST, Package, script};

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
        root.join(MANIFEST).is_file().then(|| manager.to_string())
    }

    fn expected(&self, root: &Path) -> Result<Vec<Argv>, NotReady> {
        let without_script = || node_test(glimpse(root, files::list(root, "", MAX_GLANCE_ENTRIES)).collect());
        Package::read(root).map(|package| chain(root, &package, without_script))
    }

    fn chain(&self, planning: &mut Planning<'_>) -> Result<(), NotReady> {
        let root = planning.root();
        let package = Package::read(root)?;
        let has_tests = package.has_script("test") || !node_test_files(root, "").is_empty();
        if !has_tests && chain(root, &package, || None).is_empty() {
            return Err(no_tests());
        }
        let runs_compiler = ["typecheck", "lint", "test", "build"].iter().any(|name| {
            package.words_reached_from(name).iter().any(|word| ["tsc", "vue-tsc", "tsgo"].contains(word))
        });
        if planning.checks_types() && package.has_script("typecheck") {
            planning.add(script(root, "typecheck")?)?;
        } else if planning.checks_types() && !runs_compiler && root.join("tsconfig.json").is_file() {
            planning.add_type_checker(Argv::of(&["tsc", "--noEmit"]))?;
        }
        if package.has_script("lint") {
            planning.add(script(root, "lint")?)?;
        }
        if has_tests {
            planning.add_tests(self)?;
        }
        if package.has_script("build") {
            planning.add(script(root, "build")?)?;
        }
        Ok(())
    }

    /// Paths are appended to the script, so it must be one runner that was given none of its own.
    fn relation(&self, root: &Path) -> Option<Relation> {
        let takes_paths = pattern!(
            r"^(?:[A-Z_]+=\S+ +)*(?:jest|vitest(?: +run)?|mocha|bun +test|node(?: +--[a-z-]+)* +--test)(?: +--[\w-]+=\S+| +--(?:ci|run|runInBand|verbose|passWithNoTests))* *$"
        );
        let package = Package::read(root).ok()?;
        package
            .script("test")
            .is_none_or(|script| takes_paths.is_match(script))
            .then_some(Relation::Files { is_test, uses })
    }

    fn test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady> {
        let root = planning.root();
        let package = Package::read(root)?;
        Ok(if package.has_script("test") {
            let manager = package.manager(root);
            let arguments = arguments.strip_prefix(&["--".to_owned()]).unwrap_or(arguments);
            // The other managers would pass the separator on to the runner.
            let separator = (manager == Dependencies::Npm && !arguments.is_empty()).then(|| "--".to_owned());
            argv(&[&manager.to_string(), "run", "test"], separator.iter().chain(arguments))
        } else {
            let everything = node_test(node_test_files(root, "")).ok_or_else(no_tests)?;
            // Whether Node searches a folder or tries to load it depends on its version.
            let selected = map_selectors(arguments, &[], |word| {
                let found = if root.join(word).is_dir() { node_test_files(root, word) } else { Vec::new() };
                if found.is_empty() { vec![word.to_owned()] } else { found }
            });
            if arguments.is_empty() { everything } else { argv(&["node", "--test"], selected) }
        })
    }

    fn tool(&self, root: &Path, tool: Tool) -> Result<Argv, NotReady> {
        let package = Package::read(root)?;
        match tool {
            Tool::Typecheck if !package.has_script("typecheck") && root.join("tsconfig.json").is_file() => {
                Ok(Argv::of(&["tsc", "--noEmit"]))
            }
            Tool::Typecheck => script(root, "typecheck"),
            Tool::Lint => script(root, "lint"),
            Tool::Build => script(root, "build"),
        }
    }
}

fn chain(root: &Path, package: &Package, tests_without_script: impl FnOnce() -> Option<Argv>) -> Vec<Argv> {
    let manager = package.manager(root).to_string();
    let script = |name| package.has_script(name).then(|| Argv::of(&[&manager, "run", name]));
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

/// Other files in a test folder may be helpers, or tests: only the whole suite tells.
fn is_test(path: &str) -> bool {
    pattern!(r"\.(test|spec)\.[a-z]+$").is_match(path)
}

fn uses(test: &str, text: &str, source: &str) -> bool {
    let bare = |path: &str| pattern!(r"(/?\bindex)?(\.[cm]?[jt]sx?)?$").replace(path, "").into_owned();
    let source = bare(source);
    let specifiers = pattern!(r#"(?:from|import|require)\s*\(?\s*["']([^"']+)["']"#).captures_iter(text);
    specifiers.into_iter().any(|found| {
        let specifier = &found[1];
        if !specifier.starts_with('.') {
            // An alias such as `@/lib/a` ends as the path does.
            return specifier
                .split_once('/')
                .is_some_and(|(_, rest)| Path::new(&source).ends_with(bare(rest)));
        }
        let mut parts: Vec<&str> = test.split('/').collect();
        parts.pop();
        for part in specifier.split('/') {
            match part {
                ".." => drop(parts.pop()),
                "." | "" => {}
                _ => parts.push(part),
            }
        }
        bare(&parts.join("/")) == source
    })
}

fn imports_node_test(root: &Path, path: &str) -> bool {
    files::read(root, path).is_ok_and(|text| text.contains("'node:test'") || text.contains("\"node:test\""))
}
