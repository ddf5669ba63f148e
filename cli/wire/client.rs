//! What a client sends.

use marina_actors::Preferences;
use marina_engine::base::text::{headline, is_plain_name};
use marina_engine::project::mcp::Brought;
use marina_engine::verb::RawCall;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::TerminalOptions;

const REQUEST_ID_CHARS: usize = 100;
const ID_BYTES: usize = 128;
/// Of a parser's complaint, which may quote the whole frame.
const PROBLEM_CHARS: usize = 200;

#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum ClientFrame {
    /// Enter as a new resident, or under a folder's secret URL as a program that has been here before.
    Login {
        /// 2 to 20 letters or digits.
        name: String,
        #[serde(flatten)]
        greeting: Greeting,
    },
    /// Come back. A token works once, and the reply carries the next. A dashboard's link is spent for a token that
    /// works until it is revoked or expires.
    Auth {
        token: String,
        #[serde(flatten)]
        greeting: Greeting,
    },
    Command(Command),
    Call(CallFrame),
    /// Ask for the list of commands.
    Capabilities {
        request_id: RequestId,
        /// The `key` of a list that the client already has.
        capability_key: Option<String>,
    },
    /// Answered like a command, once the background work of this connection's commands has ended, with the
    /// result of the last such work.
    Wait {
        request_id: RequestId,
    },
    /// Ask which of your notes a query recalls.
    ContextPreview {
        request_id: RequestId,
        #[serde(default)]
        options: PreviewOptions,
    },
    /// Keeps the connection open. There is no reply.
    Ping,
}

#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Greeting {
    /// Fixed at the first login. The default is `agent`.
    pub(crate) principal: Option<Principal>,
    /// The model that the client itself runs on. It is logged, and chooses nothing.
    pub(crate) model: Option<String>,
    /// Asks for `display` and `state` in server frames.
    pub(crate) terminal: Option<TerminalOptions>,
    /// It counts only on a folder's private socket.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub(crate) editor_servers: Vec<Brought>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct PreviewOptions {
    pub(crate) query: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Principal {
    Person,
    Agent,
}

/// One line, as a person would type it. `cause` and `trace_links` are accepted and ignored.
#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Command {
    pub(crate) command: String,
    /// Without one, the output is not marked and no `command_result` follows.
    pub(crate) request_id: Option<RequestId>,
    pub(crate) coding_target: Option<CodingTarget>,
}

/// A verb with its fields, for a program. No text in it is parsed, so nothing needs quoting.
#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct CallFrame {
    #[serde(flatten)]
    pub(crate) call: RawCall,
    pub(crate) request_id: Option<RequestId>,
    pub(crate) coding_target: Option<CodingTarget>,
}

/// What a `command` frame or a `call` frame asks for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Asked {
    /// A line that a person has typed.
    Line(String),
    Call(RawCall),
}

impl From<RawCall> for Asked {
    fn from(call: RawCall) -> Self {
        Self::Call(call)
    }
}

/// A call of `verb`, with the fields of a JSON object.
pub(crate) fn call(verb: &str, fields: serde_json::Value) -> Asked {
    RawCall::new(verb, fields).into()
}

/// Runs the command in this session without selecting it.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
// A misspelt `runId` must not drop the precondition.
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct CodingTarget {
    pub(crate) session_id: Id,
    /// The command is refused unless this is the session's active attempt.
    pub(crate) run_id: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("minLength" = 1, "maxLength" = REQUEST_ID_CHARS))]
pub(crate) struct RequestId(String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^[A-Za-z0-9_-]{1,128}$"))]
pub(crate) struct Id(pub(crate) String);

impl ClientFrame {
    /// A fault comes with the frame's `request_id` if that much can be read, so that its sender need not wait.
    pub(crate) fn parse(text: &str) -> Result<Self, (String, Option<RequestId>)> {
        #[derive(Deserialize)]
        struct Remnant {
            request_id: RequestId,
        }
        serde_json::from_str(text).map_err(|problem| {
            let remnant = serde_json::from_str::<Remnant>(text).ok();
            (headline(&problem.to_string(), PROBLEM_CHARS), remnant.map(|remnant| remnant.request_id))
        })
    }
}

impl Greeting {
    pub(crate) fn of_terminal(preferences: &Preferences) -> Self {
        let terminal = Some(TerminalOptions::of(preferences));
        Self { principal: Some(Principal::Person), terminal, ..Self::default() }
    }
}

impl From<u64> for RequestId {
    fn from(number: u64) -> Self {
        Self(number.to_string())
    }
}

impl TryFrom<String> for RequestId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let fits = (1..=REQUEST_ID_CHARS).contains(&id.chars().count());
        if fits {
            Ok(Self(id))
        } else {
            Err(format!("request_id must have 1 to {REQUEST_ID_CHARS} characters"))
        }
    }
}

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        if is_plain_name(&id, ID_BYTES) {
            Ok(Self(id))
        } else {
            Err(format!("an id in coding_target must be 1 to {ID_BYTES} letters, digits, `_` or `-`"))
        }
    }
}
