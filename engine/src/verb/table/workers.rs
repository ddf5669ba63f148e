//! The `code` verbs for native agents, worktrees and races. An agent runs unconfined with the operator's own
//! environment, so all of them are the operator's.

use super::{OPERATE, optional, required, verb};
use crate::agents::native::Runtime;
use crate::base::limits;
use crate::session::{Contract, Mode};
use crate::verb::arguments::{Arguments, Form, Param};
use crate::verb::request::Request;
use crate::verb::{Fault, Reach, Verb, Workers, readers};

const WORKER: Param = required("worker", "worker", Form::Word);
const MODEL: Param = optional("model", "<model>", Form::Option("model"));

#[rustfmt::skip]
pub(super) static ROWS: &[Verb] = {
    use Reach::{Acts, Reads, Records};
    &[
    verb("agents", OPERATE, Reads, &[], |_| Ok(Workers::List.into()),
        "List the workers, and who else is here").immediate(),
    verb("agents show", OPERATE, Reads, &[WORKER], |a| Ok(Workers::Show(a.string("worker")).into()),
        "Replay what a worker was told, said and did").immediate(),
    verb("agents use", OPERATE, Acts, &[required("agent", "worker or runtime", Form::Line), MODEL],
        |a| Ok(Workers::Use { given: a.string("agent"), model: a.optional("model") }.into()),
        "Give your tasks to a worker, starting it if a runtime is named; marina goes back").free_text(),
    verb("agents spawn", OPERATE, Acts, &[required("runtime", "claude|codex|pi|opencode|marina|acp:…", Form::Word), optional("name", "name", Form::Word), MODEL],
        |a| Ok(Workers::Spawn { runtime: runtime(&a.string("runtime"))?, name: a.optional("name"), model: a.optional("model") }.into()),
        "Start a worker in a new worktree of HEAD").free_text(),
    verb("agents resume", OPERATE, Acts, &[required("stopped", "worker or id", Form::Word)], |a| Ok(Workers::Resume(a.string("stopped")).into()),
        "Start a stopped worker on its old conversation; no task is sent").free_text(),
    verb("agents stop", OPERATE, Records, &[WORKER], |a| Ok(Workers::Stop(a.string("worker")).into()),
        "End a worker's task; its changes and its process stay").immediate().free_text(),
    verb("agents end", OPERATE, Acts, &[WORKER], |a| Ok(Workers::End(a.string("worker")).into()),
        "End a worker's process, and remove its worktree if all there is merged").free_text(),
    verb("merge", OPERATE, Acts, &[WORKER], |a| Ok(Workers::Merge(a.string("worker")).into()),
        "Bring a worktree's work into the project folder, whole or not at all"),
    verb("race", OPERATE, Acts,
        &[optional("verification", "checks|candidate", Form::Option("verification")), optional("budget", "<time>", Form::Option("budget")),
          required("text", "task with marina,claude,…", Form::Text)], race,
        "Have several coders do one task in worktrees, and verify each result").free_text(),
    ]
};

fn runtime(text: &str) -> Result<Runtime, Fault> {
    text.parse().map_err(Fault::Form)
}

fn race(arguments: &Arguments) -> Result<Request, Fault> {
    let Request::Do { text, contract, .. } = readers::dispatch(arguments, None)? else {
        return Err(Fault::Form("The task is missing.".to_owned()));
    };
    let (task, list) = text
        .rsplit_once(" with ")
        .ok_or_else(|| Fault::Form("End it with `with` and the runtimes.".to_owned()))?;
    let runtimes = list.split(',').map(|word| runtime(word.trim())).collect::<Result<Vec<_>, _>>()?;
    if runtimes.len() > limits::RACERS {
        return Err(Fault::Form(format!("A race has at most {} runtimes.", limits::RACERS)));
    }
    if contract.verification == Some(Mode::Delivery) {
        return Err(Fault::Form("A race is verified by checks or candidate.".to_owned()));
    }
    let contract =
        Contract { verification: contract.verification.or(Some(Mode::Checks)), unattended: true, ..contract };
    Ok(Workers::Race { text: task.trim().to_owned(), runtimes, contract }.into())
}
