//! One open desk: what the world last said of it, its drafts, and the action that is under review.

use std::collections::BTreeMap;

use marina_engine::base::text::{headline, names};
use marina_engine::verb::wording::{Document, Tone};
use marina_engine::verb::{Action, FieldKind, FormField, RawCall};

use crate::link::{Answer, replies};
use crate::wire::{CodingTarget, Id};

const CHECKED: &str = "on";

#[derive(Default)]
pub(in crate::repl) struct Panel {
    /// The call that fetches the desk.
    pub(super) source: RawCall,
    pub(in crate::repl) title: String,
    pub(in crate::repl) session: Option<String>,
    pub(in crate::repl) contents: Document,
    pub(in crate::repl) actions: Vec<Action>,
    /// By the name of their field, so they outlast any change of the actions.
    pub(in crate::repl) drafts: BTreeMap<String, String>,
    pub(in crate::repl) review: Option<Review>,
    /// How its last action went, or why it could not be reviewed.
    pub(in crate::repl) outcome: Document,
    /// In the fullscreen form. It is a name, so that a change of the actions moves it to no other.
    pub(in crate::repl) cursor: Option<Place>,
    pub(super) is_refreshing: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::repl) enum Place {
    Field(String),
    Button(String),
}

/// An action as it was shown. Neither a later draft nor a later update changes what is sent.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::repl) struct Review {
    pub(super) call: RawCall,
    pub(super) target: Option<CodingTarget>,
    effect: String,
    /// The drafts that went into it.
    values: BTreeMap<String, String>,
    pub(in crate::repl) is_on_confirm: bool,
}

impl Panel {
    pub(super) fn of(source: RawCall, answer: &Answer) -> Self {
        let (title, session, actions) = match answer.read() {
            Some(replies::OpenDesk { desk }) => (desk.session.title, Some(desk.session.id), desk.actions),
            None => (
                source.fields.values().filter_map(|value| value.as_str()).collect::<Vec<_>>().join(" "),
                None,
                Vec::new(),
            ),
        };
        Self { title, session, contents: answer.display().document(), actions, source, ..Self::default() }
    }

    pub(super) fn update(&mut self, answer: &Answer) {
        self.take_contents(Self::of(self.source.clone(), answer));
        self.is_refreshing = false;
    }

    pub(super) fn take_contents(&mut self, Self { title, session, contents, actions, .. }: Self) {
        (self.title, self.session, self.contents, self.actions) = (title, session, contents, actions);
    }

    /// A draft goes only once it has arrived, and only if it has not been changed since its review.
    pub(super) fn conclude(&mut self, review: &Review, answer: &Answer) {
        self.drafts.retain(|name, draft| !answer.is_ok || review.values.get(name) != Some(draft));
        self.outcome = answer.display().document();
    }

    pub(in crate::repl) fn draft(&self, field: &FormField) -> &str {
        self.drafts.get(&field.name).map_or("", String::as_str)
    }

    pub(super) fn has_draft(&self) -> bool {
        self.drafts.values().any(|draft| !draft.is_empty())
    }

    pub(in crate::repl) fn toggle(&mut self, name: &str) {
        if self.drafts.remove(name).is_none() {
            self.drafts.insert(name.to_owned(), CHECKED.to_owned());
        }
    }

    pub(super) fn set(&mut self, name: &str, value: &str) -> Result<String, String> {
        let fields = || self.actions.iter().flat_map(|action| &action.fields);
        let known = or_none(fields().map(|field| &field.name));
        let unknown = || format!("This view has no field `{}`. It has: {known}.", headline(name, 40));
        let field = fields().find(|field| field.name == name).ok_or_else(unknown)?;
        let value = match (field.kind, value.to_lowercase().as_str()) {
            (FieldKind::Checkbox, CHECKED | "yes" | "true") => CHECKED,
            (FieldKind::Checkbox, "off" | "no" | "false" | "") => "",
            (FieldKind::Checkbox, _) => return Err(format!("{name} is on or off.")),
            (FieldKind::Path, _) => value.trim_matches('"'),
            (FieldKind::Text, _) => value,
        };
        self.drafts.insert(name.to_owned(), value.to_owned());
        self.drafts.retain(|_, draft| !draft.is_empty());
        Ok(format!("{} {name}. Nothing is sent.", if value.is_empty() { "Cleared" } else { "Drafted" }))
    }

    pub(in crate::repl) fn review_action(&mut self, name: &str) -> Result<&Review, String> {
        self.review = None;
        let known = or_none(self.actions.iter().map(|action| &action.name));
        let action = self.actions.iter().find(|action| action.name == name);
        let action = action
            .ok_or_else(|| format!("This view has no action `{}`. It has: {known}.", headline(name, 40)))?;
        let call = action
            .filled(|field| self.draft(field))
            .map_err(|field| format!("Fill in `{}` first.", field.name))?;
        let target = action.session_id.as_ref().map(|session| CodingTarget {
            session_id: Id(session.0.clone()),
            run_id: action.run_id.as_ref().map(|attempt| Id(attempt.0.clone())),
        });
        let values =
            action.fields.iter().map(|field| (field.name.clone(), self.draft(field).to_owned())).collect();
        let effect = action.effect.clone();
        Ok(self.review.insert(Review { call, target, effect, values, is_on_confirm: false }))
    }

    /// The panel with its form, for where there is no cursor to move in one.
    pub(super) fn document(&self) -> Document {
        let field = |field: &FormField| {
            let value = match (field.kind, self.draft(field)) {
                (FieldKind::Checkbox, "") => "off".to_owned(),
                (_, "") => "…".to_owned(),
                (_, draft) => headline(draft, 60),
            };
            format!("\n      {} = {value}  ({})", field.name, field.label)
        };
        let action = |action: &Action| {
            let fields: String = action.fields.iter().map(field).collect();
            format!("  {:<9} {}{fields}\n", action.name, action.label)
        };
        if self.actions.is_empty() {
            return self.contents.clone();
        }
        self.contents
            .clone()
            .and(Tone::Heading, "Actions")
            .and(Tone::Plain, self.actions.iter().map(action).collect::<String>())
            .and(Tone::Quiet, "/panel field <name> <value>, then /panel act <action>, then /panel confirm")
    }
}

impl Review {
    pub(in crate::repl) fn document(&self) -> Document {
        let place = self.target.as_ref().map(|CodingTarget { session_id, run_id }| {
            let attempt = run_id.as_ref().map(|id| format!(", while {} is active", id.0)).unwrap_or_default();
            format!("To the session {}{attempt}", session_id.0)
        });
        Document::of(Tone::Warning, format!("Review: {}", self.effect))
            .and(Tone::Plain, place.unwrap_or_default())
            .and(Tone::Heading, self.call.line())
    }
}

fn or_none<'a>(known: impl Iterator<Item = &'a String>) -> String {
    Some(names(known)).filter(|known| !known.is_empty()).unwrap_or("none".to_owned())
}
