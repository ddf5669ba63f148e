//! The one tool through which an agent acts in the world.

use serde_json::{Value, json};

pub(crate) const NAME: &str = "marina_world";
/// The MCP server that holds it, where a protocol needs one.
pub(crate) const SERVER: &str = "marina";
/// As Claude names the tools of MCP servers.
pub(crate) const QUALIFIED_NAME: &str = "mcp__marina__marina_world";

pub(crate) fn definition(resident: &str) -> Value {
    json!({
        "name": NAME,
        "description": format!(
            "You are {resident} in Marina, a world shared with people and other agents. Send it one command, \
             such as `who`, `tell <name> <text>`, `task list` or `help`, and read its answer."
        ),
        "inputSchema": {
            "type": "object",
            "properties": {"command": {"type": "string", "description": "One world command."}},
            "required": ["command"],
        },
    })
}
