//! An attempt and the evidence for it, in words and as JSON.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checks::{ChecklistJson, ProofJson, ReachJson};
use super::{VERDICT_LABEL, plain, warning};
use crate::agents::ledger::{Money, Spend};
use crate::base::ids::{ArtifactId, AttemptId, Name, TaskId};
use crate::base::text::some_of;
use crate::evidence::findings::Flaw;
use crate::evidence::proof::{Proof, Regression};
use crate::session::{Assumption, Attempt, Evidence, EvidenceState, Forced, Objection, Withheld};
use crate::verb::wording::{Document, Tone, checks, view};

pub(in crate::verb) fn summary(label: &str, evidence: &Evidence) -> Document {
    let Evidence { state, reason, withheld, .. } = evidence;
    let tone = match state {
        _ if evidence.is_verified() => Tone::Good,
        EvidenceState::Failed => Tone::Bad,
        _ => Tone::Warning,
    };
    let line = match (state, withheld, evidence.doubt()) {
        (EvidenceState::Passed, Some(Withheld::ForReview), _) => {
            format!("passed, and needs your review — {reason}")
        }
        (EvidenceState::Passed, _, Some(gap)) => format!("passed — {reason}, but {gap}"),
        _ => format!("{state} — {reason}"),
    };
    Document::of(tone, format!("{label}: {line}"))
}

/// The verdict in one sentence, for someone who has read no manual.
pub(in crate::verb) fn lead(evidence: &Evidence) -> Document {
    let mut lead = summary(VERDICT_LABEL, evidence);
    // "tests: 2 passed" is how a verdict records its counts.
    if let Some((_, line)) = lead.blocks.first_mut()
        && let Some((passed, others)) =
            evidence.reason.strip_prefix("tests: ").and_then(|counts| counts.split_once(" passed"))
    {
        let verb = if passed == "1" { "test passes" } else { "tests pass" };
        *line = line.replacen(&evidence.reason, &format!("{passed} {verb}{others}"), 1);
    }
    let Some(((_, line), proof)) = lead.blocks.first_mut().zip(evidence.proof.as_ref()) else { return lead };
    match proof.regression {
        _ if !evidence.is_verified() => {}
        _ if !proof.fixed.is_empty() => {
            *line += &format!("; {} failed before this change", some_of(&proof.fixed))
        }
        Regression::FailsBefore => *line += "; a new or changed test fails without this change",
        _ => {}
    }
    lead
}

/// The verdict with its proof and its checklist.
pub fn in_full(evidence: &Evidence) -> Document {
    lead(evidence).then(remarks(evidence, checks::proof))
}

/// What follows a verdict: `shown` of its proof, its notices and its checklist.
pub(in crate::verb) fn remarks(evidence: &Evidence, shown: fn(&Proof) -> Document) -> Document {
    let notices = Evidence { checklist: None, ..evidence.clone() }.notices();
    (evidence.proof.as_ref().map(shown).unwrap_or_default())
        .and(Tone::Warning, notices.iter().map(|notice| format!("Note: {notice}\n")).collect::<String>())
        .then(evidence.checklist.as_ref().map(checks::checklist).unwrap_or_default())
}

/// What the owner can do about a verdict that only their word can settle.
pub fn way_forward(attempt: &Attempt, evidence: &Evidence) -> Option<String> {
    let (id, allow) = (attempt.id(), "run the task with --allow-test-changes (`code do tests:may-change`)");
    let has = |flaws: &[Flaw]| {
        evidence.proof.iter().flat_map(|proof| &proof.findings).any(|own| flaws.contains(&own.flaw))
    };
    let objection = evidence.objection()?;
    let flag = match objection {
        Objection::Findings if has(&[Flaw::Untested]) => "--allow-untested (`untested:allowed`)",
        Objection::Findings if !has(&[Flaw::SkippedTest, Flaw::DroppedTest, Flaw::Tampering]) => return None,
        Objection::KnownFailures => "--allow-known-failures (`failures:known`)",
        Objection::Findings | Objection::Weakened | Objection::Unproved | Objection::NeedsReview => {
            "--allow-test-changes (`tests:may-change`)"
        }
        _ => "",
    };
    if attempt.assignment.contract.only_judges {
        return (!flag.is_empty()).then(|| format!("If that is meant, check again with {flag}"));
    }
    Some(match objection {
        Objection::Findings => format!(
            "If that is meant, accept this attempt: code review accept-unverified {id} <reason>. Next time, run the task with {flag}"
        ),
        Objection::Weakened | Objection::Unproved => {
            format!(
                "If those changes to the tests are right, accept this attempt: code review accept-unverified {id} <reason>. Next time, {allow}"
            )
        }
        Objection::NeedsReview => {
            format!("If that is what you asked for: code review approve {id}. Next time, {allow}")
        }
        Objection::KnownFailures => {
            "To let those tests go on failing: code baseline accept, or run the task with \
            --allow-known-failures (`code do failures:known`)"
                .to_owned()
        }
        Objection::Unchanged if attempt.assignment.contract.verification.is_some() => {
            "For a question, use --ask (`code do mode:ask`)".to_owned()
        }
        _ => return None,
    })
}

/// The files that are someone else's, and those that might be.
pub(in crate::verb) fn ownership(attempt: &Attempt) -> Document {
    let Some(mut share) = attempt.share() else { return Document::default() };
    let listed: BTreeSet<&String> = attempt.files.iter().flatten().map(|file| &file.path).collect();
    share.by_commands.retain(|path| listed.contains(path));
    let lists = [
        ("Changed by its commands (if one was you, `code undo spare:<path>` keeps it)", share.by_commands),
        ("Changed meanwhile by someone else, and kept by an undo", share.by_others),
    ];
    let lines = lists.iter().filter(|(_, paths)| !paths.is_empty());
    lines.map(|(what, paths)| plain(format!("{what}: {}", some_of(paths)))).collect()
}

/// What was assumed or left undone, and which budget cut it short.
pub(in crate::verb) fn caveats(attempt: &Attempt) -> Document {
    let label = |made: &Assumption| if made.is_block { "Asked nobody" } else { "Assumed" };
    let lines = attempt.assumptions.iter().map(|made| format!("{}: {}\n", label(made), made.text));
    let declared = attempt.test_changes.iter().map(|reason| format!("Changed tests, because: {reason}\n"));
    let not_done = attempt.not_done.iter().map(|part| format!("Not done: {part}\n"));
    warning(lines.chain(declared).chain(not_done).collect::<String>()).and(Tone::Warning, cut_short(attempt))
}

pub(in crate::verb) fn cut_short(attempt: &Attempt) -> String {
    attempt.forced.map(|forced| format!("Cut short by {forced}.")).unwrap_or_default()
}

view! {
    AssessmentJson(attempt => Option<&Attempt>, evidence => &Evidence) {
        attempt: Option<AttemptJson> = attempt.map(AttemptJson::of),
        verification: String = evidence.state.to_string(),
        verification_reason: String = evidence.explanation(),
        known_failures: Vec<String> = evidence.known_failures.clone(),
        flaky: Vec<String> = evidence.flaky.clone(),
        receipt: Option<ArtifactId> = evidence.receipt.clone(),
        proof: Option<ProofJson> = evidence.proof.as_ref().map(ProofJson::of),
        reach: Option<ReachJson> = evidence.reached().map(ReachJson::of),
        requirements: Option<ChecklistJson> = evidence.checklist.as_ref().map(ChecklistJson::of),
    }
}

view! {
    AttemptJson(attempt => &Attempt) {
        id: AttemptId = attempt.id().clone(),
        status: &'static str = attempt.status(),
        task_id: TaskId = attempt.assignment.task,
        worker: Name = attempt.assignment.assignee.clone(),
        crew: Vec<Name> = attempt.assignment.roster.iter().cloned().collect(),
        assumptions: Vec<AssumptionJson> = attempt.assumptions.iter().map(AssumptionJson::of).collect(),
        not_done: Vec<String> = attempt.not_done.clone(),
        budget_forced: Option<ForcedJson> = attempt.forced.map(ForcedJson::of),
        submitted_by: Option<Name> = attempt.submitted_by.clone(),
        review: Option<String> = attempt.review.as_ref().map(|(_, review)| review.to_string()),
    }
}

view! {
    #[derive(Deserialize)]
    AssumptionJson(made => &Assumption) {
        text: String = made.text.clone(),
        source: String = if made.is_block { "block" } else { "worker" }.to_owned(),
    }
}

/// The budget that cut an attempt short: in milliseconds, or in US dollars.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum ForcedJson {
    Deadline { used: u64, cap: u64 },
    Spend { used: Option<f64>, cap: Option<f64> },
}

impl ForcedJson {
    pub fn of(forced: Forced) -> Self {
        match forced {
            Forced::Deadline { used_ms, cap_ms } => Self::Deadline { used: used_ms, cap: cap_ms },
            Forced::Spend { used, cap } => {
                Self::Spend { used: used.map(Money::dollars), cap: cap.map(Money::dollars) }
            }
        }
    }
}

view! {
    SpendJson(spend => Spend) {
        /// Null unless every call had a price.
        usd: Option<f64> = spend.cost().map(Money::dollars),
        /// What the calls with a known price cost.
        priced_usd: f64 = spend.priced.dollars(),
        calls: u64 = spend.calls,
        unpriced_calls: u64 = spend.unpriced_calls,
        input_tokens: u64 = spend.usage.input_tokens,
        cached_input_tokens: u64 = spend.usage.cached_input_tokens,
        output_tokens: u64 = spend.usage.output_tokens,
    }
}
