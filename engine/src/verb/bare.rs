//! Telling a verb from a sentence that merely starts with one, for a line in Code Mode that has no prefix.

use super::{
    ApprovalVerb, AttemptVerb, ChangeVerb, CheckVerb, FileVerb, ModelVerb, Reach, RecordVerb, Replacement,
    ReviewVerb, Runnable, Selectors, SessionVerb, ShellVerb, TeamVerb, WorkerVerb,
};
use crate::base::refusal::Refusal;
use crate::project::allowlist;
use crate::project::attachments::names_image;
use crate::project::check::Step;
use crate::project::source::Search;
use crate::session::{Kind, Reference};
use crate::verb::call::Call;
use crate::verb::fields::{Fault, first_word};
use crate::verb::{JudgeVerb, Request};

/// After `search`, these words begin a wish and not a query.
const SENTENCE_OPENERS: [&str; 6] = ["for", "the", "through", "all", "my", "our"];

/// Something that must exist for a line without `code` to be taken as a verb.
#[derive(Debug, PartialEq, Eq)]
pub enum Mention<'a> {
    Path(&'a str),
    Artifact(&'a Reference, Option<Kind>),
    Session(&'a str),
    Attempt(&'a str),
    Worker(&'a str),
}

impl Call {
    /// Refuses a call whose typed `arguments` read as a sentence.
    pub(super) fn unless_prose(self, arguments: &str, is_typed_by_a_person: bool) -> Result<Self, Refusal> {
        let words = arguments.split_whitespace().count();
        let is_prose = match &self.request {
            // "do not touch the tests" would lose its first word.
            Request::Attempt(AttemptVerb::Do { task }) => task.text == arguments.trim(),
            // "edit README.md to clarify" would replace "to".
            Request::Change(ChangeVerb::Edit { edit: Replacement { old, .. }, .. }) => {
                let is_quoted =
                    ['"', '\''].iter().any(|quote| arguments.contains(&format!("{quote}{old}{quote}")));
                !arguments.contains('\n') && !is_quoted
            }
            Request::Check(CheckVerb::Run { command: Runnable::Unlisted(_, why) }) => return Err(why.clone()),
            // "shell completion is broken", "allow empty names"
            Request::Shell(ShellVerb::Shell { shell }) => !shell
                .plain()
                .is_some_and(|plain| plain.commands.iter().all(|argv| allowlist::classify(argv).is_ok())),
            Request::Rule(_) | Request::Change(ChangeVerb::Commit { .. }) => {
                words > 0 || self.verb.reach == Reach::Acts
            }
            Request::Record(RecordVerb::Todo { .. }) | Request::Model(ModelVerb::Delegate { .. }) => true,
            // "clear", "own the bug"
            Request::Conversation(_) | Request::Custom(_) | Request::Shell(ShellVerb::Own { .. }) => true,
            // "approve it" names no request.
            Request::Approval(ApprovalVerb::Approve { id, .. } | ApprovalVerb::Deny { id, .. }) => {
                !id.contains('_')
            }
            // "see src/a.rs for the bug"
            Request::Model(ModelVerb::See { source, .. }) => !names_image(&source.0),
            _ if !is_typed_by_a_person => false,
            Request::Team(TeamVerb::Wait) => true,
            Request::File(FileVerb::Search { search: Search { query, .. } }) => {
                query == arguments.trim() && words > 1 && SENTENCE_OPENERS.contains(&first_word(query).0)
            }
            Request::Change(ChangeVerb::Checkpoint { .. }) => words > 1,
            _ => self.verb.free_text && words > 0,
        };
        if is_prose {
            return Err(Fault::Form("Put `code` before it.".to_owned()).with_usage(self.verb.usage()));
        }
        Ok(self)
    }
}

impl Request {
    pub fn mentions(&self) -> Vec<Mention<'_>> {
        match self {
            Self::File(
                FileVerb::Files { path, .. }
                | FileVerb::Diff { path }
                | FileVerb::Search { search: Search { path, .. } },
            ) => path.iter().map(|path| Mention::Path(path)).collect(),
            Self::File(FileVerb::Read { path, .. }) | Self::Change(ChangeVerb::Edit { path, .. }) => {
                vec![Mention::Path(path)]
            }
            Self::Model(ModelVerb::See { source, .. }) => vec![Mention::Path(&source.0)],
            // A new file cannot exist yet, so looking like a path has to do.
            Self::Change(ChangeVerb::Write { path, .. }) if !path.contains(['.', '/']) => {
                vec![Mention::Path(path)]
            }
            Self::Check(
                CheckVerb::Run { command: Runnable::Listed(Step::Test { arguments }) }
                | CheckVerb::Test { command: Some(Selectors(Step::Test { arguments })) },
            ) => {
                let selectors = arguments.iter().take_while(|word| !word.starts_with('-'));
                selectors.map(|word| Mention::Path(word.split("::").next().unwrap_or(word))).collect()
            }
            Self::Change(ChangeVerb::Apply { artifact_id } | ChangeVerb::Reject { artifact_id }) => {
                named(artifact_id.as_ref(), Some(Kind::Patch))
            }
            Self::Change(ChangeVerb::Revert { artifact_id }) => {
                named(Some(artifact_id), Some(Kind::Checkpoint))
            }
            Self::Record(RecordVerb::Show { artifact_id, .. }) => named(Some(artifact_id), None),
            Self::Worker(WorkerVerb::Merge { worker }) => vec![Mention::Worker(worker)],
            Self::Session(SessionVerb::Resume { session }) => vec![Mention::Session(session)],
            Self::Review(
                ReviewVerb::Show { attempt }
                | ReviewVerb::Diff { attempt, .. }
                | ReviewVerb::Approve { attempt }
                | ReviewVerb::Reject { attempt },
            )
            | Self::Judge(JudgeVerb::Critique { attempt }) => {
                attempt.iter().map(|attempt| Mention::Attempt(attempt)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// `last` always means an artifact, so only a name has to exist.
fn named(reference: Option<&Reference>, kind: Option<Kind>) -> Vec<Mention<'_>> {
    match reference {
        Some(named @ Reference::Named(_)) => vec![Mention::Artifact(named, kind)],
        _ => Vec::new(),
    }
}
