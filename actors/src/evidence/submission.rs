//! Handing in an attempt: the checks that its contract lacks, their proof, and the verdict.

use marina_engine::base::ids::AttemptId;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::subject::{Fingerprint, Subject};
use marina_engine::evidence::verdict::Report;
use marina_engine::project::source::TreeId;
use marina_engine::project::workspace;
use marina_engine::session::{Attempt, Command, Ending, Event, EvidenceState, Forced, Kind};
use marina_engine::verb::{AttemptReply, Reply};

use crate::context::{Attendance, Scope};
use crate::evidence::{checking, ownership};
use crate::world::{mail, memory};

/// A `forced` submission has no budget left for more checks, so it goes with those that it has.
pub(crate) async fn submit(
    scope: &Scope,
    attempt: &Attempt,
    summary: String,
    for_crew: bool,
    forced: Option<Forced>,
) -> Result<Reply, Refusal> {
    let (id, for_crew) = (attempt.id(), for_crew && attempt.assignment.assignee != scope.caller.name);
    // Hashing a large folder is slow, so its tree serves until anything else has run.
    let (is_unchanged, mut tree) = has_changed_nothing(scope, attempt).await;
    if let Some(order) = attempt.missing_order().filter(|_| forced.is_none() && !is_unchanged) {
        let observed = scope.observe_given(Some(id), tree.clone()).await;
        if scope.read(|session| session.wants_checks(attempt, &order, &observed)) {
            checking::verify(scope, order, None, Attendance::Awaited).await?;
            tree = tree_that_did_not_pass(scope, id);
        }
    }
    // Whether the checked bytes are still the present ones is judged once, below.
    let unproved =
        scope.read(|session| session.unproved(id).map(|(id, report)| (id.clone(), report.clone())));
    let proof = match unproved.filter(|_| !is_unchanged) {
        Some((receipt, report)) => {
            Some((receipt.clone(), checking::prove(scope, attempt, &receipt, &report).await?))
        }
        None => None,
    };
    let observed = scope.observe_given(Some(id), tree.filter(|_| proof.is_none())).await;
    let kept = scope.shared().new_artifact_id(Kind::Summary);
    let submit = Command::Submit { id: kept, summary, observed, proof, for_crew, forced, is_unchanged };
    match scope.execute(submit).await?.pop() {
        Some(Event::AttemptEnded { ending: Ending::Submitted { summary, evidence }, .. }) => {
            cite(scope, id).await?;
            // What a summary claims is worth remembering only where the checks bore it out.
            if evidence.is_verified()
                && !attempt.assignment.contract.only_judges
                && !matches!(forced, Some(Forced::Spend { .. }))
            {
                memory::deposit(scope, &summary).await?;
            }
            if for_crew {
                let text = format!("I submitted {id} for the crew; verification {}.", evidence.state);
                mail::notify(scope.shared(), &scope.caller.name, &attempt.assignment.assignee, text).await;
            }
            Ok(AttemptReply::Submitted { evidence }.into())
        }
        Some(Event::SubmissionRefused { evidence, .. }) => {
            let receipt = match &evidence.receipt {
                Some(id) => Some(scope.open_artifact(id).await?),
                None => None,
            };
            Ok(AttemptReply::NotSubmitted { evidence: Box::new(evidence), receipt }.into())
        }
        _ => Err(Refusal::Internal("a submission had no result")),
    }
}

/// The tree after live checks that vouch for nothing. Had it changed since then, they would vouch for nothing either.
fn tree_that_did_not_pass(scope: &Scope, id: &AttemptId) -> Option<TreeId> {
    let Subject::Live(tree) = receipt(scope, id)?.subject else { return None };
    let unchanged = Ok(Fingerprint::Tree(tree.clone()));
    let evidence = scope.read(|session| session.evidence(session.attempt(id), &unchanged));
    let is_refused = matches!(evidence.state, EvidenceState::Failed | EvidenceState::NotRun);
    (is_refused && evidence.withheld.is_none()).then_some(tree)
}

/// With the folder's tree, if that had to be taken. A folder that cannot be hashed may have changed.
async fn has_changed_nothing(scope: &Scope, attempt: &Attempt) -> (bool, Option<TreeId>) {
    let contract = &attempt.assignment.contract;
    if contract.has_named_checks {
        return (false, None);
    } else if contract.only_judges {
        return (attempt.files.as_ref().is_some_and(Vec::is_empty), None);
    }
    // A dry run shows what would follow a change.
    if contract.is_plan || scope.shared().effects.is_dry() {
        return (contract.is_plan, None);
    }
    let measured = ownership::measure(scope, attempt.id()).await;
    measured.map_or((false, None), |measured| (measured.is_nothing(), Some(measured.end)))
}

/// The attempt that the caller's summary would submit, if it is more than a note.
pub(crate) fn submitted_attempt(scope: &Scope, for_crew: bool) -> Result<Option<Attempt>, Refusal> {
    let name = &scope.caller.name;
    scope.read(|session| match session.require_assignee(name) {
        Err(_) if for_crew => session.require_roster(name).cloned().map(Some),
        own => Ok(own.ok().cloned()),
    })
}

/// Keeps the attempt's candidate from being retired. A review does it again, in case a crash came first.
pub(crate) async fn cite(scope: &Scope, attempt: &AttemptId) -> Result<(), Refusal> {
    let cited =
        receipt(scope, attempt).and_then(|report| Some(report.subject.candidate()?.reference.clone()));
    let Some(reference) = cited else { return Ok(()) };
    scope.workspace.record(&scope.caller.name, workspace::Command::CiteCandidate(reference)).await
}

pub(crate) fn receipt(scope: &Scope, attempt: &AttemptId) -> Option<Report> {
    scope.read(|session| Some(session.receipt(Some(session.attempt(attempt)?))?.1.clone()))
}
