//! The one tool through which an agent acts in the world.

pub(crate) use marina_engine::agents::native::{WORLD_TOOL as NAME, world_tool as definition};

/// The MCP server that holds it, where a protocol needs one.
pub(crate) const SERVER: &str = "marina";
/// The tool's name, as Claude names the tools of MCP servers.
pub(crate) const QUALIFIED_NAME: &str = "mcp__marina__marina_world";
