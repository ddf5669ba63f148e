//! The owner's review of an attempt, and their decision on it. Each re-reads the source from disk.

use marina_engine::base::ids::AttemptId;
use marina_engine::base::refusal::{Refusal, ReviewFault};
use marina_engine::base::text::some_of;
use marina_engine::evidence::subject::Fingerprint;
use marina_engine::project::diff::Diff;
use marina_engine::project::source::{ChangeKind, FileChange, FileDigest};
use marina_engine::session::{Body, Command, Event, Observed, Review, TextKind};
use marina_engine::verb::{DiffPage, Reply, ReviewReply, ReviewVerb, Reviewed};
use marina_engine::world::resident;

use super::review_actions;
use crate::context::{Scope, authority};
use crate::evidence::submission::{cite, receipt};
use crate::evidence::{ownership, uncleared};

pub(crate) async fn handle(scope: &Scope, verb: ReviewVerb) -> Result<Reply, Refusal> {
    match verb {
        ReviewVerb::Show { attempt } => review(scope, attempt.as_deref()).await,
        ReviewVerb::Diff { attempt, page, since } => {
            let id = find(scope, attempt.as_deref())?;
            let diff = match since {
                true => since_its_checks(scope, &id, &scope.observe(Some(&id)).await).await?,
                false => ownership::own_diff(scope, &id).await?,
            };
            Ok(ReviewReply::DiffPage { diff: DiffPage::of(&diff, page.unwrap_or(1))? }.into())
        }
        ReviewVerb::Approve { attempt } => approve(scope, attempt.as_deref()).await,
        ReviewVerb::Reject { attempt } => reject(scope, attempt.as_deref()).await,
        ReviewVerb::AcceptUnverified { attempt, text } => accept_unverified(scope, &attempt, text).await,
    }
}

async fn review(scope: &Scope, given: Option<&str>) -> Result<Reply, Refusal> {
    let id = find(scope, given)?;
    let (source, attempt) = (scope.observe(Some(&id)).await, scope.attempt(&id)?);
    // An approval is about the bytes of its moment, and later work does not take it back.
    let evidence = match &attempt.review {
        Some((_, Review::Approved(then))) => *then.clone(),
        _ => scope.read(|session| session.evidence(Some(&attempt), &source)),
    };
    let changed_since = changed_since(scope, &id, &source).await;
    let actions = review_actions::of(scope, &attempt, &source).await;
    let report = receipt(scope, &id);
    let spend = scope.shared().ledger().await?.read(|ledger| ledger.of_attempt(&id));
    let observed = scope.shared().clock.now();
    let critique = scope.read(|session| {
        session.artifacts().iter().rev().find_map(|artifact| match &artifact.body {
            Body::Text { kind: TextKind::Critique, title, text } if *title == id.0 => Some(text.clone()),
            _ => None,
        })
    });
    let critique = match critique {
        Some(text) => Some(scope.shared().load_text(&text).await?),
        None => None,
    };
    Ok(ReviewReply::Review(Box::new(Reviewed {
        attempt,
        evidence,
        changed_since,
        actions,
        observed,
        report,
        spend,
        critique,
    }))
    .into())
}

async fn changed_since(scope: &Scope, id: &AttemptId, now: &Observed) -> Vec<String> {
    let diff = since_its_checks(scope, id, now).await.unwrap_or_default();
    diff.files.into_iter().map(|file| file.path).collect()
}

/// From the bytes that were checked to those that are there now. A delivery keeps only digests, so it has only names.
async fn since_its_checks(scope: &Scope, id: &AttemptId, now: &Observed) -> Result<Diff, Refusal> {
    let checked = receipt(scope, id).and_then(|report| report.subject.fingerprint());
    let checked = checked
        .ok_or_else(|| Refusal::Declined(format!("No checks of {id} name the bytes that they ran on.")))?;
    match (checked, now.clone().map_err(Refusal::Declined)?) {
        (Fingerprint::Tree(checked), Fingerprint::Tree(now)) if checked != now => {
            let mut diff =
                scope.in_folder(move |folder| folder.trees().compare_at_length(&checked, &now)).await?;
            scope.screen(diff.texts_mut());
            Ok(diff)
        }
        (Fingerprint::Files(checked), Fingerprint::Files(now)) => {
            let changed = |FileDigest { path, .. }| FileChange {
                path,
                kind: ChangeKind::Modified,
                added: 0,
                removed: 0,
                binary: false,
                rename: None,
            };
            let files = checked.into_iter().filter(|file| !now.contains(file)).map(changed).collect();
            Ok(Diff { files, ..Diff::default() })
        }
        _ => Ok(Diff::default()),
    }
}

pub(crate) async fn approve(scope: &Scope, given: Option<&str>) -> Result<Reply, Refusal> {
    let attempt = find(scope, given)?;
    let observed = scope.observe(Some(&attempt)).await;
    let approval = Command::Approve { attempt: attempt.clone(), observed: observed.clone() };
    let mut decided = decide(scope, &attempt, approval).await;
    // The session knows only that the bytes differ, and not in which files.
    if let Err(Refusal::Review(ReviewFault::NotVerified { why, .. })) = &mut decided {
        let changed = changed_since(scope, &attempt, &observed).await;
        if !changed.is_empty() {
            *why += &format!(" (changed: {})", some_of(&changed));
        }
    }
    decided
}

pub(crate) async fn reject(scope: &Scope, given: Option<&str>) -> Result<Reply, Refusal> {
    let attempt = find(scope, given)?;
    decide(scope, &attempt, Command::Reject { attempt: attempt.clone() }).await
}

pub(crate) async fn accept_unverified(scope: &Scope, given: &str, reason: String) -> Result<Reply, Refusal> {
    let attempt = find(scope, Some(given))?;
    let observed = scope.observe(Some(&attempt)).await;
    decide(scope, &attempt, Command::AcceptUnverified { attempt: attempt.clone(), reason, observed }).await
}

async fn decide(scope: &Scope, attempt: &AttemptId, decision: Command) -> Result<Reply, Refusal> {
    let is_accepted =
        |event: &Event| matches!(event, Event::AttemptReviewed { review, .. } if *review != Review::Rejected);
    if scope.execute(decision).await?.iter().any(is_accepted) {
        let accepted = scope.attempt(attempt)?;
        if accepted.clears_its_changes() {
            uncleared::clear(scope, attempt.clone(), accepted.started).await?;
        }
        if matches!(accepted.review, Some((_, Review::AcceptedUnverified { .. }))) {
            scope
                .in_folder(|folder| {
                    folder.trees().accept_packages();
                    Ok(())
                })
                .await?;
        }
        let given = accepted.assignment;
        let credit = resident::Command::Credit(given.task);
        authority::reward(scope.shared(), &given.assignee, &scope.caller.name, credit).await?;
    }
    cite(scope, attempt).await?;
    review(scope, Some(&attempt.0)).await
}

pub(super) fn find(scope: &Scope, given: Option<&str>) -> Result<AttemptId, Refusal> {
    scope.read(|session| session.find_attempt(given).map(|attempt| attempt.id().clone()))
}
