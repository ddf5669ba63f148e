//! Pending approvals as the editor's permission requests. Only the choice to allow approves.

use std::collections::{HashMap, HashSet};

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SessionUpdate, ToolCall, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use futures_util::StreamExt;
use futures_util::future::{AbortHandle, Abortable, LocalBoxFuture, abortable};
use futures_util::stream::FuturesUnordered;
use marina_engine::base::text::sanitize;
use marina_engine::verb::wording::{Document, Tone};
use serde_json::json;

use super::markdown;
use super::view::{self, View};
use crate::link::{Answer, Link, replies};
use crate::wire::{Question, RequestId, call};

const ALLOW: &str = "allow";
const ALWAYS: &str = "always";
const DENY: &str = "deny";

#[derive(Default)]
pub(super) struct Permissions {
    /// The pending requests that have been taken up, so that none is asked about twice.
    known: HashSet<String>,
    sent: HashMap<RequestId, Sent>,
    /// The requests that the editor is showing.
    shown: HashMap<String, AbortHandle>,
    choices: FuturesUnordered<Abortable<LocalBoxFuture<'static, Choice>>>,
}

pub(super) struct Choice {
    request: String,
    is_allowed: bool,
    is_for_always: bool,
}

/// What a command was sent for.
enum Sent {
    Details(Question),
    Decision(Choice),
}

impl Permissions {
    /// Takes up new requests, and takes back from the editor those that ended elsewhere.
    pub(super) fn follow(&mut self, link: &mut Link, view: &View) {
        let pending = link.state().requests.clone();
        let is_pending = |id: &String| pending.iter().any(|question| question.id == *id);
        self.known.retain(is_pending);
        for (id, asking) in self.shown.extract_if(|id, _| !is_pending(id)) {
            asking.abort();
            conclude(view, id, false, "It was withdrawn, or decided elsewhere.");
        }
        for question in pending {
            if self.known.insert(question.id.clone()) {
                let shown = link.send(call("code approval show", json!({"id": question.id})));
                self.sent.insert(shown, Sent::Details(question));
            }
        }
    }

    /// Does nothing with the answer to a command that it did not send.
    pub(super) fn answered(&mut self, id: &RequestId, answer: &Answer, view: &mut View) {
        match self.sent.remove(id) {
            Some(Sent::Details(question)) if answer.is_ok && self.known.contains(&question.id) => {
                let session = answer.read::<replies::ShownApproval>().and_then(|shown| shown.request.session);
                if session.as_deref() == Some(&*view.session.0) {
                    self.ask(question, answer, view);
                } else {
                    // Cancelling a turn denies what it shows, and must not reach other sessions' work.
                    let Question { id, by, headline, .. } = question;
                    let text = format!(
                        "{by} wants approval outside this session: {headline}\nRead it: /world code approval show {id}"
                    );
                    view.say(&Document::of(Tone::Warning, text));
                }
            }
            Some(Sent::Decision(choice)) => {
                conclude(view, choice.request, choice.is_allowed && answer.is_ok, answer.text());
            }
            _ => {}
        }
    }

    /// Waits for the editor's next choice. It is safe to drop this future.
    pub(super) async fn next_choice(&mut self) -> Choice {
        loop {
            match self.choices.next().await {
                Some(Ok(choice)) => return choice,
                Some(Err(_aborted)) => {}
                None => std::future::pending().await,
            }
        }
    }

    pub(super) fn decide(&mut self, choice: Choice, link: &mut Link) {
        if let Some(asking) = self.shown.remove(&choice.request) {
            asking.abort();
            let verb = if choice.is_allowed { "code approve" } else { "code deny" };
            let id = &choice.request;
            let fields =
                if choice.is_for_always { json!({"id": id, "always": true}) } else { json!({"id": id}) };
            self.sent.insert(link.send(call(verb, fields)), Sent::Decision(choice));
        }
    }

    pub(super) fn deny_all(&mut self, link: &mut Link) {
        for request in self.shown.keys().cloned().collect::<Vec<_>>() {
            self.decide(Choice { request, is_allowed: false, is_for_always: false }, link);
        }
    }

    fn ask(&mut self, question: Question, details: &Answer, view: &View) {
        let (request, title) = (question.id, sanitize(&question.headline).to_string());
        let content = vec![markdown::of(&details.display().document()).into()];
        let call = ToolCall::new(request.clone(), title).kind(ToolKind::Execute).content(content);
        view.send(SessionUpdate::ToolCall(call.clone()));
        let mut options = vec![
            PermissionOption::new(ALLOW, "Allow once", PermissionOptionKind::AllowOnce),
            PermissionOption::new(DENY, "Deny", PermissionOptionKind::RejectOnce),
        ];
        if question.has_rule {
            options.insert(
                1,
                PermissionOption::new(
                    ALWAYS,
                    "Always allow in this project",
                    PermissionOptionKind::AllowAlways,
                ),
            );
        }
        let asking = RequestPermissionRequest::new(view.session.clone(), call.into(), options);
        let asked = view.editor.send_request(asking);
        let id = request.clone();
        let choice: LocalBoxFuture<'static, Choice> = Box::pin(async move {
            let outcome = asked.block_task().await.map(|response| response.outcome);
            let is = |option| matches!(&outcome, Ok(RequestPermissionOutcome::Selected(chosen)) if &*chosen.option_id.0 == option);
            Choice { request, is_allowed: is(ALLOW) || is(ALWAYS), is_for_always: is(ALWAYS) }
        });
        let (choice, asking) = abortable(choice);
        self.choices.push(choice);
        self.shown.insert(id, asking);
    }
}

fn conclude(view: &View, request: String, is_allowed: bool, why: &str) {
    let content = vec![markdown::of(&Document::of(Tone::Plain, why)).into()];
    let fields = ToolCallUpdateFields::new().status(view::status(is_allowed)).content(content);
    view.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(request, fields)));
}
