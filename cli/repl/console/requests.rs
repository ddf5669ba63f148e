//! Consent. A request never takes the keys from a draft, and an answer goes only to the one that is on the screen.

use marina_engine::verb::wording::{Document, Tone};
use serde_json::json;

use super::{Console, Purpose, View};
use crate::link::Answer;
use crate::screen::paint;
use crate::wire::{Label, Question, call};

/// The state of the Requests view.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Asking {
    Closed,
    /// No request is shown. The view stays open when its request ends, so that a late `y` lands in no draft and on
    /// no other request.
    Nothing,
    Fetching(Question),
    Shown(Question),
}

impl Console {
    /// The request that `y` would allow. When this changes, a half-typed answer is thrown away.
    pub(in crate::repl) fn question(&self) -> Option<&Question> {
        if let Asking::Shown(question) = &self.asking { Some(question) } else { None }
    }

    /// The one after that which is open, so that F7 goes round them all.
    pub(super) fn open_request(&mut self, answered: Option<&Question>) {
        let pending = self.state.requests.iter().filter(|request| Some(*request) != answered);
        let later = pending.clone().skip_while(|request| Some(*request) != self.question()).nth(1);
        match later.or(pending.clone().next()).cloned() {
            Some(next) => self.fetch(next),
            None => {
                self.turn_to(self.conversation);
                if answered.is_none() {
                    self.say(Tone::Quiet, "No requests are pending.");
                }
            }
        }
    }

    /// Opens a request that the work here waits for, if the draft is empty and it has not been opened before.
    pub(super) fn offer_request(&mut self, draft: &str) {
        let is_free = draft.is_empty() && self.focus() == View::Coding && !self.is_on_panel;
        if let Some(new) = self.awaited().filter(|own| is_free && !self.opened.contains(&own.id)) {
            self.fetch(new);
        }
    }

    /// A yes or no that was typed before the request was shown is neither an answer nor steering. It opens that.
    pub(super) fn catch_early_answer(&mut self, entry: &str) -> bool {
        let is_answer =
            ["y", "yes", "a", "always", "n", "no"].contains(&entry.trim().to_lowercase().as_str());
        self.awaited().filter(|_| is_answer).map(|question| self.fetch(question)).is_some()
    }

    fn awaited(&self) -> Option<Question> {
        self.state
            .requests
            .iter()
            .filter(|own| own.is_awaited)
            .min_by_key(|own| self.opened.contains(&own.id))
            .cloned()
    }

    fn fetch(&mut self, question: Question) {
        self.opened.retain(|id| self.state.requests.iter().any(|own| own.id == *id));
        self.opened.insert(question.id.clone());
        self.panes[View::Requests as usize].transcript.clear();
        self.send(
            call("code approval show", json!({"id": question.id})),
            Purpose::Details(question.id.clone()),
        );
        self.asking = Asking::Fetching(question);
    }

    pub(super) fn show_request(&mut self, id: &str, details: &Answer) {
        let Asking::Fetching(question) = self.asking.clone() else { return };
        if question.id == id {
            self.asking = if details.is_ok { Asking::Shown(question) } else { Asking::Nothing };
            self.show(View::Requests, &details.display(), None);
        }
    }

    pub(super) fn announce_request(&mut self, mut notice: Document) {
        // Its last line lists the commands that decide it.
        notice.blocks.pop();
        let lines = paint::labelled(&notice.and(Tone::Quiet, "F7 opens it."), Some(Label::Request));
        self.add(self.conversation, lines);
    }

    pub(super) fn drop_ended_request(&mut self) {
        if let Asking::Fetching(question) | Asking::Shown(question) = &self.asking
            && !self.state.requests.contains(question)
        {
            self.asking = Asking::Nothing;
            self.say(
                Tone::Warning,
                "That request is no longer pending. F7 opens the next, and Escape goes back.",
            );
        }
    }

    /// Anything but yes or always denies, and words other than no are the reason.
    pub(super) fn answer(&mut self, entry: &str) {
        let question = match self.asking.clone() {
            Asking::Shown(question) => question,
            Asking::Fetching(_) => return,
            Asking::Nothing | Asking::Closed => return self.turn_to(self.conversation),
        };
        let decision = match entry.trim().to_lowercase().as_str() {
            "y" | "yes" => call("code approve", json!({"id": question.id})),
            "a" | "always" if question.has_rule => {
                call("code approve", json!({"id": question.id, "always": true}))
            }
            "n" | "no" => call("code deny", json!({"id": question.id})),
            _ => call("code deny", json!({"id": question.id, "text": entry})),
        };
        self.send(decision, Purpose::Show(self.conversation));
        self.open_request(Some(&question));
    }
}
