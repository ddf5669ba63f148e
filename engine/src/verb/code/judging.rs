//! Judging a change that is already there, whoever made it.

use super::attempts::{Finished, Standard};
use crate::base::gate::Gate;
use crate::project::options::Choices;
use crate::session::Conclusion;
use crate::verb::fields::{Fault, Given, Group, Param, option, word};
use crate::verb::row::Reach::{Acts, Records};
use crate::verb::row::{EXEC, When, code, verbs};
use crate::verb::wording::{
    Answer, Document, Opened, Outcome, ResultJson, Tone, artifacts, replies, view, way_forward,
};

verbs! { JudgeVerb;
    /// Give the verdict and its proof for the uncommitted changes, or for all since the merge base with a revision
    Check { base: Option<String> = option("<rev>"), commit: Option<String> = option("<rev>"), standard: Standard } -> Judged
        = code("check", EXEC, Acts).also(&[(Gate::Unrestricted, When::ChecksAreNamed)]);
    /// Try small faults in the changed lines, and list those that no test notices
    Mutants { base: Option<String> = option("<rev>"), budget: Budget } -> Checked = code("verify mutants", EXEC, Acts).targetable();
    /// Ask a model with a fresh context what is missing or wrong in an attempt; it verifies nothing
    Critique { attempt: Option<String> = word("attempt") } -> Checked = code("critique", EXEC, Records).targetable();
}

replies! { JudgeReply;
    Judged(Box<Judged>),
}

/// In milliseconds.
#[derive(Clone, Debug, PartialEq)]
pub struct Budget(pub Option<u64>);

#[derive(Clone, Debug)]
pub struct Judged {
    pub finished: Finished,
    /// The verification, if its checks did not pass.
    pub failed: Option<Box<Opened>>,
}

view! {
    impl Judged as JudgedJson(Judged { finished: Finished { attempt, evidence, spend, .. }, .. }) {
        #[serde(flatten)]
        result: ResultJson = ResultJson::of(Outcome::of(attempt, evidence), Some(attempt), Some(evidence), *spend),
    }
}

impl Group for Budget {
    fn params() -> Vec<Param> {
        vec![option("<time>").optional("budget")]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        Choices::read(given).map(|choices| Self(choices.budget_ms))
    }
}

impl Answer for JudgeReply {
    fn is_ok(&self) -> bool {
        let Self::Judged(judged) = self;
        judged.finished.attempt.conclusion(&judged.finished.evidence) == Conclusion::Verified
    }

    fn text(&self) -> Document {
        let Self::Judged(judged) = self;
        let output = judged.failed.as_ref().map(|opened| artifacts::failures(opened)).unwrap_or_default();
        output
            .then(judged.finished.account())
            .maybe(Tone::Quiet, way_forward(&judged.finished.attempt, &judged.finished.evidence))
    }
}
