//! The owner's review of an attempt, and their decision on it. Each re-reads the source from disk.

use marina_engine::base::ids::AttemptId;
use marina_engine::base::refusal::Refusal;
use marina_engine::project::diff::Diff;
use marina_engine::session::{Body, Command, Event, Review, TextKind};
use marina_engine::verb::{DiffPage, Reply, ReviewReply, ReviewVerb, Reviewed};
use marina_engine::world::resident;

use crate::context::{Scope, authority};
use crate::evidence::submission::{cite, receipt};
use crate::evidence::{ownership, uncleared};

pub(crate) async fn handle(scope: &Scope, verb: ReviewVerb) -> Result<Reply, Refusal> {
    match verb {
        ReviewVerb::Show { attempt } => review(scope, attempt.as_deref()).await,
        ReviewVerb::Diff { attempt, page } => diff(scope, attempt.as_deref(), page.unwrap_or(1)).await,
        ReviewVerb::Approve { attempt } => approve(scope, attempt.as_deref()).await,
        ReviewVerb::Reject { attempt } => reject(scope, attempt.as_deref()).await,
        ReviewVerb::AcceptUnverified { attempt, text } => accept_unverified(scope, &attempt, text).await,
    }
}

async fn review(scope: &Scope, given: Option<&str>) -> Result<Reply, Refusal> {
    let id = find(scope, given)?;
    let (attempt, evidence) = scope.assess(&id).await?;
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
    Ok(ReviewReply::Review(Box::new(Reviewed { attempt, evidence, observed, report, spend, critique }))
        .into())
}

async fn diff(scope: &Scope, given: Option<&str>, page: usize) -> Result<Reply, Refusal> {
    let diff = own_diff(scope, &find(scope, given)?).await?;
    Ok(ReviewReply::DiffPage { diff: DiffPage::of(&diff, page)? }.into())
}

/// The attempt's own changes, whatever has happened to the files since, with the lines that no test ran marked.
pub(super) async fn own_diff(scope: &Scope, id: &AttemptId) -> Result<Diff, Refusal> {
    let attempt = scope.attempt(id)?;
    let share = match attempt.share() {
        Some(share) => share,
        None => ownership::measure(scope, id).await?.share,
    };
    let compare = scope.in_folder(move |folder| {
        let [before, after] = ownership::for_review(folder, &share)?;
        folder.trees().compare_at_length(&before, &after)
    });
    let mut diff = compare.await?;
    scope.screen(diff.texts_mut());
    attempt.reached().into_iter().for_each(|reached| diff.mark(&reached.not_run));
    Ok(diff)
}

pub(crate) async fn approve(scope: &Scope, given: Option<&str>) -> Result<Reply, Refusal> {
    let attempt = find(scope, given)?;
    let observed = scope.observe(Some(&attempt)).await;
    decide(scope, &attempt, Command::Approve { attempt: attempt.clone(), observed }).await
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
