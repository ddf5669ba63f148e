//! A verb as a form that a program can show, and then join into a line.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::{Form, Param};
use super::row::Verb;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Fillable {
    pub label: String,
    pub fields: Vec<FormField>,
    /// The parts that may be left out.
    pub groups: Vec<FormGroup>,
    /// Joined with spaces, they make the command.
    pub parts: Vec<FormPart>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FormField {
    id: String,
    label: String,
    /// `text` or `choice`.
    kind: String,
    multiline: bool,
    /// Whether the value may hold a line break.
    allow_newlines: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    choices: Option<Vec<String>>,
    /// What the value must start with: an option's key, or the line break before a body.
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct FormGroup {
    id: String,
    label: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FormPart {
    Literal { literal: String },
    Field { field: String },
    Group { group: String, children: Vec<FormPart> },
}

impl Fillable {
    pub fn of(verb: &Verb) -> Self {
        let literal = |word: &str| FormPart::Literal { literal: word.to_owned() };
        let (label, parts) = (verb.command(), verb.command().split(' ').map(literal).collect());
        let mut form = Self { label, fields: Vec::new(), groups: Vec::new(), parts };
        let has_options = verb.fields().any(|param| param.key().is_some() || param.is_dashed());
        for param in verb.fields().filter(|param| param.form != Form::Unspelt) {
            let (id, flag) = (param.field.clone(), format!("--{}", param.field));
            let value = || FormPart::Field { field: id.clone() };
            let children = match param.form {
                Form::Switch => vec![literal(&flag)],
                Form::Flag => vec![literal(param.label)],
                Form::Dashed => vec![literal(&flag), value()],
                Form::Text if has_options => vec![literal("--"), value()],
                _ => vec![value()],
            };
            form.fields
                .extend((![Form::Switch, Form::Flag].contains(&param.form)).then(|| FormField::of(param)));
            if param.required && ![Form::Switch, Form::Flag].contains(&param.form) {
                form.parts.extend(children);
            } else {
                form.groups.push(FormGroup { id: id.clone(), label: param.syntax().trim().to_owned() });
                form.parts.push(FormPart::Group { group: id, children });
            }
        }
        form
    }
}

impl FormField {
    fn of(param: &Param) -> Self {
        let start =
            param.key().map(|key| format!("{key}:")).or((param.form == Form::Body).then(|| "\n".to_owned()));
        let is_choice = param.label.contains('|')
            && param.label.chars().all(|c| c.is_ascii_lowercase() || "|-".contains(c));
        let choice = |word| format!("{}{word}", start.as_deref().unwrap_or_default());
        let multiline = [Form::Text, Form::Body].contains(&param.form);
        Self {
            id: param.field.clone(),
            label: param.label.to_owned(),
            kind: if is_choice { "choice" } else { "text" }.to_owned(),
            multiline,
            allow_newlines: multiline,
            choices: is_choice.then(|| param.label.split('|').map(choice).collect()),
            default: start.filter(|_| !is_choice),
        }
    }
}
