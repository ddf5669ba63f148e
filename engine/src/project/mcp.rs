//! What can be asked of the MCP servers that the user has configured.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::refusal::{Refusal, SessionFault};
use crate::base::text::headline;
use crate::project::check::Argv;

pub(crate) const CALL: &str = "code mcp call";

/// A stdio server that an editor brings. It is there for as long as that editor's session is.
#[derive(Clone, Serialize, Deserialize)]
pub struct Brought {
    pub name: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: String,
}

/// One exchange with a server, which is started first if need be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    pub server: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Lists the tools, or describes one in full.
    Describe { tool: Option<String> },
    /// `arguments` is a JSON object.
    Call { tool: String, arguments: String },
}

/// A server's words, or a tool's own report that it failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub text: String,
    pub is_error: bool,
}

impl Exchange {
    /// For a call, what an approval for the whole session covers: the tool, with any arguments.
    /// The first word has spaces, so that it is no program's name.
    pub fn approval_key(&self) -> Option<Argv> {
        let Action::Call { tool, .. } = &self.action else { return None };
        Some(Argv(vec![CALL.to_owned(), self.server.clone(), tool.clone()]))
    }

    pub fn is_call(&self) -> bool {
        matches!(self.action, Action::Call { .. })
    }

    pub fn require_known(&self, servers: &[String]) -> Result<(), Refusal> {
        if servers.contains(&self.server) {
            Ok(())
        } else {
            Err(SessionFault::UnknownServer(headline(&self.server, 40)).into())
        }
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.action {
            Action::Describe { .. } => write!(f, "listing the tools of MCP server {}", self.server),
            Action::Call { tool, .. } => write!(f, "calling {tool} on MCP server {}", self.server),
        }
    }
}
