//! Runs one check: each language that takes part prepares the command, and then reads what it showed.

mod diagnostics;
mod shell;
mod variables;

use std::time::{Duration, Instant};

use marina_engine::project::check::{Argv, CaseOutcome, Cases, Check, CheckKind, Exit, Origin, Ran};
use marina_engine::project::coverage::Watched;
use marina_process::{Cancel, Ending};

use crate::coverage::Meter;
use crate::languages::{self, Part, Participants};
use crate::launch::{self, Launch};
use crate::narrowing::Narrowing;
use crate::output::{self, Absence, Reader, Reading};
use crate::project::files;
use crate::project::invocation::{self, Invocation};
use crate::project::shell::plain_words;
use crate::unstarted::{Unstarted, broken};
use crate::{Runner, elapsed_ms, selectors};

pub(crate) fn run(
    workspace: &Runner,
    check: &Check,
    cancel: &Cancel,
    on_output: &mut dyn FnMut(&[u8]),
) -> Ran {
    run_with(workspace, check, |runner| start(runner, check, cancel, on_output))
}

fn run_with(workspace: &Runner, check: &Check, start: impl FnOnce(&Runner) -> Result<Ran, Unstarted>) -> Ran {
    let started = Instant::now();
    let ran =
        workspace.entering(&check.folder).map_err(|why| Unstarted::Because(Exit::Missing { reason: why.0 }));
    let ran = match ran.and_then(|runner| start(&runner)) {
        Ok(ran) => ran,
        Err(Unstarted::Because(exit @ Exit::NoTests(_))) => {
            Ran { cases: Some(Cases::new()), ..Ran::silent(exit) }
        }
        Err(Unstarted::Because(exit)) => Ran::silent(exit),
        Err(Unstarted::Rejected { ending, output }) => Ran { output, ..Ran::silent(output::exit_of(ending)) },
    };
    Ran { duration_ms: elapsed_ms(started), ..ran }
}

fn start(
    runner: &Runner,
    check: &Check,
    cancel: &Cancel,
    on_output: &mut dyn FnMut(&[u8]),
) -> Result<Ran, Unstarted> {
    let invocation = invoke(runner, check)?;
    let participants = Participants::of(&invocation);
    let narrowing = narrow(runner, check, &invocation, &participants)?;
    let program = languages::require(runner, invocation.program())?;
    let scratch = runner.scratch()?;
    let mut launch = Launch::new(runner, &invocation, narrowing.as_ref(), &scratch, cancel)?;
    let prepared =
        participants.parts.iter().try_for_each(|(language, part)| language.launch(&mut launch, *part));
    let meter = if prepared.is_ok() { Meter::attach(&mut launch)? } else { None };
    let mut reader = reader(runner, check, &invocation, &participants);
    let mut errors = (check.origin == Origin::Added).then(|| diagnostics::Errors::new(runner));
    let mut hear = |chunk: &[u8]| {
        on_output(chunk);
        reader.push(chunk);
        errors.iter_mut().for_each(|errors| errors.push(chunk));
    };
    let finished = prepared.and_then(|()| {
        let program = match launch.words.first().filter(|first| *first != invocation.program()) {
            Some(other) => languages::require(runner, other)?,
            None => program,
        };
        // The whitespace check is Marina's own Git, which runs nothing of the project's.
        let fence = if invocation.is_whitespace_check {
            None
        } else {
            languages::fence(runner, |user| invocation.names(user))?
        };
        let time_limit = check.budget_ms.map_or(runner.time_limit, Duration::from_millis);
        launch.run(&program, fence, time_limit, &mut hear)
    });
    let (ending, output, denied_hosts) = match finished {
        Ok((finished, denied_hosts)) => (finished.ending, finished.output, denied_hosts),
        Err(Unstarted::Rejected { ending, output }) => {
            hear(output.as_bytes());
            (ending, output, Vec::new())
        }
        Err(because) => return Err(because),
    };
    let mut ran = conclude(runner, check, &participants, reader.finish(ending, scratch.path()), &output);
    if let Some(errors) = errors.filter(|_| matches!(ran.exit, Exit::Code(_))) {
        ran.cases = errors.finish(ending == Ending::Code(0));
    }
    let Some(meter) = meter else { return Ok(Ran { denied_hosts, ..ran }) };
    let has_failed_test = ran.cases.iter().flatten().any(|(_, outcome)| *outcome == CaseOutcome::Failed);
    // Measuring must never be why a check fails.
    if meter.alters_build() && matches!(ran.exit, Exit::Code(1..)) && !has_failed_test {
        return start(&runner.watching(Watched::default()), check, cancel, on_output);
    }
    Ok(Ran { denied_hosts, coverage: meter.read(runner, &scratch, cancel), ..ran })
}

/// A declared line that only starts a toolchain's program is run as that program's command, which is better guarded.
fn invoke(runner: &Runner, check: &Check) -> Result<Invocation, Unstarted> {
    let is_test = check.kind == CheckKind::Test;
    let Argv(words) = match (&check.origin, check.argv.0.last()) {
        (_, None) => return Err(broken("The command is empty.".to_owned())),
        (Origin::Declared { .. }, Some(line)) => {
            let is_known =
                |words: &Vec<String>| words.first().is_some_and(|first| languages::owner(first).is_some());
            plain_words(line).filter(is_known).map_or(check.argv.clone(), Argv)
        }
        _ if is_test && runner.is_proof() => {
            selectors::without_absent(runner, &check.argv).ok_or(Unstarted::NO_TESTS)?
        }
        _ => check.argv.clone(),
    };
    let selects = check.origin == Origin::Listed && selectors::select_part(&runner.root, &check.argv);
    Ok(Invocation {
        commands: invocation::follow_in(&runner.workspace, &words, &runner.folder),
        words,
        is_test,
        is_whitespace_check: check.kind == CheckKind::Whitespace,
        is_partial: is_test && (check.only.is_some() || selects || runner.is_proof()),
    })
}

/// `None` if the whole check must run.
fn narrow(
    runner: &Runner,
    check: &Check,
    invocation: &Invocation,
    participants: &Participants,
) -> Result<Option<Narrowing>, Unstarted> {
    let leaves_folder = invocation.commands.iter().any(|command| {
        files::within(&runner.folder, &command.folder).is_none()
            || !runner.folder.is_empty() && command.words.iter().any(|word| word.contains("../"))
    });
    let Some(wanted) = check.only.as_ref().filter(|_| invocation.is_test && !leaves_folder) else {
        return Ok(None);
    };
    let narrowing = Narrowing::new(runner, wanted, languages::is_source);
    if !participants.is_open
        && narrowing.unplaced.is_empty()
        && !narrowing.paths().into_iter().any(|path| participants.may_run(path))
    {
        return Err(Unstarted::NO_TESTS);
    }
    Ok(Some(if report_of(check).is_some() { narrowing.by_file() } else { narrowing }))
}

fn reader(runner: &Runner, check: &Check, invocation: &Invocation, participants: &Participants) -> Reader {
    let named = participants.parts.iter().filter(|(_, part)| *part != Part::Possible);
    let absence = Absence {
        signs: named.map(|(language, _)| language.facts().sign).collect(),
        advise: languages::not_found,
        withheld: variables::withheld(runner),
        is_test: invocation.is_test,
        is_partial: invocation.is_partial,
        seen: Default::default(),
    };
    let listening = participants.parts.iter().filter(|_| invocation.is_test);
    let listeners = listening.map(|(language, part)| language.listen(runner, invocation, *part));
    let mut reader = Reader::new(runner, listeners.collect(), absence);
    match report_of(check) {
        Some(glob) => reader.read_reports(glob),
        None if participants.is_open => reader.read_anything(),
        None => {}
    }
    reader
}

fn conclude(
    runner: &Runner,
    check: &Check,
    participants: &Participants,
    reading: Reading,
    output: &str,
) -> Ran {
    let Reading { mut exit, tests, cases, saw_runner, mut remarks } = reading;
    let mask = variables::masking(runner);
    let mut output = mask(&output::without_colour(output));
    let mut cases: Option<Cases> =
        cases.map(|cases| cases.into_iter().map(|(id, outcome)| (mask(&id), outcome)).collect());
    if check.kind == CheckKind::Test && matches!(exit, Exit::Code(1..)) && !runner.is_proof() {
        let unsaid = variables::read_by_project(runner).map(|name| output::withheld(&name));
        remarks.extend(unsaid.filter(|remark| !remarks.contains(remark)));
    }
    output.extend(remarks.iter().map(|remark| format!("\n[marina: {remark}]\n")));
    if runner.fence.is_some()
        && !runner.is_contained()
        && matches!(exit, Exit::Code(1..))
        && let Some(reason) = launch::denial_of_live_folder(runner, &output)
    {
        return Ran { output, ..Ran::silent(Exit::Missing { reason }) };
    }
    let ran_nothing = tests.is_some_and(|tests| output::size(tests) == 0);
    exit = match exit {
        // Untidy whitespace says nothing about what the code does.
        Exit::Code(code @ 1..) if check.kind == CheckKind::Whitespace => Exit::NoTests(code),
        Exit::Code(0) if check.only.is_some() && ran_nothing => Exit::NoTests(0),
        other => other,
    };
    if matches!(exit, Exit::NoTests(_)) && check.only.is_some() {
        cases.get_or_insert_default();
    }
    let is_exit_only = check.kind == CheckKind::Test
        && !(participants.expects_runner || saw_runner || cases.is_some() || report_of(check).is_some());
    Ran { output, tests, cases, is_exit_only, ..Ran::silent(exit) }
}

fn report_of(check: &Check) -> Option<&str> {
    if let Origin::Declared { report } = &check.origin { report.as_deref() } else { None }
}

#[cfg(test)]
mod tests;
