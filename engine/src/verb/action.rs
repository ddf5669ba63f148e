//! Forms whose result is a call, so that no client needs to know what is possible when.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::gate::Gate;
use crate::base::ids::{AttemptId, SessionId};
use crate::session::{Mode, Session};
use crate::verb::call::RawCall;
use crate::verb::row::Verb;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub name: String,
    pub label: String,
    /// What sending the call does.
    pub effect: String,
    /// Of those beside it, the one that is usually wanted.
    #[serde(default)]
    pub is_main: bool,
    /// The call so far. Each of `fields` that has a value is added to it.
    pub call: RawCall,
    /// The call as a line, for a person to read.
    pub command: String,
    pub fields: Vec<FormField>,
    /// The session that the call is addressed to, and the attempt that must still be active there.
    pub session_id: Option<SessionId>,
    pub run_id: Option<AttemptId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FormField {
    pub name: String,
    pub label: String,
    pub kind: FieldKind,
    /// The call's field that this one fills.
    pub field: String,
    /// For a checkbox, the value that it gives when it is ticked.
    pub value: Option<String>,
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    Text,
    /// One line.
    Path,
    Checkbox,
}

impl Action {
    pub fn new(name: &str, label: &str, effect: &str, verb: &str, fields: Value) -> Self {
        let ([name, label, effect], call) =
            ([name, label, effect].map(str::to_owned), RawCall::new(verb, fields));
        Self { name, label, effect, command: call.line(), call, ..Self::default() }
    }

    pub fn stop(session: &SessionId) -> Self {
        let effect = "Ends the active attempt and whatever runs in the session. Changes stay.";
        Self::new("stop", "Stop", effect, "stream stop", json!({"session": session}))
    }

    #[must_use]
    pub fn with(mut self, kind: FieldKind, name: &str, label: &str, field: &str) -> Self {
        let [name, label, field] = [name, label, field].map(str::to_owned);
        let is_required = kind != FieldKind::Checkbox;
        self.fields.push(FormField { name, label, kind, field, value: None, is_required });
        self
    }

    /// Adds a text field that may stay empty.
    #[must_use]
    pub fn with_optional(mut self, label: &str, field: &str) -> Self {
        self = self.with(FieldKind::Text, field, label, field);
        self.fields.last_mut().into_iter().for_each(|added| added.is_required = false);
        self
    }

    #[must_use]
    pub fn main(self) -> Self {
        Self { is_main: true, ..self }
    }

    /// The gate that its verb needs.
    pub fn gate(&self) -> Option<Gate> {
        Verb::exactly(&self.call.verb)?.gate
    }

    /// The call for these values. The error is a required field that has none.
    pub fn filled<'a>(&self, value_of: impl Fn(&FormField) -> &'a str) -> Result<RawCall, &FormField> {
        let mut call = self.call.clone();
        for own in &self.fields {
            match value_of(own).trim() {
                "" if own.is_required => return Err(own),
                "" => {}
                typed => {
                    drop(call.fields.insert(own.field.clone(), own.value.as_deref().unwrap_or(typed).into()))
                }
            }
        }
        Ok(call)
    }

    /// What can be asked for in a session now.
    pub(super) fn of_session(session: &Session) -> Vec<Self> {
        use FieldKind::{Checkbox, Path, Text};
        let (id, new) = (&session.header().id, |name, label, effect, verb| {
            Self::new(name, label, effect, verb, Value::Null)
        });
        let request = if let Some(attempt) = session.active() {
            let effect = "The working coder reads this before its next step.";
            Self {
                run_id: Some(attempt.id().clone()),
                ..new("request", "Review steering", effect, "code do")
            }
        } else {
            let effect = "Gives the coder a task, which must pass the project's checks. It may change files and run commands.";
            let task = Self::new(
                "request",
                "Review request",
                effect,
                "code do",
                json!({"verification": Mode::Checks.to_string()}),
            );
            let mut task = task.with(Checkbox, "verify", "Run the checks in a clean copy", "verification");
            task.fields[0].value = Some(Mode::Candidate.to_string());
            task
        };
        let checks = "Runs the project's checks on a capture of its source.";
        let delivery = "Runs the manifest's checks on its files alone, in a clean directory.";
        let image = "Sends the image to the session's model, and keeps its answer.";
        let mut actions = vec![
            request.with(Text, "request", "Request", "text"),
            new("checks", "Review project checks", checks, "code verify candidate"),
            new("delivery", "Review delivery check", delivery, "code verify delivery")
                .with(Path, "manifest", "Manifest", "path"),
        ];
        if session.native().is_none() {
            let see = new("image", "Inspect image", image, "code see").with(Path, "image", "Image", "source");
            actions.push(see.with_optional("Question", "question"));
        }
        actions.iter_mut().for_each(|action| action.session_id = Some(id.clone()));
        if session.active().is_some() || session.awaited().next().is_some() {
            actions.push(Self::stop(id));
        }
        actions
    }
}
