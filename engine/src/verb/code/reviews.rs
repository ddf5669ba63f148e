//! The owner's look at an attempt, and their decision on it. With no `attempt`, each verb means the latest.

use super::diff_page::DiffPage;
use crate::agents::ledger::Spend;
use crate::base::aggregate::{Stamp, Timestamp};
use crate::base::ids::Name;
use crate::base::limits;
use crate::base::text::{headline, in_words, some_of};
use crate::evidence::verdict::Report;
use crate::project::check::TestCounts;
use crate::session::{Attempt, Ending, Evidence, Review};
use crate::verb::action::Action;
use crate::verb::fields::{option, switch, text, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, code, verbs};
use crate::verb::wording::checks::{CandidateJson, Detail};
use crate::verb::wording::evidence::AssessmentJson;
use crate::verb::wording::{
    Answer, Document, FileJson, NEXT_LABEL, SpendJson, Tone, artifacts, checks, diffs, evidence, replies,
    time, view, way_forward,
};

verbs! { ReviewVerb;
    /// Show an attempt's summary, changes, evidence and proof
    Show { attempt: Option<String> = word("attempt") } -> Review = code("review", OPEN, Reads).targetable();
    /// Show what an attempt changed, a page at a time
    Diff { attempt: Option<String> = word("attempt"), page: Option<usize> = option("<n>"), since: bool = switch("what has changed since its checks") } -> DiffPage
        = code("review diff", OPEN, Reads).targetable();
    /// Accept a submission whose checks still hold; nothing is committed
    Approve { attempt: Option<String> = word("attempt") } -> Review = code("review approve", OPEN, Records).targetable();
    /// Turn an ended attempt down and reopen its task; its changes stay
    Reject { attempt: Option<String> = word("attempt") } -> Review = code("review reject", OPEN, Records).targetable();
    /// Accept a worker's summary at your own risk, on the record
    AcceptUnverified { attempt: String = word("attempt"), text: String = text("reason") } -> Review
        = code("review accept-unverified", OPEN, Records).targetable();
}

replies! { ReviewReply;
    Review(Box<Reviewed>),
    DiffPage { diff: DiffPage },
}

#[derive(Clone, Debug)]
pub struct Reviewed {
    pub attempt: Attempt,
    /// For an approved attempt, as it was at the approval.
    pub evidence: Evidence,
    /// The files that are no longer as its checks saw them.
    pub changed_since: Vec<String>,
    /// What the reader can do with it now.
    pub actions: Vec<Action>,
    /// When the source was read again for `evidence`.
    pub observed: Timestamp,
    pub report: Option<Report>,
    pub spend: Spend,
    /// The latest.
    pub critique: Option<String>,
}

view! {
    impl Reviewed as ReviewJson(Reviewed { attempt, evidence, changed_since, actions, observed, report, spend, critique }) {
        #[serde(flatten)]
        assessment: AssessmentJson = AssessmentJson::of(Some(attempt), evidence),
        account: AccountJson = AccountJson::of(attempt),
        is_verified: bool = evidence.is_verified(),
        notices: Vec<String> = evidence.notices(),
        /// A model's opinion, which verifies nothing.
        critique: Option<String> = critique.clone(),
        changed_since: Vec<String> = changed_since.clone(),
        actions: Vec<Action> = actions.clone(),
        observed_at: Timestamp = *observed,
        cost: SpendJson = SpendJson::of(*spend),
        files: Option<Vec<FileJson>> = attempt.files.as_deref().map(FileJson::all),
        changed_by_commands: Vec<String> = attempt.share().map(|share| share.by_commands).unwrap_or_default(),
        changed_by_others: Vec<String> = attempt.share().map(|share| share.by_others).unwrap_or_default(),
        tests: Option<TestCounts> = report.as_ref().and_then(Report::tests),
        candidate: Option<CandidateJson> = report.as_ref().and_then(|own| own.subject.candidate()).map(CandidateJson::of),
    }
}

view! {
    /// What was asked for, what came of it, and who decided.
    AccountJson(attempt => &Attempt) {
        request: String = attempt.assignment.request.clone(),
        model: String = attempt.assignment.model.clone(),
        required_verification: Option<String> = attempt.assignment.contract.verification.map(|mode| mode.to_string()),
        started_at: Timestamp = attempt.started,
        ended_at: Option<Timestamp> = attempt.ended.as_ref().map(|(at, _)| *at),
        summary: Option<String> = attempt.summary().map(str::to_owned),
        test_changes: Option<String> = attempt.test_changes.clone(),
        unfinished: Option<String> = attempt.ending().and_then(Ending::reason),
        cut_short: Option<String> = attempt.forced.map(|forced| forced.to_string()),
        /// What it was doing when Marina ended.
        uncertain: Vec<String> = attempt.uncertain.clone(),
        is_undone: bool = attempt.is_undone,
        is_committed: bool = attempt.is_committed,
        decision: Option<DecisionJson> = attempt.review.as_ref().map(DecisionJson::of),
    }
}

view! {
    DecisionJson((stamp, review) => &(Stamp, Review)) {
        by: Name = stamp.by.clone(),
        at: Timestamp = stamp.at,
        reason: Option<String> = if let Review::AcceptedUnverified { reason } = review { Some(reason.clone()) } else { None },
        was_verified: bool = matches!(review, Review::Approved(then) if then.is_verified()),
    }
}

impl Answer for ReviewReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Review(own) => review(own),
            Self::DiffPage { diff } => diff_page(diff),
        }
    }
}

fn review(Reviewed { attempt, evidence: now, changed_since, report, critique, .. }: &Reviewed) -> Document {
    let report = report.as_ref();
    let (given, id) = (&attempt.assignment, attempt.id());
    let required = given.contract.verification.map_or("none".to_owned(), |mode| mode.to_string());
    let account = match attempt.ending() {
        Some(Ending::Submitted { summary, .. }) => format!("Summary: {summary}"),
        other => other.and_then(Ending::reason).unwrap_or_default(),
    };
    let decided =
        attempt.review.as_ref().map(|(_, review)| format!(", then {}", in_words(&review.to_string())));
    let heading = format!("Attempt {id}: {}{}", attempt.status(), decided.unwrap_or_default());
    let mut document = Document::of(Tone::Heading, heading)
        .and(Tone::Plain, format!("Task {}: {}", given.task, headline(&given.request, limits::TITLE_CHARS)))
        .and(
            Tone::Quiet,
            format!("By {} with {}; required verification: {required}", given.assignee, given.model),
        )
        .maybe(Tone::Plain, attempt.submitted_by.as_ref().map(|name| format!("Submitted by: {name}")))
        .and(Tone::Plain, account)
        .and(
            Tone::Warning,
            attempt
                .uncertain
                .iter()
                .map(|doing| format!("Outcome unknown: it was {doing}.\n"))
                .collect::<String>(),
        )
        .then(evidence::caveats(attempt))
        .then(attempt.files.as_deref().map(diffs::stat).unwrap_or_default())
        .then(evidence::ownership(attempt))
        .then(report.map(|report| checks::subject(&report.subject, Detail::Failures)).unwrap_or_default());
    for result in report.iter().flat_map(|report| &report.checks) {
        document.push(checks::tone(result.verdict().state), format!("  {}", result.verdict().reason));
    }
    let receipt = now.receipt.as_ref().map(|receipt| format!("Receipt: {receipt}"));
    document = document.then(evidence::in_full(now)).maybe(Tone::Quiet, receipt);
    if !changed_since.is_empty() {
        let files = some_of(changed_since);
        document
            .push(Tone::Plain, format!("Changed since its checks: {files} (code review diff --since {id})"));
    }
    document = document.then(critique.as_deref().map(artifacts::critique).unwrap_or_default());
    match &attempt.review {
        Some((stamp, review)) => {
            let (tone, decision) = match review {
                Review::Approved(then) if then.is_verified() => {
                    (Tone::Good, "Approved as verified".to_owned())
                }
                Review::Approved(_) => (Tone::Warning, "Approved with no checks".to_owned()),
                Review::Rejected => (Tone::Bad, "Rejected".to_owned()),
                Review::AcceptedUnverified { reason } => {
                    (Tone::Warning, format!("Accepted unverified ({reason})"))
                }
            };
            document.and(tone, format!("{decision} by {} at {}.", stamp.by, time(stamp.at)))
        }
        None if let Some(way) = way_forward(attempt, now) => document.and(Tone::Quiet, way),
        None if matches!(attempt.ending(), Some(Ending::Submitted { .. })) => document
            .and(Tone::Quiet, format!("{NEXT_LABEL} code review approve {id} | code review reject {id}")),
        None => document,
    }
}

fn diff_page(diff: &DiffPage) -> Document {
    let place = match diff.pages {
        _ if diff.files.is_empty() => "The attempt changed no file.".to_owned(),
        1 => String::new(),
        pages => format!("Page {} of {pages}. Add page:<n> for another.", diff.page),
    };
    Document::of(Tone::Diff, diff.unified())
        .and(
            Tone::Warning,
            if diff.sections.iter().flat_map(|own| &own.rows).any(|row| row.is_not_run) {
                diffs::NOT_RUN_LEGEND
            } else {
                ""
            },
        )
        .and(Tone::Quiet, place)
        .and(Tone::Warning, if diff.is_cut { "The diff is too long, so its end is left out." } else { "" })
}
