//! Packages of npm, pnpm, Yarn and Bun, and the runners that their scripts start.

mod built;
mod bun;
mod launch;
mod read;

use std::path::{Path, PathBuf};

use marina_engine::project::check::{Argv, NotReady};
use marina_engine::project::options::Dependencies;

use super::{
    Claim, Facts, Language, Part, Planning, Relation, Strength, Tool, argv, is_compiled, map_selectors,
};
use crate::Runner;
use crate::launch::{Cache, Launch};
use crate::output::Listener;
use crate::project::files::{self, MAX_GLANCE_ENTRIES, MAX_WALK_ENTRIES};
use crate::project::invocation::{self, Command, Invocation};
use crate::project::javascript::{EXTENSIONS, is_named_like_a_test};
use crate::project::package::{MANIFEST, Package, script};
use crate::unstarted::Unstarted;

/// Detection reads no more files than this in search of one that imports `node:test`.
const MAX_GLANCE_READS: usize = 32;
const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

const OTHER_CHECKS: [&str; 3] = ["typecheck", "lint", "build"];

const FACTS: Facts = Facts {
    name: "JavaScript",
    extensions: EXTENSIONS,
    manifests: &[MANIFEST],
    programs: &[
        ("node", "apt install nodejs"),
        ("npm", "apt install npm"),
        ("npx", "apt install npm"),
        ("pnpm", "npm install --global pnpm"),
        ("yarn", "npm install --global yarn"),
        ("bun", "npm install --global bun"),
        ("tsc", "npm install --save-dev typescript"),
        ("tsx", "npm install"),
        ("jest", "npm install"),
        ("react-scripts", "npm install"),
        ("vitest", "npm install"),
        ("mocha", "npm install"),
        ("_mocha", "npm install"),
        ("ava", "npm install"),
        ("uvu", "npm install"),
        ("tape", "npm install"),
        ("tap", "npm install"),
    ],
    runner: || {
        pattern!(
            r"(^| )((jest|vitest|_?mocha|ava|uvu|tape?)(\.[cm]?js)?|(bun|react-scripts) test|(node|tsx) (.* )?--test)( |$)"
        )
    },
    caches: &[
        Cache { user: "npm", variable: "npm_config_cache", usual: ".npm", part: "" },
        Cache { user: "npx", variable: "npm_config_cache", usual: ".npm", part: "" },
        Cache { user: "pnpm", variable: "XDG_DATA_HOME", usual: ".local/share", part: "pnpm/store" },
        Cache { user: "yarn", variable: "", usual: ".yarn", part: "berry" },
        Cache { user: "bun", variable: "BUN_INSTALL", usual: ".bun", part: "install/cache" },
    ],
    sign: read::sign,
    imports_from,
    test_names: || pattern!(r"^(tests?|test-.*)\.[a-z]+$"),
    possible_test_names: || pattern!(r"[_-](test|spec)\.[a-z]+$"),
    // An assertion counts only at the top level, where it makes the file a test script.
    test_text: || {
        pattern!(
            r#"(?mx) (^|[^.\w$]) (Deno\.)? (test|it|describe|suite) (\.\w+)* \( \s* ["'`\[]
            | (from|require\() \s* ["'] (node:test|bun:test|vitest|@jest/globals|@playwright/test|ava|tape?|uvu|chai) ["']
            | ^ (assert|expect) [.(]"#
        )
    },
    configuration: || {
        pattern!(
            r"(?x)(^|/)(
                (jest|vitest|vite|ava|eslint|babel|playwright)\.([^/]+\.)?(config|setup|workspace)\.[a-z]+
                | setupTests\.[jt]sx? | \.(mocharc|eslintrc|babelrc|nycrc|c8rc|taprc)(\.[a-z]+)? | mocha\.opts
                | \.eslintignore | biome\.jsonc? | [jt]sconfig(\.[^/]+)?\.json | node\.config\.json
                | bunfig\.toml | \.npmrc | \.yarnrc(\.yml)? | pnpm-workspace\.yaml | turbo\.json
            )$"
        )
    },
    ..Facts::NONE
};

pub(super) struct JavaScript;

impl Language for JavaScript {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        let manifest = files::first_present(root, &[MANIFEST]);
        // A manifest that is malformed must be told of.
        let tests = match Package::read(root).map(|package| package.has_script("test")) {
            Ok(true) | Err(_) => Some(MANIFEST.to_owned()),
            Ok(false) if manifest.is_some() => {
                glimpse(root, files::own(root, &[MANIFEST]).take(MAX_GLANCE_ENTRIES)).next()
            }
            Ok(false) => glimpse(root, files::glance(root)).next(),
        };
        Claim::of(manifest, tests)
    }

    /// A script covers a package if it runs tests there, runs every member's script, or searches a whole workspace.
    /// A member without tests is covered if the workspace has each of its checks too.
    fn covers(&self, root: &Path, folder: &str) -> bool {
        let package = Package::read(root).unwrap_or_default();
        let is_member = package.has_member(folder);
        if self.checks_untested(&root.join(folder), "") {
            let member = Package::read(&root.join(folder)).unwrap_or_default();
            return is_member
                && OTHER_CHECKS.iter().all(|name| package.has_script(name) || !member.has_script(name));
        }
        let words = package.words_reached_from("test");
        let delegates = ["-r", "--recursive", "--workspaces", "-ws", "workspaces", "turbo", "nx", "lerna"];
        let searches = package.script("test").is_some_and(takes_paths)
            && !files::mentions(&root.join(folder), MANIFEST, "\"test\":");
        let tests_there = |command: &Command| {
            let is_named = |word: &String| {
                let value = word.rsplit('=').next().unwrap_or(word);
                files::join(&command.folder, value).is_some_and(|path| path == folder)
            };
            let is_there = command.folder == folder || command.words.iter().any(is_named);
            let runs_script = MANAGERS.iter().any(|manager| command.names(manager))
                && command.words.iter().any(|word| ["test", "t"].contains(&word.as_str()));
            is_there && (runs_script || FACTS.is_run_by(command))
        };
        invocation::follow_in(root, &Argv::of(&["npm", "test"]).0, "").iter().any(tests_there)
            || is_member
                && (searches || words.contains("vitest") || delegates.iter().any(|word| words.contains(word)))
    }

    fn checks_untested(&self, root: &Path, _: &str) -> bool {
        self.claim(root).is_some_and(|claim| claim.strength == Strength::Manifest)
            && Package::read(root).is_ok_and(|package| !chain(root, &package, || None).is_empty())
    }

    fn add_untested(&self, planning: &mut Planning<'_>) -> Result<(), NotReady> {
        self.before_tests(planning)?;
        self.after_tests(planning)
    }

    fn package_manager(&self, root: &Path) -> Option<String> {
        let manager = Package::read(root).unwrap_or_default().manager(root);
        root.join(MANIFEST).is_file().then(|| manager.to_string())
    }

    fn expected(&self, root: &Path) -> Result<Vec<Argv>, NotReady> {
        let without_script = || node_test(glimpse(root, files::list(root, "", MAX_GLANCE_ENTRIES)).collect());
        Package::read(root).map(|package| chain(root, &package, without_script))
    }

    fn before_tests(&self, planning: &mut Planning<'_>) -> Result<bool, NotReady> {
        let root = planning.root();
        let package = Package::read(root)?;
        let has_tests = package.has_script("test") || !node_test_files(root, "").is_empty();
        if !has_tests && chain(root, &package, || None).is_empty() {
            return Err(no_tests());
        }
        let runs_compiler = ["typecheck", "lint", "test", "build"].iter().any(|name| {
            package.words_reached_from(name).iter().any(|word| ["tsc", "vue-tsc", "tsgo"].contains(word))
        });
        if planning.checks_types() && package.has_beside_tests("typecheck") {
            planning.add(script(root, "typecheck")?)?;
        } else if planning.checks_types()
            && !runs_compiler
            && !package.has_script("typecheck")
            && root.join("tsconfig.json").is_file()
        {
            planning.add_type_checker(Argv::of(&["tsc", "--noEmit"]))?;
        }
        if lint_rewrites(&package) {
            planning.note("the `lint` script did not run, since it rewrites files".to_owned());
        } else if package.has_beside_tests("lint") {
            planning.add(script(root, "lint")?)?;
        }
        if root.join("binding.gyp").is_file() && planning.changed.iter().any(|path| is_compiled(path)) {
            // npm brings node-gyp along.
            planning.add_build(Argv::of(&["npm", "exec", "--call", "node-gyp rebuild"]))?;
        }
        if built::is_tested(root, &package) {
            planning.add(script(root, "build")?)?;
        }
        Ok(has_tests)
    }

    fn after_tests(&self, planning: &mut Planning<'_>) -> Result<(), NotReady> {
        let (root, package) = (planning.root(), Package::read(planning.root())?);
        if package.has_beside_tests("build") && !built::is_tested(root, &package) {
            planning.add(script(root, "build")?)?;
        }
        Ok(())
    }

    fn relation(&self, root: &Path) -> Option<Relation> {
        let can_select = Package::read(root).ok()?.script("test").is_none_or(takes_paths);
        can_select.then_some(Relation::Files { is_test, uses })
    }

    fn test(&self, root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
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

    fn probe(&self, planning: &mut Planning<'_>, _: &Argv) -> Result<(), NotReady> {
        // An image has its own.
        if planning.runner.needs_changes() {
            return Ok(());
        }
        Package::read(planning.root())?.require_installed(planning.runner)
    }

    fn locate(&self, runner: &Runner, program: &str) -> Option<PathBuf> {
        let is_package = !MANAGERS.contains(&program) && !["node", "npx"].contains(&program);
        installed_program(runner, program).filter(|_| is_package)
    }

    fn activate(&self, launch: &mut Launch<'_>) {
        // Husky would fail an install, since it cannot set up its hooks from inside the fence.
        launch.set("HUSKY", "0");
        let runner = launch.runner;
        let folders = runner.folders_upward().map(|folder| folder.join("node_modules/.bin"));
        folders
            .filter(|folder| folder.is_dir() && !runner.is_contained())
            .for_each(|folder| launch.add_programs(&folder));
    }

    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
        launch::prepare(launch, part)
    }

    fn listen(&self, runner: &Runner, invocation: &Invocation, part: Part) -> Listener {
        read::listener(&runner.root, invocation, part)
    }
}

/// A program that one of the project's packages brings.
pub(super) fn installed_program(runner: &Runner, program: &str) -> Option<PathBuf> {
    runner
        .folders_upward()
        .map(|folder| folder.join("node_modules/.bin").join(program))
        .find(|path| path.is_file())
}

/// Paths are appended to a script, so it must be one runner that was given none of its own.
fn takes_paths(script: &str) -> bool {
    let bare_runner = pattern!(
        r"^(?:[A-Z_]+=\S+ +)*(?:jest|vitest(?: +run)?|mocha|bun +test|node(?: +--[a-z-]+)* +--test)(?: +--[\w-]+=\S+| +--(?:ci|run|runInBand|verbose|passWithNoTests))* *$"
    );
    bare_runner.is_match(script)
}

fn chain(root: &Path, package: &Package, tests_without_script: impl FnOnce() -> Option<Argv>) -> Vec<Argv> {
    let manager = package.manager(root).to_string();
    let script = |name| package.has_beside_tests(name).then(|| Argv::of(&[&manager, "run", name]));
    let test = if package.has_script("test") {
        Some(Argv::of(&[&manager, "run", "test"]))
    } else {
        tests_without_script()
    };
    let last =
        if built::is_tested(root, package) { [script("build"), test] } else { [test, script("build")] };
    let lint = if lint_rewrites(package) { None } else { script("lint") };
    [script("typecheck"), lint].into_iter().chain(last).flatten().collect()
}

/// Nobody asked for the edits that it would make. One that `test` runs is the project's own way of testing.
fn lint_rewrites(package: &Package) -> bool {
    let is_rewriting = |word: &&str| ["--fix", "--write", "--apply", "--apply-unsafe"].contains(word);
    package.has_beside_tests("lint") && package.words_reached_from("lint").iter().any(is_rewriting)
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

fn glimpse(root: &Path, paths: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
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
    imports(text).any(|specifier| {
        if !specifier.starts_with('.') {
            // An alias such as `@/lib/a` ends as the path does.
            return specifier
                .split_once('/')
                .is_some_and(|(_, rest)| Path::new(&source).ends_with(bare(rest)));
        }
        files::join(files::folder_of(test), specifier).is_some_and(|path| bare(&path) == source)
    })
}

fn imports_from(importer: &str, text: &str, folder: &str) -> bool {
    let relative = imports(text).filter(|specifier| specifier.starts_with('.'));
    let mut paths = relative.filter_map(|specifier| files::join(files::folder_of(importer), specifier));
    paths.any(|path| files::within(folder, &path).is_some())
}

fn imports(text: &str) -> impl Iterator<Item = &str> {
    let specifiers = pattern!(r#"(?:from|import|require)\s*\(?\s*["']([^"']+)["']"#).captures_iter(text);
    specifiers.filter_map(|found| Some(found.get(1)?.as_str()))
}

fn imports_node_test(root: &Path, path: &str) -> bool {
    files::read(root, path).is_ok_and(|text| text.contains("'node:test'") || text.contains("\"node:test\""))
}
