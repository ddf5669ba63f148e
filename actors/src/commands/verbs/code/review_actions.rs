//! What the reader of a review can do with its attempt now. Each decision is tried against the session's own rules.

use marina_engine::project::source::GitState;
use marina_engine::session::{Attempt, Command, Observed, Review};
use marina_engine::verb::{Action, FieldKind};
use serde_json::json;

use crate::context::Scope;

pub(super) async fn of(scope: &Scope, attempt: &Attempt, observed: &Observed) -> Vec<Action> {
    let (id, name) = (attempt.id(), &scope.caller.name);
    let allows = |command| scope.session.check(name, command).is_ok();
    let new = |name, label, effect, verb| Action {
        session_id: Some(scope.id.clone()),
        ..Action::new(name, label, effect, verb, json!({"attempt": id}))
    };
    let may_approve = allows(Command::Approve { attempt: id.clone(), observed: observed.clone() });
    let accept =
        Command::AcceptUnverified { attempt: id.clone(), reason: String::new(), observed: observed.clone() };
    let may_write = scope.read(|session| {
        session.require_owner(name).and(session.require_open()).and(session.require_idle()).is_ok()
            && session.require_lock(name).is_ok()
    });
    let is_next = scope.read(|session| session.next_to_undo().is_some_and(|next| next.id() == id));
    let is_rejected = matches!(attempt.review, Some((_, Review::Rejected)));
    let may_commit = may_write
        && attempt.share().is_some()
        && attempt.may_have_changes()
        && !(attempt.is_committed || is_rejected)
        && matches!(
            scope.in_folder(|folder| folder.files().git_state()).await,
            Ok(GitState::Repository { .. })
        );

    let undo = "Takes its own changes out of the files, and keeps everyone else's.";
    let commit = "Commits its own changes, and leaves what you have staged as it is.";
    let reject = "Its task opens again. Its changes stay in the files.";
    let risk = "You take the risk. The journal records your reason, and that the work was not verified.";
    let approve =
        "It is approved only if its checks still hold for the present source. Nothing is committed.";
    scope.caller.offer([
        (attempt.ended.is_none() && allows(Command::Stop { reason: String::new() }))
            .then(|| Action::stop(&scope.id)),
        (may_write && is_next).then(|| new("undo", "Undo", undo, "code undo")),
        // An undo is refused whole if later edits overlap the attempt's in one of its files.
        (may_write && is_next && attempt.files.as_ref().is_some_and(|files| files.len() > 1)).then(|| {
            let label = "Files to leave as they are, with commas between";
            new("spare", "Undo in part", undo, "code undo").with(FieldKind::Text, "spare", label, "spare")
        }),
        allows(Command::Reject { attempt: id.clone() })
            .then(|| new("reject", "Reject", reject, "code review reject")),
        may_approve.then(|| new("approve", "Approve", approve, "code review approve").main()),
        (!may_approve && allows(accept)).then(|| {
            new("accept", "Accept unverified", risk, "code review accept-unverified").with(
                FieldKind::Text,
                "reason",
                "Reason",
                "text",
            )
        }),
        may_commit.then(|| {
            new("commit", "Commit", commit, "code commit").with_optional("Message, if not the task", "text")
        }),
    ])
}
