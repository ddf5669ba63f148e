mod unittest;

use std::collections::BTreeSet;
use std::path::Path;

use marina_engine::check::{Argv, NotReady};

use super::relevant::{self, MAX_TARGETS, Relation};
use super::{Claim, Language, Planning, Strength, Tool, argv, map_selectors};
use crate::files;

const DJANGO_ITSELF: &str = "tests/runtests.py";
const DJANGO_PROJECT: &str = "manage.py";
const PYPROJECT: &str = "pyproject.toml";
const MARKERS: &[&str] =
    &[DJANGO_ITSELF, DJANGO_PROJECT, PYPROJECT, "setup.py", "setup.cfg", "tox.ini", "pytest.ini"];
const TEST_SCRIPTS: &[&str] =
    &["tests/run_tests.py", "tests/run_all.py", "tests/run.py", "test/run_tests.py", "test/run_all.py"];
const LOCKFILES: [(&str, &str); 4] =
    [("uv.lock", "uv"), ("poetry.lock", "poetry"), ("Pipfile.lock", "pipenv"), ("requirements.txt", "pip")];
const PYTEST: &[&str] = &["python", "-m", "pytest"];

pub(super) struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "Python"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["py", "pyi"]
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        let manifest = files::first_present(root, MARKERS);
        if let Some((start, _)) = django(root) {
            return Claim::of(manifest, Some(start[1].to_owned()));
        }
        let is_possible =
            |path: &String| unittest::is_test_file(path) || path.contains('/') && path.ends_with(".py");
        let is_test = |path: &&String| {
            let is_named = unittest::is_test_file(path) || files::name_of(path).starts_with("test");
            is_named && !unittest::may_be_data(path) || TEST_SCRIPTS.contains(&path.as_str())
        };
        let paths: Vec<String> = files::glance(root).into_iter().filter(is_possible).collect();
        match paths.iter().find(is_test) {
            None if manifest.is_none() => {
                Some(Claim { marker: paths.first()?.clone(), strength: Strength::Scripts })
            }
            test => Claim::of(manifest, test.or(paths.first()).cloned()),
        }
    }

    fn package_manager(&self, root: &Path) -> Option<String> {
        let locked = |folder: &Path| LOCKFILES.iter().find(|(name, _)| folder.join(name).is_file());
        files::up_to_repository(root).find_map(locked).map(|&(_, manager)| manager.to_owned())
    }

    fn expected(&self, root: &Path) -> Result<Vec<Argv>, NotReady> {
        let start = django(root).map_or(PYTEST, |(start, _)| start);
        files::read_toml(root, PYPROJECT).map(|_| vec![Argv::of(start)])
    }

    fn chain(&self, planning: &mut Planning<'_>) -> Result<(), NotReady> {
        let root = planning.root();
        let is_checkable = |path: &&String| {
            files::has_extension(path, self.extensions())
                && root.join(path).is_file()
                && !path.starts_with(['-', '@', '+', '~'])
        };
        let changed: Vec<&String> = planning.changed.iter().filter(is_checkable).collect();
        if planning.checks_types()
            && !changed.is_empty()
            && let Ok(whole) = self.tool(root, Tool::Typecheck)
        {
            // A bare `mypy` has its targets configured, and files beyond them were never meant to pass.
            // Two files of one name may be one module twice to it.
            let stems: BTreeSet<&str> = changed.iter().map(|path| files::stem_of(path)).collect();
            let is_whole = whole.0 == ["mypy"] || changed.len() > MAX_TARGETS;
            let is_ambiguous = whole.0[0] == "mypy" && stems.len() < changed.len();
            let argv = if is_whole || is_ambiguous { whole } else { argv(&[&whole.0[0]], changed) };
            planning.add_type_checker(argv)?;
        }
        planning.add_tests(self)
    }

    fn relation(&self, root: &Path) -> Option<Relation> {
        // Naming a file would run it even if the project's settings leave it out.
        let leaves_out = |name: &&str| {
            let text = files::read(root, name).unwrap_or_default();
            pattern!("--ignore|collect_ignore|norecursedirs|python_files").is_match(&text)
        };
        let settings = [PYPROJECT, "pytest.ini", "tox.ini", "setup.cfg", "conftest.py", "tests/conftest.py"];
        (!settings.iter().any(leaves_out))
            .then_some(Relation::Files { is_test: unittest::is_test_file, uses })
    }

    fn test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady> {
        let root = planning.root();
        files::read_toml(root, PYPROJECT)?;
        if let Some((start, base)) = django(root) {
            let label = |word: &str| vec![unittest::dotted(word.strip_prefix(base).unwrap_or(word))];
            return Ok(argv(start, map_selectors(arguments, &["-v"], label)));
        }
        if planning.has_pytest()? {
            return Ok(argv(PYTEST, arguments));
        }
        let is_usable = |script: &&&str| root.join(script).is_file() && !imports_pytest(root, script);
        // A project's script takes no selectors.
        let (runner, argv) = match TEST_SCRIPTS.iter().find(is_usable).filter(|_| arguments.is_empty()) {
            Some(&script) => (script, Argv::of(&["python", script])),
            None => ("unittest", unittest::command(root, arguments)?),
        };
        planning.note(format!("runner: {runner} (pytest unavailable)"));
        Ok(argv)
    }

    fn tool(&self, root: &Path, tool: Tool) -> Result<Argv, NotReady> {
        let pyproject = files::read_toml(root, PYPROJECT)?;
        let table = |name| pyproject.get("tool").and_then(|tools| tools.get(name));
        let configures =
            |name, own_files| table(name).is_some() || files::first_present(root, own_files).is_some();
        let lacks =
            |what, advice| Err(NotReady(format!("This Python project has no {what} command. {advice}")));
        match tool {
            Tool::Typecheck
                if configures("mypy", &["mypy.ini", ".mypy.ini"])
                    || files::mentions(root, "setup.cfg", "[mypy]") =>
            {
                // A path on the command line would override the configured ones.
                let names_targets = ["files", "packages", "modules"].iter().any(|key| {
                    table("mypy").is_some_and(|mypy| mypy.get(key).is_some()) || mypy_ini_sets(root, key)
                });
                Ok(argv(&["mypy"], (!names_targets).then_some(".")))
            }
            Tool::Typecheck if configures("pyright", &["pyrightconfig.json"]) => Ok(Argv::of(&["pyright"])),
            Tool::Typecheck => lacks("typecheck", "Configure mypy or pyright in pyproject.toml."),
            Tool::Lint if configures("ruff", &["ruff.toml", ".ruff.toml"]) => {
                Ok(Argv::of(&["ruff", "check", "."]))
            }
            Tool::Lint => lacks("lint", "Configure ruff in pyproject.toml."),
            Tool::Build => lacks("build", "`code test` runs its tests."),
        }
    }
}

/// The command, and the folder that its labels are relative to.
fn django(root: &Path) -> Option<(&'static [&'static str], &'static str)> {
    if root.join(DJANGO_ITSELF).is_file() {
        return Some((&["python", DJANGO_ITSELF], "tests/"));
    }
    // Flask projects have a manage.py too, and it has no `test` command.
    let script = files::read(root, DJANGO_PROJECT).ok().filter(|_| root.join(DJANGO_PROJECT).is_file())?;
    (!script.contains("flask") || script.contains("django"))
        .then_some((&["python", DJANGO_PROJECT, "test"], ""))
}

/// Goes by the module's last name, which errs towards running a test.
fn uses(_: &str, text: &str, source: &str) -> bool {
    let module = files::stem_of(source.strip_suffix("/__init__.py").unwrap_or(source));
    let imports = pattern!(r"(?m)^[ \t]*(?:from +\S+ +)?import *(?:\([^)]*\)|.*)");
    text.contains(module)
        && imports.find_iter(text).any(|it| relevant::words(it.as_str()).any(|word| word == module))
}

fn imports_pytest(root: &Path, script: &str) -> bool {
    files::read(root, script).unwrap_or_default().lines().any(|line| {
        let mut words = line.split([' ', '\t', ',', '.', ';']).filter(|word| !word.is_empty());
        matches!(words.next(), Some("import" | "from")) && words.any(|word| word == "pytest")
    })
}

fn mypy_ini_sets(root: &Path, key: &str) -> bool {
    ["mypy.ini", ".mypy.ini", "setup.cfg"].iter().any(|name| {
        let text = files::read(root, name).unwrap_or_default();
        let section = text.lines().skip_while(|line| line.trim() != "[mypy]").skip(1);
        let mut settings = section.take_while(|line| !line.starts_with('['));
        settings.any(|line| line.split(['=', ':']).next().map(str::trim) == Some(key))
    })
}
