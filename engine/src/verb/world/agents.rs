//! The agents that wake on messages.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::gate::Gate;
use crate::base::ids::{Label, Name};
use crate::base::text::{count, names};
use crate::verb::fields::{Fault, FromText, first_word, message, not, word};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{OPEN, verbs, world};
use crate::verb::wording::{Answer, Document, Tone, older, plain, replies, spoken};

verbs! { AgentVerb;
    /// Start an agent, which wakes on messages
    Spawn { name: String = word("name"), text: Option<NewAgent> = message("model <m> role <r> goal <text>") } -> Agent
        = world("agent spawn", Some(Gate::Spawn), Acts);
    /// Stop an agent of yours
    Stop { name: String = word("name") } -> Agent = world("agent stop", OPEN, Records).immediate();
    /// Show an agent
    Status { name: String = word("name") } -> Agent = world("agent status", OPEN, Reads).immediate();
    /// List the agents, and your sessions' coders
    List -> Agents = world("agent list", OPEN, Reads).aliases(&["agent"]);
}

replies! { AgentReply;
    Agent { agent: AgentView },
    Agents { agents: Vec<AgentView>, omitted: usize },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewAgent {
    pub model: Option<String>,
    pub role: Option<String>,
    pub goal: Option<String>,
}

impl FromText for NewAgent {
    /// The goal takes the rest of the text.
    fn from_text(mut rest: &str) -> Result<Self, Fault> {
        let mut agent = Self::default();
        while !rest.is_empty() {
            let (key, after) = first_word(rest);
            let (value, more) = first_word(after);
            rest = more.trim_start();
            match key.to_lowercase().as_str() {
                "model" if !value.is_empty() => agent.model = Some(value.to_owned()),
                "role" if !value.is_empty() => agent.role = Some(Label::parse(value)?.0),
                "goal" if !after.trim().is_empty() => {
                    (agent.goal, rest) = (Some(after.trim().to_owned()), "")
                }
                _ => return Err(not(key, "model, role or goal with a value")),
            }
        }
        Ok(agent)
    }
}

/// An agent's goal and crew are shown only to its owner and the operator.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AgentView {
    pub name: Name,
    pub owner: Name,
    pub state: AgentState,
    pub model: Option<String>,
    pub role: Option<String>,
    pub goal: Option<String>,
    pub crew: Option<Label>,
    pub requests: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    Idle,
    Working,
    Stopped,
}

impl Answer for AgentReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Agent { agent } => plain(agent_row(agent))
                .maybe(Tone::Plain, agent.goal.as_ref().map(|goal| spoken("Goal", goal)))
                .and(Tone::Quiet, format!("{} outside attempts.", count(agent.requests, "model request"))),
            Self::Agents { agents, omitted } => older(*omitted).then(Document::rows(
                agents.iter().map(agent_row),
                "No agents yet. `agent spawn <name>` starts one.",
            )),
        }
    }
}

fn agent_row(agent: &AgentView) -> String {
    let crew = agent.crew.as_ref().map(|crew| format!("in {crew}"));
    let details = [Some(format!("owned by {}", agent.owner)), agent.role.clone(), agent.model.clone(), crew];
    format!("{}  {}  {}", agent.name, agent.state, names(details.into_iter().flatten()))
}
