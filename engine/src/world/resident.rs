//! A person or an agent: what they may do, and where they left off.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::gate::Gate;
use crate::base::ids::{ApprovalId, Name, SessionId, TaskId};
use crate::base::limits;
use crate::base::refusal::{Refusal, ResidentFault};
use crate::world::dialect::{Dialect, Profile};

pub(crate) const STANDING_TO_EXEC: usize = 3;
pub(crate) const APPROVALS_TO_EXEC: usize = 3;
pub(crate) const STANDING_TO_SPAWN: usize = 40;
const OFFERED_TOKENS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resident {
    /// `None` until the resident has arrived.
    principal: Option<Principal>,
    granted: BTreeSet<Gate>,
    /// Neither standing nor the world's autonomy opens these.
    revoked: BTreeSet<Gate>,
    /// The approved tasks that make up its standing.
    credits: BTreeSet<TaskId>,
    vouches: BTreeSet<ApprovalId>,
    token: Option<TokenHash>,
    /// Tokens that were sent to a client and may have been lost, oldest first. The first to be confirmed ends all others.
    offered: Vec<TokenHash>,
    session: Option<SessionId>,
    root: Option<String>,
    dialect: Dialect,
}

/// Fixed at arrival.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Principal {
    Person,
    /// An agent that this Marina runs.
    Agent {
        owner: Name,
    },
    /// An agent that runs elsewhere and logs in.
    Visitor,
}

/// What happens to a command whose resident lacks its gate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Autonomy {
    /// A command that lacks a gate is held until someone approves it.
    #[default]
    Guarded,
    /// With `code.exec` missing it runs, and is put up for approval afterwards.
    Earned,
    /// Only the gates that need a grant stay shut.
    Open,
}

/// The SHA-256 of a token, in hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenHash(pub String);

#[derive(Debug)]
pub enum Command {
    Arrive {
        name: Name,
        principal: Principal,
        gates: BTreeSet<Gate>,
        token: Option<TokenHash>,
    },
    IssueToken(TokenHash),
    /// Offers the next token. The spent one works until the next is confirmed or used.
    RotateToken {
        spent: TokenHash,
        next: TokenHash,
    },
    /// The client has shown that it has this one.
    ConfirmToken(TokenHash),
    Grant(Gate),
    Revoke(Gate),
    Credit(TaskId),
    /// Someone outside its lineage approved one of its runs.
    Vouch(ApprovalId),
    Select(Option<SessionId>),
    ChooseRoot(String),
    ChooseProfile(Profile),
    Alias {
        word: String,
        verb: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    Arrived { principal: Principal, gates: BTreeSet<Gate> },
    SessionSelected(Option<SessionId>),
    TokenIssued(TokenHash),
    GateGranted(Gate),
    GateRevoked(Gate),
    StandingEarned(TaskId),
    Vouched(ApprovalId),
    RootChosen(String),
    ProfileChosen(Profile),
    AliasSet { word: String, verb: Option<String> },
    TokenOffered(TokenHash),
}

impl Resident {
    pub fn principal(&self) -> Option<&Principal> {
        self.principal.as_ref()
    }

    pub fn is_person(&self) -> bool {
        self.principal == Some(Principal::Person)
    }

    /// For an agent that this Marina runs.
    pub fn owner(&self) -> Option<&Name> {
        if let Some(Principal::Agent { owner }) = &self.principal { Some(owner) } else { None }
    }

    /// By grant or by merit.
    pub fn holds(&self, gate: Gate) -> bool {
        let is_earned = match gate {
            Gate::Exec => self.standing() >= STANDING_TO_EXEC || self.vouches() >= APPROVALS_TO_EXEC,
            Gate::Spawn => self.standing() >= STANDING_TO_SPAWN,
            Gate::Unrestricted | Gate::Read | Gate::Operate | Gate::Mention => false,
        };
        self.granted.contains(&gate)
            || self.granted.contains(&Gate::Operate)
            || is_earned && !self.is_revoked(gate)
    }

    /// Someone has opened a gate for it, as against its having earned one.
    pub(crate) fn has_grants(&self) -> bool {
        !self.granted.is_empty()
    }

    pub fn was_offered(&self, token: &TokenHash) -> bool {
        self.offered.contains(token)
    }

    pub fn is_revoked(&self, gate: Gate) -> bool {
        self.revoked.contains(&gate)
    }

    pub fn standing(&self) -> usize {
        self.credits.len()
    }

    pub fn vouches(&self) -> usize {
        self.vouches.len()
    }

    /// The session that a new connection starts in.
    pub fn session(&self) -> Option<&SessionId> {
        self.session.as_ref()
    }

    /// Where its new sessions open, if it has chosen.
    pub fn root(&self) -> Option<&str> {
        self.root.as_deref()
    }

    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }
}

impl Aggregate for Resident {
    const KIND: &'static str = "resident";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(match command {
            Command::Arrive { name, .. } if self.principal.is_some() => {
                return Err(ResidentFault::NeedsToken(name).into());
            }
            Command::Arrive { principal, gates, token, .. } => [Event::Arrived { principal, gates }]
                .into_iter()
                .chain(token.map(Event::TokenIssued))
                .collect(),
            Command::RotateToken { spent, next } if self.token.as_ref() == Some(&spent) => {
                vec![Event::TokenOffered(next)]
            }
            Command::RotateToken { spent, next } if self.was_offered(&spent) => {
                vec![Event::TokenIssued(spent), Event::TokenOffered(next)]
            }
            Command::RotateToken { .. } => return Err(ResidentFault::BadToken.into()),
            Command::ConfirmToken(token) if !self.was_offered(&token) => vec![],
            Command::IssueToken(token) | Command::ConfirmToken(token) => vec![Event::TokenIssued(token)],
            Command::Grant(gate) if self.granted.contains(&gate) => vec![],
            Command::Grant(gate) => vec![Event::GateGranted(gate)],
            Command::Revoke(gate) if self.is_revoked(gate) => vec![],
            Command::Revoke(gate) => vec![Event::GateRevoked(gate)],
            Command::Credit(task) if self.credits.contains(&task) => vec![],
            Command::Credit(task) => vec![Event::StandingEarned(task)],
            Command::Vouch(id) if self.vouches.contains(&id) || self.vouches() >= APPROVALS_TO_EXEC => vec![],
            Command::Vouch(id) => vec![Event::Vouched(id)],
            Command::Select(session) if session == self.session => vec![],
            Command::Select(session) => vec![Event::SessionSelected(session)],
            Command::ChooseRoot(root) => vec![Event::RootChosen(root)],
            Command::ChooseProfile(profile) => vec![Event::ProfileChosen(profile)],
            Command::Alias { word, verb } => {
                let others = self.dialect.aliases.keys().filter(|other| **other != word).count();
                if verb.is_some() {
                    Refusal::unless_room(others, limits::ALIASES, "aliases")?;
                }
                vec![Event::AliasSet { word, verb }]
            }
        })
    }

    fn evolve(&mut self, event: &Event, _: &Stamp) {
        match event {
            Event::Arrived { principal, gates } => {
                self.principal = Some(principal.clone());
                self.granted.clone_from(gates);
            }
            Event::SessionSelected(session) => self.session.clone_from(session),
            Event::TokenIssued(token) => (self.token, self.offered) = (Some(token.clone()), Vec::new()),
            Event::TokenOffered(token) => {
                self.offered.push(token.clone());
                self.offered.drain(..self.offered.len().saturating_sub(OFFERED_TOKENS));
            }
            Event::GateGranted(gate) => {
                self.revoked.remove(gate);
                self.granted.insert(*gate);
            }
            Event::GateRevoked(gate) => {
                self.granted.remove(gate);
                self.revoked.insert(*gate);
            }
            Event::StandingEarned(task) => self.credits.extend([*task]),
            Event::Vouched(id) => self.vouches.extend([id.clone()]),
            Event::RootChosen(root) => self.root = Some(root.clone()),
            Event::ProfileChosen(profile) => self.dialect.profile = *profile,
            Event::AliasSet { word, verb: Some(verb) } => {
                drop(self.dialect.aliases.insert(word.clone(), verb.clone()))
            }
            Event::AliasSet { word, verb: None } => drop(self.dialect.aliases.remove(word)),
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}
