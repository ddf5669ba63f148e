//! Runs a command that checks nothing, as it is written.

use std::path::Path;
use std::time::Duration;

use marina_engine::project::check::{Exit, Ran};
use marina_engine::project::shell::{Access, Shell, Surroundings};
use marina_process::{Cancel, trusted_first, trusted_program};

use super::{run_with, variables};
use crate::launch::{Launch, stand_in};
use crate::project::invocation::Invocation;
use crate::project::shell::commands;
use crate::terms::ShellTerms;
use crate::unstarted::{Unstarted, broken};
use crate::{Runner, languages, output};

impl Runner {
    pub fn shell(
        &self,
        shell: &Shell,
        around: &Surroundings,
        cancel: &Cancel,
        on_output: &mut dyn FnMut(&[u8]),
    ) -> Ran {
        let unsaved = around.unsaved.iter().map(|path| self.workspace.join(path)).collect();
        let credential_files = around.credential_files.iter().map(|path| self.workspace.join(path));
        let stand_ins = credential_files.map(|path| (path.clone(), stand_in(&path))).collect();
        let (readable, hook_input) =
            (around.readable.iter().map(Into::into).collect(), around.hook_input.clone());
        let terms = ShellTerms {
            access: shell.access,
            is_job: shell.is_job,
            unsaved,
            readable,
            hook_input,
            stand_ins,
        };
        let fence = self.fence.clone().filter(|_| shell.access != Access::Outside);
        let mut check = shell.check.clone();
        if let Ok(inner) = Path::new(&shell.check.folder).strip_prefix(self.seen(&self.workspace)) {
            check.folder = inner.to_string_lossy().into_owned();
        }
        run_with(&Self { shell: Some(terms), fence, ..self.clone() }, &check, |runner| {
            start(runner, shell, cancel, on_output)
        })
    }
}

fn start(
    runner: &Runner,
    shell: &Shell,
    cancel: &Cancel,
    on_output: &mut dyn FnMut(&[u8]),
) -> Result<Ran, Unstarted> {
    let words = shell.check.argv.0.clone();
    let name = words.first().ok_or_else(|| broken("The command is empty.".to_owned()))?;
    let is_outside = shell.access == Access::Outside;
    let bash = shell.line().filter(|_| !runner.is_contained()).and_then(|_| trusted_program("bash"));
    let is_machines = is_outside && !runner.is_contained() && !runs_projects_code(shell);
    let own = bash.or_else(|| is_machines.then(|| trusted_program(name)).flatten());
    let program = own.map_or_else(|| languages::require(runner, name), Ok)?;
    let (invocation, scratch) = (
        Invocation {
            words,
            commands: Vec::new(),
            is_test: false,
            is_whitespace_check: false,
            is_partial: false,
        },
        runner.scratch()?,
    );
    let mut launch = Launch::new(runner, &invocation, None, &scratch, cancel)?;
    // Under CI, package managers leave their lockfiles alone, and test runners their snapshots.
    launch.unset("CI");
    launch.unset("MARINA_ROOT");
    launch.set("GIT_OPTIONAL_LOCKS", "0");
    if shell.hook.is_some() {
        launch.set("CLAUDE_PROJECT_DIR", &runner.workspace);
        // `marina check` as a hook leaves the verdict to the task that is running.
        launch.set("MARINA_WORKER", "1");
    }
    // The coder can write the project's own programs, so none of them may stand in for what the owner has let out.
    if !is_outside {
        languages::activate(&mut launch);
    } else if is_machines {
        launch.set("PATH", trusted_first(&runner.inherited("PATH").unwrap_or_default()));
    }
    let text = shell.check.to_string();
    let fence = languages::fence(runner, |user| crate::project::files::has_word(&text, user))?;
    let time_limit = shell.check.budget_ms.map_or(runner.time_limit, Duration::from_millis);
    let (finished, denied_hosts) = launch.run(&program, fence, time_limit, on_output)?;
    let exit = output::exit_of(finished.ending);
    let mut output = variables::masking(runner)(&output::without_colour(&finished.output));
    if exit == Exit::TimedOut && shell.line().is_some() {
        output += &format!(
            "\n[marina: it was ended after {time_limit:?}. Give it a `timeout`, or run it in the `background`.]\n"
        );
    }
    Ok(Ran { output, denied_hosts, ..Ran::silent(exit) })
}

/// Whether the command starts a toolchain or a script. That needs the environment that the user has activated, and runs
/// what the coder wrote in any case.
fn runs_projects_code(shell: &Shell) -> bool {
    let commands = commands(&shell.line().map_or_else(|| shell.check.argv.to_string(), str::to_owned));
    let mut programs = commands.iter().filter_map(|command| command.words.first());
    programs.any(|program| {
        languages::owner(program).is_some()
            || pattern!(r"^(sh|bash|(pip|python)[0-9.]*)$").is_match(program)
            || program.contains('/') && !(program.starts_with('/') && trusted_program(program).is_some())
    })
}
