//! Writing in threads, and reading them.

use std::sync::Arc;

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::ThreadId;
use marina_engine::base::limits;
use marina_engine::base::refusal::{CommentFault, Refusal};
use marina_engine::base::text::headline;
use marina_engine::comment::{Anchor, Command, Event, Pin, Post, Provenance, Spot, Thread, Voice, has_tag};
use marina_engine::project::ownership::Share;
use marina_engine::session::{Reference, Session};
use marina_engine::verb::{Action, CommentReply, CommentVerb, FieldKind, Reply, ThreadView};
use serde_json::json;

use crate::background::mentions;
use crate::context::{Caller, Scope};
use crate::evidence::changes;

/// Of a file that a comment is pinned in.
const FILE_BYTES: u64 = 16 << 20;

pub(crate) async fn handle(caller: &Arc<Caller>, verb: CommentVerb) -> Result<Reply, Refusal> {
    let (shared, by) = (&caller.shared, &caller.name);
    let threads = shared.threads().await?;
    let shown = match verb {
        CommentVerb::New { pin, voice, text } => {
            let anchor = anchor(&caller.scope().await?, pin).await?;
            return write(caller, voice, text, |post, order| Command::Open(anchor, post, order)).await;
        }
        CommentVerb::Reply { id, voice, text } => {
            return write(caller, voice, text, |post, order| Command::Reply(id, post, order)).await;
        }
        CommentVerb::List { open: only_open } => {
            return list(caller, |thread| !(only_open && thread.is_resolved)).await;
        }
        CommentVerb::Marks => return list(caller, Thread::is_answered).await,
        CommentVerb::Move { id, pin } => {
            threads.read(|threads| require_say(caller, threads.thread(id)?))?;
            threads.execute(by, Command::Move(id, anchor(&caller.scope().await?, pin).await?)).await?;
            id
        }
        CommentVerb::Resolve { .. } if !caller.is_person() => {
            return Err(CommentFault::NotPerson.into());
        }
        CommentVerb::Resolve { id } => {
            threads.read(|threads| require_say(caller, threads.thread(id)?))?;
            let may_drop_jobs = caller.holds(Gate::Mention);
            threads.execute(by, Command::Resolve { thread: id, may_drop_jobs }).await.map(|_| id)?
        }
        CommentVerb::Stop { id } => {
            caller.require(Gate::Mention)?;
            mentions::stop(caller, id).await.map(|()| id)?
        }
        CommentVerb::Undo { id } => {
            threads.read(|threads| require_say(caller, threads.thread(id)?))?;
            let scope = caller.scope().await?;
            let root = shared.config.filed(&scope.root());
            let merged = threads.read(|threads| threads.thread_in(id, &root).map(Thread::last_merged))?;
            let (attempt, (before, after)) = merged.ok_or(CommentFault::NothingMerged(id))?;
            scope.read(Session::require_idle)?;
            let _turn = scope.workspace_turn().await?;
            let change = Share::all_between(before, after).undo(Vec::new());
            let undone = changes::take_back(&scope, attempt.clone(), change).await?;
            return threads.execute(by, Command::Undo(id, attempt)).await.map(|_| undone);
        }
        CommentVerb::Show { id } => id,
    };
    let (thread, actions) = (mentions::view(shared, shown).await?, actions(caller, shown).await?);
    Ok(CommentReply::Thread { thread, actions }.into())
}

async fn actions(caller: &Caller, id: ThreadId) -> Result<Vec<Action>, Refusal> {
    let threads = caller.shared.threads().await?;
    let (thread, has_job) = threads.read(|all| (all.thread(id).cloned(), all.jobs_of(id).next().is_some()));
    let (thread, may_drop_jobs) = (thread?, caller.holds(Gate::Mention));
    let has_say = caller.is_person() && require_say(caller, &thread).is_ok();
    let may_resolve = has_say
        && !thread.is_resolved
        && threads.check(&caller.name, Command::Resolve { thread: id, may_drop_jobs }).is_ok();
    let new = |name, label, effect, verb| Action::new(name, label, effect, verb, json!({"id": id}));
    let stop = "Ends its job, and drops those that wait. Nothing of theirs is merged.";
    let undo = "Takes its last merged change out of the files, and keeps what has changed since.";
    let resolve = "Closes the thread, and drops its jobs that have not begun.";
    let reply = mentions::availability(caller).await.effect;
    Ok(caller.offer([
        (has_job && may_drop_jobs).then(|| new("stop", "Stop", stop, "comment stop")),
        (has_say && thread.last_merged().is_some()).then(|| new("undo", "Undo", undo, "comment undo")),
        may_resolve.then(|| new("resolve", "Resolve", resolve, "comment resolve")),
        Some(
            new("reply", "Review reply", &reply, "comment reply")
                .with(FieldKind::Text, "text", "Comment", "text")
                .main(),
        ),
    ]))
}

/// Moving a thread changes what its next job is about, and resolving it drops those that wait.
fn require_say(caller: &Caller, thread: &Thread) -> Result<(), CommentFault> {
    match thread.messages.first() {
        Some(first) if first.by != caller.name && !caller.holds(Gate::Mention) => {
            Err(CommentFault::NotYours(first.by.clone()))
        }
        _ => Ok(()),
    }
}

async fn anchor(scope: &Scope, pin: Pin) -> Result<Anchor, Refusal> {
    let artifact = scope.find_artifact(&Reference::Named(pin.subject.clone()), None).map(|found| found.id);
    let session = scope.id.clone();
    let spot = scope.in_folder(move |folder| match artifact {
        _ if folder.files().exists(&pin.subject) => {
            let (bytes, digest) = folder.files().read_bytes(&pin.subject, FILE_BYTES)?;
            Ok(pin.locate(digest.path, &String::from_utf8_lossy(&bytes))?)
        }
        Ok(_) if pin.needs_text() => Err(CommentFault::PinOnArtifact.into()),
        Ok(id) => Ok(Spot::Artifact { session, id }),
        Err(several @ Refusal::Ambiguous { .. }) => Err(several),
        Err(_) => Err(CommentFault::NoSubject(headline(&pin.subject, 80)).into()),
    });
    Ok(Anchor { root: scope.shared().config.filed(&scope.root()), spot: spot.await? })
}

/// Whatever keeps a tag from starting a job, the comment is kept.
async fn write(
    caller: &Arc<Caller>,
    voice: Voice,
    text: String,
    command: impl FnOnce(Post, Option<marina_engine::comment::JobOrder>) -> Command,
) -> Result<Reply, Refusal> {
    let (shared, is_person) = (&caller.shared, caller.is_person());
    let voice = if voice == Voice::Comment && !is_person { Voice::Note } else { voice };
    let order = match voice {
        _ if !has_tag(&text) => None,
        Voice::Comment => Some(mentions::order(caller).await),
        _ => Some(Err("only a person's plain comment can start a job.".to_owned())),
    };
    let post =
        Post { text, voice, provenance: (voice != Voice::Comment).then(|| provenance(caller)), change: None };
    let command = command(post, order.clone().and_then(Result::ok));
    let events = shared.threads().await?.execute(&caller.name, command).await?;
    let id =
        events.iter().find_map(|event| if let Event::Commented(id, _) = event { Some(*id) } else { None });
    let id = id.ok_or(Refusal::Internal("a comment was not recorded"))?;

    let remark = order.as_ref().map(|order| match order {
        Ok(order) => {
            Ok(format!("A job is queued for {}. Its reply will land here.", mentions::agent_of(order)))
        }
        Err(why) => Err(format!("The tag starts nothing: {why}")),
    });
    let reply = mentions::posted(shared, id, remark).await?;
    if voice != Voice::Comment {
        mentions::tell_its_people(shared, id, &caller.name, &reply).await?;
    }
    if let Some(Ok(_)) = order {
        mentions::unattended(shared).await?.into_iter().for_each(|job| caller.detach(job));
    }
    Ok(reply)
}

/// Only an agent at work in one of Marina's attempts has a harness and a model that Marina knows.
fn provenance(caller: &Caller) -> Provenance {
    let owner = caller.resident.read(|resident| resident.owner().cloned());
    let of_attempt =
        || caller.session()?.read(|session| Some(session.attempt_of(&caller.name)?.assignment.model.clone()));
    let (harness, model) = match caller.native().filter(|native| native.name == caller.name) {
        Some(native) => (Some(native.runtime.word()), native.model),
        None if owner.is_some() => (Some("marina"), of_attempt()),
        None => (None, None),
    };
    Provenance { user: owner.unwrap_or(caller.name.clone()), harness: harness.map(str::to_owned), model }
}

async fn list(caller: &Caller, is_wanted: impl Fn(&Thread) -> bool) -> Result<Reply, Refusal> {
    let (threads, omitted) = caller.shared.threads().await?.read(|threads| {
        let wanted: Vec<(&ThreadId, &Thread)> =
            threads.all().iter().filter(|(_, thread)| is_wanted(thread)).collect();
        let omitted = wanted.len().saturating_sub(limits::KEPT_MESSAGES);
        let view = |(id, thread): &(&ThreadId, &Thread)| {
            ThreadView::of(**id, thread, threads.jobs_of(**id).next().map(|(_, job)| job))
        };
        (wanted[omitted..].iter().map(view).collect(), omitted)
    });
    let mentions = mentions::availability(caller).await;
    Ok(CommentReply::Threads { threads, omitted, mentions }.into())
}
