//! The in-toto statement, with the test-result predicate. What that has no field for is under `marina`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use marina_actors::audit::{self, Submission};
use marina_engine::evidence::verdict::CheckResult;
use marina_engine::project::check::CaseOutcome;
use marina_engine::project::source::TreeId;
use marina_engine::session::Grade;
use marina_engine::verb::wording::{ProofJson, ReachJson};
use serde_json::{Value, json};

use super::Fault;

const STATEMENT: &str = "https://in-toto.io/Statement/v1";
const TEST_RESULT: &str = "https://in-toto.io/attestation/test-result/v0.1";
const PASSED: &str = "PASSED";

/// `committed` is the tree that Git makes of the checked files.
pub(super) fn of(submission: &Submission, committed: &TreeId) -> Value {
    let Submission { attempt, evidence, report, capture, cases, head: (seq, hash) } = submission;
    let (grade, reason) = submission.evidence.grade();
    let result = match grade {
        Grade::Passed => PASSED,
        Grade::Warned => "WARNED",
        Grade::Failed => "FAILED",
    };
    let tests = |wanted: &[CaseOutcome]| -> Vec<&String> {
        cases.iter().filter(|(_, outcome)| wanted.contains(outcome)).map(|(name, _)| name).collect()
    };
    let mut notices = evidence.notices();
    if !capture.subfolder.is_empty() {
        notices.push(format!("the checks ran in {} only", capture.subfolder));
    }
    let subject = |name: &str, tree: &TreeId| json!({"name": name, "digest": {"gitTree": tree}});
    let converted = (*committed != capture.tree).then(|| subject("commit", committed));
    json!({
        "_type": STATEMENT,
        "subject": Vec::from_iter([subject("candidate", &capture.tree)].into_iter().chain(converted)),
        "predicateType": TEST_RESULT,
        "predicate": {
            "result": result,
            "configuration": report.checks.iter().map(configuration).collect::<Value>(),
            "passedTests": tests(&[CaseOutcome::Passed]),
            "failedTests": tests(&[CaseOutcome::Failed, CaseOutcome::Unloadable]),
            "marina": {
                "version": env!("CARGO_PKG_VERSION"),
                "attempt": attempt.id(),
                "model": attempt.assignment.model,
                "submittedAt": attempt.ended.as_ref().map(|(at, _)| audit::time(at.0)),
                "review": attempt.review.as_ref().map(|(_, review)| review.to_string()),
                "baseCommit": capture.base,
                "subfolder": capture.subfolder,
                "command": report.order.to_string(),
                "reason": reason,
                "notices": notices,
                "tests": report.tests(),
                "proof": evidence.proof.as_ref().map(ProofJson::of),
                "reach": evidence.reached().map(ReachJson::of),
                "journal": {"seq": seq, "hash": hash.to_string()},
            },
        },
    })
}

/// One check, as a resource descriptor.
fn configuration(result: &CheckResult) -> Value {
    json!({
        "name": result.check.to_string(),
        "mediaType": "application/json",
        "content": STANDARD.encode(json!(result.check.argv).to_string()),
    })
}

/// What a verifier needs of a statement.
pub(super) struct Claim {
    pub(super) tree: TreeId,
    /// What Git makes of that tree's files in a commit, if that is another tree.
    pub(super) committed: Option<TreeId>,
    result: String,
    pub(super) reason: String,
    pub(super) notices: Vec<String>,
}

impl Claim {
    pub(super) fn read(payload: &[u8]) -> Result<Self, Fault> {
        let statement: Value =
            serde_json::from_slice(payload).map_err(|cause| Fault::Malformed(cause.to_string()))?;
        let text = |pointer: &str| {
            let text = statement.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
            text.ok_or_else(|| Fault::Malformed(format!("its statement has no {pointer}")))
        };
        for (pointer, expected) in [("/_type", STATEMENT), ("/predicateType", TEST_RESULT)] {
            if text(pointer)? != expected {
                return Err(Fault::Malformed(format!("its {pointer} is not {expected}")));
            }
        }
        let notices = statement["predicate"]["marina"]["notices"].as_array().into_iter().flatten();
        Ok(Self {
            tree: TreeId(text("/subject/0/digest/gitTree")?),
            committed: text("/subject/1/digest/gitTree").ok().map(TreeId),
            result: text("/predicate/result")?,
            reason: text("/predicate/marina/reason")?,
            notices: notices.filter_map(Value::as_str).map(str::to_owned).collect(),
        })
    }

    pub(super) fn require_passed(&self) -> Result<(), Fault> {
        if self.result == PASSED {
            return Ok(());
        }
        Err(Fault::NotPassed { result: self.result.clone(), reason: self.reason.clone() })
    }
}
