//! A tool call, which an agent describes bit by bit.

use agent_client_protocol_schema::v1::ToolKind;
use marina_engine::agents::native::Edit;
use serde_json::Value;

use crate::conversation::Conversation;
use crate::json::Lenient;
use crate::preview::{Change, preview};
use crate::world_tool;

/// All that is known of the call, now that `update` has come.
pub(super) fn merge(update: &Value, talk: &mut Conversation) -> Value {
    let id = update["toolCallId"].text();
    let mut call = talk.take_tool(id).unwrap_or_default();
    for field in ["title", "kind", "rawInput", "locations", "content"] {
        if !update[field].is_null() {
            call[field] = update[field].clone();
        }
    }
    // A later title may describe the result, and no longer name the tool.
    if call["firstTitle"].is_null() {
        call["firstTitle"] = call["title"].clone();
    }
    talk.tool_started(id, call.clone());
    call
}

pub(super) fn title(call: &Value, talk: &Conversation) -> String {
    let (word, input) = (call["kind"].text(), &call["rawInput"]);
    let paths = locations(call).map(|path| talk.shown(path)).reduce(|all, one| all + ", " + &one);
    match (kind(call), paths) {
        (ToolKind::Read | ToolKind::Edit | ToolKind::Delete | ToolKind::Move, Some(paths)) => {
            format!("{word} {paths}")
        }
        (ToolKind::Execute, _) if input["command"].is_string() => talk.title(word, input),
        (ToolKind::Other, _) if call["firstTitle"].text().ends_with(world_tool::NAME) => {
            talk.title(world_tool::NAME, input)
        }
        _ => {
            call["title"].as_str().unwrap_or("use a tool").replace(&format!("{}/", talk.launch.directory), "")
        }
    }
}

/// A call of the world's tool is allowed unasked, so a kind that the schema does not know must not pass for `other`.
pub(super) fn is_world_tool(call: &Value) -> bool {
    matches!(call["kind"].text(), "other" | "") && call["title"] == world_tool::QUALIFIED_NAME
}

pub(super) fn edit(call: &Value, talk: &Conversation) -> Option<Edit> {
    let input = &call["rawInput"];
    // Of a move, the protocol does not promise to name both ends.
    if !matches!(kind(call), ToolKind::Edit | ToolKind::Delete) || !input["grantRoot"].is_null() {
        return None;
    }
    let mut changes = match input["files"].items() {
        [] => diffs(call)?,
        files => patch(files)?,
    };
    changes.extend(locations(call).map(|path| (path, Change::Touch)));
    preview(&talk.launch.directory, &changes)
}

fn kind(call: &Value) -> ToolKind {
    call["kind"].typed().unwrap_or_default()
}

fn locations(call: &Value) -> impl Iterator<Item = &str> {
    call["locations"].items().iter().filter_map(|location| location["path"].as_str())
}

fn diffs(call: &Value) -> Option<Vec<(&str, Change<'_>)>> {
    let diffs = call["content"].items().iter().filter(|content| content["type"] == "diff");
    let changes = diffs.map(|diff| {
        let new = diff["newText"].as_str()?;
        let change = match diff["oldText"].text() {
            _ if kind(call) == ToolKind::Delete => Change::Delete,
            "" => Change::Write(new),
            old => Change::Replace { old, new, everywhere: call["rawInput"]["replace_all"] == true },
        };
        Some((diff["path"].as_str()?, change))
    });
    changes.collect()
}

/// The protocol's diffs cannot say that a file moves or goes, but the input of opencode's patch tool does.
fn patch(files: &[Value]) -> Option<Vec<(&str, Change<'_>)>> {
    let mut changes = Vec::new();
    for file in files {
        let (path, patch) = (file["filePath"].as_str()?, file["patch"].as_str()?);
        let hunks = patch.find("\n@@").and_then(|start| patch.get(start + 1..)).unwrap_or_default();
        changes.push((path, if file["type"] == "delete" { Change::Delete } else { Change::Hunks(hunks) }));
        changes.extend(file["movePath"].as_str().map(|target| (path, Change::MoveTo(target))));
    }
    Some(changes)
}
