//! Python's projects, with pytest, unittest, Django or a test script of their own.

mod activation;
mod bytecode;
mod environment;
mod extension;
mod launch;
mod layout;
mod read;
mod unittest;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use marina_engine::project::check::{Argv, NotReady};

pub(crate) use self::launch::PYTEST_SETTINGS;
use self::launch::Reporter;
use super::{
    Claim, Facts, Language, Part, Planning, Strength, Tool, argv, javascript, map_selectors, programs,
};
use crate::Runner;
use crate::languages::planning::relevant::{MAX_TARGETS, Relation};
use crate::launch::Launch;
use crate::output::{Extent, Format, Listener, Runs, Source};
use crate::project::files;
use crate::project::invocation::Invocation;
use crate::unstarted::Unstarted;

const DJANGO_ITSELF: &str = "tests/runtests.py";
const DJANGO_PROJECT: &str = "manage.py";
const OWN_RUNNER: &str = "runtests.py";
const PYPROJECT: &str = "pyproject.toml";
const MARKERS: &[&str] =
    &[DJANGO_ITSELF, DJANGO_PROJECT, PYPROJECT, "setup.py", "setup.cfg", "tox.ini", "pytest.ini", OWN_RUNNER];
const TEST_SCRIPTS: &[&str] =
    &["tests/run_tests.py", "tests/run_all.py", "tests/run.py", "test/run_tests.py", "test/run_all.py"];
const LOCKFILES: [(&str, &str); 4] =
    [("uv.lock", "uv"), ("poetry.lock", "poetry"), ("Pipfile.lock", "pipenv"), ("requirements.txt", "pip")];
const PYTEST: &[&str] = &["python", "-m", "pytest"];

const FACTS: Facts = Facts {
    name: "Python",
    extensions: &["py", "pyi"],
    manifests: &[
        PYPROJECT,
        "setup.py",
        "setup.cfg",
        "tox.ini",
        "pytest.ini",
        DJANGO_PROJECT,
        "requirements.txt",
        "Pipfile",
    ],
    programs: &[
        ("python", "apt install python3"),
        ("python3", "apt install python3"),
        ("pytest", "python -m pip install pytest"),
        ("mypy", "python -m pip install mypy"),
        ("pyright", "python -m pip install pyright"),
        ("ruff", "python -m pip install ruff"),
        ("coverage", "python -m pip install coverage"),
        ("tox", "pipx install tox"),
        ("nox", "pipx install nox"),
        ("uv", "pipx install uv"),
        ("poetry", "pipx install poetry"),
        ("pipenv", "pipx install pipenv"),
        ("pdm", "pipx install pdm"),
        ("hatch", "pipx install hatch"),
    ],
    runner: || pattern!(r"(^| )(pytest|-m unittest|manage\.py test)( |$)"),
    sign: read::sign,
    imports_from,
    test_names: || pattern!(r"^(test_.*|tests?)\.py$"),
    possible_test_names: || pattern!(r"^(test.*|.*_tests?)\.py$"),
    // An assertion counts only at the top level, where it makes the file a test script.
    test_text: || {
        pattern!(
            r"(?m)^\s*((async +)?def +(test|load_tests)|class +\w+\([^)]*(TestCase|TestBase|BaseTest))|^assert\b"
        )
    },
    // The second part is a stand-in for a runner, where Python looks first. Further down, such a name is part of a package.
    configuration: || {
        pattern!(
            r"(?x)(^|/)(
                conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | manage\.py | \.coveragerc
                | (site|user)customize\.py | \.?mypy\.ini | pyrightconfig\.json | \.?ruff\.toml | \.flake8
            )$
            | ^runtests\.py$
            | ^((src|lib|tests?)/)?(pytest|_pytest|pluggy|unittest|doctest|mypy|pyright|ruff|(site|user)customize)(\.pyc?$|/)"
        )
    },
    markers: || pattern!(r"^setup\.py$"),
    folders_are_modules: true,
    ..Facts::NONE
};

pub(super) struct Python;

impl Language for Python {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn claim(&self, root: &Path) -> Option<Claim> {
        let manifest = files::first_present(root, MARKERS);
        if let Some((start, _)) = own_runner(root) {
            return Claim::of(manifest, Some(start[1].to_owned()));
        }
        let is_test = |path: &String| {
            let is_named =
                unittest::is_test_file(path) || FACTS.owns(path) && files::name_of(path).starts_with("test");
            let has_tests = |text: String| {
                text.is_empty() && unittest::is_test_file(path) || (FACTS.test_text)().is_match(&text)
            };
            is_named && files::read(root, path).is_ok_and(has_tests) || TEST_SCRIPTS.contains(&path.as_str())
        };
        if files::first_present(root, FACTS.manifests).is_some() {
            let settings = pytest_settings(root);
            let by_settings =
                (settings.contains("python_files") || settings.contains("doctest")).then(String::new);
            let found = by_settings.or_else(|| files::own(root, FACTS.manifests).find(is_test));
            if found.is_some() || manifest.is_some() {
                return Claim::of(manifest, found);
            }
        }
        let mut paths = files::glance(root);
        paths.retain(|path| unittest::is_test_file(path) || path.contains('/') && path.ends_with(".py"));
        // Further down, they may have come with another language's test library.
        match paths
            .iter()
            .find(|path| path.matches('/').count() <= 2 && !files::is_aside(path) && is_test(path))
        {
            Some(path)
                if path.matches('/').count() <= 1
                    || pattern!("^tests?/(unit|integration|functional)").is_match(path) =>
            {
                Claim::of(None, Some(path.clone()))
            }
            test => Some(Claim { marker: test.or(paths.first())?.clone(), strength: Strength::Scripts }),
        }
    }

    fn covers(&self, root: &Path, folder: &str) -> bool {
        let (settings, top) = (pytest_settings(root), folder.split('/').next().unwrap_or(folder));
        let searches_all =
            !pattern!("testpaths|--ignore|norecursedirs").is_match(&settings) && own_runner(root).is_none();
        let listed = pattern!(r"testpaths\s*=\s*(\[[^\]]*|.*(\n[ \t].*)*)").find(&settings);
        files::is_test_folder(files::name_of(folder))
            || searches_all
            || listed.is_some_and(|it| it.as_str().contains(top))
    }

    fn package_manager(&self, root: &Path) -> Option<String> {
        let locked = |folder: &Path| LOCKFILES.iter().find(|(name, _)| folder.join(name).is_file());
        files::up_to_repository(root).find_map(locked).map(|&(_, manager)| manager.to_owned())
    }

    fn before_tests(&self, planning: &mut Planning<'_>) -> Result<bool, NotReady> {
        let root = planning.root();
        let is_checkable = |path: &&String| {
            // Few projects hold their tests to their type checker's settings.
            let is_test = unittest::is_test_file(path) || path.split('/').any(files::is_test_folder);
            FACTS.owns(path)
                && !is_test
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
        if extension::is_changed_and_unbuilt(planning.runner, planning.changed) {
            planning.add_build(Argv::of(extension::BUILD))?;
        }
        Ok(true)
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

    fn test(&self, root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
        files::read_toml(root, PYPROJECT)?;
        let Some((start, base)) = own_runner(root) else { return Ok(argv(PYTEST, arguments)) };
        let label = |word: &str| vec![unittest::dotted(word.strip_prefix(base).unwrap_or(word))];
        Ok(argv(start, map_selectors(arguments, &["-v"], label)))
    }

    fn plan_test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady> {
        let root = planning.root();
        let usual = self.test(root, arguments)?;
        if own_runner(root).is_some() {
            return Ok(usual);
        }
        let is_configured = !pytest_settings(root).is_empty();
        let beyond_unittest = || unittest::beyond_reach(root, arguments);
        if arguments.is_empty() && !is_configured && unittest::finds_more(root) && beyond_unittest().is_none()
        {
            planning.note("runner: unittest (pytest would not find all of these tests)".to_owned());
            return unittest::command(root, arguments);
        }
        if planning.has_runner(launch::has_pytest)? {
            return Ok(usual);
        }
        let is_usable = |script: &&&str| root.join(script).is_file() && !imports_pytest(root, script);
        // A project's script takes no selectors.
        let (runner, argv) = match TEST_SCRIPTS.iter().find(is_usable).filter(|_| arguments.is_empty()) {
            Some(&script) => (script, Argv::of(&["python", script])),
            None if let Some(path) = beyond_unittest() => {
                let advice = read::not_installed("pytest");
                return Err(NotReady(format!("{advice} unittest would pass over tests in {path}.")));
            }
            None if pytest_settings(root).contains("doctest") || django_script(root) => {
                return Err(NotReady(read::not_installed("pytest")));
            }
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

    fn probe(&self, planning: &mut Planning<'_>, argv: &Argv) -> Result<(), NotReady> {
        // In a container, asking would cost as much as running.
        let needs_pytest = argv.0.iter().take(PYTEST.len()).eq(PYTEST) && !planning.runner.is_contained();
        if needs_pytest && !planning.has_runner(launch::has_pytest)? {
            return Err(NotReady(read::not_installed("pytest")));
        }
        Ok(())
    }

    fn locate(&self, runner: &Runner, program: &str) -> Option<PathBuf> {
        if program == "pyright"
            && let Some(installed) = javascript::installed_program(runner, program)
        {
            return Some(installed);
        }
        if runner.is_contained() {
            return None;
        }
        let own = environment::of_live(runner).map(|environment| environment.join("bin").join(program));
        match own {
            Some(own) if own.is_file() => Some(own),
            _ if program == "python" => {
                programs::on_path(runner, "python").or_else(|| programs::on_path(runner, "python3"))
            }
            _ => None,
        }
    }

    fn activate(&self, launch: &mut Launch<'_>) {
        // Bytecode is taken for current by a time in whole seconds, so it would hide a quick edit.
        launch.set("PYTHONDONTWRITEBYTECODE", "1");
        launch.set("PYTHONUNBUFFERED", "1");
        let runner = launch.runner;
        if environment::lender(runner).is_some() {
            // The lender's environment may have the lender's source installed.
            let sources =
                layout::source_folders(&runner.root).into_iter().map(|folder| runner.root.join(folder));
            launch.add_folders("PYTHONPATH", sources.collect());
        }
        if let Some(environment) = environment::of_live(runner).filter(|_| !runner.is_contained()) {
            launch.add_programs(&environment.join("bin"));
            launch.set("VIRTUAL_ENV", environment);
        }
    }

    fn packages(&self, root: &Path) -> Vec<PathBuf> {
        environment::of(root).into_iter().collect()
    }

    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
        launch::prepare(launch, part)
    }

    fn listen(&self, _: &Runner, invocation: &Invocation, _: Part) -> Listener {
        let reporter = Reporter::of(&invocation.words);
        let (runs, extent) = if reporter == Reporter::Any {
            (Runs::Many, Extent::Partial)
        } else {
            (Runs::One, Extent::Ceiling)
        };
        let mut formats: Vec<Box<dyn Format>> = Vec::new();
        if reporter != Reporter::Pytest {
            formats.push(Box::new(read::Unittest::new(runs)));
        }
        if reporter != Reporter::Unittest {
            formats.push(Box::new(read::Pytest::new(runs)));
        }
        let source = Some(Source::Injected { name: "python-report", extent, numbers_duplicates: false });
        Listener { formats, names: Vec::new(), source }
    }
}

/// The command of a project that has a runner of its own and has not taken up pytest, and the folder that its labels
/// are relative to.
fn own_runner(root: &Path) -> Option<(&'static [&'static str], &'static str)> {
    if root.join(DJANGO_ITSELF).is_file() {
        return Some((&["python", DJANGO_ITSELF], "tests/"));
    }
    let found: (&[&str], _) = match () {
        () if root.join(OWN_RUNNER).is_file() => (&["python", OWN_RUNNER], ""),
        () if django_script(root) => (&["python", DJANGO_PROJECT, "test"], ""),
        () => return None,
    };
    let has_settings =
        files::first_present(root, &["conftest.py"]).is_some() || !pytest_settings(root).is_empty();
    (!has_settings).then_some(found)
}

/// Flask projects have a manage.py too, and it has no `test` command.
fn django_script(root: &Path) -> bool {
    let script = files::read(root, DJANGO_PROJECT).ok().filter(|_| root.join(DJANGO_PROJECT).is_file());
    script.is_some_and(|script| !script.contains("flask") || script.contains("django"))
}

/// The text of pytest's sections, with their headings, in the files that may have one.
fn pytest_settings(root: &Path) -> String {
    let section = |name: &&str| {
        let text = files::read(root, name).ok()?;
        let heading = pattern!(r"(?m)^\[(tool[.:])?pytest(\.ini_options)?\]").find(&text)?;
        let end = pattern!(r"(?m)^\[").find_at(&text, heading.end()).map_or(text.len(), |next| next.start());
        text.get(heading.start()..end).map(str::to_owned)
    };
    launch::PYTEST_SETTINGS.iter().filter_map(section).collect()
}

/// Goes by the module's last name, which errs towards running a test.
fn uses(_: &str, text: &str, source: &str) -> bool {
    let module = files::stem_of(source.strip_suffix("/__init__.py").unwrap_or(source));
    let imports = pattern!(r"(?m)^[ \t]*(?:from +\S+ +)?import *(?:\([^)]*\)|.*)");
    text.contains(module) && imports.find_iter(text).any(|it| files::has_word(it.as_str(), module))
}

fn imports_from(importer: &str, text: &str, folder: &str) -> bool {
    let statement = pattern!(r"(?m)^[ \t]*(?:from +(\.*)([\w.]*) +)?import +\(?\s*([\w.]+)");
    statement.captures_iter(text).any(|found| {
        let part = |group| found.get(group).map_or("", |part| part.as_str());
        let module = format!("{}/{}", part(2), part(3)).replace('.', "/");
        let mut bases = files::folders_above(importer);
        let leads_there = |base| {
            files::join(base, module.trim_start_matches('/'))
                .is_some_and(|path| files::within(folder, &path).is_some())
        };
        match part(1).len() {
            0 => bases.any(leads_there),
            dots => bases.nth(dots - 1).is_some_and(leads_there),
        }
    })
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
