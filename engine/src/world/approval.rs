//! Commands that wait for a person's consent, and the record of each decision.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::gate::Gate;
use crate::base::ids::{ApprovalId, AttemptId, BlobId, Name, SessionId};
use crate::base::limits;
use crate::base::refusal::{ApprovalFault, Refusal};
use crate::base::revision::{before_2, since_2};
use crate::base::text::{Stored, headline, some_of};
use crate::project::check::Argv;
use crate::project::rules::Rule;

/// How a command to leave the fence starts.
pub(crate) const OUTSIDE: &str = "code shell --outside -- ";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Approvals {
    /// Oldest first.
    all: Vec<Approval>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub id: ApprovalId,
    pub asked: Stamp,
    pub ask: Ask,
    pub state: State,
    pub decided_by: Option<Name>,
    /// What an approval for always adds to the folder's rules.
    pub offered: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ask {
    /// What an approver must hold, and what approval lends for one run.
    pub gates: BTreeSet<Gate>,
    pub headline: String,
    /// The whole command or question.
    pub text: Stored,
    /// The diff of the patch that it would apply.
    pub patch: Option<Stored>,
    /// For a command outside the allowlist or an MCP call: what an approval for the whole session would cover.
    pub argv: Option<Argv>,
    pub place: Option<Place>,
    #[serde(rename = "sequel")]
    pub after: AfterApproval,
}

/// Where it was asked, and so where it runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub session: SessionId,
    pub root: String,
    pub attempt: Option<AttemptId>,
}

/// What approval leads to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AfterApproval {
    /// The command is run for its resident, who need not be there.
    Replay {
        model: Option<String>,
        /// The command's verb and fields, as JSON. Format 1 has only the line, in the request's `text`.
        #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
        call: Option<Stored>,
    },
    /// An agent is waiting to run it. That wait ends with Marina.
    Resume,
    /// The command has run already, and approval only counts toward the gate.
    Count,
    /// The request is a question, and the answer is all.
    Answer(Topic),
    /// A native agent is waiting to use one of its own tools.
    Permit,
}

impl AfterApproval {
    /// Whether an agent does nothing until it is decided.
    pub fn is_awaited(&self) -> bool {
        matches!(self, Self::Resume | Self::Permit)
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Topic {
    Shell,
    Network,
    Secret,
    Commit,
    Spawn,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Pending,
    Approved,
    Running,
    Ran {
        is_ok: bool,
    },
    /// Marina died after the approval. The command is never run again.
    Interrupted,
    Denied {
        reason: String,
    },
    Withdrawn,
}

/// What happens to a command outside the allowlist.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[serde(rename_all = "snake_case")]
pub enum ExecMode {
    /// The command is refused. An MCP call is treated as under `Ask`.
    Off,
    /// The command runs where the fence is whole. Elsewhere, and for an MCP call, this is `Ask`.
    Fenced,
    /// The command is held, unless a person who holds `code.exec.unrestricted` typed it.
    #[strum(to_string = "ask", serialize = "prompt")]
    Ask,
    /// The command runs, if the session's creator holds that gate.
    Auto,
}

/// What is known of a resident who decides.
#[derive(Clone, Debug)]
pub struct Judge {
    pub is_person: bool,
    pub gates: BTreeSet<Gate>,
}

#[derive(Debug)]
pub enum Command {
    Request(ApprovalId, Box<Ask>, Vec<Rule>),
    Approve(ApprovalId, Judge),
    /// A request's own requester may also deny it.
    Deny(ApprovalId, Judge, String),
    Withdraw(ApprovalId),
    Conclude {
        id: ApprovalId,
        is_ok: bool,
    },
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    ApprovalRequested {
        id: ApprovalId,
        ask: Box<Ask>,
    },
    ApprovalGranted(ApprovalId),
    ApprovalDenied {
        id: ApprovalId,
        reason: String,
    },
    ApprovalWithdrawn(ApprovalId),
    /// `HoldOpened` and the next event bracket what a crash would cut short: an agent's wait, and an approved run.
    HoldOpened(ApprovalId),
    HoldClosed {
        id: ApprovalId,
        state: Option<State>,
    },
    RulesOffered {
        id: ApprovalId,
        rules: Vec<Rule>,
    },
}

impl Approval {
    /// The command outside the allowlist that it asks for, and where that would run.
    pub fn shell(&self) -> Option<(&Argv, &str)> {
        Some((self.ask.argv.as_ref()?, &self.ask.place.as_ref()?.root))
    }

    /// The line and the folder of a request to leave the fence, unless the line is too long to be kept with it.
    pub fn outside(&self) -> Option<(&str, &str)> {
        let Stored::Inline(text) = &self.ask.text else { return None };
        Some((text.strip_prefix(OUTSIDE)?, &self.ask.place.as_ref()?.root))
    }

    /// What an approver is shown at once. An MCP call's `argv` lacks its arguments, which matter most.
    pub fn rendered(&self) -> String {
        let is_command = |argv: &&Argv| argv.0.first().is_some_and(|word| word != crate::project::mcp::CALL);
        let command = self.ask.argv.as_ref().filter(is_command);
        command.map_or(self.ask.headline.clone(), ToString::to_string)
    }

    /// Why: being a person is a claim that anyone can make, so it counts only beside the gate itself.
    pub fn require_approver(&self, judge: &Judge) -> Result<(), ApprovalFault> {
        let mut needed = self.ask.gates.iter().chain(self.ask.place.as_ref().map(|_| &Gate::Read));
        needed
            .find(|gate| !judge.is_person || !judge.gates.contains(gate))
            .map_or(Ok(()), |gate| Err(ApprovalFault::NotApprover(*gate)))
    }

    pub fn is_visible_to(&self, name: &Name, judge: &Judge) -> bool {
        self.asked.by == *name || self.require_approver(judge).is_ok()
    }

    fn is_open(&self) -> bool {
        self.state == State::Running || self.state == State::Pending && self.ask.after.is_awaited()
    }

    /// The events that end it without a run.
    fn end(&self, event: Event) -> Vec<Event> {
        let closed = self.is_open().then(|| Event::HoldClosed { id: self.id.clone(), state: None });
        [event].into_iter().chain(closed).collect()
    }
}

impl Approvals {
    /// Oldest first.
    pub fn all(&self) -> &[Approval] {
        &self.all
    }

    pub fn get(&self, id: &ApprovalId) -> Result<&Approval, Refusal> {
        let found = self.all.iter().rfind(|approval| approval.id == *id);
        Ok(found.ok_or_else(|| ApprovalFault::Unknown(id.to_string()))?)
    }

    /// The request that `name` can see, by the start of its id.
    pub fn find(&self, given: &str, name: &Name, judge: &Judge) -> Result<&Approval, Refusal> {
        let is_meant = |approval: &&Approval| {
            given.contains('_') && approval.id.0.starts_with(given) && approval.is_visible_to(name, judge)
        };
        match self.all.iter().filter(is_meant).collect::<Vec<_>>().as_slice() {
            [] => Err(ApprovalFault::Unknown(headline(given, 60)).into()),
            [approval] => Ok(approval),
            several => {
                let ids: Vec<&String> = several.iter().map(|approval| &approval.id.0).collect();
                Err(Refusal::Ambiguous { given: given.to_owned(), matches: some_of(&ids) })
            }
        }
    }

    fn pending(&self, id: &ApprovalId) -> Result<&Approval, Refusal> {
        match self.get(id)? {
            approval if approval.state == State::Pending => Ok(approval),
            approval => Err(ApprovalFault::Decided(id.clone(), approval.state.to_string()).into()),
        }
    }

    fn request(&self, id: ApprovalId, ask: Box<Ask>, by: &Name) -> Result<Vec<Event>, Refusal> {
        let pending = || self.all.iter().filter(|approval| approval.state == State::Pending);
        let own = pending().filter(|approval| approval.asked.by == *by).count();
        Refusal::unless_room(own, limits::PENDING_APPROVALS_PER_RESIDENT, "requests of yours waiting")?;
        Refusal::unless_room(pending().count(), limits::PENDING_APPROVALS, "requests waiting")?;
        let opened = ask.after.is_awaited().then(|| Event::HoldOpened(id.clone()));
        Ok([Event::ApprovalRequested { id, ask }].into_iter().chain(opened).collect())
    }

    /// Only a pending request can be approved, and approval ends that: one approval, one run.
    fn approve(&self, id: ApprovalId, judge: &Judge, by: &Name) -> Result<Vec<Event>, Refusal> {
        let approval = self.pending(&id)?;
        if approval.asked.by == *by && !judge.gates.contains(&Gate::Operate) {
            return Err(ApprovalFault::OwnRequest.into());
        }
        approval.require_approver(judge)?;
        let opened =
            matches!(approval.ask.after, AfterApproval::Replay { .. }).then(|| Event::HoldOpened(id.clone()));
        Ok([Event::ApprovalGranted(id)].into_iter().chain(opened).collect())
    }

    fn settle(&mut self, id: &ApprovalId, by: Option<&Name>, state: impl FnOnce(&Ask) -> State) {
        let Some(approval) = self.all.iter_mut().rfind(|approval| approval.id == *id) else { return };
        approval.state = state(&approval.ask);
        approval.decided_by = by.cloned().or(approval.decided_by.take());
    }

    fn forget_the_oldest_decided(&mut self) {
        let is_decided = |approval: &Approval| !matches!(approval.state, State::Pending | State::Running);
        if self.all.iter().filter(|approval| is_decided(approval)).count() >= limits::KEPT_DECIDED_APPROVALS
            && let Some(oldest) = self.all.iter().position(is_decided)
        {
            self.all.remove(oldest);
        }
    }
}

impl Aggregate for Approvals {
    const KIND: &'static str = "approvals";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, Stamp { by, .. }: &Stamp) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Request(id, ask, rules) => {
                let offered = (!rules.is_empty()).then(|| Event::RulesOffered { id: id.clone(), rules });
                Ok(self.request(id, ask, by)?.into_iter().chain(offered).collect())
            }
            Command::Approve(id, judge) => self.approve(id, &judge, by),
            Command::Deny(id, judge, reason) => {
                let approval = self.pending(&id)?;
                if approval.asked.by != *by {
                    approval.require_approver(&judge)?;
                }
                Ok(approval.end(Event::ApprovalDenied { id, reason }))
            }
            Command::Withdraw(id) => Ok(self
                .pending(&id)
                .map(|approval| approval.end(Event::ApprovalWithdrawn(id)))
                .unwrap_or_default()),
            Command::Conclude { id, is_ok } if self.get(&id)?.state == State::Running => {
                Ok(vec![Event::HoldClosed { id, state: Some(State::Ran { is_ok }) }])
            }
            Command::Conclude { .. } => Err(Refusal::Internal("an approved run ended twice")),
            Command::Recover => {
                let close = |approval: &Approval| {
                    let state =
                        if approval.state == State::Running { State::Interrupted } else { State::Withdrawn };
                    Event::HoldClosed { id: approval.id.clone(), state: Some(state) }
                };
                Ok(self.all.iter().filter(|approval| approval.is_open()).map(close).collect())
            }
        }
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp) {
        match event.clone() {
            Event::ApprovalRequested { id, ask } => {
                self.forget_the_oldest_decided();
                let (asked, state) = (stamp.clone(), State::Pending);
                self.all.push(Approval {
                    id,
                    asked,
                    ask: *ask,
                    state,
                    decided_by: None,
                    offered: Vec::new(),
                });
            }
            Event::RulesOffered { id, rules } => {
                self.all.iter_mut().filter(|own| own.id == id).for_each(|own| own.offered.clone_from(&rules))
            }
            Event::ApprovalGranted(id) => self.settle(&id, Some(&stamp.by), |ask| match ask.after {
                AfterApproval::Replay { .. } | AfterApproval::Resume | AfterApproval::Permit => {
                    State::Running
                }
                AfterApproval::Count | AfterApproval::Answer(_) => State::Approved,
            }),
            Event::ApprovalDenied { id, reason } => {
                self.settle(&id, Some(&stamp.by), |_| State::Denied { reason })
            }
            Event::ApprovalWithdrawn(id) => self.settle(&id, None, |_| State::Withdrawn),
            Event::HoldClosed { id, state: Some(state) } => self.settle(&id, None, |_| state),
            Event::HoldOpened(_) | Event::HoldClosed { state: None, .. } => {}
        }
    }

    fn open_work(&self) -> usize {
        self.all.iter().filter(|approval| approval.is_open()).count()
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::HoldOpened(_) => 1,
            Self::HoldClosed { .. } => -1,
            _ => 0,
        }
    }

    fn blobs(&self) -> Vec<&BlobId> {
        let Self::ApprovalRequested { ask, .. } = self else { return Vec::new() };
        let call = if let AfterApproval::Replay { call, .. } = &ask.after { call.as_ref() } else { None };
        ask.patch.iter().chain([&ask.text]).chain(call).filter_map(Stored::blob).collect()
    }
}
