//! Tasks that one resident posts and others claim. A session's coding tasks share their numbers.

use std::collections::{BTreeMap, VecDeque};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::{Name, TaskId};
use crate::base::limits;
use crate::base::refusal::{BoardFault, Refusal};
use crate::base::text::some_of;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Board {
    postings: BTreeMap<TaskId, Posting>,
    /// In the order of their ending, so that the oldest can be forgotten.
    ended: VecDeque<TaskId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Posting {
    pub id: TaskId,
    pub title: String,
    pub description: String,
    pub creator: Name,
    pub status: Status,
    /// Each claimant, with what it has submitted.
    pub claims: BTreeMap<Name, Option<String>>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Open,
    Claimed,
    Submitted,
    Completed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Post {
        title: String,
        description: String,
    },
    Claim,
    Submit(String),
    /// With no claimant, these mean the only one who has submitted.
    Approve(Option<String>),
    Reject(Option<String>),
    Cancel,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    TaskPosted { id: TaskId, title: String, description: String },
    TaskClaimed(TaskId),
    TaskSubmitted { id: TaskId, text: String },
    TaskApproved { id: TaskId, claimant: Name },
    TaskRejected { id: TaskId, claimant: Name },
    TaskCancelled(TaskId),
}

impl Board {
    pub fn posting(&self, id: TaskId) -> Result<&Posting, Refusal> {
        Ok(self.postings.get(&id).ok_or(BoardFault::Unknown(id))?)
    }

    /// Oldest first.
    pub fn postings(&self) -> impl DoubleEndedIterator<Item = &Posting> {
        self.postings.values()
    }

    pub fn has_claim(&self, name: &Name) -> bool {
        self.postings().any(|posting| !posting.has_ended() && posting.claims.contains_key(name))
    }

    pub fn require_room(&self, creator: &Name) -> Result<(), Refusal> {
        let open = || self.postings().filter(|posting| !posting.has_ended());
        let own = open().filter(|posting| posting.creator == *creator).count();
        Refusal::unless_room(own, limits::OPEN_TASKS_PER_RESIDENT, "open tasks of one creator")?;
        Refusal::unless_room(open().count(), limits::OPEN_TASKS, "open tasks")
    }

    fn update(
        &mut self,
        id: TaskId,
        ending: Option<Status>,
        change: impl FnOnce(&mut BTreeMap<Name, Option<String>>),
    ) {
        let Some(posting) = self.postings.get_mut(&id) else { return };
        change(&mut posting.claims);
        posting.status = ending.unwrap_or(match posting.claims.values().map(Option::is_some).max() {
            None => Status::Open,
            Some(false) => Status::Claimed,
            Some(true) => Status::Submitted,
        });
        self.ended.extend(ending.map(|_| id));
        if self.ended.len() > limits::KEPT_ENDED_TASKS
            && let Some(oldest) = self.ended.pop_front()
        {
            self.postings.remove(&oldest);
        }
    }
}

impl Posting {
    pub fn has_ended(&self) -> bool {
        matches!(self.status, Status::Completed | Status::Cancelled)
    }

    fn require_creator(&self, by: &Name) -> Result<(), BoardFault> {
        if self.creator == *by { Ok(()) } else { Err(BoardFault::NotCreator(self.creator.clone())) }
    }

    /// Whose submission `by` is deciding on.
    fn judged(&self, given: Option<&str>, by: &Name) -> Result<Name, BoardFault> {
        self.require_creator(by)?;
        let submitters = self.claims.iter().filter(|(_, text)| text.is_some()).map(|(name, _)| &name.0);
        let meant: Vec<_> =
            submitters.filter(|name| given.is_none_or(|given| name.eq_ignore_ascii_case(given))).collect();
        match meant.as_slice() {
            [] => Err(BoardFault::NoSubmission(self.id)),
            [name] => Ok(Name((*name).clone())),
            several => Err(BoardFault::SeveralSubmissions(self.id, some_of(several))),
        }
    }
}

impl Aggregate for Board {
    const KIND: &'static str = "board";
    type Command = (TaskId, Action);
    type Event = Event;

    fn decide(
        &self,
        (id, action): (TaskId, Action),
        Stamp { by, .. }: &Stamp,
    ) -> Result<Vec<Event>, Refusal> {
        let open = || match self.posting(id)? {
            posting if posting.has_ended() => {
                Err(Refusal::from(BoardFault::Ended(id, posting.status.to_string())))
            }
            posting => Ok(posting),
        };
        Ok(vec![match action {
            Action::Post { title, description } => {
                self.require_room(by)?;
                Event::TaskPosted { id, title, description }
            }
            Action::Claim if open()?.claims.contains_key(by) => return Ok(vec![]),
            Action::Claim => {
                Refusal::unless_room(open()?.claims.len(), limits::CLAIMS_PER_TASK, "claims on this task")?;
                Event::TaskClaimed(id)
            }
            Action::Submit(text) if open()?.claims.contains_key(by) => Event::TaskSubmitted { id, text },
            Action::Submit(_) => return Err(BoardFault::NotClaimed(id).into()),
            Action::Approve(given) => {
                Event::TaskApproved { id, claimant: open()?.judged(given.as_deref(), by)? }
            }
            Action::Reject(given) => {
                Event::TaskRejected { id, claimant: open()?.judged(given.as_deref(), by)? }
            }
            Action::Cancel => open()?.require_creator(by).map(|()| Event::TaskCancelled(id))?,
        }])
    }

    fn evolve(&mut self, event: &Event, Stamp { by, .. }: &Stamp) {
        match event.clone() {
            Event::TaskPosted { id, title, description } => {
                let (creator, status, claims) = (by.clone(), Status::Open, BTreeMap::new());
                self.postings.insert(id, Posting { id, title, description, creator, status, claims });
            }
            Event::TaskClaimed(id) => self.update(id, None, |claims| drop(claims.insert(by.clone(), None))),
            Event::TaskSubmitted { id, text } => {
                self.update(id, None, |claims| drop(claims.insert(by.clone(), Some(text))))
            }
            Event::TaskApproved { id, claimant } => {
                self.update(id, Some(Status::Completed), |claims| claims.retain(|name, _| *name == claimant));
            }
            Event::TaskRejected { id, claimant } => {
                self.update(id, None, |claims| drop(claims.remove(&claimant)))
            }
            Event::TaskCancelled(id) => self.update(id, Some(Status::Cancelled), BTreeMap::clear),
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}
