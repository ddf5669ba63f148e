//! One job: a worker in a worktree of the project as it is now, its attempt, and the merge.

use std::sync::Arc;

use marina_engine::agents::native::Runtime;
use marina_engine::agents::worker::Worker;
use marina_engine::base::gate::Gate;
use marina_engine::base::ids::{JobId, Name, SessionId};
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::{head_and_tail, some_of};
use marina_engine::comment::{
    self, Change, Command, Fate, Job, JobOrder, Post, Provenance, Spot, Thread, Voice,
};
use marina_engine::session::{self, Attempt, Blocker, Contract, Ending, EvidenceState, Mode};
use marina_engine::verb::{Finished, Reply};

use crate::agents::workers::{self, Hire};
use crate::context::{Caller, Scope, Shared};
use crate::evidence::changes;
use crate::runtime::registry::Handle;
use crate::world::entry;

struct Try {
    by: Name,
    post: Post,
    /// The job's attempt failed, and is known to have changed nothing.
    may_be_repeated: bool,
}

/// Gives its reply, and whose that is.
pub(super) async fn run(shared: Arc<Shared>, id: JobId, job: Job) -> Result<(Name, Post), Refusal> {
    // While it waited, its gate may have been shut or mentions switched off.
    Caller::new(&shared, &job.by).await?.require(Gate::Mention)?;
    if let Err(why) = &shared.config.mentions.agent {
        return Err(Refusal::Declined(format!("Mentions are off: {why}")));
    }
    let thread = shared.threads().await?.read(|threads| threads.thread(job.thread).cloned())?;
    let project = open(&shared, &job, &thread).await?;
    let brief = comment::brief(&thread, &job, &artifact(&project.caller, &thread).await?);

    let mut last = Box::pin(attempt(&project, id, &job, &brief)).await?;
    if last.may_be_repeated && !shared.closing.is_cancelled() {
        last = Box::pin(attempt(&project, id, &job, &brief)).await?;
        if last.may_be_repeated {
            last.post.text += " That was its second try.";
        }
    }
    Ok((last.by, last.post))
}

/// A session of the job's own for what it does in the project, so that `last` and `stop` in the owner's keep their meaning.
async fn open(shared: &Arc<Shared>, job: &Job, thread: &Thread) -> Result<Scope, Refusal> {
    let owner = Caller::new(shared, &entry::owner(shared).await?).await?.with_model(job.order.model.clone());
    let (id, root) = (SessionId(shared.new_id("code")), thread.anchor.root.clone());
    let session = shared.session(&id).await?;
    let title = format!("Thread {}", job.thread);
    session.execute(&owner.name, session::Command::Start { id, title, root }).await?;
    if let Some(runner) = job.order.runner.clone() {
        session.execute(&owner.name, session::Command::ChooseRunner(runner)).await?;
    }
    Scope::open(Arc::new(owner.at_home_in(session.clone())), session).await
}

async fn artifact(owner: &Arc<Caller>, thread: &Thread) -> Result<String, Refusal> {
    let Spot::Artifact { session, id } = &thread.anchor.spot else { return Ok(String::new()) };
    let scope = Scope::of_creator(&owner.shared, owner.shared.session(session).await?).await?;
    Ok(scope.open_artifact(id).await?.text().to_string())
}

async fn attempt(project: &Scope, id: JobId, job: &Job, brief: &str) -> Result<Try, Refusal> {
    let (caller, shared) = (&project.caller, project.shared());
    let (checkpoint, snapshot) = changes::checkpoint_in_turn(project, "Before the job".to_owned()).await?;
    let start = Some((checkpoint, snapshot.tree));
    let JobOrder { agent: runtime, model, .. } = job.order.clone();
    let hire = Hire { runtime, name: None, model, has_worktree: true, is_racer: true, start };
    let worker = workers::hire(caller, hire).await?;
    let by = worker.read(|worker| worker.post().occupant.name.clone());
    let process = shared.processes.of(&by).ok();
    let worked = async {
        shared.threads().await?.execute(&caller.name, Command::Assign(id, by.clone())).await?;
        let contract = Contract {
            verification: Some(Mode::Checks),
            unattended: true,
            may_change_nothing: true,
            ..Contract::default()
        };
        let own = workers::scope(caller, &worker).await?;
        let finished = workers::begin(&own, brief.to_owned(), contract).await?.await?;
        // Or a message could have it change what was verified.
        shared.processes.end(&worker).await;
        conclude(project, &own, &worker, finished).await
    };
    let worked = worked.await;
    let has_ignored_work = !matches!(worked, Ok((_, _, false)));
    let dismissed = workers::dismiss(caller, &worker, has_ignored_work).await;
    let (mut post, may_be_repeated, _) = worked?;
    if dismissed.is_err() && post.change.is_none() {
        post.text += &format!("\n`code agents end {by}` removes its worktree.");
    }
    let model = match job.order.agent {
        Runtime::Marina => job.order.model.clone(),
        _ => process.and_then(|process| process.reported_model()),
    };
    let provenance =
        Provenance { user: job.by.clone(), harness: Some(job.order.agent.word().to_owned()), model };
    Ok(Try { by, post: Post { provenance: Some(provenance), ..post }, may_be_repeated })
}

/// With whether it may be repeated, and whether it wrote files that Git ignores.
async fn conclude(
    project: &Scope,
    own: &Scope,
    worker: &Handle<Worker>,
    finished: Reply,
) -> Result<(Post, bool, bool), Refusal> {
    let Some(Finished { attempt, evidence, diff, unrevertable, .. }) = finished.finished().cloned() else {
        return Err(Refusal::Internal("a job's attempt had no result"));
    };
    let (diff, (voice, mut text)) = (diff?, words(&attempt));
    if !unrevertable.is_empty() {
        text += &format!("\nGit ignores {}, so no merge covers that.", some_of(&unrevertable));
    }
    let may_be_repeated = diff.files.is_empty() && matches!(attempt.ending(), Some(Ending::Failed { .. }));
    let mut post = Post { text, voice, ..Post::default() };
    if !diff.files.is_empty() {
        let is_finished = matches!(attempt.ending(), Some(Ending::Submitted { .. }))
            && attempt.end.as_ref() != Some(&attempt.assignment.base);
        let has_no_checks = attempt.assignment.recipe.is_none()
            && evidence.state == EvidenceState::NotRun
            && !evidence.is_suspect();
        let fate = if is_finished && (evidence.is_verified() || has_no_checks) {
            merge(project, own, worker, &attempt).await?
        } else {
            Fate::Kept
        };
        let (session, attempt) = (own.id.clone(), attempt.id().clone());
        let (diff, files) = (project.shared().store_text(diff.to_string()).await?, diff.files);
        post.change = Some(Box::new(Change { session, attempt, diff, files, evidence, fate }));
    }
    Ok((post, may_be_repeated, !unrevertable.is_empty()))
}

fn words(attempt: &Attempt) -> (Voice, String) {
    let (voice, text) = match attempt.ending() {
        Some(Ending::Submitted { summary, .. }) if comment::is_question(summary) => {
            (Voice::Question, summary.clone())
        }
        Some(Ending::Submitted { summary, .. }) => (Voice::Answer, summary.clone()),
        Some(Ending::Blocked { kind: Blocker::Decision, reason }) => (Voice::Question, reason.clone()),
        other => {
            let why = other.and_then(Ending::reason).unwrap_or_default();
            (Voice::Failure, format!("The job was not finished. {why}"))
        }
    };
    (voice, head_and_tail(&text, limits::MESSAGE_BYTES).into_owned())
}

async fn merge(
    project: &Scope,
    own: &Scope,
    worker: &Handle<Worker>,
    attempt: &Attempt,
) -> Result<Fate, Refusal> {
    let (shared, Some(end)) = (project.shared(), attempt.end.clone()) else { return Ok(Fate::Kept) };
    // Or that attempt's checks would go stale, and one of its commands might own this change.
    shared.until_attempts_end(&project.root()).await?;
    match workers::merge_into(project, own, worker).await {
        Err(Refusal::Closing) => Ok(Fate::Kept),
        Ok(_) => {
            let is_exact = project.snapshot().await.is_ok_and(|now| now == end);
            Ok(Fate::Merged { trees: (attempt.assignment.base.clone(), end), is_exact })
        }
        Err(why) => Ok(Fate::Conflict(why.to_string())),
    }
}
