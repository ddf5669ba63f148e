//! The rules for posting a crew to a session, and for passing its write lock.

use super::message::{Decision, note};
use super::{Event, NoteKind, Session, Team};
use crate::base::ids::{ArtifactId, Name};

pub(super) fn post(session: &Session, team: Team, writer: Option<Name>, by: &Name) -> Decision {
    session.require_owner(by)?;
    session.require_open()?;
    session.require_idle()?;
    session.require_no_team()?;
    Ok([Event::CrewPosted(team)].into_iter().chain(writer.map(Event::WriterChanged)).collect())
}

/// A lock that a member takes with it would stop all work, so it goes to the assignee, or else to the creator.
pub(super) fn dismiss(session: &Session, name: Name) -> Vec<Event> {
    if !session.has_member(&name) {
        return vec![];
    }
    let heir = session.active().map_or(&session.header.creator, |attempt| &attempt.assignment.assignee);
    let passed = (session.writer() == Some(&name)).then(|| Event::WriterChanged(heir.clone()));
    [Event::MemberLeft(name)].into_iter().chain(passed).collect()
}

/// With nobody to ask, an unattended assignee may take back a lock that rests with the owner, and no other.
pub(super) fn pass_lock(session: &Session, to: &str, by: &Name) -> Decision {
    session.require_contributor(by)?;
    let (recipient, creator) = (session.recipient(to)?, &session.header.creator);
    let is_reclaimed = recipient == *by
        && session.writer() == Some(creator)
        && session.require_assignee(by).is_ok_and(|attempt| attempt.assignment.contract.unattended);
    if by != creator && !is_reclaimed {
        session.require_lock(by)?;
    }
    Ok(vec![Event::WriterChanged(recipient)])
}

/// Without `to:`, the words "to <participant>" pass the lock only if they end the notes.
pub(super) fn hand_off(
    session: &Session,
    id: ArtifactId,
    text: &str,
    to: Option<&str>,
    by: &Name,
) -> Decision {
    session.require_contributor(by)?;
    let mut last_words = text.split_whitespace().rev();
    let trailing =
        last_words.next().filter(|name| last_words.next() == Some("to") && session.recipient(name).is_ok());
    let passed = to.or(trailing).map(|to| pass_lock(session, to, by)).transpose()?;
    Ok([note(id, NoteKind::Handoff, text)].into_iter().chain(passed.unwrap_or_default()).collect())
}
