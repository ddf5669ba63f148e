//! Everything that happened in a case, in order, as seen from outside the actors.

use marina_engine::base::aggregate::{Aggregate, Stamp, split_stream};
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::revision::Revision;
use marina_engine::project::source::FileWrite;
use marina_engine::session::{self, Session};
use marina_engine::verb::{Heard, Reply};
use marina_engine::world::approval::{self, Approvals};
use marina_engine::world::resident::Autonomy;

use crate::simulation::fakes::folder::Files;

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "most of what is seen is of the large kinds")]
pub(super) enum Seen {
    /// Marina was started, and all that was in memory is gone.
    Started(Autonomy),
    /// The journal was taken to another machine.
    Moved,
    /// It has recovered and takes commands.
    Ready,
    /// Nothing is waiting or running.
    Settled,
    /// An event became durable.
    Stored(Stored),
    /// The actor of this stream learnt that its append is durable, so from now on others can see it.
    Acknowledged(String),
    Began(Effect),
    /// The project's files from now on.
    Source(Files),
    /// Someone saved this text, which no other write has, in an editor.
    Saved(String),
    /// A resident's client came back with the last token that had reached it, and was refused.
    LockedOut(Name),
    /// A token reached its client.
    GotToken(String),
    /// A check ran on these files, and passed.
    Passed(Files),
    /// A write or a check was made to fail.
    Faulted,
    Sent {
        id: u64,
        by: Name,
        line: String,
        is_alone: bool,
    },
    Replied {
        id: u64,
        result: Result<Reply, Refusal>,
    },
    Heard {
        to: Name,
        heard: Heard,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub(super) stream: String,
    pub(super) kind: String,
    pub(super) stamp: Stamp,
    pub(super) payload: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Effect {
    Write(Vec<FileWrite>),
    Checkpoint,
    /// It is made or removed.
    Worktree(String),
    Check,
    AskModel,
    /// An agent that wakes on messages asks its model.
    AgentAsks(Name),
}

impl Stored {
    /// The name or id that its stream is for.
    pub(super) fn key(&self) -> &str {
        split_stream(&self.stream).1
    }

    /// `None` for another kind of stream.
    pub(super) fn event<A: Aggregate>(&self) -> Option<A::Event> {
        let decode = || Revision::decode(&self.payload).unwrap().0;
        (split_stream(&self.stream).0 == A::KIND).then(decode)
    }
}

impl Seen {
    pub(super) fn stored(&self) -> Option<&Stored> {
        if let Self::Stored(stored) = self { Some(stored) } else { None }
    }

    pub(super) fn event<A: Aggregate>(&self) -> Option<A::Event> {
        self.stored()?.event::<A>()
    }

    /// An event's kind, and for some how it turned out.
    pub(super) fn label(&self) -> Option<String> {
        if let Some(approval::Event::HoldClosed { state: Some(state), .. }) = self.event::<Approvals>() {
            return Some(format!("HoldClosed {state}"));
        }
        let detail = match self.event::<Session>() {
            Some(session::Event::AttemptReviewed { review, .. }) => format!("{review:?}"),
            Some(session::Event::AttemptEnded { ending, .. }) => format!("{ending:?}"),
            Some(session::Event::EffectEnded { outcome, .. }) => format!("{outcome:?}"),
            _ => String::new(),
        };
        Some(format!("{} {}", self.stored()?.kind, detail.split(['(', ' ']).next()?))
    }
}

/// The events of one kind of aggregate, each with its place in the timeline.
pub(super) fn events<A: Aggregate>(timeline: &[Seen]) -> impl Iterator<Item = (usize, &Stored, A::Event)> {
    timeline.iter().enumerate().filter_map(|(now, seen)| Some((now, seen.stored()?, seen.event::<A>()?)))
}

/// A stream's state from its events alone, and how many there are.
pub(super) fn replay<A: Aggregate>(timeline: &[Seen], stream: &str) -> (A, u64) {
    let (mut state, mut version) = (A::default(), 0);
    for stored in timeline.iter().filter_map(Seen::stored).filter(|stored| stored.stream == stream) {
        state.evolve(&stored.event::<A>().unwrap(), &stored.stamp);
        version += 1;
    }
    (state, version)
}
