//! The verb table as the coder sees it: one tool whose `action` is a verb.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use super::arguments::{Arguments, Form, Param};
use super::{Call, Fault, VERBS, Verb};
use crate::limits;
use crate::refusal::Refusal;
use crate::text::headline;
use crate::transcript::{Tool, ToolCall};

const NAME: &str = "marina_code";

pub fn tool() -> Tool {
    let mut description = String::from("Work in the project. Actions:");
    let mut properties = Map::new();
    properties.insert("action".to_owned(), json!({"type": "string", "enum": actions()}));
    for verb in callable() {
        let _ = write!(description, "\n{}: {}", verb.signature(), verb.help);
        for param in verb.tool_params() {
            let kind = if param.form == Form::Flag { "boolean" } else { "string" };
            properties.insert(param.field.to_owned(), json!({"type": kind}));
        }
    }
    let schema = json!({"type": "object", "properties": properties, "required": ["action"]});
    Tool { name: NAME.to_owned(), description, schema }
}

/// Fields that the action does not use are ignored, since some models fill in every one.
pub fn parse_tool_call(call: &ToolCall) -> Result<Call, Refusal> {
    let refuse = |problem: String| Refusal::ToolCall(format!("{problem} Nothing was done."));
    if call.name != NAME {
        return Err(refuse(format!("There is no tool `{}`; call {NAME}.", headline(&call.name, 40))));
    }
    if call.arguments.len() > limits::COMMAND_BYTES {
        return Err(refuse(format!("The arguments are over {} MiB.", limits::COMMAND_BYTES >> 20)));
    }
    let fields: Map<String, Value> = serde_json::from_str(&call.arguments)
        .map_err(|error| refuse(format!("The arguments are not a JSON object ({error}).")))?;
    let action = fields.get("action").and_then(Value::as_str).unwrap_or_default();
    let verb = Verb::named(action)
        .filter(|verb| verb.tool)
        .ok_or_else(|| refuse(format!("`action` must be one of: {}.", actions().join(", "))))?;
    verb.call(arguments(verb, &fields), || verb.signature())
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
            (Form::Range, Some(Value::Number(line))) => line.to_string(),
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
