//! What the commands about others answer. Serialized, each is its command's JSON `data`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::agents::agent::Role;
use crate::agents::ledger::Money;
use crate::base::aggregate::Timestamp;
use crate::base::ids::{ApprovalId, AttemptId, Label, Name, SessionId};
use crate::session::Driver;
use crate::world::approval::{Approval, ExecMode, State};
use crate::world::board::Posting;
use crate::world::crew::Crew;
use crate::world::dialect::Profile;
use crate::world::inbox::Letter;
use crate::world::pool::{self, Memory};

#[derive(Clone, Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum WorldReply {
    Look {
        you: Name,
        residents: usize,
        present: usize,
        channels: usize,
        open_tasks: usize,
        crews: usize,
    },
    Who {
        present: Vec<Presence>,
    },
    Help {
        command: Option<&'static str>,
    },
    Said {
        text: String,
    },
    Told {
        to: Name,
        delivery: Delivery,
    },
    Inbox {
        letters: Vec<Letter>,
        /// How many more are kept, before these.
        older: usize,
        /// Whoever gets this reply has seen every undelivered letter up to this number.
        #[serde(skip)]
        shown_through: u64,
    },
    Membership {
        channel: Label,
        is_member: bool,
    },
    Sent {
        channel: Label,
        text: String,
    },
    History {
        channel: Label,
        messages: Vec<Spoken>,
    },
    Channels {
        channels: Vec<Label>,
    },
    Task {
        task: Posting,
    },
    Tasks {
        tasks: Vec<Posting>,
        omitted: usize,
    },
    Crew {
        crew: Box<Crew>,
    },
    Crews {
        crews: Vec<Crew>,
    },
    Dispatched {
        crew: Label,
        members: Vec<Name>,
    },
    Agent {
        agent: AgentView,
    },
    Agents {
        agents: Vec<AgentView>,
        omitted: usize,
    },
    Worker {
        worker: Box<WorkerView>,
        notes: Vec<String>,
    },
    Workers {
        workers: Vec<WorkerView>,
        omitted: usize,
        others: Vec<Presence>,
    },
    WorkerLog {
        worker: Box<WorkerView>,
        entries: Vec<Logged>,
    },
    Home {
        session: SessionId,
    },
    Racing {
        workers: Vec<Name>,
        notes: Vec<String>,
    },
    Race {
        racers: Vec<Racer>,
    },
    Remembered {
        id: u64,
    },
    Forgotten {
        id: u64,
    },
    Memories {
        #[serde(serialize_with = "with_plain_kinds")]
        memories: Vec<Memory>,
        omitted: usize,
    },
    Pools {
        pools: Vec<Label>,
    },
    Standing {
        name: Name,
        standing: usize,
        approvals: usize,
        gates: Vec<String>,
    },
    Residents {
        residents: Vec<Name>,
    },
    Token {
        name: Name,
        token: String,
    },
    Roles {
        roles: &'static [Role],
    },
    Driver {
        driver: Driver,
    },
    Writer {
        writer: Option<Name>,
    },
    HandedOff {
        writer: Option<Name>,
        is_passed: bool,
    },
    Waited {
        is_crew_idle: bool,
    },
    Requests {
        requests: Vec<RequestView>,
    },
    Request {
        request: RequestView,
        text: String,
        patch: Option<String>,
    },
    Decided {
        request: RequestView,
    },
    ExecMode {
        mode: ExecMode,
    },
    Workspaces {
        roots: Vec<String>,
        chosen: String,
    },
    Projects {
        projects: Vec<String>,
    },
    Profile {
        profile: Profile,
        is_in_use: bool,
        aliases: BTreeMap<String, String>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Presence {
    pub name: Name,
    /// "person" or "agent".
    pub kind: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// The recipient's client has shown that it got it.
    Delivered,
    /// It is on its way to a client, and is sent again until one shows that it got it.
    Sent,
    /// It waits for the recipient's return.
    Stored,
}

#[derive(Clone, Debug, Serialize)]
pub struct Spoken {
    pub from: Name,
    pub at: Timestamp,
    pub text: String,
}

/// Its goal and its crew are shown only to its owner and the operator.
#[derive(Clone, Debug, Serialize)]
pub struct AgentView {
    pub name: Name,
    pub owner: Name,
    pub state: AgentState,
    pub model: Option<String>,
    pub role: Option<String>,
    pub goal: Option<String>,
    pub crew: Option<Label>,
    pub requests: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    Idle,
    Working,
    Stopped,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestView {
    pub id: ApprovalId,
    pub by: Name,
    pub status: String,
    pub headline: String,
    pub gates: Vec<String>,
    pub workspace: Option<String>,
    pub attempt: Option<AttemptId>,
    pub session: Option<SessionId>,
    pub decided_by: Option<Name>,
    /// Why it was denied.
    pub reason: Option<String>,
    /// Whether its command was ok, once that has run.
    pub is_ok: Option<bool>,
}

impl From<&Approval> for RequestView {
    fn from(Approval { id, asked, ask, state, decided_by }: &Approval) -> Self {
        Self {
            id: id.clone(),
            by: asked.by.clone(),
            status: state.to_string(),
            headline: ask.headline.clone(),
            gates: ask.gates.iter().map(ToString::to_string).collect(),
            workspace: ask.place.as_ref().map(|place| place.root.clone()),
            attempt: ask.place.as_ref().and_then(|place| place.attempt.clone()),
            session: ask.place.as_ref().map(|place| place.session.clone()),
            decided_by: decided_by.clone(),
            reason: if let State::Denied { reason } = state { Some(reason.clone()) } else { None },
            is_ok: if let State::Ran { is_ok } = state { Some(*is_ok) } else { None },
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkerView {
    pub name: Name,
    pub runtime: String,
    pub model: Option<String>,
    pub state: AgentState,
    pub session: SessionId,
    /// The agent's own id for it.
    pub conversation: Option<String>,
    pub directory: String,
    pub is_in_worktree: bool,
    pub is_removed: bool,
    pub is_selected: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Logged {
    /// A model's conversation keeps no times.
    pub at: Option<Timestamp>,
    /// `told`, `said`, `did`, `got`, `failed`, `allowed`, `denied` or `exited`.
    pub kind: &'static str,
    pub text: String,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Racer {
    pub name: Name,
    pub attempt: Option<AttemptId>,
    pub is_verified: bool,
    pub verdict: String,
    /// Why it is not verified.
    pub reason: Option<String>,
    pub proof: Option<String>,
    pub files: usize,
    pub added: u64,
    pub removed: u64,
    pub duration_ms: u64,
    #[serde(rename = "costUsd", serialize_with = "dollars")]
    pub cost: Option<Money>,
}

fn dollars<S: serde::Serializer>(cost: &Option<Money>, serializer: S) -> Result<S::Ok, S::Error> {
    cost.map(Money::dollars).serialize(serializer)
}

/// A skill's name stands beside its kind, so that `kind` is always a word.
fn with_plain_kinds<S: serde::Serializer>(memories: &[Memory], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(memories.iter().map(|Memory { id, author, at, kind, text, importance }| {
        let (kind, name) = match kind {
            pool::Kind::Note => ("note", None),
            pool::Kind::Summary => ("summary", None),
            pool::Kind::Skill(name) => ("skill", Some(name)),
        };
        serde_json::json!({"id": id, "author": author, "at": at, "kind": kind, "name": name, "text": text, "importance": importance})
    }))
}
