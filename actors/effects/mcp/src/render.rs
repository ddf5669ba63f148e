//! A server's tools and results as text.

use marina_engine::base::text::headline;
use marina_engine::project::mcp::Answer;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents, Tool};
use serde_json::Value;

const DESCRIPTION_CHARS: usize = 200;

/// A line for each, such as `search(query, limit?): Finds pages`.
pub(crate) fn tools(tools: &[Tool]) -> String {
    let line = |tool: &Tool| {
        let required = tool.input_schema.get("required").and_then(Value::as_array);
        let field = |name: &String| {
            let is_required = required.is_some_and(|names| names.iter().any(|own| own == name));
            format!("{name}{}", if is_required { "" } else { "?" })
        };
        let properties = tool.input_schema.get("properties").and_then(Value::as_object);
        let fields: Vec<String> = properties.into_iter().flat_map(|all| all.keys()).map(field).collect();
        let description = headline(tool.description.as_deref().unwrap_or_default(), DESCRIPTION_CHARS);
        format!("{}({}): {description}", tool.name, fields.join(", "))
    };
    if tools.is_empty() {
        return "It has no tools.".to_owned();
    }
    tools.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn tool(tool: &Tool) -> String {
    let schema = Value::Object((*tool.input_schema).clone());
    format!("{}: {}\nInput schema: {schema}", tool.name, tool.description.as_deref().unwrap_or_default())
}

/// Structured content normally repeats the text, so it stands in only where there is none.
pub(crate) fn result(result: &CallToolResult) -> Answer {
    let mut parts: Vec<String> = result.content.iter().map(block).collect();
    if !result.content.iter().any(|block| matches!(block, ContentBlock::Text(_))) {
        parts.extend(result.structured_content.as_ref().map(Value::to_string));
    }
    Answer { text: parts.join("\n"), is_error: result.is_error == Some(true) }
}

fn block(block: &ContentBlock) -> String {
    match block {
        ContentBlock::Text(text) => text.text.clone(),
        ContentBlock::Image(image) => format!("[{} left out]", image.mime_type),
        ContentBlock::Audio(audio) => format!("[{} left out]", audio.mime_type),
        ContentBlock::ResourceLink(link) => format!("[link to {}: {}]", link.name, link.uri),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            _ => "[binary resource left out]".to_owned(),
        },
        _ => "[content of an unknown kind left out]".to_owned(),
    }
}
