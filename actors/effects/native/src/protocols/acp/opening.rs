//! The handshake: a new or recorded session, in a mode that asks, with the chosen model.

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    Implementation, InitializeRequest, ListSessionsRequest, LoadSessionRequest, McpServer, McpServerStdio,
    NewSessionRequest, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use marina_engine::agents::native::Signal;
use serde_json::{Value, json};

use crate::conversation::Conversation;
use crate::json::Lenient;
use crate::{rpc, world_tool};

const VERSION: ProtocolVersion = ProtocolVersion::V1;
/// What the adapters for Codex and Claude call the mode that asks. They start in one that approves itself.
const ASKING_MODES: [&str; 2] = ["read-only", "default"];

pub(super) struct Opening {
    pub(super) session: String,
    world_server: Option<Vec<String>>,
    /// Sent one at a time, from the end.
    adjustments: Vec<Value>,
}

pub(super) fn greet(talk: &mut Conversation) {
    let client = Implementation::new("marina", env!("CARGO_PKG_VERSION"));
    talk.send(rpc::request("initialize", InitializeRequest::new(VERSION).client_info(client)));
}

impl Opening {
    pub(super) fn new(world_server: Option<Vec<String>>) -> Self {
        Self { session: String::new(), world_server, adjustments: Vec::new() }
    }

    pub(super) fn advance(&mut self, method: &str, result: Result<&Value, String>, talk: &mut Conversation) {
        match (method, result) {
            ("initialize", Ok(result)) => self.initialized(result, talk),
            ("session/list", result) => self.listed(result.unwrap_or(&Value::Null), talk),
            ("session/new" | "session/load", Ok(result)) => {
                self.session = result["sessionId"].as_str().unwrap_or(&self.session).into();
                if talk.accepts(&self.session, result["cwd"].as_str()) {
                    talk.signal(Signal::Opened(self.session.clone()));
                    self.plan_adjustments(result, talk);
                    self.adjust(talk);
                }
            }
            ("session/set_mode" | "session/set_model" | "session/set_config_option", Ok(_)) => {
                self.adjust(talk)
            }
            (_, Ok(_)) => {}
            (_, Err(reason)) => talk.refused(&reason),
        }
    }

    fn initialized(&mut self, result: &Value, talk: &mut Conversation) {
        let (version, capabilities) = (&result["protocolVersion"], &result["agentCapabilities"]);
        if version.typed() != Some(VERSION) {
            return talk.give_up(&format!("speaks version {version} of ACP, and Marina speaks {VERSION}."));
        }
        let Some(id) = talk.launch.resume.clone() else {
            let params = NewSessionRequest::new(&talk.launch.directory).mcp_servers(self.servers(talk));
            return talk.send(rpc::request("session/new", params));
        };
        self.session = id;
        if capabilities["loadSession"] != true {
            talk.refused("it does not load sessions.");
        } else if capabilities["sessionCapabilities"]["list"].is_object() {
            // Only the list tells a session's directory.
            talk.send(rpc::request("session/list", ListSessionsRequest::new()));
        } else {
            self.listed(&Value::Null, talk);
        }
    }

    /// A list need not be complete, so a session that is not in it is left for the load to find.
    fn listed(&mut self, page: &Value, talk: &mut Conversation) {
        let found = page["sessions"].items().iter().find(|session| session["sessionId"] == self.session);
        if let (None, Some(cursor)) = (found, page["nextCursor"].as_str()) {
            talk.send(rpc::request("session/list", ListSessionsRequest::new().cursor(cursor.to_owned())));
        } else if talk.accepts(&self.session, found.and_then(|session| session["cwd"].as_str())) {
            let params = LoadSessionRequest::new(self.session.clone(), &talk.launch.directory);
            talk.send(rpc::request("session/load", params.mcp_servers(self.servers(talk))));
        }
    }

    fn servers(&self, talk: &Conversation) -> Vec<McpServer> {
        let Some([program, arguments @ ..]) = self.world_server.as_deref() else { return Vec::new() };
        let arguments = arguments.iter().chain([&talk.launch.name]).cloned().collect();
        vec![McpServer::Stdio(McpServerStdio::new(world_tool::SERVER, program).args(arguments))]
    }

    fn plan_adjustments(&mut self, session: &Value, talk: &Conversation) {
        let option = |category: &str| {
            session["configOptions"].items().iter().find(|option| option["category"] == category)
        };
        let set = |option: &Value, value: &str| {
            let (session, id) = (self.session.clone(), option["id"].text().to_owned());
            rpc::request("session/set_config_option", SetSessionConfigOptionRequest::new(session, id, value))
        };
        let asking = |choices: &Value, key: &str| {
            ASKING_MODES.into_iter().find(|mode| choices.items().iter().any(|choice| choice[key] == *mode))
        };
        let mode = match asking(&session["modes"]["availableModes"], "id") {
            Some(mode) => {
                Some(rpc::request("session/set_mode", SetSessionModeRequest::new(self.session.clone(), mode)))
            }
            None => option("mode").and_then(|option| Some(set(option, asking(&option["options"], "value")?))),
        };
        let model = talk.launch.model.as_ref().map(|model| match option("model") {
            Some(option) => set(option, model),
            // The schema has dropped this method, which older agents still need.
            None => rpc::request("session/set_model", json!({"sessionId": self.session, "modelId": model})),
        });
        self.adjustments = mode.into_iter().chain(model).collect();
    }

    fn adjust(&mut self, talk: &mut Conversation) {
        match self.adjustments.pop() {
            Some(request) => talk.send(request),
            None => talk.ready(),
        }
    }
}
