//! Replies about residents, messages, tasks, crews, memory and approvals.

use super::{Document, Tone, artifacts, files, help, spoken, time, workers};
use crate::base::limits::TITLE_CHARS;
use crate::base::text::{count, headline, names};
use crate::reply::{AgentView, Delivery, RequestView, WorldReply};
use crate::world::approval::{Approval, ExecMode, Sequel};
use crate::world::board::Posting;
use crate::world::crew::Crew;
use crate::world::pool::{Kind, Memory};
use crate::world::resident::{APPROVALS_TO_EXEC, STANDING_TO_EXEC, STANDING_TO_SPAWN};

pub(super) fn reply(reply: &WorldReply) -> Document {
    let plain = |text: String| Document::of(Tone::Plain, text);
    match reply {
        WorldReply::Look { you, residents, present, channels, open_tasks, crews } => {
            Document::of(Tone::Heading, "Marina")
                .and(
                    Tone::Plain,
                    format!(
                        "You are {you}. {present} of {} here, with {}, {} and {}.",
                        count(*residents, "resident"),
                        count(*channels, "channel"),
                        count(*open_tasks, "open task"),
                        count(*crews, "crew"),
                    ),
                )
                .and(Tone::Quiet, "Try: who | task list | code | help")
        }
        WorldReply::Who { present } => Document::rows(
            present.iter().map(|one| format!("{} ({})", one.name, one.kind)),
            "Nobody is here.",
        ),
        WorldReply::Help { command } => help::world(*command),
        WorldReply::Said { text } => plain(spoken("You say", text)),
        WorldReply::Told { to, delivery: Delivery::Delivered } => plain(format!("Delivered to {to}.")),
        WorldReply::Told { to, delivery: Delivery::Stored } => {
            plain(format!("{to} is away, and will get it on returning."))
        }
        WorldReply::Told { to, delivery: Delivery::Sent } => {
            plain(format!("Sent to {to}, whose client has not confirmed it yet. It is kept until then."))
        }
        WorldReply::Inbox { letters, older, .. } => {
            let more = letters.first().filter(|_| *older > 0).map(|first| {
                format!("{}: tell inbox before:{}", count(*older, "older message"), first.number)
            });
            let rows = letters
                .iter()
                .map(|letter| spoken(format!("{}  {}", time(letter.at), letter.from), &letter.text));
            Document::of(Tone::Quiet, more.unwrap_or_default()).then(Document::rows(rows, "No messages."))
        }
        WorldReply::Membership { channel, is_member: true } => plain(format!("You are in #{channel}.")),
        WorldReply::Membership { channel, is_member: false } => plain(format!("You left #{channel}.")),
        WorldReply::Sent { channel, text } => plain(spoken(format!("#{channel} you"), text)),
        WorldReply::History { messages, .. } => Document::rows(
            messages
                .iter()
                .map(|message| spoken(format!("{}  {}", time(message.at), message.from), &message.text)),
            "Nothing has been said there yet.",
        ),
        WorldReply::Channels { channels } => Document::rows(
            channels.iter().map(|name| format!("#{name}")),
            "No channels yet. `channel create <name>` makes one.",
        ),
        WorldReply::Task { task } => posting(task),
        WorldReply::Tasks { tasks, omitted } => artifacts::older(*omitted).then(Document::rows(
            tasks.iter().map(task_row),
            "No such tasks. `task create <title>` posts one.",
        )),
        WorldReply::Crew { crew: one } => crew(one),
        WorldReply::Crews { crews } => Document::rows(
            crews.iter().map(|crew| {
                format!(
                    "{}  {}  {}",
                    crew.name,
                    names(crew.members.keys()),
                    headline(&crew.goal, TITLE_CHARS)
                )
            }),
            "You are in no active crew.",
        ),
        WorldReply::Dispatched { crew, members } => {
            plain(format!("Sent to the crew {crew}: {}.", names(members)))
        }
        WorldReply::Agent { agent } => plain(agent_row(agent))
            .and(Tone::Plain, agent.goal.as_ref().map(|goal| spoken("Goal", goal)).unwrap_or_default())
            .and(Tone::Quiet, format!("{} outside attempts.", count(agent.requests, "model request"))),
        WorldReply::Agents { agents, omitted } => artifacts::older(*omitted).then(Document::rows(
            agents.iter().map(agent_row),
            "No agents yet. `agent spawn <name>` starts one.",
        )),
        WorldReply::Worker { worker, notes } => workers::one(worker).and(Tone::Quiet, notes.join("\n")),
        WorldReply::Workers { workers, omitted, others } => {
            artifacts::older(*omitted).then(workers::list(workers, others))
        }
        WorldReply::WorkerLog { worker, entries } => workers::log(worker, entries),
        WorldReply::Home { session } => plain(format!("Tasks go to Marina's coder, in {session}.")),
        WorldReply::Racing { workers, notes } => {
            plain(format!("Racing: {}, each in a worktree of its own.", names(workers)))
                .and(Tone::Warning, notes.join("\n"))
        }
        WorldReply::Race { racers } => workers::race(racers),
        WorldReply::Remembered { id } => plain(format!("Remembered as #{id}.")),
        WorldReply::Forgotten { id } => plain(format!("Forgot #{id}.")),
        WorldReply::Memories { memories, omitted } => {
            artifacts::older(*omitted).then(Document::rows(memories.iter().map(memory), "Nothing found."))
        }
        WorldReply::Pools { pools } => plain(format!("Pools: {}", names(pools))),
        WorldReply::Standing { name, standing, approvals, gates } => {
            let gates = if gates.is_empty() { "none".to_owned() } else { names(gates) };
            plain(format!("{name}: standing {standing}, {} from others. Gates: {gates}.", count(*approvals, "approval"))).and(
                Tone::Quiet,
                format!("code.exec comes with standing {STANDING_TO_EXEC} or {APPROVALS_TO_EXEC} approvals, and agent.spawn with standing {STANDING_TO_SPAWN}."),
            )
        }
        WorldReply::Residents { residents } => plain(names(residents)),
        WorldReply::Token { name, token } => plain(format!("Token for {name}: {token}")).and(
            Tone::Quiet,
            format!(
                "It is shown only now, and works once: MARINA_TOKEN=<token> marina connect {name} --url <url>"
            ),
        ),
        WorldReply::Roles { roles } => {
            Document::rows(roles.iter().map(|role| format!("{:<12} {}", role.name, role.duty)), "")
        }
        WorldReply::Driver { driver } => plain(format!("Driver: {driver}")),
        WorldReply::Writer { writer: Some(name) } => plain(format!("{name} holds the write lock.")),
        WorldReply::Writer { writer: None } => plain("Nobody holds the write lock.".to_owned()),
        WorldReply::HandedOff { writer: Some(name), is_passed: true } => {
            plain(format!("Handoff recorded. {name} holds the write lock."))
        }
        WorldReply::HandedOff { .. } => plain("Handoff recorded. The write lock was left alone.".to_owned()),
        WorldReply::Waited { is_crew_idle: true } => plain("No agent of the crew is at work.".to_owned()),
        WorldReply::Waited { is_crew_idle: false } => plain("The crew is still at work.".to_owned()),
        WorldReply::Requests { requests } => {
            Document::rows(requests.iter().map(request_row), "No requests are pending.")
        }
        WorldReply::Request { request, text, patch } => Document::of(Tone::Heading, request_row(request))
            .and(
                Tone::Quiet,
                format!(
                    "Needs {}{}",
                    names(&request.gates),
                    request.workspace.as_ref().map(|root| format!(", in {root}")).unwrap_or_default()
                ),
            )
            .and(Tone::Plain, if *text == request.headline { "" } else { text })
            .then(patch.as_deref().map(files::totals).unwrap_or_default())
            .and(Tone::Diff, patch.clone().unwrap_or_default()),
        WorldReply::Decided { request } => plain(request_row(request)),
        WorldReply::ExecMode { mode } => plain(format!(
            "Exec mode {mode}: {}",
            match mode {
                ExecMode::Off => "only the allowlist runs.",
                ExecMode::Ask => "other commands wait for approval.",
                ExecMode::Auto => "any command runs without asking.",
            }
        )),
        WorldReply::Workspaces { roots, chosen } => {
            plain(format!("Roots: {}\nYour new sessions open in {chosen}", names(roots)))
        }
        WorldReply::Projects { projects } => {
            Document::rows(projects.iter().cloned(), "No project was found under the roots.")
        }
        WorldReply::Profile { profile, is_in_use, aliases } => Document::of(
            Tone::Heading,
            format!("Profile {profile}{}", if *is_in_use { " (in use)" } else { "" }),
        )
        .then(Document::rows(aliases.iter().map(|(word, verb)| format!("  {word} → {verb}")), "")),
    }
}

pub(super) fn held(Approval { id, ask, .. }: &Approval) -> Document {
    Document::of(Tone::Warning, format!("Held as {id}: it needs {}.", names(&ask.gates)))
        .and(Tone::Quiet, format!("It runs once when a person who holds that sends `code approve {id}`."))
}

pub(super) fn approval_wanted(approval @ Approval { id, asked, ask, .. }: &Approval) -> Document {
    let wish = match ask.sequel {
        Sequel::Replay { .. } | Sequel::Resume => "asks to run",
        Sequel::Permit => "asks to",
        Sequel::Count => "ran",
        Sequel::Answer(_) => "asks",
    };
    let whole = approval.rendered();
    Document::of(Tone::Warning, spoken(format!("{} {wish}", asked.by), &whole))
        .and(Tone::Quiet, format!("code approve {id} | code deny {id} | code approval show {id}"))
}

/// Such as "approval_1  ran, not ok (decided by ada)  bo: code test".
pub fn request_row(request: &RequestView) -> String {
    let result = match (request.is_ok, &request.reason) {
        (Some(false), _) => ", not ok".to_owned(),
        (_, Some(reason)) if !reason.is_empty() => format!(": {}", headline(reason, TITLE_CHARS)),
        _ => String::new(),
    };
    let judge = request.decided_by.as_ref().map(|name| format!(" (decided by {name})")).unwrap_or_default();
    format!("{}  {}{result}{judge}  {}: {}", request.id, request.status, request.by, request.headline)
}

fn task_row(task: &Posting) -> String {
    format!("#{}  {}  {}  {}", task.id, task.status, task.creator, task.title)
}

fn posting(task: &Posting) -> Document {
    let claims = task.claims.iter().map(|(name, submission)| match submission {
        Some(text) => spoken(format!("{name} submitted"), text),
        None => format!("{name} has claimed it."),
    });
    Document::of(Tone::Heading, task_row(task))
        .and(Tone::Plain, &task.description)
        .then(Document::rows(claims, ""))
}

fn crew(crew: &Crew) -> Document {
    let members = crew.members.iter().map(|(name, role)| format!("  {name} ({role})"));
    let invited = crew.invited.iter().map(|name| format!("  {name} (invited)"));
    Document::of(Tone::Heading, format!("Crew {} of {}: {}", crew.name, crew.owner, crew.status))
        .and(Tone::Plain, spoken("Goal", &crew.goal))
        .then(Document::rows(members.chain(invited), ""))
        .and(Tone::Quiet, crew.session.as_ref().map(|id| format!("Session: {id}")).unwrap_or_default())
        .and(Tone::Plain, crew.summary.as_ref().map(|summary| spoken("Summary", summary)).unwrap_or_default())
}

fn agent_row(agent: &AgentView) -> String {
    let crew = agent.crew.as_ref().map(|crew| format!("in {crew}"));
    let details = [Some(format!("owned by {}", agent.owner)), agent.role.clone(), agent.model.clone(), crew];
    format!("{}  {}  {}", agent.name, agent.state, names(details.into_iter().flatten()))
}

fn memory(memory: &Memory) -> String {
    let kind = match &memory.kind {
        Kind::Note => format!("importance {}", memory.importance),
        Kind::Summary => "summary".to_owned(),
        Kind::Skill(name) => format!("skill {name}"),
    };
    spoken(format!("#{} ({kind}, {})", memory.id, memory.author), &memory.text)
}
