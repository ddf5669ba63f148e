//! Jobs that a tag starts: who may ask for one, who does it, and its place in the queue.

mod job;

use std::collections::BTreeSet;
use std::sync::Arc;

use marina_engine::agents::native::Runtime;
use marina_engine::agents::worker::Worker;
use marina_engine::base::gate::Gate;
use marina_engine::base::ids::{JobId, Name, ThreadId};
use marina_engine::base::refusal::{AttemptFault, Refusal};
use marina_engine::comment::{Command, JobOrder, Post, Threads};
use marina_engine::session::{self, Session};
use marina_engine::verb::{CommentReply, MentionsView, Notice, Reply, ThreadView};

use crate::context::audience::from_the_world;
use crate::context::{Caller, Shared};
use crate::runtime::config::OWNER;
use crate::runtime::seams::Pending;
use crate::world::entry;

/// What a tag by `caller` would start, or why it would start nothing.
pub(crate) async fn order(caller: &Caller) -> Result<JobOrder, String> {
    caller.require(Gate::Mention).map_err(|why| why.to_string())?;
    choose(caller).await
}

pub(crate) async fn availability(caller: &Caller) -> MentionsView {
    match order(caller).await {
        Ok(order) => MentionsView {
            is_on: true,
            text: format!("Mentions: on ({}).", agent_of(&order)),
            effect: "With @marina in it, an agent works on it and its change is merged. Without, it starts nothing.".to_owned(),
            agent: Some(order.agent.word()),
            model: order.model,
        },
        Err(why) => MentionsView {
            is_on: false,
            text: format!("Mentions: off; {why}"),
            effect: format!("The comment is kept, and @marina in it starts nothing: {why}"),
            agent: None,
            model: None,
        },
    }
}

pub(crate) fn agent_of(JobOrder { agent, model, .. }: &JobOrder) -> String {
    model.as_ref().map_or(agent.to_string(), |model| format!("Marina's coder, {model}"))
}

/// A job is the owner's, so nobody else's choice of model or runner counts.
async fn choose(caller: &Caller) -> Result<JobOrder, String> {
    let (shared, effects) = (&caller.shared, &caller.shared.effects);
    let named = shared.config.mentions.agent.clone()?;
    let owner = match caller.name.0 == OWNER {
        true => caller.clone(),
        false => as_owner(shared).await.map_err(|why| why.to_string())?,
    };
    let session = owner.session();
    if session.as_ref().is_some_and(|session| session.read(Session::is_sandboxed)) {
        let why = "a job works on this machine's files, and the owner's session is in a sandbox.";
        return Err(why.to_owned());
    }
    let runner = session.and_then(|session| session.read(|session| session.runner().cloned()));
    let model = match owner.native() {
        Some(_) => effects.choose_model(owner.model().as_deref()),
        None => owner.choose_model(),
    };
    let (agent, model) = match (named, model) {
        (None | Some(Runtime::Marina), Ok(model)) => (Runtime::Marina, Some(model)),
        (Some(Runtime::Marina), Err(why)) => return Err(why.to_string()),
        (Some(agent), _) => {
            (effects.find_native(&agent).map(|()| agent).map_err(|why| why.to_string())?, None)
        }
        (None, Err(_)) => {
            let none = "Marina's coder has no model (`marina init` sets one), and no other agent is on PATH.";
            (Runtime::Headless(effects.detect_harness().ok_or(none)?), None)
        }
    };
    Ok(JobOrder { agent, model, runner, machine: shared.ids.machine() })
}

/// In the session that they left off in.
async fn as_owner(shared: &Arc<Shared>) -> Result<Caller, Refusal> {
    let owner = Caller::new(shared, &entry::owner(shared).await?).await?;
    owner.pick_up().await.map(|()| owner)
}

/// The work of each waiting job that nothing sees to yet, oldest first. The caller must run all of it.
pub(crate) async fn unattended(
    shared: &Arc<Shared>,
) -> Result<Vec<Pending<'static, Result<Reply, Refusal>>>, Refusal> {
    let waiting = shared.threads().await?.read(|threads| {
        let waiting = threads.jobs().iter().filter(|(_, job)| !job.is_started);
        waiting.map(|(id, job)| (*id, job.thread)).collect::<Vec<_>>()
    });
    let claimed = waiting.into_iter().filter(|(id, _)| shared.mentions.lock().insert(*id));
    Ok(claimed.map(|(id, thread)| Box::pin(see_through(shared.clone(), id, thread)) as _).collect())
}

/// If Marina closes first, the job stays in the queue.
async fn see_through(shared: Arc<Shared>, id: JobId, thread: ThreadId) -> Result<Reply, Refusal> {
    let (threads, marina, concurrency) =
        (shared.threads().await?, Name::system(), shared.config.mentions.concurrency);
    let job = loop {
        let its_turn =
            threads.until(|threads| !threads.jobs().contains_key(&id) || threads.may_start(id, concurrency));
        shared.closing.run_until_cancelled(its_turn).await;
        if shared.closing.is_cancelled() {
            return Err(Refusal::Closing);
        }
        threads.execute(&marina, Command::Start { job: id, concurrency }).await?;
        match threads.read(|threads| threads.jobs().get(&id).cloned()) {
            Some(job) if job.is_started => break Some(job),
            Some(_) => {}
            None => break None,
        }
    };
    shared.mentions.lock().remove(&id);
    let Some(job) = job else {
        return posted(&shared, thread, Some(Err("Its job was dropped before it began.".to_owned()))).await;
    };
    // In a task of its own, a panic ends the job and does not hold its file for ever.
    let done = tokio::spawn(job::run(shared.clone(), id, job)).await;
    let (by, post) = done
        .unwrap_or(Err(Refusal::Internal("a job panicked")))
        .unwrap_or_else(|why| (marina, Post::failure(format!("The job could not be done. {why}"))));
    threads.execute(&by, Command::Finish(id, post)).await?;
    let reply = posted(&shared, thread, None).await?;
    tell_its_people(&shared, thread, &by, &reply).await.map(|()| reply)
}

pub(crate) async fn view(shared: &Shared, id: ThreadId) -> Result<ThreadView, Refusal> {
    let threads = shared.threads().await?;
    let (thread, job) =
        threads.read(|all| (all.thread(id).cloned(), all.jobs_of(id).next().map(|(_, job)| job.clone())));
    let thread = thread?;
    let mut view = ThreadView::of(id, &thread, job.as_ref());
    for (shown, message) in view.messages.iter_mut().zip(&thread.messages) {
        if let (Some(shown), Some(change)) = (&mut shown.change, &message.post.change) {
            shown.diff = Some(shared.load_text(&change.diff).await?);
        }
    }
    Ok(view)
}

/// `remark` says what job is queued, or why none is.
pub(crate) async fn posted(
    shared: &Shared,
    id: ThreadId,
    remark: Option<Result<String, String>>,
) -> Result<Reply, Refusal> {
    let (is_queued, remark) =
        (matches!(remark, Some(Ok(_))), remark.map(|said| said.unwrap_or_else(|why| why)));
    Ok(CommentReply::Posted { thread: view(shared, id).await?, remark, is_queued }.into())
}

/// Drops a thread's jobs that wait, and ends the attempt of the one that runs. That one's changes stay in its worktree.
pub(crate) async fn stop(caller: &Caller, thread: ThreadId) -> Result<(), Refusal> {
    let (shared, threads) = (&caller.shared, caller.shared.threads().await?);
    let dropped = threads.execute(&caller.name, Command::DropWaiting(thread)).await?;
    let Some(id) = threads.read(|all| all.jobs_of(thread).next().map(|(id, _)| *id)) else {
        return if dropped.is_empty() { Err(AttemptFault::NothingToStop.into()) } else { Ok(()) };
    };
    // A job makes its worktree before it has an attempt to stop.
    let stopped = async {
        let worker_of = |all: &Threads| all.jobs().get(&id)?.workers.last().cloned();
        threads.until(|all| worker_of(all).is_some()).await;
        let name = threads.read(worker_of).ok_or(AttemptFault::NothingToStop)?;
        let worker = shared.actors.get::<Worker>(&name.0).await?;
        let session = shared.session(&worker.read(|worker| worker.post().session.clone())).await?;
        session.until(|session| !session.attempts().is_empty()).await;
        let stop = session::Command::Stop { reason: format!("Stopped by {}.", caller.name) };
        session.record(&Name::system(), stop).await
    };
    tokio::select! {
        biased;
        () = threads.until(|all| !all.jobs().contains_key(&id)) => Err(AttemptFault::NothingToStop.into()),
        stopped = stopped => stopped,
    }
}

/// Shows an agent's message to the owner, and to those who have written in the thread and may still read it.
pub(crate) async fn tell_its_people(
    shared: &Arc<Shared>,
    id: ThreadId,
    by: &Name,
    reply: &Reply,
) -> Result<(), Refusal> {
    let thread = shared.threads().await?.read(|threads| threads.thread(id).cloned())?;
    let mut people = BTreeSet::from([Name(OWNER.to_owned())]);
    for name in thread.messages.into_iter().map(|message| message.by).collect::<BTreeSet<_>>() {
        if Caller::new(shared, &name).await.is_ok_and(|writer| writer.passes(Gate::Read)) {
            people.insert(name);
        }
    }
    people.remove(by);
    shared.audience.send(&people, from_the_world(by.clone(), Notice::Finished(Ok(reply.clone()))));
    Ok(())
}

pub(crate) async fn recover(shared: &Shared) -> Result<(), Refusal> {
    let machine = shared.ids.machine();
    shared.threads().await?.record(&Name::system(), Command::Recover { machine }).await
}
