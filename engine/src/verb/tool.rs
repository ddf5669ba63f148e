//! The verb table as the coder sees it: one tool whose `action` is a verb, one for images and one for MCP.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use super::arguments::{Arguments, Form, Param};
use super::{Call, Family, Fault, Line, VERBS, Verb, mcp};
use crate::agents::transcript::{Tool, ToolCall};
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::headline;
use crate::world::dialect::Dialect;

const NAME: &str = "marina_code";
const SEE: &str = "marina_see";

/// The action that takes a whole line.
const WORLD: &str = "world";

/// What an agent is told that it can do. Its gates, and not this, decide what it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toolkit {
    /// For a coder who works alone.
    Code,
    CodeAndWorld,
    /// For an agent with no session.
    World,
}

pub fn tools(toolkit: Toolkit, mcp_servers: &[String]) -> Vec<Tool> {
    let see = Tool {
        name: SEE.to_owned(),
        description: "Ask a question about a PNG, JPEG, GIF or WebP file in the project.".to_owned(),
        schema: json!({"type": "object", "properties": {"source": {"type": "string"}, "question": {"type": "string"}}, "required": ["source"]}),
    };
    let mut tools = vec![code_tool(toolkit)];
    if toolkit != Toolkit::World {
        tools.push(see);
        tools.extend((!mcp_servers.is_empty()).then(|| mcp::tool(mcp_servers)));
    }
    tools
}

fn code_tool(toolkit: Toolkit) -> Tool {
    let mut description = String::from("Work in the project. Actions:");
    let mut properties = Map::new();
    let mut actions = Vec::new();
    for verb in callable().filter(|_| toolkit != Toolkit::World) {
        actions.push(verb.name);
        let _ = write!(description, "\n{}: {}", verb.signature(), verb.help);
        for param in verb.tool_params() {
            properties.insert(param.field.to_owned(), json!({"type": param.json_type()}));
        }
    }
    if toolkit != Toolkit::Code {
        let is_listed = |verb: &&Verb| match verb.family {
            Family::Code => {
                toolkit == Toolkit::CodeAndWorld && verb.for_agents && !verb.tool && verb.name != "see"
            }
            Family::World => verb.for_agents && verb.gate.is_none(),
        };
        let usages: Vec<String> = VERBS.iter().filter(is_listed).map(Verb::usage).collect();
        let _ = write!(description, "\n{WORLD}(command): Send one of these lines:\n{}", usages.join("\n"));
        properties.insert("command".to_owned(), json!({"type": "string"}));
        actions.push(WORLD);
    }
    properties.insert("action".to_owned(), json!({"type": "string", "enum": actions}));
    let schema = json!({"type": "object", "properties": properties, "required": ["action"]});
    Tool { name: NAME.to_owned(), description, schema }
}

/// Fields that the action does not use are ignored, since some models fill in every one.
pub fn parse_tool_call(call: &ToolCall) -> Result<Call, Refusal> {
    let refuse = |problem: String| Refusal::ToolCall(format!("{problem} Nothing was done."));
    if ![NAME, SEE, mcp::TOOL].contains(&call.name.as_str()) {
        return Err(refuse(format!("There is no tool `{}`; call {NAME}.", headline(&call.name, 40))));
    }
    if call.arguments.len() > limits::COMMAND_BYTES {
        return Err(refuse(format!("The arguments are over {} MiB.", limits::COMMAND_BYTES >> 20)));
    }
    let mut fields: Map<String, Value> = serde_json::from_str(&call.arguments)
        .map_err(|error| refuse(format!("The arguments are not a JSON object ({error}).")))?;
    if call.name == mcp::TOOL {
        let verb =
            mcp::verb_of(&mut fields).ok_or_else(|| refuse("`action` must be tools or call.".to_owned()))?;
        return verb.call(arguments(verb, &fields), &call.arguments, || verb.signature());
    }
    let action = if call.name == SEE {
        "see"
    } else {
        fields.get("action").and_then(Value::as_str).unwrap_or_default()
    };
    if action == WORLD {
        let line = fields
            .get("command")
            .and_then(Value::as_str)
            .ok_or_else(|| refuse("`command` is missing.".to_owned()))?;
        return agents_line(line);
    }
    let verb = match Verb::named(action) {
        Some(verb) if verb.tool || call.name == SEE => verb,
        Some(verb) if verb.for_agents && verb.name != "see" => {
            return Err(refuse(format!("Send that as action {WORLD}, with the command `{}`.", verb.usage())));
        }
        _ => return Err(refuse(format!("`action` must be one of: {}.", actions().join(", ")))),
    };
    verb.call(arguments(verb, &fields), &call.arguments, || verb.signature())
}

/// A whole line from an agent that Marina runs.
pub fn agents_line(line: &str) -> Result<Call, Refusal> {
    let call = Line::call(line, &Dialect::default())?;
    if call.verb.for_agents {
        Ok(call)
    } else {
        Err(Refusal::ToolCall(format!("`{}` is not for agents. Nothing was done.", call.verb.command())))
    }
}

/// The call that an answer in plain words stands for.
pub fn summary_call(text: &str) -> Result<Call, Refusal> {
    let arguments = json!({"action": "summary", "text": text}).to_string();
    parse_tool_call(&ToolCall { id: String::new(), name: NAME.to_owned(), arguments })
}

fn arguments(verb: &Verb, fields: &Map<String, Value>) -> Result<Arguments, Fault> {
    let mut arguments = Arguments::default();
    for param in verb.tool_params() {
        let may_be_empty = matches!(param.field, "content" | "newText");
        let value = match (param.form, fields.get(param.field)) {
            (_, None | Some(Value::Null)) => continue,
            (Form::Flag, Some(value)) if value == true || value == "true" => param.label.to_owned(),
            (Form::Flag, _) => continue,
            (_, Some(Value::String(text))) if text.is_empty() && !may_be_empty => continue,
            (_, Some(Value::String(text))) => text.clone(),
            (Form::Range | Form::Option("lines"), Some(Value::Number(line))) => line.to_string(),
            _ => return Err(Fault::Form(format!("`{}` must be a string.", param.field))),
        };
        arguments.0.insert(param.field, value);
    }
    arguments.require(verb.params, |param| param.field)
}

fn callable() -> impl Iterator<Item = &'static Verb> {
    VERBS.iter().filter(|verb| verb.tool)
}

fn actions() -> Vec<&'static str> {
    callable().map(|verb| verb.name).collect()
}

impl Verb {
    /// An optional body is only a way to type fields that a tool call gives directly.
    fn tool_params(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| param.required || param.form != Form::Body)
    }

    /// Such as `read(path, lines?=first-last)`.
    fn signature(&self) -> String {
        let has_block = self.tool_params().count() < self.params.len();
        let field = |param: &Param| match param.form {
            Form::Range | Form::Field => format!("{}?={}", param.field, param.label),
            Form::Option(_) if param.label.contains('|') => format!("{}?={}", param.field, param.label),
            Form::Word if has_block => param.field.to_owned(),
            _ if param.required => param.field.to_owned(),
            _ => format!("{}?", param.field),
        };
        format!("{}({})", self.name, self.tool_params().map(field).collect::<Vec<_>>().join(", "))
    }
}
