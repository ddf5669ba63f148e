//! The verb table as MCP tools.

use marina_engine::base::gate::Gate;
use marina_engine::verb::{Reach, Verb};
use rmcp::model::{Tool, ToolAnnotations};

/// These verbs have no gate, but only a person decides a request.
const DECISIONS: [&str; 2] = ["code approve", "code deny"];

pub(super) fn all() -> Vec<Tool> {
    offered().map(tool).collect()
}

pub(super) fn of_worker(name: &str) -> Vec<Tool> {
    serde_json::from_value(marina_engine::agents::native::world_tool(name)).into_iter().collect()
}

pub(super) fn verb_of(tool: &str) -> Option<&'static Verb> {
    offered().find(|verb| name(verb) == tool)
}

/// A verb behind any other shut gate is offered, since the owner can approve it.
fn offered() -> impl Iterator<Item = &'static Verb> {
    Verb::all().filter(|verb| {
        !verb.is_for_screens && verb.gate != Some(Gate::Operate) && !DECISIONS.contains(&&*verb.command())
    })
}

fn name(verb: &Verb) -> String {
    verb.command().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn tool(verb: &Verb) -> Tool {
    let hints = ToolAnnotations::new().read_only(verb.reach == Reach::Reads);
    Tool::new(name(verb), verb.help, verb.fields_schema())
        .with_title(verb.command())
        .with_annotations(hints.destructive(verb.reach == Reach::Acts))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_verbs_share_a_name() {
        for verb in offered() {
            assert_eq!(verb_of(&name(verb)).map(Verb::command), Some(verb.command()));
        }
    }
}
