//! A tool call, which an agent describes bit by bit.

use marina_engine::native::Edit;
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
    let (kind, input) = (call["kind"].text(), &call["rawInput"]);
    match (kind, call["locations"][0]["path"].as_str()) {
        ("read" | "edit" | "delete" | "move", Some(path)) => format!("{kind} {}", talk.shown(path)),
        ("execute", _) if input["command"].is_string() => talk.title(kind, input),
        ("other" | "", _) if call["firstTitle"].text().ends_with(world_tool::NAME) => {
            talk.title(world_tool::NAME, input)
        }
        _ => {
            call["title"].as_str().unwrap_or("use a tool").replace(&format!("{}/", talk.launch.directory), "")
        }
    }
}

pub(super) fn is_world_tool(call: &Value) -> bool {
    matches!(call["kind"].text(), "other" | "") && call["title"] == world_tool::QUALIFIED_NAME
}

pub(super) fn edit(call: &Value, talk: &Conversation) -> Option<Edit> {
    let input = &call["rawInput"];
    // Of a move, the protocol does not promise to name both ends.
    if !matches!(call["kind"].text(), "edit" | "delete") || !input["grantRoot"].is_null() {
        return None;
    }
    let mut changes = Vec::new();
    for diff in call["content"].items().iter().filter(|content| content["type"] == "diff") {
        let new = diff["newText"].as_str()?;
        let change = match diff["oldText"].text() {
            _ if call["kind"] == "delete" => Change::Delete,
            "" => Change::Write(new),
            old => Change::Replace { old, new, everywhere: input["replace_all"] == true },
        };
        changes.push((diff["path"].as_str()?, change));
    }
    // Only in its input does opencode name all the files of a patch.
    let patched = input["files"].items().iter().flat_map(|file| [&file["filePath"], &file["movePath"]]);
    let named = call["locations"].items().iter().map(|location| &location["path"]).chain(patched);
    changes.extend(named.filter_map(Value::as_str).map(|path| (path, Change::Touch)));
    preview(&talk.launch.directory, &changes)
}
