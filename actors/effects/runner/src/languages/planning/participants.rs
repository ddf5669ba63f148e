//! The languages that take part in a command.

use crate::languages::{LANGUAGES, Language, Part, is_source};
use crate::project::invocation::{Invocation, Role};

pub(crate) struct Participants {
    pub(crate) parts: Vec<(&'static dyn Language, Part)>,
    /// The command starts a known test runner, so an exit code alone shows nothing.
    pub(crate) expects_runner: bool,
    /// The command may run tests of any kind.
    pub(crate) is_open: bool,
}

impl Participants {
    pub(crate) fn of(invocation: &Invocation) -> Self {
        let Invocation { commands, is_test, .. } = invocation;
        let is_direct = |language: &&dyn Language| language.facts().has_program(invocation.program());
        let certain = || commands.iter().filter(|command| command.role != Role::Possible);
        let expects_runner = *is_test
            && LANGUAGES.iter().any(|language| certain().any(|command| language.facts().is_run_by(command)));
        let is_toolchain = LANGUAGES.into_iter().find(is_direct).is_some_and(|it| !it.facts().is_task_runner);
        let is_open = *is_test && !(expects_runner && is_toolchain);
        // The arguments of a runner are names of tests, whatever program they look like.
        let reached = commands.iter().skip(usize::from(is_toolchain && expects_runner));
        let part = |language: &'static dyn Language| match () {
            () if is_direct(&language) => Some(Part::Direct),
            () if *is_test && reached.clone().any(|command| language.facts().is_named_by(command)) => {
                Some(Part::Reached)
            }
            () => is_open.then_some(Part::Possible),
        };
        let parts = LANGUAGES.into_iter().filter_map(|language| Some((language, part(language)?))).collect();
        Self { parts, expects_runner, is_open }
    }

    /// Whether a test in this file could be among the command's. Some runners find tests in data or in prose.
    pub(crate) fn may_run(&self, path: &str) -> bool {
        !is_source(path) || self.parts.iter().any(|(language, _)| language.facts().owns(path))
    }
}
