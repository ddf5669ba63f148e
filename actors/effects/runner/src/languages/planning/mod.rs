//! The making of one plan.

pub(crate) mod participants;
pub(crate) mod projects;
pub(crate) mod relevant;
pub(crate) mod wrapping;

use std::path::Path;

use marina_engine::base::text::count;
use marina_engine::project::allowlist;
use marina_engine::project::check::{Argv, Check, CheckKind, NotReady, Origin, Plan, Project, Step};
use marina_engine::project::options::{Dependencies, Options, Scope, Typecheck};
use marina_process::Cancel;

use self::projects::Found;
use self::relevant::MAX_TARGETS;
use super::{Language, Tool, programs};
use crate::project::{declared, files, package};
use crate::{Purpose, Runner, launch, selectors};

pub(crate) fn plan(
    runner: &Runner,
    steps: &[Step],
    changed: &[String],
    options: Options,
    cancel: &Cancel,
) -> Result<Plan, NotReady> {
    let mut planning =
        Planning { runner, changed, options, cancel, plan: Plan::default(), is_installed: None };
    steps.iter().try_for_each(|step| planning.resolve(step))?;
    Ok(planning.plan)
}

/// What the files alone say, under the name of the first project. Nothing is missing from it yet.
pub(crate) fn describe(runner: &Runner, changed: &[String]) -> Option<Project> {
    let found = projects::find(&runner.root, changed, true);
    let first = found.first();
    let expected = |project: &Found| {
        let runner = runner.entering(&project.folder)?;
        let checks = project.language.expected(&runner.root)?.into_iter();
        Ok(checks.filter_map(|argv| detected(&runner, argv).ok()).collect::<Vec<_>>())
    };
    let (marker, checks) = match declared::read(&runner.root) {
        Ok(declared) if declared.is_empty() => {
            let checks: Result<Vec<_>, NotReady> = found.iter().map(expected).collect();
            (files::join(&first?.folder, &first?.marker)?, checks.map(|checks| checks.concat()))
        }
        declared => (
            declared::FILE_NAMES[0].to_owned(),
            declared.map(|all| all.into_iter().map(Check::declared).collect()),
        ),
    };
    Some(Project {
        language: first.map_or("Declared checks", |first| first.language.facts().name).to_owned(),
        marker,
        package_manager: first
            .and_then(|first| first.language.package_manager(&runner.root.join(&first.folder))),
        problem: checks.clone().err(),
        checks: checks.unwrap_or_default(),
        missing: Vec::new(),
    })
}

/// A command that a person or the coder gave.
fn listed(runner: &Runner, argv: Argv) -> Result<Check, NotReady> {
    let kind = allowlist::classify(&argv).map_err(|refusal| NotReady(refusal.to_string()))?;
    selectors::require_inside(&runner.root, selectors::of(&argv))?;
    Ok(Check { folder: runner.folder.clone(), ..Check::new(kind, argv) })
}

/// A command that a language gave. One that has none of the allowlist's shapes runs tests.
fn detected(runner: &Runner, argv: Argv) -> Result<Check, NotReady> {
    if allowlist::has_shape(&argv) {
        return listed(runner, argv);
    }
    Ok(Check { folder: runner.folder.clone(), origin: Origin::Detected, ..Check::new(CheckKind::Test, argv) })
}

/// The making of the part of a plan that is for one project.
pub(crate) struct Planning<'a> {
    pub(super) runner: &'a Runner,
    /// Relative to the project's folder.
    pub(super) changed: &'a [String],
    pub(super) cancel: &'a Cancel,
    options: Options,
    plan: Plan,
    /// Whether the project's usual test runner is there. It is asked once for each plan, and never kept longer,
    /// since it may be installed at any moment.
    is_installed: Option<bool>,
}

impl<'a> Planning<'a> {
    fn resolve(&mut self, step: &Step) -> Result<(), NotReady> {
        let root = self.root();
        let tool = match step {
            Step::Detected => return self.add_detected(),
            Step::Test { arguments } => return self.add_selected(arguments),
            Step::Typecheck => Tool::Typecheck,
            Step::Lint => Tool::Lint,
            Step::Build => Tool::Build,
            Step::DashboardBuild => return self.add(package::script(root, "dashboard:build")?).map(drop),
            Step::Command(argv) => return self.push(listed(self.runner, argv.clone())?).map(drop),
            Step::Declared(declared) => return self.push(Check::declared(declared.clone())).map(drop),
        };
        let nested = || projects::find(root, self.changed, false).into_iter().next();
        let project = projects::choose(root, self.changed).or_else(nested).ok_or_else(no_project)?;
        self.within(&project, |planning| {
            planning.add(project.language.tool(planning.root(), tool)?).map(drop)
        })
    }

    fn within(
        &mut self,
        project: &Found,
        add: impl FnOnce(&mut Planning<'_>) -> Result<(), NotReady>,
    ) -> Result<(), NotReady> {
        let runner = &self.runner.entering(&project.folder)?;
        let own = self.changed.iter().filter_map(|path| files::within(&project.folder, path));
        let changed = &own.map(str::to_owned).collect::<Vec<_>>();
        let mut inner =
            Planning { runner, changed, plan: std::mem::take(&mut self.plan), is_installed: None, ..*self };
        let added = add(&mut inner).map_err(|NotReady(why)| match project.folder.as_str() {
            "" => NotReady(why),
            folder => NotReady(format!("In {folder}: {why}")),
        });
        self.plan = inner.plan;
        added
    }

    pub(super) fn root(&self) -> &'a Path {
        &self.runner.root
    }

    pub(super) fn checks_types(&self) -> bool {
        self.options.typecheck == Typecheck::Auto
    }

    /// Without a probe, the runner is taken to be there.
    pub(super) fn has_runner(
        &mut self,
        ask: fn(&Runner, &Cancel) -> Result<bool, NotReady>,
    ) -> Result<bool, NotReady> {
        match self.is_installed {
            _ if !self.probes() => Ok(true),
            Some(known) => Ok(known),
            None => Ok(*self.is_installed.insert(ask(self.runner, self.cancel)?)),
        }
    }

    pub(super) fn add(&mut self, argv: Argv) -> Result<&mut Check, NotReady> {
        self.push(detected(self.runner, argv)?)
    }

    pub(super) fn add_build(&mut self, argv: Argv) -> Result<(), NotReady> {
        self.add(argv).map(|check| check.kind = CheckKind::Build)
    }

    /// Adds the type checker that a project configures. Tests need not wait for one that is absent.
    pub(super) fn add_type_checker(&mut self, argv: Argv) -> Result<(), NotReady> {
        self.probe(&argv)?;
        let program = argv.0.first().map_or("", String::as_str);
        if self.probes() && programs::locate(self.runner, program).is_none() {
            self.note(format!("types were not checked: {program} is configured but not installed"));
        } else {
            self.add(argv)?.origin = Origin::Added;
        }
        Ok(())
    }

    /// Adds the tests that the scope asks for.
    fn add_tests(&mut self, language: &dyn Language) -> Result<(), NotReady> {
        let scope = self.options.scope;
        // Every run of a proof must have the scope of the checks that were submitted.
        let root = if self.runner.is_proof() { &self.runner.live_root } else { self.root() };
        let Some(relation) = language.relation(root).filter(|_| scope != Scope::Full) else {
            if scope == Scope::Changed {
                self.note(format!(
                    "the whole suite ran: these {} tests cannot be selected by file",
                    language.facts().name
                ));
            }
            return self.add_suite(language);
        };
        let mut relevant = relevant::find(root, language, &relation, self.changed);
        let found = relevant.targets.len();
        match scope {
            Scope::Changed if found == 0 => {
                return Err(NotReady("No tests are relevant to the change. Use `scope:full`.".to_owned()));
            }
            Scope::Auto if found > MAX_TARGETS || !relevant.covers_change => return self.add_suite(language),
            _ if found == 0 => return self.add_suite(language),
            _ => relevant.targets.truncate(MAX_TARGETS),
        }
        if scope != Scope::ChangedThenFull {
            let share = if found > MAX_TARGETS { format!(" of {found}") } else { String::new() };
            let targets = count(relevant.targets.len(), "test target");
            self.note(format!(
                "scope: only {targets}{share} relevant to the change; `scope:full` runs every test"
            ));
        }
        let mut targets = [relevant.targets, relevant.deleted].concat();
        targets.retain(|target| relation.holds_tests(self.root(), target));
        if !targets.is_empty() {
            let argv = language.plan_test(self, &targets)?;
            // A name that the allowlist refuses, such as one that starts with `@`, is no reason not to test.
            if detected(self.runner, argv.clone()).is_err() && scope != Scope::Changed {
                self.plan.notes.retain(|note| !note.starts_with("scope: "));
                return self.add_suite(language);
            }
            self.add(argv)?;
        }
        if scope == Scope::ChangedThenFull { self.add_suite(language) } else { Ok(()) }
    }

    pub(super) fn note(&mut self, note: String) {
        if !self.plan.notes.contains(&note) {
            self.plan.notes.push(note);
        }
    }

    fn add_detected(&mut self) -> Result<(), NotReady> {
        let declared = declared::read(self.root())?;
        if !declared.is_empty() {
            let budget_ms = self.options.budget_ms;
            self.plan
                .checks
                .extend(declared.into_iter().map(|line| Check { budget_ms, ..Check::declared(line) }));
            return Ok(());
        }
        let is_full = matches!(self.options.scope, Scope::Full | Scope::ChangedThenFull);
        let found = projects::find(self.root(), self.changed, is_full);
        if found.is_empty() {
            return self.add_whitespace_check();
        }
        found.iter().try_for_each(|project @ Found { language, .. }| {
            self.within(project, |planning| {
                if language.before_tests(planning)? {
                    planning.add_tests(*language)?;
                }
                language.after_tests(planning)
            })
        })?;
        projects::untested(self.root(), self.changed, &found)
            .iter()
            .try_for_each(|project| self.within(project, |planning| project.language.add_untested(planning)))
    }

    /// One check: the first that the repository declares, or the tests of the project that the arguments are in.
    fn add_selected(&mut self, arguments: &[String]) -> Result<(), NotReady> {
        let root = self.root();
        selectors::require_inside(root, arguments)?;
        if arguments.is_empty()
            && let Some(first) = declared::read(root)?.into_iter().next()
        {
            return self.push(Check::declared(first)).map(drop);
        }
        let path =
            |word: &String| files::join("", word.split("::").next()?).filter(|path| root.join(path).exists());
        let paths: Vec<String> = arguments
            .iter()
            .filter_map(path)
            .map(|path| if root.join(&path).is_dir() { path + "/" } else { path })
            .collect();
        let mut found = projects::find(root, if paths.is_empty() { self.changed } else { &paths }, false);
        if !paths.is_empty() {
            found.retain(|project| paths.iter().all(|path| files::within(&project.folder, path).is_some()));
            found.sort_by_key(|project| std::cmp::Reverse(project.folder.len()));
        }
        let project = found.into_iter().next().ok_or_else(no_project)?;
        let inner = |word: &String| match files::within(&project.folder, word)
            .filter(|_| !project.folder.is_empty())
        {
            Some(inner) => Some(inner.to_owned()).filter(|inner| !inner.is_empty()),
            None => Some(word.clone()),
        };
        let arguments: Vec<String> = arguments.iter().filter_map(inner).collect();
        self.within(&project, |planning| {
            if arguments.is_empty() {
                return planning.add_suite(project.language);
            }
            let argv = project.language.plan_test(planning, &arguments)?;
            match arguments.iter().find(|word| word.starts_with('-')).filter(|_| !allowlist::has_shape(&argv))
            {
                Some(flag) => {
                    Err(NotReady(format!("These tests take no flag such as `{flag}`. Name their files.")))
                }
                None => planning.add(argv).map(drop),
            }
        })
    }

    fn push(&mut self, check: Check) -> Result<&mut Check, NotReady> {
        self.probe(&check.argv)?;
        Ok(self.plan.checks.push_mut(check))
    }

    fn add_suite(&mut self, language: &dyn Language) -> Result<(), NotReady> {
        let argv = language.plan_test(self, &[])?;
        self.add(argv)?.budget_ms = self.options.budget_ms;
        Ok(())
    }

    fn add_whitespace_check(&mut self) -> Result<(), NotReady> {
        let purpose = self.runner.purpose();
        let has_commit = match purpose {
            Some(Purpose::Delivery) => None,
            // It would need Git in the image, and on the host a filter of Git's could run the project's code.
            _ if self.runner.is_contained() => None,
            _ => launch::has_commit(self.runner, self.cancel),
        };
        let words = match has_commit.ok_or_else(no_project)? && purpose.is_none() {
            true => ["git", "diff", "--check", "HEAD", "--"].as_slice(),
            false => &["git", "diff", "--cached", "--check"],
        };
        self.plan.checks.push(Check::new(CheckKind::Whitespace, Argv::of(words)));
        self.note("whitespace-only: no project was found, so no tests ran".to_owned());
        Ok(())
    }

    fn probes(&self) -> bool {
        self.options.dependencies != Dependencies::None
    }

    fn probe(&mut self, argv: &Argv) -> Result<(), NotReady> {
        let owner = argv.0.first().and_then(|program| programs::owner(program)).filter(|_| self.probes());
        owner.map_or(Ok(()), |language| language.probe(self, argv))
    }
}

fn no_project() -> NotReady {
    NotReady(
        "No tests were found: this folder has no manifest that Marina knows, such as Cargo.toml, package.json or \
         pyproject.toml, and no test files. Name its check in marina.toml, or open the project's own folder."
            .to_owned(),
    )
}
