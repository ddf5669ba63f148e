//! Giving the coder a task, and what the coder reports back.

use crate::agents::ledger::Spend;
use crate::base::gate::Gate;
use crate::base::ids::{AttemptId, TaskId};
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::{names, some_of};
use crate::project::diff::Diff;
use crate::project::options::Choices;
use crate::project::recipe::Recipe;
use crate::project::source::DataRoots;
use crate::session::{Assignment, Attempt, Blocker, Contract, Driver, Ending, Evidence, Mode, Objection};
use crate::verb::Reply;
use crate::verb::fields::{
    Fault, Field, Given, Group, Param, choice, choices, from_text, message, option, rest, text, unspelt,
    within, word,
};
use crate::verb::line::fields_of;
use crate::verb::row::Reach::{Acts, Records};
use crate::verb::row::{EXEC, OPEN, When, code, verbs};
use crate::verb::wording::checks::Detail;
use crate::verb::wording::evidence::AssessmentJson;
use crate::verb::wording::{
    Answer, Document, FileJson, NEXT_LABEL, Opened, Tone, artifacts, checks, diffs, evidence, plain, quiet,
    replies, view, warning,
};

const NEW_AGENTS: (Gate, When) = (Gate::Spawn, When::AgentsAreMissing);

verbs! { AttemptVerb;
    /// Give the coder a task; `--` ends the options
    Do { task: TaskTerms } -> Dispatched | Steered | Queued | Crew | SentToCrew
        = code("do", EXEC, Acts).also(&[NEW_AGENTS, (Gate::Unrestricted, When::ChecksAreNamed)]).targetable();
    /// Give a task to an agent of your choice
    Assign { agent: String = word("agent"), text: TaskTerms = rest("options and task, as for do") } -> Dispatched | Steered | Queued
        = code("assign", EXEC, Acts).also(&[NEW_AGENTS]).free_text().targetable();
    /// Tell the working coder something
    Steer { text: String = text("text") } -> Steered | Queued = code("steer", EXEC, Records).immediate().free_text();
    /// End the active attempt, the crew and any running command; changes stay
    Stop -> Stopped = code("stop", OPEN, Records).immediate();
    /// Record a summary; from the coder, it submits the task
    Summary {
        submit: Option<Submit> = option("crew"),
        not_done: Vec<String> = unspelt("texts").about("Each part of the task that you did not do, with the reason"),
        text: String = text("text").about("What you changed and checked, or the answer")
    } -> Recorded | Submitted | NotSubmitted
        = code("summary", OPEN, Records).also(&[(Gate::Exec, When::ChecksAreMissing)]).free_text().tool(&[]).targetable()
            .own_tool("summary", "Finish the task, with your report to the user.");
    /// For the coder: end the attempt because it cannot go on
    Blocked { kind: Option<Blocker> = option("decision|impossible"), text: String = text("reason") } -> Blocked | NobodyToAsk
        = code("blocked", OPEN, Records).free_text().tool(&[]).targetable();
    /// For the coder: record an interpretation made where nobody could be asked
    Assume { text: String = message("text") } -> Recorded = code("assume", OPEN, Records).free_text().tool(&["text"]).targetable();
    /// For the coder: say why the task needs tests to be changed or removed, for the owner to review
    Declare { text: String = message("reason") } -> Declared = code("declare", OPEN, Records).free_text().tool(&["text"]).targetable();
}

replies! { AttemptReply;
    Dispatched { attempt: AttemptStart },
    Steered {},
    /// Steering for a native agent, which takes it only between turns.
    Queued {},
    Stopped { attempt: Option<AttemptId> },
    Submitted { #[serde(skip)] evidence: Box<Evidence> },
    /// `receipt` is the verification that stands in the way.
    NotSubmitted { #[serde(skip)] evidence: Box<Evidence>, #[serde(skip)] receipt: Option<Box<Opened>> },
    Blocked {},
    /// The answer to the question of an unattended coder, which goes on.
    NobodyToAsk {},
    Declared {},
    Finished(Box<Finished>),
}

/// A task, with the terms on which it is given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskTerms {
    pub text: String,
    /// Text that goes with the task, and is data.
    pub attached: Option<String>,
    pub contract: Contract,
    /// In place of the session's driver.
    pub driver: Option<Driver>,
    /// In place of the folder's checks.
    pub checks: Option<Recipe>,
}

/// What a change is held to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standard {
    pub contract: Contract,
    /// In place of the folder's checks.
    pub checks: Option<Recipe>,
}

/// An attempt that has ended, with what it changed if that could be measured.
#[derive(Clone, Debug)]
pub struct Finished {
    pub attempt: Attempt,
    pub evidence: Evidence,
    pub diff: Result<Diff, Refusal>,
    /// Ignored files and outputs that the attempt wrote, which no checkpoint holds.
    pub unrevertable: Vec<String>,
    pub spend: Spend,
}

view! {
    impl Finished as FinishedJson(Finished { attempt, evidence, .. }) {
        #[serde(flatten)]
        assessment: AssessmentJson = AssessmentJson::of(Some(attempt), evidence),
        files: Option<Vec<FileJson>> = attempt.files.as_deref().map(FileJson::all),
    }
}

view! {
    AttemptStart(attempt => &Attempt) {
        id: AttemptId = attempt.id().clone(),
        status: &'static str = attempt.status(),
        task_id: TaskId = attempt.assignment.task,
        #[serde(skip)]
        assignment: Box<Assignment> = Box::new(attempt.assignment.clone()),
    }
}

choices! {
    pub Submit { Crew }
    Owner { Attended, Unattended }
    Tests { Keep, MayChange }
    Failures { None, Known }
    Purpose { Act, Plan, Ask }
    Conversation { Continue, New }
    pub Rigour { Default, Strict }
    Untested { Withheld, Allowed }
}

from_text! { text:
    Mode, Blocker => choice(text);
    TaskTerms => Group::read(&Given(&fields_of(&Self::params(), text)?));
}

impl Field for Recipe {
    type Json = Vec<String>;
    const EXPECTED: &str = "a list of strings";

    fn from_json(lines: Vec<String>) -> Result<Self, Fault> {
        Ok(Self::of_lines(&lines)?)
    }
}

impl Group for Standard {
    fn params() -> Vec<Param> {
        vec![
            option("checks|candidate|delivery").optional("verification"),
            option("may-change").optional("tests"),
            option("known").optional("failures"),
            option("strict").optional("proof"),
            option("allowed").optional("untested"),
            unspelt("shell lines, in place of the folder's checks").of::<Option<Recipe>>("checks"),
        ]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let checks: Option<Recipe> = given.get("checks")?;
        let contract = Contract {
            verification: given.get("verification")?,
            tests_may_change: given.get::<Option<_>>("tests")? == Some(Tests::MayChange),
            allows_known_failures: given.get::<Option<_>>("failures")? == Some(Failures::Known),
            is_strict: given.get::<Option<_>>("proof")? == Some(Rigour::Strict),
            allows_untested: given.get::<Option<_>>("untested")? == Some(Untested::Allowed),
            has_named_checks: checks.is_some(),
            ..Contract::default()
        };
        Ok(Self { contract, checks })
    }
}

impl Group for TaskTerms {
    fn params() -> Vec<Param> {
        let own = [
            option("unattended").optional("owner"),
            option("<time>").optional("budget"),
            option("plan|ask").optional("mode"),
            option("single|crew").optional("driver"),
            unspelt("continue|new").optional("conversation"),
            unspelt("text that goes with the task").up_to(limits::TEXT_BYTES).optional("attached"),
            text("task").of::<String>("text"),
        ];
        Standard::params().into_iter().chain(own).collect()
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let (Standard { contract, checks }, purpose) =
            (Standard::read(given)?, given.get::<Option<_>>("mode")?.unwrap_or(Purpose::Act));
        let contract = Contract {
            unattended: given.get::<Option<_>>("owner")? == Some(Owner::Unattended),
            budget_ms: Choices::read(given)?.budget_ms,
            is_plan: purpose != Purpose::Act,
            is_question: purpose == Purpose::Ask,
            starts_conversation: given.get::<Option<_>>("conversation")? == Some(Conversation::New),
            ..contract
        };
        if contract.is_plan && contract.verification.is_some() {
            return Err(Fault::Form(
                "A plan or a question changes nothing, so it takes no `verification:`.".to_owned(),
            ));
        }
        let text = within(limits::TEXT_BYTES, &given.get::<String>("text")?)?.to_owned();
        Ok(Self { text, attached: given.get("attached")?, contract, driver: given.get("driver")?, checks })
    }
}

impl AttemptVerb {
    /// For `do` and `assign`: the task, and the agent that was named for it.
    pub fn task(&self) -> Option<(&TaskTerms, Option<&str>)> {
        match self {
            Self::Do { task } => Some((task, None)),
            Self::Assign { agent, text } => Some((text, Some(agent))),
            _ => None,
        }
    }

    /// Whether the coder may still send this when its time is almost up.
    pub(in crate::verb) fn is_report(&self) -> bool {
        matches!(
            self,
            Self::Summary { .. } | Self::Blocked { .. } | Self::Assume { .. } | Self::Declare { .. }
        )
    }
}

impl Answer for AttemptReply {
    fn is_ok(&self) -> bool {
        match self {
            Self::NotSubmitted { .. } => false,
            Self::Finished(finished) => finished.attempt.met_contract(),
            Self::Dispatched { .. } | Self::Steered {} | Self::Queued {} | Self::Stopped { .. } => true,
            Self::Submitted { .. } | Self::Blocked {} | Self::NobodyToAsk {} | Self::Declared {} => true,
        }
    }

    fn text(&self) -> Document {
        match self {
            Self::Dispatched { attempt } => dispatched(&attempt.assignment),
            Self::Steered {} => quiet("The coder will read that before its next step."),
            Self::Queued {} => {
                quiet("It will get that when its turn ends. /stop ends the turn, and drops it.")
            }
            Self::Stopped { attempt: Some(id) } => plain(format!("Stopped {id}. Its changes stay.")),
            Self::Stopped { attempt: None } => plain("Stopped what was running."),
            Self::Submitted { evidence } => {
                plain("Submitted.").then(evidence::summary("Verification", evidence))
            }
            Self::NotSubmitted { evidence, receipt } => {
                turned_back("Not submitted. Verification", evidence, receipt.as_deref(), true)
            }
            Self::Blocked {} => plain("The attempt ended as blocked. Its edits stay."),
            Self::NobodyToAsk {} => plain(
                "Nobody can answer. Take the most defensible interpretation, record it with `assume`, and finish \
                 the task. This allows nothing that was refused. If it cannot be done at all, report blocked with \
                 kind impossible.",
            ),
            Self::Declared {} => plain("Recorded. The owner will review those changes to the tests."),
            Self::Finished(finished) => finished.account().maybe(Tone::Quiet, finished.next()),
        }
    }
}

impl Finished {
    /// The commands to go on with, unless nothing changed.
    pub fn next(&self) -> Option<String> {
        let is_unchanged = self.diff.as_ref().is_ok_and(|diff| diff.files.is_empty());
        if is_unchanged || self.attempt.assignment.contract.only_judges {
            None
        } else {
            Some(format!("{NEXT_LABEL} code diff | code review | code undo"))
        }
    }

    /// What the attempt did, and its verdict.
    pub fn account(&self) -> Document {
        let Self { attempt, evidence, diff, unrevertable, spend } = self;
        let (outputs, ignored): (Vec<_>, Vec<_>) =
            unrevertable.iter().partition(|path| DataRoots::is_output(path));
        let listed = |why: &str, paths: &[&String]| match paths {
            [] => String::new(),
            _ => format!("{why}: {}", some_of(paths)),
        };
        let not_covered = "Outputs, so no diff or revert covers them (`code artifacts change` has the edits)";
        let changes = match diff {
            Ok(diff) => diffs::stat(&diff.files)
                .and(Tone::Warning, listed("Ignored by Git, so only `code undo` takes these back", &ignored))
                .and(Tone::Plain, listed(not_covered, &outputs))
                .then(evidence::ownership(attempt)),
            Err(why) => warning(format!("The changes could not be measured: {why}")),
        };
        let ending = match attempt.ending() {
            Some(Ending::Submitted { summary, .. }) if attempt.assignment.contract.only_judges => {
                quiet(summary).then(changes).then(evidence::in_full(evidence))
            }
            Some(Ending::Submitted { summary, .. }) if attempt.assignment.contract.is_question => {
                Document::of(Tone::Prose, summary).then(evidence::caveats(attempt))
            }
            Some(Ending::Submitted { summary, .. }) if attempt.assignment.contract.is_plan => {
                Document::of(Tone::Prose, summary)
                    .then(evidence::caveats(attempt))
                    .and(Tone::Quiet, "That is a plan. Ask for it to be carried out.")
            }
            Some(Ending::Submitted { summary, .. }) => Document::of(Tone::Prose, summary)
                .then(evidence::lead(evidence))
                .then(evidence::caveats(attempt))
                .then(changes)
                .then(evidence::remarks(evidence, checks::reach)),
            other => {
                let reason = other.and_then(Ending::reason).unwrap_or_default();
                evidence::caveats(attempt)
                    .then(changes)
                    .and(Tone::Bad, format!("Task {} was not finished. {reason}", attempt.assignment.task))
            }
        };
        ending.maybe(Tone::Quiet, (spend.calls > 0).then(|| format!("Cost: {spend}")))
    }
}

fn dispatched(given: &Assignment) -> Document {
    let crew = format!(" · {} with {}", given.assignee, names(&given.roster));
    let crew = if given.roster.is_empty() { "" } else { &crew };
    quiet(format!("Task {} · {} · {}{crew}", given.task, given.id, given.model))
}

/// What an assignee is told to do about it. One with Marina's verbs is told to use them.
fn advice(objection: Option<Objection>, has_verbs: bool) -> String {
    let (declare, give_up) = match has_verbs {
        true => ("say why with `declare` and send the summary again", ", or report `blocked` if you cannot"),
        false => ("say why", ""),
    };
    let go_on = if has_verbs { "send the summary again" } else { "end your turn" };
    match objection {
        Some(Objection::Weakened | Objection::NeedsReview) => format!(
            "If the task asks for that, {declare}: the owner will review it. \
             Otherwise put those tests and their configuration back as they were, and fix the source."
        ),
        Some(Objection::Findings) => format!(
            "Mend each of those: give new code tests that run it and check its result, and let nothing be skipped \
             or treated specially for the tests. Then {go_on}{give_up}."
        ),
        Some(Objection::KnownFailures) => {
            format!(
                "Those failures are old. If the task is about them, fix them. Otherwise leave them, and {go_on}."
            )
        }
        Some(Objection::Unchanged) => {
            format!("Make the change that the task asks for. If none is needed, say why and {go_on}.")
        }
        Some(Objection::Checklist) => {
            "Map each requirement to a check that observes it, or mark it notCheckable with a reason; \
            then verify again. Your next summary is submitted either way."
                .to_owned()
        }
        _ => format!("Fix the cause, leave the tests as strict as they were, and {go_on}{give_up}."),
    }
}

/// What a native agent is told of a verdict, since it has none of Marina's verbs.
pub fn feedback(evidence: &Evidence, receipt: Option<&Opened>) -> Document {
    turned_back("Marina has checked your work. Verification", evidence, receipt, false)
}

fn turned_back(label: &str, evidence: &Evidence, receipt: Option<&Opened>, has_verbs: bool) -> Document {
    let receipt = receipt.filter(|_| !evidence.is_suspect());
    let output = receipt.map(|receipt| artifacts::contents(receipt, Detail::Failures)).unwrap_or_default();
    evidence::summary(label, evidence).then(output).and(Tone::Plain, advice(evidence.objection(), has_verbs))
}

impl Reply {
    /// The end of an attempt, if this reply is that.
    pub fn finished(&self) -> Option<&Finished> {
        if let Self::Attempt(AttemptReply::Finished(finished)) = self { Some(finished) } else { None }
    }
}
