//! The invariant that nothing stays open, and the two things that work may wait for: a decision, or a visitor.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::base::aggregate::{Aggregate, split_stream};
use marina_engine::base::ids::Name;
use marina_engine::comment::Threads;
use marina_engine::session::Session;
use marina_engine::with_aggregate;
use marina_engine::world::approval::{AfterApproval, Approval, Approvals, State};

use super::invariants::ensure;
use super::timeline::{Seen, replay};

/// After recovery no stream has open work. When all is quiet, every command has its reply, and whatever
/// is open waits for someone outside Marina.
pub(super) fn nothing_stays_open(timeline: &[Seen]) -> Result<(), String> {
    let (mut touched, mut unanswered) = (BTreeSet::new(), BTreeMap::new());
    for (now, seen) in timeline.iter().enumerate() {
        match seen {
            Seen::Started(_) => unanswered.clear(),
            Seen::Sent { id, line, .. } => drop(unanswered.insert(id, line)),
            Seen::Replied { id, .. } => drop(unanswered.remove(id)),
            Seen::Stored(stored) => drop(touched.insert(&stored.stream)),
            Seen::Ready | Seen::Settled => {
                ensure(unanswered.is_empty(), || format!("{unanswered:?} got no reply"))?;
                let past = &timeline[..now];
                touched.retain(|stream| {
                    with_aggregate!(stream, A => replay::<A>(past, stream).0.open_work()) != Some(0)
                });
                for stream in &touched {
                    let is_waiting = if matches!(seen, Seen::Settled) {
                        is_waiting(past, stream)
                    } else {
                        is_queue(past, stream)
                    };
                    ensure(is_waiting, || format!("{stream} has open work"))?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Jobs that had not begun go on after a restart.
fn is_queue(past: &[Seen], stream: &str) -> bool {
    split_stream(stream).0 == Threads::KIND
        && replay::<Threads>(past, stream).0.jobs().values().all(|job| !job.is_started)
}

fn is_waiting(past: &[Seen], stream: &str) -> bool {
    let approvals = replay::<Approvals>(past, "approvals/main").0;
    let is_held = |name: &Name| {
        approvals.all().iter().any(|approval| {
            approval.asked.by == *name
                && approval.state == State::Pending
                && approval.ask.after == AfterApproval::Resume
        })
    };
    let session_waits = |id: &str| {
        let session = replay::<Session>(past, &format!("session/{id}")).0;
        let worker = session.active().map(|attempt| &attempt.assignment.assignee);
        let mut at_work = session.team().into_iter().flat_map(|team| &team.members).chain(worker);
        session.pending().is_empty()
            && (worker.is_some_and(|name| name.0 == "visitor") || at_work.any(is_held))
    };
    // An approved task runs for as long as its attempt or its crew does.
    let run_waits = |approval: &Approval| {
        matches!(approval.ask.after, AfterApproval::Replay { .. })
            && approval.ask.place.as_ref().is_some_and(|place| session_waits(&place.session.0))
    };
    match split_stream(stream) {
        (Session::KIND, id) => replay::<Session>(past, stream).0.active().is_some() && session_waits(id),
        (Approvals::KIND, _) => {
            approvals.all().iter().filter(|approval| approval.state == State::Running).all(run_waits)
        }
        _ => false,
    }
}
