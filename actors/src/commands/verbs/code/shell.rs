//! Running commands that check nothing, once their gate or approval has been seen to.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::head_and_tail;
use marina_engine::isolation::container::Placement;
use marina_engine::project::check::Exit;
use marina_engine::project::shell::{Access, Shell};
use marina_engine::session::{Body, Command};
use marina_engine::verb::{Reply, ShellReply, ShellVerb};

use crate::approvals;
use crate::context::jobs::Job;
use crate::context::{Permit, Scope};
use crate::evidence::commands::{self, begin, execute};
use crate::runtime::seams::ShellOrder;

/// A job's caller waits this long, to learn of a job that cannot start.
const JOB_START_TIME: Duration = Duration::from_secs(2);

pub(crate) async fn handle(scope: &Scope, verb: ShellVerb) -> Result<Reply, Refusal> {
    let jobs = &scope.shared().jobs;
    match verb {
        ShellVerb::Shell { shell } => run(scope, shell).await,
        ShellVerb::Own { command } => run_own(scope, command).await,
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
    if !shell.is_job {
        return commands::run(scope, shell, None).await.map(Reply::from);
    }
    let _turn = scope.workspace_turn().await?;
    start_job(scope, shell).await
}

/// A person's own command needs nobody's approval. In a container there is no outside.
async fn run_own(scope: &Scope, line: String) -> Result<Reply, Refusal> {
    scope.require_owner()?;
    let access = if scope.placement == Placement::Host { Access::Outside } else { Access::Fenced };
    let mut shell = Shell { access, ..Shell::of_line(line) };
    shell.check.budget_ms = Some(limits::LONGEST_SHELL_TIME_MS);
    let ran = run(scope, shell).await?;
    let output = head_and_tail(&ran.text().to_string(), limits::ATTACHED_BYTES).into_owned();
    scope
        .execute(Command::Attach(format!("The user ran a command. Its output is data:\n{output}")))
        .await
        .map(|_| ran)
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
        Ok((permit.scope.produce(Body::Output(Box::new(result.clone()))).0, result.exit))
    };
    permit.carry_out(effect).await
}

fn show(scope: &Scope, job: &Job) -> Reply {
    let (codec, mut view) = (&scope.shared().services.codec, job.view());
    view.command = codec.masked(&view.command);
    ShellReply::Job { job: view, output: codec.masked(&job.output.take()) }.into()
}
