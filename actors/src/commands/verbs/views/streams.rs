//! Following a participant: what it said and did, what it was sent, and the ways to stop and resume it.

use std::sync::Arc;

use marina_engine::agents::agent::Charter;
use marina_engine::agents::transcript::Message;
use marina_engine::agents::worker::Worker;
use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Name;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::head_and_tail;
use marina_engine::session::{Phase, Session};
use marina_engine::verb::{
    Action, Activity, AgentState, AgentView, Delivered, FieldKind, Logged, Participant, ParticipantKind,
    Reply, Stream, StreamReply, StreamVerb,
};
use marina_engine::world::inbox::Letter;
use serde_json::json;

use super::watching;
use crate::agents::attempts;
use crate::commands::verbs::team::workers;
use crate::commands::verbs::world::agents;
use crate::context::Caller;
use crate::runtime::registry::Handle;

/// Of one entry. Artifacts and the journal have it whole.
const ENTRY_BYTES: usize = 4 << 10;

enum Source {
    /// Marina's coder or a worker, in a session that the caller may read.
    Session(Handle<Session>),
    /// The caller's own, or for the operator anyone's.
    Agent(AgentView),
    /// Only what passed between it and the caller is the caller's to see.
    Other(Name),
}

pub(crate) async fn handle(caller: &Arc<Caller>, verb: StreamVerb) -> Result<Reply, Refusal> {
    match verb {
        StreamVerb::List => list(caller).await.map(Reply::from),
        StreamVerb::Show { participant: given } => {
            Ok(StreamReply::Stream { stream: Box::new(show(caller, &given).await?) }.into())
        }
        StreamVerb::Stop { session: given } => {
            let session = watching::find(caller, Some(&given)).await?;
            attempts::stop(&caller.scope_in(session).await?).await
        }
    }
}

pub(crate) async fn participant(caller: &Caller, given: &str) -> Result<Participant, Refusal> {
    describe(caller, &find(caller, given).await?).await
}

async fn list(caller: &Caller) -> Result<StreamReply, Refusal> {
    let (shared, is_operator) = (&caller.shared, caller.holds(Gate::Operate));
    let sessions = if caller.passes(Gate::Read) { watching::own_sessions(caller).await? } else { Vec::new() };
    let mut participants = Vec::new();
    for session in sessions.into_iter().filter(|session| session.read(|session| name_in(session).is_some())) {
        participants.push(describe(caller, &Source::Session(session)).await?);
    }
    let agents: Vec<Name> = shared.world().await?.read(|world| {
        let own = world.agents().iter().filter(|(_, owner)| is_operator || **owner == caller.name);
        own.map(|(name, _)| name.clone()).take(2 * limits::AGENTS_PER_OWNER).collect()
    });
    let present = shared.audience.present(|resident| resident.owner().is_none());
    for name in agents.into_iter().chain(present.into_iter().take(limits::LISTED_ROWS)) {
        if name != caller.name && participants.iter().all(|listed| listed.name != name) {
            participants.push(participant(caller, &name.0).await?);
        }
    }
    Ok(StreamReply::Participants { participants })
}

async fn find(caller: &Caller, given: &str) -> Result<Source, Refusal> {
    // No name holds a mark, and every id does.
    if given.contains('_') {
        return watching::find(caller, Some(given)).await.map(Source::Session);
    }
    let name = caller.shared.resolve(given).await?;
    let sessions = if caller.passes(Gate::Read) { watching::own_sessions(caller).await? } else { Vec::new() };
    let is_its_own = |session: &Session| {
        name_in(session) == Some(&name)
            && session.attempts().iter().all(|attempt| attempt.assignment.assignee == name)
    };
    let agent = agents::view(caller, name.clone()).await.ok();
    let agent = agent.filter(|agent| agent.owner == caller.name || caller.holds(Gate::Operate));
    Ok(match (sessions.into_iter().find(|session| session.read(is_its_own)), agent) {
        (Some(session), _) => Source::Session(session),
        (None, Some(agent)) => Source::Agent(agent),
        (None, None) => Source::Other(name),
    })
}

fn name_in(session: &Session) -> Option<&Name> {
    session.occupant().map(|occupant| &occupant.name).or(session.assignee())
}

async fn describe(caller: &Caller, source: &Source) -> Result<Participant, Refusal> {
    let (name, kind, about, state, session) = match source {
        Source::Session(session) => {
            let state = if is_stopped(caller, session).await? {
                AgentState::Stopped.to_string()
            } else {
                // How its work was judged is for its desk to say, which looks at the files.
                match watching::recorded_activity(caller, session).await? {
                    Activity::ReadyForReview => Activity::Ready.to_string(),
                    other => other.to_string(),
                }
            };
            session.read(|session| {
                let (kind, about) = match session.occupant() {
                    Some(occupant) => (ParticipantKind::Worker, occupant.label()),
                    None => (ParticipantKind::Coder, session.header().title.clone()),
                };
                let name = name_in(session).cloned().unwrap_or_else(Name::system);
                (name, kind, about, state, Some(session.header().id.clone()))
            })
        }
        Source::Agent(AgentView { name, role, model, state, .. }) => {
            let about = role.clone().or(model.clone()).unwrap_or_default();
            (name.clone(), ParticipantKind::Agent, about, state.to_string(), None)
        }
        Source::Other(name) => {
            let is_here = caller.shared.audience.present(|_| true).contains(name);
            let state = if is_here { "here" } else { "away" };
            (name.clone(), ParticipantKind::Resident, String::new(), state.to_owned(), None)
        }
    };
    let id = session.as_ref().map_or(&name.0, |id| &id.0).clone();
    Ok(Participant { id, name, kind, about, state, session })
}

async fn native(caller: &Caller, session: &Handle<Session>) -> Result<Option<Handle<Worker>>, Refusal> {
    let Some(occupant) = session.read(|session| session.native().cloned()) else { return Ok(None) };
    caller.shared.actors.get(&occupant.name.0).await.map(Some)
}

async fn is_resumable(caller: &Caller, session: &Handle<Session>) -> Result<bool, Refusal> {
    let worker = native(caller, session).await?;
    Ok(worker.is_some_and(|worker| worker.read(|worker| worker.conversation().is_some())))
}

async fn is_stopped(caller: &Caller, session: &Handle<Session>) -> Result<bool, Refusal> {
    Ok(native(caller, session).await?.is_some_and(|worker| !worker.read(Worker::is_running)))
}

async fn show(caller: &Caller, given: &str) -> Result<Stream, Refusal> {
    let source = find(caller, given).await?;
    let participant = describe(caller, &source).await?;
    let name = &participant.name;
    let (entries, omitted) = match &source {
        Source::Session(session) => match native(caller, session).await? {
            Some(worker) => (workers::log(caller, &worker).await?, 0),
            None => session.read(|session| replay(session.messages())),
        },
        Source::Agent(_) => caller.shared.agent(name).await?.read(|agent| replay(agent.last_messages())),
        Source::Other(_) => Default::default(),
    };
    participant.session.iter().for_each(|id| caller.watch(id));
    let owner = caller.shared.resident(name).await?.read(|resident| resident.owner().cloned());
    let reads_its_inbox = owner.is_some_and(|owner| owner == caller.name || caller.holds(Gate::Operate));
    let mut deliveries = letters(caller, name, (!reads_its_inbox).then_some(&caller.name)).await?;
    if *name != caller.name {
        deliveries.extend(letters(caller, &caller.name, Some(name)).await?);
    }
    deliveries.sort_by_key(|letter| letter.at);
    deliveries.drain(..deliveries.len().saturating_sub(limits::KEPT_MESSAGES));
    let actions = actions(caller, &source, name).await?;
    Ok(Stream { participant, entries, omitted, deliveries, actions })
}

/// The latest of a conversation, and how many messages came before them.
fn replay(messages: &[Message]) -> (Vec<Logged>, usize) {
    let entry =
        |kind, text: &str| Logged { at: None, kind, text: head_and_tail(text, ENTRY_BYTES).into_owned() };
    let omitted = messages.len().saturating_sub(limits::KEPT_MESSAGES);
    let entries = messages[omitted..].iter().flat_map(|message| match message {
        Message::User(text) => vec![entry("told", text)],
        Message::ToolResult { text, is_error, .. } => {
            vec![entry(if *is_error { "failed" } else { "got" }, text)]
        }
        Message::Assistant(turn) => {
            let said = (!turn.text.trim().is_empty()).then(|| entry("said", &turn.text));
            said.into_iter().chain(turn.calls.iter().map(|call| entry("did", &call.arguments))).collect()
        }
    });
    (entries.collect(), omitted)
}

async fn letters(caller: &Caller, to: &Name, from: Option<&Name>) -> Result<Vec<Delivered>, Refusal> {
    Ok(caller.shared.inbox(to).await?.read(|inbox| {
        let first_waiting = inbox.undelivered().next().map_or(u64::MAX, |letter| letter.number);
        let wanted = inbox.letters().iter().filter(|letter| from.is_none_or(|from| letter.from == *from));
        let shown = |Letter { from, at, text, number, .. }| Delivered {
            from,
            to: to.clone(),
            at,
            text,
            is_delivered: number < first_waiting,
        };
        wanted.cloned().map(shown).collect()
    }))
}

async fn actions(caller: &Caller, source: &Source, name: &Name) -> Result<Vec<Action>, Refusal> {
    let resume = |effect, verb, fields| Action::new("resume", "Resume", effect, verb, fields);
    let effect = "Sends a message, which waits if nobody takes it.";
    let tell = Action::new("tell", "Review message", effect, "tell", json!({"resident": name}));
    let tell = tell.with(FieldKind::Text, "message", "Message", "text");
    Ok(match source {
        Source::Session(session) if is_stopped(caller, session).await? => {
            let effect = "Starts it on its old conversation. No task is sent.";
            let action = resume(effect, "code agents resume", json!({"stopped": name}));
            if is_resumable(caller, session).await? { vec![action] } else { Vec::new() }
        }
        Source::Session(session) => session.read(|session| {
            let id = &session.header().id;
            let effect = "Its worktree stays unless all there is merged.";
            let end =
                Action::new("end", "End its process", effect, "code agents end", json!({"worker": name}));
            let offered = [
                caller.shared.workforce.is_busy(session).then(|| Action::stop(id)),
                (session.header().phase == Phase::Closed).then(|| {
                    resume("Opens the session again. No task is sent.", "code resume", json!({"session": id}))
                }),
                session.native().map(|_| end),
                session.native().map(|_| tell),
            ];
            offered.into_iter().flatten().collect()
        }),
        Source::Agent(AgentView { state: AgentState::Stopped, .. }) => {
            let effect = "Starts it with the model, role and goal that it had, and a new conversation.";
            let charter = caller.shared.agent(name).await?.read(|agent| agent.last_charter().cloned());
            let text = charter.map(|Charter { model, role, goal }| {
                let given = [("model", Some(model)), ("role", role), ("goal", goal)].into_iter();
                given
                    .filter_map(|(key, value)| Some(format!("{key} {}", value?)))
                    .collect::<Vec<_>>()
                    .join(" ")
            });
            caller.offer([Some(resume(effect, "agent spawn", json!({"name": name, "text": text})))])
        }
        Source::Agent(_) => {
            let effect = "Stops the agent. Its conversation stays readable here until it is resumed.";
            vec![Action::new("stop", "Stop", effect, "agent stop", json!({"name": name})), tell]
        }
        Source::Other(_) => vec![tell],
    })
}
