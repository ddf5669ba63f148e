//! The parts of replies that Marina's own clients read. The server may be newer, so all else in a reply is ignored.

use marina_engine::verb::{Action, AgentState};
use serde::Deserialize;
use serde_with::DefaultOnError;

macro_rules! parts {
    ($($name:ident { $($field:ident: $type:ty),+ })+) => {$(
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub(crate) struct $name { $(pub(crate) $field: $type),+ }
    )+};
}

parts! {
    Entered { is_new: bool }
    Doctor { checks: Option<String>, checks_problem: Option<String> }
    Customs { commands: Vec<Custom> }
    Custom { name: String, description: String }
    ProjectPaths { project_paths: Vec<String> }
    DashboardLink { dashboard_url: String }
    Sessions { sessions: Vec<Session> }
    Session { id: String, title: String, workspace: String, status: SessionStatus }
    Tasks { tasks: Vec<Task> }
    Task { id: u64, title: String, attempt: Option<String> }
    ShownApproval { request: Placed }
    Placed { session: Option<String> }
    OpenDesk { desk: Desk }
    Desk { session: Session, actions: Vec<Action> }
    Identified { id: String }
    File { path: String }
    Model { model: String }
    Worker { name: String, state: AgentState, conversation: Option<String> }
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SessionStatus {
    Open,
    #[serde(other)]
    Other,
}

/// The names in any reply. A field that means something else in one kind of reply reads as absent there.
#[serde_with::apply(_ => #[serde(deserialize_with = "serde_with::As::<DefaultOnError>::deserialize")])]
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Names {
    pub(crate) paths: Vec<String>,
    pub(crate) files: Vec<File>,
    /// An artifact's, if the reply has a `kind`.
    pub(crate) id: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) receipt: Option<String>,
    pub(crate) artifacts: Vec<Identified>,
    pub(crate) attempt: Option<Identified>,
    pub(crate) tasks: Vec<Task>,
    pub(crate) sessions: Vec<Identified>,
    pub(crate) worker: Option<Worker>,
    pub(crate) workers: Vec<Worker>,
    pub(crate) models: Vec<Model>,
}
