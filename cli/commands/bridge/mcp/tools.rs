//! The verb table as MCP tools.

use marina_engine::base::gate::Gate;
use marina_engine::base::refusal::Refusal;
use marina_engine::verb::{Line, RawCall, Reach, Verb};
use marina_engine::world::dialect::Dialect;
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Map, json};

/// These verbs have no gate, but only a person decides a request.
const DECISIONS: [&str; 2] = ["code approve", "code deny"];

/// Editors allow few tools, and each costs the model's context.
const USUAL: &str = "code_verify_candidate code_verify code_status code_doctor code_diff code_show code_read code_search \
    code_edit tell tell_inbox";
pub(super) const ANY_COMMAND: &str = "marina_command";

/// Which tools are listed. All can be called either way.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Listing {
    Usual,
    All,
}

pub(super) fn listed(listing: Listing) -> Vec<Tool> {
    let is_listed =
        |verb: &&Verb| listing == Listing::All || USUAL.split_whitespace().any(|own| own == name(verb));
    let line = json!({"type": "string", "description": "As a person would type it, such as `code history`"});
    let fields = [
        ("type", json!("object")),
        ("properties", json!({"command": line})),
        ("required", json!(["command"])),
    ];
    let about = "Run any other command of Marina's. `help` lists them, and `help <command>` explains one.";
    let any =
        Tool::new(ANY_COMMAND, about, Map::from_iter(fields.map(|(name, value)| (name.to_owned(), value))));
    offered().filter(is_listed).map(tool).chain([any]).collect()
}

/// The call that a line for [`ANY_COMMAND`] stands for.
pub(super) fn call_of(line: &str) -> Result<RawCall, Refusal> {
    let call = Line::call(line, &Dialect::default())?;
    let command = call.verb.command();
    let declined =
        || Refusal::Declined(format!("`{command}` is not for a visiting agent. Nothing was done."));
    offered().any(|verb| verb.command() == command).then(|| call.raw()).ok_or_else(declined)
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
    fn each_usual_tool_exists() {
        assert_eq!(listed(Listing::Usual).len(), USUAL.split_whitespace().count() + 1);
    }

    #[test]
    fn no_two_verbs_share_a_name() {
        for verb in offered() {
            assert_eq!(verb_of(&name(verb)).map(Verb::command), Some(verb.command()));
        }
    }
}
