//! A verb with its fields: the one form in which every command travels, is held and is shown.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::fields::within;
use crate::base::aggregate::Timestamp;
use crate::base::limits;
use crate::base::refusal::{AttemptFault, CommandFault, Refusal};
use crate::base::text::{headline, names};
use crate::session::{Attempt, Pace};
use crate::verb::fields::{Fault, Fields, Form, Given};
use crate::verb::row::{Reach, Verb};
use crate::verb::{ModelVerb, Request, ShellVerb};

#[derive(Clone, Debug)]
pub struct Call {
    pub verb: &'static Verb,
    pub request: Request,
    fields: Arc<Fields>,
    /// The line that a person or an agent typed, with the verb under its own name.
    typed: Option<Arc<str>>,
}

/// A call in JSON, as a `call` frame carries it and as a held command is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RawCall {
    /// A verb's whole name, such as `code read` or `tell`.
    pub verb: String,
    #[serde(default, deserialize_with = "none_if_null")]
    #[schemars(with = "Fields")]
    pub fields: Fields,
}

impl RawCall {
    /// `fields` is a JSON object, or null for none.
    pub fn new(verb: &str, fields: Value) -> Self {
        let fields = if let Value::Object(fields) = fields { fields } else { Fields::new() };
        Self { verb: verb.to_owned(), fields }
    }

    pub fn read(&self) -> Result<Call, Refusal> {
        let refuse = |problem| CommandFault::ToolCall(format!("{problem} Nothing was done.")).into();
        let Some(verb) = Verb::exactly(&self.verb) else {
            return Err(refuse(format!("There is no verb `{}`.", headline(&self.verb, 40))));
        };
        require_size(json!(self.fields).to_string().len())?;
        if let Some(name) =
            self.fields.keys().find(|name| verb.params.iter().all(|param| param.field != **name))
        {
            let known = names(verb.fields().map(|param| &param.field));
            let known = if known.is_empty() { "none" } else { &known };
            return Err(refuse(format!("There is no field `{}`. It takes: {known}.", headline(name, 40))));
        }
        verb.call(&self.fields, None).map_err(|fault| fault.refusal(refuse))
    }

    /// The call as a person would type it, to be shown and never parsed.
    pub fn line(&self) -> String {
        let Some(verb) = Verb::exactly(&self.verb) else { return self.verb.clone() };
        let has_options = verb.params.iter().any(|param| param.key().is_some() || param.is_dashed());
        let (mut options, mut placed) = (String::new(), String::new());
        for param in &verb.params {
            let Some(text) = Given(&self.fields).text(&param.field) else { continue };
            let is_plain =
                !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || "\"'".contains(c));
            let word = if is_plain { text.clone() } else { self.fields[&param.field].to_string() };
            match param.form {
                // An approver may see only a line's start, and `checks` is what decides its gate.
                Form::Unspelt => options.insert_str(0, &format!(" {}:{word}", param.field)),
                Form::Option | Form::Keyed(_) => {
                    options += &format!(" {}:{word}", param.key().unwrap_or_default())
                }
                Form::Word | Form::Words | Form::Line | Form::Range => placed += &format!(" {word}"),
                Form::Dashed => placed += &format!(" --{} {word}", param.field),
                Form::Switch => placed += &format!(" --{}", param.field),
                Form::Flag => placed += &format!(" {}", param.label),
                Form::Text if has_options => placed += &format!(" -- {text}"),
                Form::Text => placed += &format!(" {text}"),
                Form::Body => placed += &format!("\n{text}"),
            }
        }
        format!("{}{options}{placed}", self.verb)
    }
}

impl Verb {
    /// Reads the fields that this verb has, and ignores any others.
    pub(super) fn call(&'static self, given: &Fields, typed: Option<String>) -> Result<Call, Fault> {
        let mut fields = Fields::new();
        for param in &self.params {
            let value = match given.get(&param.field) {
                None | Some(Value::Null | Value::Bool(false)) => continue,
                Some(Value::Number(number)) if number.is_u64() => number.to_string().into(),
                Some(Value::String(text)) if let Some(limit) = param.limit_bytes => {
                    within(limit, text.trim())?.into()
                }
                Some(value) => value.clone(),
            };
            if value != "" || param.may_be_empty {
                fields.insert(param.field.clone(), value);
            }
        }
        let request = (self.read)(&Given(&fields))?;
        Ok(Call { verb: self, request, fields: Arc::new(fields), typed: typed.map(Arc::from) })
    }
}

impl Fault {
    /// `malformed` words the problem of fields that have the wrong form.
    pub(super) fn refusal(self, malformed: impl FnOnce(String) -> Refusal) -> Refusal {
        match self {
            Self::Form(problem) => malformed(problem),
            Self::Refused(refusal) => refusal,
        }
    }

    pub(super) fn with_usage(self, usage: String) -> Refusal {
        self.refusal(|problem| CommandFault::Usage { problem, usage }.into())
    }
}

impl Call {
    pub fn raw(&self) -> RawCall {
        RawCall { verb: self.verb.command(), fields: (*self.fields).clone() }
    }

    /// This call with one field set.
    pub fn with(&self, field: &str, value: impl ToString) -> Result<Self, Refusal> {
        let mut raw = self.raw();
        raw.fields.insert(field.to_owned(), value.to_string().into());
        raw.read()
    }

    /// The whole call for a person to read: as it was typed, or else as it would be.
    pub fn line(&self) -> String {
        self.typed.as_deref().map_or_else(|| self.raw().line(), str::to_owned)
    }

    /// The call as one of an agent's steps: its line if it sent one, and otherwise its topic.
    pub fn step(&self) -> String {
        self.typed.as_ref().map_or_else(|| self.topic(), |typed| typed.trim_start_matches("code ").to_owned())
    }

    /// The verb's name, with the fields that say what a tool call is about.
    pub fn topic(&self) -> String {
        let topic =
            self.verb.tool.unwrap_or_default().iter().filter_map(|field| Given(&self.fields).text(field));
        [self.verb.name.to_owned()].into_iter().chain(topic).collect::<Vec<_>>().join(" ")
    }

    /// Whether it can run beside other such calls, since none changes what another finds.
    pub fn only_reads(&self) -> bool {
        let is_inquiry = matches!(
            self.request,
            Request::Model(ModelVerb::Delegate { .. } | ModelVerb::See { .. })
                | Request::Shell(ShellVerb::Fetch { .. })
        );
        is_inquiry || self.verb.reach == Reach::Reads && self.verb.tool.is_some()
    }

    /// Refuses all that a helper's tools do not offer.
    pub fn for_helper(self) -> Result<Self, Refusal> {
        match self.request {
            Request::File(_)
            | Request::Model(ModelVerb::See { .. })
            | Request::Shell(ShellVerb::Shell { .. }) => Ok(self),
            _ => Err(CommandFault::ToolCall(format!(
                "A helper only reads, so it has no `{}`.",
                self.verb.name
            ))
            .into()),
        }
    }

    /// Refuses what the assignee of `attempt`, or its crew, may not do at this time.
    pub fn require_fit_for(&self, attempt: &Attempt, now: Timestamp) -> Result<(), Refusal> {
        let is_report = matches!(&self.request, Request::Attempt(verb) if verb.is_report());
        // The shell then runs read-only.
        let acts = self.verb.reach == Reach::Acts && !matches!(self.request, Request::Shell(_));
        if attempt.pace(now) == Pace::Reserve && !is_report {
            Err(AttemptFault::TimeIsUp.into())
        } else if attempt.assignment.contract.is_plan && acts {
            Err(AttemptFault::OnlyPlanning(self.verb.name.to_owned()).into())
        } else {
            Ok(())
        }
    }
}

/// Refuses a command of this many bytes if that is over the limit.
pub(super) fn require_size(bytes: usize) -> Result<(), Refusal> {
    if bytes > limits::COMMAND_BYTES {
        let limit = format!("{} MiB", limits::COMMAND_BYTES >> 20);
        return Err(Refusal::TooLong { what: "The command", limit });
    }
    Ok(())
}

fn none_if_null<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Fields, D::Error> {
    Option::deserialize(json).map(Option::unwrap_or_default)
}
