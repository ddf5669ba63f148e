//! The making of one plan.

use std::path::Path;

use marina_engine::check::{Argv, Check, CheckKind, NotReady, Plan, Step};
use marina_engine::options::{Dependencies, Options, Scope, Typecheck};
use marina_engine::text::count;
use marina_process::Cancel;

use super::relevant::{self, MAX_TARGETS};
use super::{Language, Tool, choose, concerned};
use crate::output::not_in_python;
use crate::project::package::{self, Package};
use crate::toolchain::Toolchain;
use crate::{Purpose, Runner, launch, selectors};

pub(crate) struct Planning<'a> {
    pub(super) runner: &'a Runner,
    pub(super) changed: &'a [String],
    options: Options,
    cancel: &'a Cancel,
    plan: Plan,
    /// Asked once for each plan, and never kept longer: pytest may be installed at any moment.
    has_pytest: Option<bool>,
}

impl<'a> Planning<'a> {
    pub(crate) fn new(
        runner: &'a Runner,
        changed: &'a [String],
        options: Options,
        cancel: &'a Cancel,
    ) -> Self {
        Self { runner, changed, options, cancel, plan: Plan::default(), has_pytest: None }
    }

    pub(crate) fn resolve(&mut self, step: &Step) -> Result<(), NotReady> {
        let root = self.root();
        let argv = match step {
            Step::Detected => return self.detected(),
            Step::Test { arguments } if arguments.is_empty() => return self.add_suite(self.language()?),
            Step::Test { arguments } => {
                selectors::require_inside(root, arguments)?;
                self.language()?.test(self, arguments)?
            }
            Step::Typecheck => self.language()?.tool(root, Tool::Typecheck)?,
            Step::Lint => self.language()?.tool(root, Tool::Lint)?,
            Step::Build => self.language()?.tool(root, Tool::Build)?,
            Step::DashboardBuild => package::script(root, "dashboard:build")?,
            Step::Command(argv) => argv.clone(),
            Step::Declared(declared) => {
                self.plan.checks.push(Check::declared(declared.clone()));
                return Ok(());
            }
        };
        self.add(argv).map(drop)
    }

    pub(crate) fn into_plan(self) -> Plan {
        self.plan
    }

    pub(super) fn root(&self) -> &'a Path {
        &self.runner.root
    }

    pub(super) fn checks_types(&self) -> bool {
        self.options.typecheck == Typecheck::Auto
    }

    /// Without a probe, it is taken to be there.
    pub(super) fn has_pytest(&mut self) -> Result<bool, NotReady> {
        match self.has_pytest {
            _ if !self.probes() => Ok(true),
            Some(known) => Ok(known),
            None => Ok(*self.has_pytest.insert(launch::has_pytest(self.runner, self.cancel)?)),
        }
    }

    pub(super) fn add(&mut self, argv: Argv) -> Result<&mut Check, NotReady> {
        let check = self.runner.admit(argv)?;
        self.probe(&check.argv)?;
        Ok(self.plan.checks.push_mut(check))
    }

    /// Adds the type checker that a project configures. Tests need not wait for one that is absent.
    pub(super) fn add_type_checker(&mut self, argv: Argv) -> Result<(), NotReady> {
        self.probe(&argv)?;
        match argv.0.first().filter(|program| self.probes() && launch::locate(self.runner, program).is_none())
        {
            Some(program) => {
                self.note(format!("types were not checked: {program} is configured but not installed"))
            }
            None => drop(self.add(argv)?),
        }
        Ok(())
    }

    /// Adds the tests that the scope asks for.
    pub(super) fn add_tests(&mut self, language: &dyn Language) -> Result<(), NotReady> {
        let scope = self.options.scope;
        // Every run of a proof must have the scope of the checks that were submitted.
        let root = if self.runner.is_proof() { self.runner.live_root() } else { self.root() };
        let Some(relation) = language.relation(root).filter(|_| scope != Scope::Full) else {
            if scope == Scope::Changed {
                self.note(format!(
                    "the whole suite ran: these {} tests cannot be selected by file",
                    language.name()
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
            let argv = language.test(self, &targets)?;
            // A name that the allowlist refuses, such as one that starts with `@`, is no reason not to test.
            if self.runner.admit(argv.clone()).is_err() && scope != Scope::Changed {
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

    fn detected(&mut self) -> Result<(), NotReady> {
        let languages = concerned(self.root(), self.changed);
        if languages.is_empty() {
            return self.add_whitespace_check();
        }
        languages.into_iter().try_for_each(|language| language.chain(self))
    }

    fn add_suite(&mut self, language: &dyn Language) -> Result<(), NotReady> {
        let argv = language.test(self, &[])?;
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

    /// Refuses a command whose environment is known not to be ready.
    fn probe(&mut self, argv: &Argv) -> Result<(), NotReady> {
        let words: Vec<&str> = argv.0.iter().map(String::as_str).collect();
        match words.as_slice() {
            _ if !self.probes() => Ok(()),
            // In a container, asking would cost as much as running.
            ["python", "-m", "pytest", ..] if !self.runner.is_contained() && !self.has_pytest()? => {
                Err(NotReady(not_in_python("pytest")))
            }
            [program, ..] if Toolchain::of(program) == Toolchain::Node && !self.runner.needs_changes() => {
                Package::read(self.root())?.require_installed(self.runner)
            }
            _ => Ok(()),
        }
    }

    fn language(&self) -> Result<&'static dyn Language, NotReady> {
        choose(self.root(), self.changed).map(|(language, _)| language).ok_or_else(no_project)
    }
}

fn no_project() -> NotReady {
    NotReady(
        "No tests were found: this folder has no Cargo.toml, go.mod, package.json, pyproject.toml, pom.xml, \
         build.gradle or test files. Add a test, or open the project's own folder."
            .to_owned(),
    )
}
