//! The payload of frames tagged `code`.

use marina_engine::verb::wording::{AssumptionJson, ForcedJson};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Word;

#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Coding {
    /// Such as `code_mode_entered`, `agent_output`, `code_lifecycle` or `verification_finished`.
    pub(crate) event: Word,
    /// The payload's shape, such as `session`, `stream`, `lifecycle`, `diff` or `verification`.
    #[serde(rename = "type")]
    pub(crate) shape: Word,
    pub(crate) session_id: Option<String>,
    /// Of a run: `received`; any of `inspecting`, `planning`, `patching`, `awaiting_approval` and `verifying`; and
    /// then `completed` or `failed`.
    pub(crate) phase: Option<Word>,
    pub(crate) status: Option<String>,
    pub(crate) artifact_id: Option<String>,
    pub(crate) artifact_kind: Option<String>,
    /// A unified diff, or a file's lines.
    pub(crate) content: Option<String>,
    pub(crate) paths: Option<Vec<String>>,
    /// What could be sent next.
    pub(crate) commands: Option<Vec<String>>,
    pub(crate) metadata: Option<Metadata>,
}

#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) agent: Option<String>,
    pub(crate) kind: Option<OutputKind>,
    pub(crate) activity: Option<Activity>,

    pub(crate) run_id: Option<String>,
    pub(crate) task_id: Option<u64>,
    /// True in a run's last event.
    pub(crate) terminal: Option<bool>,
    pub(crate) phase: Option<Word>,
    pub(crate) outcome: Option<RunOutcome>,
    /// Why it ended without a submission.
    pub(crate) reason: Option<String>,
    pub(crate) summary: Option<String>,
    /// The crew member that submitted for its lead.
    pub(crate) submitted_by: Option<String>,
    /// `passed`, `failed`, `not_run`, `error`, `missing`, `stale`, `unbound` or `unavailable`.
    pub(crate) verification: Option<String>,
    pub(crate) verification_reason: Option<String>,
    /// `reason` (`deadline` or `spend`), `used` and `cap`.
    pub(crate) budget_forced: Option<ForcedJson>,
    /// Each with its `text` and `source`.
    pub(crate) assumptions: Option<Vec<AssumptionJson>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OutputKind {
    Tool,
    Prose,
    ToolError,
    Error,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunOutcome {
    Submitted,
    Failed,
    Cancelled,
    Interrupted,
}

/// One step of an agent.
#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Activity {
    pub(crate) kind: ActivityKind,
    pub(crate) label: String,
    pub(crate) path: Option<String>,
    /// The first lines of its change, without headers.
    pub(crate) diff: Option<Vec<String>>,
    /// How many lines `diff` leaves out.
    pub(crate) more: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ActivityKind {
    Read,
    Search,
    Edit,
    Write,
    Patch,
    Run,
    Verify,
    Plan,
    Summary,
    Other,
}
