//! Running a command that checks nothing, and recording what it changes for the attempt that it works for.

use std::convert::Infallible;
use std::sync::Arc;

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::verdict::CheckResult;
use marina_engine::project::hooks::Occasion;
use marina_engine::project::shell::{Access, Shell, Surroundings};
use marina_engine::project::source::TreeId;
use marina_engine::session::{Body, Intent};
use marina_engine::verb::Notice;
use marina_engine::verb::wording::Opened;

use crate::context::jobs::Output;
use crate::context::{Attendance, Permit, Scope};
use crate::evidence::checking::keep_result;
use crate::evidence::{changes, ownership};
use crate::runtime::seams::{Folder, ShellOrder};

const STREAMED_LINES: usize = 12;

/// What a hook gets beyond any other command.
pub(crate) struct ForHook {
    pub(crate) stdin: String,
    pub(crate) readable: Vec<String>,
}

/// For a command that has been admitted, and is no job.
pub(crate) async fn run(scope: &Scope, shell: Shell, hook: Option<ForHook>) -> Result<Box<Opened>, Refusal> {
    // Steering is screened by a hook, and must not wait behind the work that it steers.
    let needs_no_turn = shell.access == Access::ReadOnly || shell.hook == Some(Occasion::UserPromptSubmit);
    let _turn = if needs_no_turn { None } else { Some(scope.workspace_turn().await?) };
    let (permit, mut order, before) = begin(scope, shell).await?;
    if let Some(ForHook { stdin, readable }) = hook {
        (order.surroundings.hook_input, order.surroundings.readable) = (Some(stdin), readable);
    }
    let is_hook = order.shell.hook.is_some();
    let begun = ownership::begin_command(scope, before).await?;
    let ran = permit.carry_out(|permit| async move {
        let output = Arc::new(Output::default());
        let ended = tokio::select! {
            biased;
            ended = execute(&permit, order, output.clone()) => ended,
            never = stream(scope, &output), if !is_hook => match never {},
        };
        let after = ended.as_ref().ok().and_then(|(_, after)| after.clone());
        let before =
            begun.as_ref().map(|own| own.before.clone()).filter(|before| Some(before) != after.as_ref());
        ownership::end_command(scope, begun, after).await?;
        if let Some(before) = before {
            // If this fails, the agent merely has to read those files again.
            drop(changes::follow_command(scope, before).await);
        }
        Ok(scope.produce(Body::Output(Box::new(ended?.0))))
    });
    scope.open_artifact(&ran.await?).await
}

/// The folder is looked at before the intent is recorded, so that a secret in the command is known for one.
/// For an attempt, it also gives the folder as it was then.
pub(crate) async fn begin(
    scope: &Scope,
    shell: Shell,
) -> Result<(Permit, ShellOrder, Option<TreeId>), Refusal> {
    let attempt_start = scope
        .read(|own| Some(own.attempt_of(&scope.caller.name)?.started))
        .filter(|_| shell.access != Access::ReadOnly);
    let (before, surroundings) = scope.in_folder(move |folder| look(folder, attempt_start.is_some())).await?;
    scope.shared().services.codec.learn(surroundings.secrets.clone());
    let permit = scope.intend(Intent::Shell(shell.clone()), Attendance::Awaited).await?;
    Ok((permit, ShellOrder { shell, surroundings, attempt_start }, before))
}

/// For an attempt, it also gives the folder as the command left it.
pub(crate) async fn execute(
    permit: &Permit,
    order: ShellOrder,
    output: Arc<Output>,
) -> Result<(CheckResult, Option<TreeId>), Refusal> {
    let (scope, check, cancel) = (&permit.scope, order.shell.check.clone(), permit.cancel.clone());
    let run = scope.in_folder(move |folder| {
        let ran = folder.shell(&order, &cancel, &mut |chunk| output.push(chunk));
        for remark in ran.output.lines().filter(|line| order.shell.is_job && line.starts_with("[marina: ")) {
            output.push(format!("\n{remark}").as_bytes());
        }
        Ok((
            ran,
            look(folder, order.attempt_start.is_some())
                .unwrap_or_else(|_| (None, folder.files().surroundings())),
        ))
    });
    let (ran, (after, left)) = run.await?;
    // It may have made a credential file, and printed it.
    scope.shared().services.codec.learn(left.secrets);
    Ok((keep_result(scope, check, ran).await?, after))
}

fn look(folder: &dyn Folder, is_for_attempt: bool) -> Result<(Option<TreeId>, Surroundings), Refusal> {
    match is_for_attempt {
        true => folder.trees().survey().map(|survey| (Some(survey.tree), survey.surroundings)),
        false => Ok((None, folder.files().surroundings())),
    }
}

async fn stream(scope: &Scope, output: &Output) -> Infallible {
    loop {
        let lines = scope.next_lines(output).await;
        scope.announce(Notice::Output(lines[lines.len().saturating_sub(STREAMED_LINES)..].join("\n")));
    }
}
