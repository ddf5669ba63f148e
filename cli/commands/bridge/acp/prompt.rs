//! What a prompt asks for, as a line.

use std::path::Path;

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, ContentBlock, EmbeddedResourceResource, UnstructuredCommandInput,
};
use serde_json::json;
use url::Url;

use super::markdown::fenced;
use crate::repl::shortcuts;
use crate::wire::{Asked, call};

pub(super) fn commands() -> Vec<AvailableCommand> {
    let command = |(name, arguments, help): (&str, &str, &str)| {
        let input = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(arguments));
        AvailableCommand::new(name, help).input((!arguments.is_empty()).then_some(input))
    };
    shortcuts::all().map(command).collect()
}

/// Only what the user typed can be a shortcut. Anything else is a task, whatever verb it starts with.
pub(super) fn read(prompt: &[ContentBlock], root: &Path) -> Result<Asked, String> {
    let (mut text, mut attached) = (String::new(), String::new());
    for block in prompt {
        let mention = match block {
            ContentBlock::Text(typed) => {
                text += &typed.text;
                continue;
            }
            ContentBlock::ResourceLink(link) => place(&link.uri, root),
            ContentBlock::Resource(embedded)
                if let EmbeddedResourceResource::TextResourceContents(file) = &embedded.resource =>
            {
                let name = place(&file.uri, root);
                attached += &format!("\n\n{name}:\n{}", fenced("", &file.text));
                name
            }
            _ => return Err("A prompt may hold only text, links and embedded text.".to_owned()),
        };
        let gap = if text.is_empty() || text.ends_with(char::is_whitespace) { "" } else { " " };
        text += &format!("{gap}{mention} ");
    }
    let text = text.trim().to_owned() + &attached;
    let is_typed = matches!(prompt.first(), Some(ContentBlock::Text(first)) if !first.text.trim().is_empty());
    match shortcuts::expand(&text).filter(|_| is_typed) {
        Some(command) => command.map(Asked::Line),
        None if text.is_empty() => Err("The prompt is empty.".to_owned()),
        None => Ok(call("code do", json!({"text": text}))),
    }
}

/// A file of the project by the path that the coder's tool takes, and anything else by its address.
fn place(uri: &str, root: &Path) -> String {
    let inside = || {
        let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
        let path = url.to_file_path().ok()?;
        let path = path.canonicalize().unwrap_or(path);
        let relative = Some(path.strip_prefix(root).ok()?.to_str()?).filter(|path| !path.is_empty());
        let part = url.fragment().map(|part| format!("#{part}")).unwrap_or_default();
        Some(format!("{}{part}", relative.unwrap_or(".")))
    };
    inside().unwrap_or(uri.to_owned())
}
