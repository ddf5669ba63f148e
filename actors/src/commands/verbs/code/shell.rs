//! Running commands that check nothing, once their gate or approval has been seen to.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::verdict::CheckResult;
use marina_engine::project::check::Exit;
use marina_engine::project::shell::{Access, Shell, Surroundings};
use marina_engine::project::source::TreeId;
use marina_engine::session::{Body, Intent};
use marina_engine::verb::{Notice, Reply, ShellReply, ShellVerb};

use crate::approvals;
use crate::context::jobs::{Job, Output};
use crate::context::{Attendance, Permit, Scope};
use crate::evidence::changes;
use crate::evidence::checking::keep_result;
use crate::evidence::ownership;
use crate::runtime::seams::{Folder, ShellOrder};

/// Output is shown this long after it was printed, so a quick command shows none before its result.
const STREAM_DELAY: Duration = Duration::from_secs(1);
const STREAMED_LINES: usize = 12;
/// A job's caller waits this long, to learn of a job that cannot start.
const JOB_START_TIME: Duration = Duration::from_secs(2);

pub(crate) async fn handle(scope: &Scope, verb: ShellVerb) -> Result<Reply, Refusal> {
    let jobs = &scope.shared().jobs;
    match verb {
        ShellVerb::Shell { shell } => run(scope, shell).await,
        ShellVerb::Jobs { job: None } => {
            Ok(ShellReply::Jobs { jobs: jobs.of(&scope.id).iter().map(|job| job.view()).collect() }.into())
        }
        ShellVerb::Jobs { job: Some(number) } => Ok(show(scope, &*jobs.find(&scope.id, number)?)),
        ShellVerb::StopJob { job } => {
            let job = jobs.find(&scope.id, job)?;
            job.stop.cancel();
            job.ended().await;
            Ok(show(scope, &job))
        }
        ShellVerb::Fetch { url } => super::pages::fetch(scope, url).await,
    }
}

pub(super) async fn run(scope: &Scope, shell: Shell) -> Result<Reply, Refusal> {
    let shell = approvals::admit(scope, shell).await?;
    let _turn = if shell.access == Access::ReadOnly { None } else { Some(scope.workspace_turn().await?) };
    if shell.is_job {
        return start_job(scope, shell).await;
    }
    let (permit, order, before) = begin(scope, shell).await?;
    let begun = ownership::begin_command(scope, before).await?;
    let ran = permit.carry_out(|permit| async move {
        let output = Arc::new(Output::default());
        let ended = tokio::select! {
            biased;
            ended = execute(&permit, order, output.clone()) => ended,
            never = stream(scope, &output) => match never {},
        };
        let after = ended.as_ref().ok().and_then(|(_, after)| after.clone());
        let before =
            begun.as_ref().map(|own| own.before.clone()).filter(|before| Some(before) != after.as_ref());
        ownership::end_command(scope, begun, after).await?;
        if let Some(before) = before {
            // If this fails, the agent merely has to read those files again.
            drop(changes::follow_command(scope, before).await);
        }
        Ok(scope.produce(Body::Output(ended?.0)))
    });
    scope.open_artifact(&ran.await?).await.map(Reply::from)
}

/// The folder is looked at before the intent is recorded, so that a secret in the command is known for one.
/// For an attempt, it also gives the folder as it was then.
async fn begin(scope: &Scope, shell: Shell) -> Result<(Permit, ShellOrder, Option<TreeId>), Refusal> {
    let attempt_start = scope
        .read(|own| Some(own.attempt_of(&scope.caller.name)?.started))
        .filter(|_| shell.access != Access::ReadOnly);
    let (before, surroundings) = scope.in_folder(move |folder| look(folder, attempt_start.is_some())).await?;
    scope.shared().services.codec.learn(surroundings.secrets.clone());
    let permit = scope.intend(Intent::Shell(shell.clone()), Attendance::Awaited).await?;
    Ok((permit, ShellOrder { shell, surroundings, attempt_start }, before))
}

/// For an attempt, it also gives the folder as the command left it.
async fn execute(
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

async fn stream(scope: &Scope, output: &Output) -> std::convert::Infallible {
    loop {
        output.grown().await;
        scope.shared().clock.sleep(STREAM_DELAY).await;
        let text = scope.shared().services.codec.masked(&output.take());
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        if !lines.is_empty() {
            scope.announce(Notice::Output(lines[lines.len().saturating_sub(STREAMED_LINES)..].join("\n")));
        }
    }
}

/// A job owns no change. It runs for long, and nothing shows whether it or a person wrote a file meanwhile.
async fn start_job(scope: &Scope, shell: Shell) -> Result<Reply, Refusal> {
    let shared = scope.shared();
    shared.jobs.require_room(&scope.id)?;
    let attempt = scope.read(|session| session.attempt_of(&scope.caller.name).map(|own| own.id().clone()));
    let (permit, order, _) = begin(scope, shell.clone()).await?;
    let job = shared.jobs.add(&scope.id, shell, attempt);
    let running = job.clone();
    shared.tasks.spawn(async move {
        let exit = see_job_through(permit, order, &running).await;
        running.exit.send_replace(Some(exit.unwrap_or_else(|why| Exit::Broken { reason: why.to_string() })));
    });
    tokio::select! {
        biased;
        () = job.ended() => {}
        () = shared.clock.sleep(JOB_START_TIME) => {}
    }
    Ok(show(scope, &job))
}

async fn see_job_through(permit: Permit, order: ShellOrder, job: &Job) -> Result<Exit, Refusal> {
    let effect = |permit: Arc<Permit>| async move {
        let mut work = std::pin::pin!(execute(&permit, order, job.output.clone()));
        let (result, _) = tokio::select! {
            biased;
            ended = &mut work => ended,
            () = job.stop.cancelled() => {
                permit.cancel.cancel();
                work.await
            }
        }?;
        Ok((permit.scope.produce(Body::Output(result.clone())).0, result.exit))
    };
    permit.carry_out(effect).await
}

fn show(scope: &Scope, job: &Job) -> Reply {
    let (codec, mut view) = (&scope.shared().services.codec, job.view());
    view.command = codec.masked(&view.command);
    ShellReply::Job { job: view, output: codec.masked(&job.output.take()) }.into()
}
