//! What the server sends.

use marina_engine::verb::Fillable;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{Coding, Display, Label, Principal, RequestId, State, Word};

#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ServerFrame")]
pub(crate) struct Frame {
    pub(crate) kind: Kind,
    /// Milliseconds since the epoch.
    pub(crate) timestamp: i64,
    /// Such as `code`, `tell`, `say`, `channel`, `onboarding` or `capabilities`.
    pub(crate) tag: Option<Word>,
    /// The command that this is output of. A frame without it is an event in the world.
    pub(crate) command_request_id: Option<RequestId>,
    pub(crate) data: Box<Data>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    System,
    Message,
    /// A refusal.
    Error,
    /// A login was refused. The connection stays open.
    AuthError,
}

#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Data {
    /// For people. Its wording may change.
    pub(crate) text: Option<String>,
    /// The end of a command: exactly one for each `request_id`, after all its output.
    #[serde(rename = "command_result")]
    pub(crate) command_result: Option<CommandResult>,
    /// A command's reply as data, the same that `marina -c --json` prints.
    pub(crate) details: Option<Value>,

    /// In the welcome and the session frame.
    pub(crate) protocol: Option<Word>,
    /// In the welcome: the path of this schema.
    pub(crate) schema: Option<Word>,
    /// In the welcome: the path of a guide for agents.
    pub(crate) skill: Option<Word>,
    /// In the welcome: the path of a description of this server.
    pub(crate) connect: Option<Word>,

    /// The resident's id, which marks the session frame, which answers a login.
    pub(crate) entity_id: Option<String>,
    pub(crate) name: Option<String>,
    /// For the next `auth`.
    pub(crate) token: Option<String>,
    pub(crate) command_protocol: Option<Word>,
    pub(crate) world_command_protocol: Option<Word>,
    pub(crate) coding_target_protocol: Option<Word>,
    pub(crate) onboarding: Option<Onboarding>,
    pub(crate) capabilities: Option<Capabilities>,
    #[serde(rename = "context_preview")]
    pub(crate) context_preview: Option<ContextPreview>,

    pub(crate) code: Option<Code>,
    /// In a refusal: the same command may succeed later.
    pub(crate) retryable: Option<bool>,
    /// False in a refusal when the command never started, so that it is safe to send again.
    pub(crate) executed: Option<bool>,
    pub(crate) exec_approval: Option<ExecApproval>,

    pub(crate) sender_name: Option<String>,
    pub(crate) sender_kind: Option<Principal>,
    /// What was told or said, without its sender.
    pub(crate) message: Option<String>,
    /// Names a tell, as in `tell:12`.
    pub(crate) message_ref: Option<String>,
    /// When a tell was sent, in milliseconds since the epoch. It may have waited in the inbox.
    pub(crate) sent_at: Option<i64>,
    pub(crate) channel: Option<String>,

    /// For a terminal: how to show this frame.
    pub(crate) display: Option<Display>,
    /// For a terminal: what the frame is about.
    pub(crate) label: Option<Label>,
    /// For a terminal: the session that this happened in.
    pub(crate) session_id: Option<String>,
    /// For a terminal: its connection's state, at login and whenever it changes.
    pub(crate) state: Option<State>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Code {
    /// In a refusal: its class, such as `command_overloaded`.
    Error(Word),
    Coding(Box<Coding>),
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct CommandResult {
    pub(crate) request_id: RequestId,
    /// False for a refusal, a held command, and checks that did not pass.
    pub(crate) ok: bool,
    pub(crate) error: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ContextPreview {
    pub(crate) request_id: RequestId,
    /// The `details` of a reply to `recall`.
    pub(crate) context: Option<Value>,
    pub(crate) error: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Onboarding {
    pub(crate) schema: Word,
    pub(crate) entity: Entity,
    pub(crate) actions: Vec<Action>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Entity {
    pub(crate) id: String,
    pub(crate) name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Action {
    pub(crate) command: String,
    pub(crate) description: String,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Capabilities {
    pub(crate) schema: Word,
    pub(crate) request_id: RequestId,
    /// A hash that changes when the list does.
    pub(crate) key: String,
    /// The client sent this key, so `commands` is empty.
    pub(crate) unchanged: Option<bool>,
    pub(crate) commands: Vec<CommandSpec>,
}

/// The commands that start with one word.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CommandSpec {
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    pub(crate) category: String,
    pub(crate) help: String,
    /// Always 0: each form names its gate instead.
    pub(crate) min_rank: u8,
    pub(crate) forms: Vec<Form>,
}

#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Form {
    pub(crate) syntax: String,
    pub(crate) help: String,
    pub(crate) gate: Option<String>,
    /// What a `call` frame names.
    pub(crate) verb: String,
    /// The schema of that frame's `fields`.
    pub(crate) input_schema: Value,
    /// The kinds of `details` that it can be answered with, beside `Held`. This page has their schemas, under `replies`.
    pub(crate) replies: Vec<String>,
    #[serde(flatten)]
    pub(crate) fillable: Fillable,
}

/// Answer it with `code exec-approve <token>` or `code exec-deny <token> [reason]`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ExecApproval {
    pub(crate) token: String,
    pub(crate) argv: Vec<String>,
    pub(crate) cwd: String,
    pub(crate) rendered: String,
}

impl Frame {
    pub(crate) fn new(kind: Kind, data: Data) -> Self {
        let timestamp = chrono::Utc::now().timestamp_millis();
        Self { kind, timestamp, tag: None, command_request_id: None, data: Box::new(data) }
    }

    pub(crate) fn tagged(self, tag: &'static str) -> Self {
        Self { tag: Some(tag.into()), ..self }
    }
}

impl Data {
    pub(crate) fn text(text: impl ToString) -> Self {
        Self { text: Some(text.to_string()), ..Self::default() }
    }
}
