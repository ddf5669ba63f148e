//! What Marina's own terminal adds to the protocol, so that it shows a far world just as it shows its own.

use marina_actors::{Client, Preferences};
use marina_engine::agents::transcript::Effort;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::headline;
use marina_engine::session::{Body, Conclusion};
use marina_engine::verb::wording::{Document, Tone};
use marina_engine::verb::{AttemptReply, CheckReply, Heard, Notice, Reply, ReviewReply, Surface};
use marina_engine::world::approval::Approval;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct TerminalOptions {
    /// A person types the lines, so in Code Mode they are often sentences.
    typed: bool,
    /// The terminal takes delivery of tells and chat.
    listens: bool,
    /// The coder's model for this connection's tasks.
    model: Option<String>,
    effort: Option<Effort>,
    profile: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Display {
    Text(Vec<Block>),
    /// The result of an attempt or of other background work.
    Ending(Vec<Block>),
    /// A piece of a coder's prose, as it arrives. A worker's comes with its name.
    Prose {
        by: Option<String>,
        text: String,
    },
    ProseEnded {
        by: Option<String>,
    },
}

/// Whole lines of foreign text, which the receiver must sanitise.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Block {
    #[serde(with = "ToneName")]
    tone: Tone,
    text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Tone", rename_all = "snake_case")]
enum ToneName {
    Plain,
    Heading,
    Quiet,
    Good,
    Bad,
    Warning,
    Diff,
    Prose,
}

/// What a frame is about, where a terminal sets that apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Label {
    /// A tell, or chat.
    World,
    /// Someone wants approval.
    Request,
    /// Something has begun, and its result will follow.
    Progress,
    /// The latest line of a running check, which the next replaces.
    Tail,
    /// The receipt of a verification.
    Checks,
    /// A command's output.
    Result,
    Review,
    /// This and the rest end a task.
    Verified,
    Unverified,
    Unfinished,
    /// The task required no checks and changed no file, like the answer to a question.
    Unchanged,
    Plan,
}

#[skip_serializing_none]
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct State {
    pub(crate) session: Option<Selected>,
    /// If the selected session is a worker's.
    pub(crate) worker: Option<Worker>,
    pub(crate) profile: String,
    pub(crate) code_mode: bool,
    /// The coder or a command is at work in the selected session.
    pub(crate) busy: bool,
    /// Such as `ready`, `working`, `checks_running` or `paused_for_approval`.
    pub(crate) activity: String,
    /// The latest effect that is under way, such as `asking the model`.
    pub(crate) doing: Option<String>,
    /// Of the active attempt: `inspect`, `plan`, `patch`, `verify` or `submit`.
    pub(crate) stage: Option<String>,
    /// How full the model's window is.
    pub(crate) context_percent: Option<u64>,
    /// The requests that this resident could decide, oldest first.
    pub(crate) requests: Vec<Question>,
    /// The model that a task would use.
    pub(crate) model: Option<String>,
    /// Why there is none.
    pub(crate) model_problem: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Selected {
    pub(crate) id: String,
    /// A path on the server.
    pub(crate) workspace: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Question {
    pub(crate) id: String,
    pub(crate) by: String,
    pub(crate) headline: String,
    /// It can be approved for always.
    #[serde(default)]
    pub(crate) has_rule: bool,
    /// The work in the selected session waits for it.
    #[serde(default)]
    pub(crate) is_awaited: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Worker {
    pub(crate) name: String,
    pub(crate) runtime: String,
    pub(crate) model: Option<String>,
}

impl Label {
    pub(crate) fn ends_task(self) -> bool {
        matches!(self, Self::Verified | Self::Unverified | Self::Unfinished | Self::Unchanged | Self::Plan)
    }

    pub(crate) fn of_reply(reply: &Reply) -> Option<Self> {
        Some(match reply {
            Reply::Check(CheckReply::Checked(opened))
                if matches!(opened.artifact.body, Body::Verification(_)) =>
            {
                Self::Checks
            }
            Reply::Check(CheckReply::Checked(_)) => Self::Result,
            Reply::Review(ReviewReply::Review(_)) => Self::Review,
            Reply::Attempt(AttemptReply::Finished(ended)) => {
                match ended.attempt.conclusion(&ended.evidence) {
                    Conclusion::Verified => Self::Verified,
                    Conclusion::Unverified => Self::Unverified,
                    Conclusion::Unchanged | Conclusion::Answered => Self::Unchanged,
                    Conclusion::Planned => Self::Plan,
                    Conclusion::OutOfTime | Conclusion::Unfinished => Self::Unfinished,
                }
            }
            _ => return None,
        })
    }

    pub(crate) fn of_notice(notice: &Notice) -> Option<Self> {
        match notice {
            Notice::Letter(_) | Notice::Chat { .. } => Some(Self::World),
            Notice::ApprovalWanted(_) => Some(Self::Request),
            Notice::CheckStarted(_) | Notice::Proving(_) => Some(Self::Progress),
            Notice::Tail(_) => Some(Self::Tail),
            Notice::Finished(Ok(reply)) => Self::of_reply(reply),
            _ => None,
        }
    }
}

impl TerminalOptions {
    pub(crate) fn of(preferences: &Preferences) -> Self {
        Self {
            typed: preferences.surface == Surface::Terminal,
            listens: preferences.listens,
            model: preferences.model.clone(),
            effort: preferences.effort,
            profile: preferences.profile.map(|profile| profile.to_string()),
        }
    }

    pub(crate) fn preferences(self) -> Result<Preferences, String> {
        let profile = self.profile.as_deref().map(marina_engine::project::options::choice).transpose();
        Ok(Preferences {
            surface: if self.typed { Surface::Terminal } else { Surface::Program },
            model: self.model,
            effort: self.effort,
            profile: profile.map_err(|expected| format!("The profile must be {expected}."))?,
            listens: self.listens,
        })
    }
}

impl Display {
    pub(crate) fn text(document: Document) -> Self {
        Self::Text(blocks(document))
    }

    pub(crate) fn ending(document: Document) -> Self {
        Self::Ending(blocks(document))
    }

    /// `document` is the result's own text.
    pub(crate) fn of_result(result: &Result<Reply, Refusal>, document: Document) -> Self {
        match result {
            Ok(reply) if reply.finished().is_some() => Self::Ending(blocks(document)),
            Ok(reply) => Self::text(document.then(reply.preview())),
            Err(_) => Self::text(document),
        }
    }

    pub(crate) fn of_heard(heard: &Heard) -> Self {
        let by = heard.is_member.then(|| heard.by.to_string());
        match &heard.notice {
            Notice::Prose(text) => Self::Prose { by, text: text.clone() },
            Notice::ProseEnded => Self::ProseEnded { by },
            Notice::Finished(result) => {
                let name =
                    Document::of(Tone::Heading, by.map(|by| format!("Worker: {by}")).unwrap_or_default());
                Self::ending(name.then(document_of(result)).then(result.iter().map(Reply::preview).collect()))
            }
            _ => Self::text(heard.text()),
        }
    }

    /// Empty for prose, which comes in pieces.
    pub(crate) fn document(&self) -> Document {
        let (Self::Text(blocks) | Self::Ending(blocks)) = self else { return Document::default() };
        Document { blocks: blocks.iter().map(|block| (block.tone, block.text.clone())).collect() }
    }
}

pub(crate) fn document_of(result: &Result<Reply, Refusal>) -> Document {
    result.as_ref().map_or_else(|refusal| Document::of(Tone::Bad, refusal.to_string()), Reply::text)
}

fn blocks(document: Document) -> Vec<Block> {
    document.blocks.into_iter().map(|(tone, text)| Block { tone, text }).collect()
}

impl State {
    pub(crate) fn coder(&self) -> Result<&str, &str> {
        self.model.as_deref().ok_or(self.model_problem.as_deref().unwrap_or_default())
    }

    pub(crate) fn of(client: &Client) -> Self {
        let selected = client.selected();
        let question = |approval: &Approval| Question {
            is_awaited: approval.ask.after.is_awaited()
                && approval
                    .ask
                    .place
                    .as_ref()
                    .zip(selected.as_ref())
                    .is_some_and(|(place, own)| place.session == own.id),
            has_rule: !approval.offered.is_empty(),
            id: approval.id.to_string(),
            by: approval.asked.by.to_string(),
            headline: headline(&approval.rendered(), limits::TITLE_CHARS),
        };
        let model = client.model();
        Self {
            activity: client.activity().to_string(),
            doing: client.doing().map(|intent| intent.to_string()),
            requests: client.requests().iter().map(question).collect(),
            stage: client.stage().map(|stage| stage.to_string()),
            context_percent: client.context_percent(),
            session: selected.map(|header| Selected { id: header.id.0, workspace: header.root }),
            worker: client.occupant().map(|own| Worker {
                name: own.name.0,
                runtime: own.runtime.to_string(),
                model: own.model,
            }),
            profile: client.profile().to_string(),
            code_mode: client.in_code_mode(),
            busy: client.is_busy(),
            model_problem: model.as_ref().err().map(ToString::to_string),
            model: model.ok(),
        }
    }
}
