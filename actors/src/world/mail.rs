//! Direct messages: stored first, then shown to a connection or given to an agent.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::{AgentFault, Refusal};
use marina_engine::session::{self, Session};
use marina_engine::verb::Delivery;
use marina_engine::world::inbox::{Command, Inbox, Letter};
use marina_engine::world::resident::Resident;

use crate::context::authority::Lineage;
use crate::context::{Caller, Scope, Shared, Sleeper};
use crate::runtime::registry::Handle;

/// How long a sender waits to hear that the recipient's client has the message.
const CONFIRMATION_TIME: Duration = Duration::from_secs(1);

/// From a resident, who must be someone that the recipient listens to.
pub(crate) async fn tell(caller: &Caller, to: &Name, text: String) -> Result<Delivery, Refusal> {
    if caller.shared.is_hosted(to).await? {
        require_may_message(caller, to).await?;
    }
    let (shared, inbox) = (&caller.shared, caller.shared.inbox(to).await?);
    // A client that is behind already would make every sender wait.
    let was_behind = inbox.read(Inbox::has_undelivered);
    let delivery = send(shared, &caller.name, to, text).await?;
    if delivery != Delivery::Sent || was_behind {
        return Ok(delivery);
    }
    let number = inbox.read(Inbox::last);
    tokio::select! {
        biased;
        () = inbox.until(|inbox| inbox.is_delivered(number)) => Ok(Delivery::Delivered),
        () = shared.clock.sleep(CONFIRMATION_TIME) => Ok(Delivery::Sent),
    }
}

/// A word on the side of something that has already happened, and so cannot refuse it.
pub(crate) async fn notify(shared: &Arc<Shared>, from: &Name, to: &Name, text: String) {
    if let Err(why) = send(shared, from, to, text).await {
        tracing::warn!(%to, %why, "a message was not sent");
    }
}

async fn send(shared: &Arc<Shared>, from: &Name, to: &Name, text: String) -> Result<Delivery, Refusal> {
    let from_person = shared.resident(from).await?.read(Resident::is_person);
    let inbox = shared.inbox(to).await?;
    inbox.execute(from, Command::Receive { to: to.clone(), text, from_person }).await?;
    if let Some(worker) = shared.native_worker(to).await? {
        return Ok((shared.reentry.wake)(shared, Sleeper::Native { worker, is_from_person: from_person }));
    }
    if shared.is_hosted(to).await? {
        return Ok((shared.reentry.wake)(shared, Sleeper::Hosted(to.clone())));
    }
    deliver(shared, to).await
}

/// Gives what waits for `name` to each connection of theirs that listens. It waits on until one confirms it.
pub(crate) async fn deliver(shared: &Shared, name: &Name) -> Result<Delivery, Refusal> {
    let inbox = shared.inbox(name).await?;
    let is_heard = inbox.read(|inbox| shared.audience.send_letters(name, inbox));
    Ok(if is_heard { Delivery::Sent } else { Delivery::Stored })
}

/// `name`'s client has shown that it got every letter up to `number`.
pub(crate) async fn confirm(shared: &Shared, name: &Name, number: u64) -> Result<(), Refusal> {
    let inbox = shared.inbox(name).await?;
    inbox.record(name, Command::MarkDelivered(number.min(inbox.read(Inbox::last)))).await
}

/// Gives an agent's waiting letters to `take`, and marks them delivered only if that succeeds. In a session it
/// hears only those whom it heeds there.
pub(crate) async fn collect<F>(caller: &Caller, take: impl FnOnce(Vec<Letter>) -> F) -> Result<(), Refusal>
where
    F: Future<Output = Result<(), Refusal>>,
{
    let inbox = caller.shared.inbox(&caller.name).await?;
    let waiting: Vec<Letter> = inbox.read(|inbox| inbox.undelivered().cloned().collect());
    let Some(last) = waiting.last().map(|letter| letter.number) else { return Ok(()) };
    let mut heard = Vec::new();
    for letter in waiting {
        match caller.session() {
            Some(session) if !is_heeded(&caller.shared, &session, &letter.from).await? => {}
            _ => heard.push(letter),
        }
    }
    if !heard.is_empty() {
        take(heard).await?;
    }
    inbox.record(&caller.name, Command::MarkDelivered(last)).await
}

/// An agent that leaves its work has no use for what was still being said about it.
pub(crate) async fn set_aside(shared: &Shared, name: &Name) -> Result<(), Refusal> {
    let inbox = shared.inbox(name).await?;
    inbox.record(name, Command::MarkDelivered(inbox.read(Inbox::last))).await
}

/// Whether the agents in `session` listen to `name`. Why: they can change files, so whoever they listen to
/// can too. The creator's gates bound theirs anyway, and an agent whose attempt is over listens to anyone.
pub(crate) async fn is_heeded(
    shared: &Shared,
    session: &Handle<Session>,
    name: &Name,
) -> Result<bool, Refusal> {
    if session.read(|session| session.require_owner(name).is_ok()) {
        return Ok(true);
    }
    // One owner's workers hear each other.
    if let Some(worker) = shared.native_worker(name).await? {
        let owner = worker.read(|worker| worker.post().owner.clone());
        return Ok(session.read(|session| session.require_owner(&owner).is_ok()));
    }
    Ok(session.read(|session| session.is_at_work(name))
        && (shared.is_hosted(name).await? || Lineage::of(shared, name).await?.authority().passes(Gate::Exec)))
}

async fn require_may_message(caller: &Caller, name: &Name) -> Result<(), Refusal> {
    let shared = &caller.shared;
    let agent = shared.agent(name).await?;
    let posted = agent.read(|agent| agent.post().and_then(|post| post.session.clone()));
    let native = shared.native_worker(name).await?;
    let posted = native.map(|worker| worker.read(|worker| worker.post().session.clone())).or(posted);
    let is_heard = match shared.workforce.session_of(name).or(posted) {
        Some(id) => is_heeded(shared, &shared.actors.get(&id.0).await?, &caller.name).await?,
        None if agent.read(|agent| agent.charter().is_some()) => return caller.require_access(),
        None if shared.world().await?.read(|world| world.agents().contains_key(name)) => {
            return Err(AgentFault::Stopped(name.clone()).into());
        }
        None => return Err(AgentFault::NotAgent(name.clone()).into()),
    };
    let is_heard = is_heard && caller.passes(Gate::Read);
    if is_heard { Ok(()) } else { Err(AgentFault::MayNotMessage(name.clone()).into()) }
}

/// Puts the messages that have come for an assignee into its conversation.
pub(crate) async fn read_out(scope: &Scope) -> Result<(), Refusal> {
    let remind = |letters: Vec<Letter>| async move {
        for letter in letters {
            scope.execute(session::Command::Remind(letter.quoted())).await?;
        }
        Ok(())
    };
    collect(&scope.caller, remind).await
}
