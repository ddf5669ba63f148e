//! Asking for approval, deciding on it, and choosing what needs it.

use crate::base::ids::{ApprovalId, AttemptId, Name, SessionId};
use crate::base::limits;
use crate::base::text::{headline, names};
use crate::verb::action::Action;
use crate::verb::fields::{choice, flag, from_text, message, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, diffs, plain, replies, view, warning};
use crate::world::approval::{Approval, ExecMode, State, Topic};

verbs! { ApprovalVerb;
    /// List the pending requests that you made or can decide
    List -> Requests = code("approvals", OPEN, Reads).immediate().anywhere();
    /// Show a request in full
    Show { id: String = word("id") } -> Request = code("approval show", OPEN, Reads).immediate().anywhere();
    /// Ask for a decision, on the record
    Request { topic: Topic = word("shell|network|secret|commit|spawn|other"), text: String = message("text") } -> Decided
        = code("approval request", OPEN, Records).for_agents();
    /// Let a held command run once; `session` lets that same command run freely there, and `always` its prefix in this folder
    Approve { id: String = word("id"), scope: bool = flag("session"), always: bool = flag("always") } -> Decided
        = code("approve", OPEN, Records).aliases(&["exec-approve"]).immediate().anywhere();
    /// Turn a request down
    Deny { id: String = word("id"), text: Option<String> = message("reason") } -> Decided
        = code("deny", OPEN, Records).aliases(&["exec-deny"]).immediate().anywhere();
    /// Show or choose what happens to commands outside the allowlist, until Marina restarts
    ExecMode { mode: Option<ExecMode> = word("off|fenced|ask|auto") } -> ExecMode = code("exec-mode", OPEN, Records).immediate();
}

replies! { ApprovalReply;
    /// Any verb can answer so: the command did not run, and waits for approval.
    Held { request: RequestView },
    Requests { requests: Vec<RequestView> },
    /// `patch` is the diff that the command would apply.
    Request { request: RequestView, text: String, patch: Option<String>, actions: Vec<Action> },
    Decided { request: RequestView },
    ExecMode { mode: ExecMode },
}

from_text! { text:
    Topic, ExecMode => choice(text);
}

view! {
    RequestView(Approval { id, asked, ask, state, decided_by, offered } => &Approval) {
        id: ApprovalId = id.clone(),
        by: Name = asked.by.clone(),
        status: String = state.to_string(),
        headline: String = ask.headline.clone(),
        gates: Vec<String> = ask.gates.iter().map(ToString::to_string).collect(),
        workspace: Option<String> = ask.place.as_ref().map(|place| place.root.clone()),
        attempt: Option<AttemptId> = ask.place.as_ref().and_then(|place| place.attempt.clone()),
        session: Option<SessionId> = ask.place.as_ref().map(|place| place.session.clone()),
        decided_by: Option<Name> = decided_by.clone(),
        /// The rules that an approval for always would add.
        always: Vec<String> = offered.iter().map(ToString::to_string).collect(),
        /// Why the request was denied.
        reason: Option<String> = if let State::Denied { reason } = state { Some(reason.clone()) } else { None },
        /// Whether the command was ok, once it has run.
        is_ok: Option<bool> = if let State::Ran { is_ok } = state { Some(*is_ok) } else { None },
    }
}

impl Answer for ApprovalReply {
    fn is_ok(&self) -> bool {
        match self {
            Self::Held { .. } => false,
            Self::Decided { request } => request.is_ok != Some(false),
            Self::Requests { .. } | Self::Request { .. } | Self::ExecMode { .. } => true,
        }
    }

    fn text(&self) -> Document {
        match self {
            Self::Held { request: RequestView { id, gates, .. } } => {
                warning(format!("Held as {id}: it needs {}.", names(gates))).and(
                    Tone::Quiet,
                    format!("It runs once when a person who holds that sends `code approve {id}`."),
                )
            }
            Self::Request { request, text, patch, .. } => {
                let place = request.workspace.as_ref().map(|root| format!(", in {root}")).unwrap_or_default();
                let RequestView { id, by, headline, .. } = request;
                let asked = match headline.strip_prefix(crate::world::approval::OUTSIDE) {
                    _ if request.status != State::Pending.to_string() => request_row(request),
                    Some(line) => format!(
                        "{by} asks to run this outside the fence, with your files and network:\n  {line}"
                    ),
                    None => format!("{by} asks to do this:\n  {headline}"),
                };
                Document::of(Tone::Heading, asked)
                    .and(Tone::Quiet, format!("{id} needs {}{place}", names(&request.gates)))
                    .and(Tone::Plain, if *text == request.headline { "" } else { text })
                    .maybe(Tone::Heading, patch.as_deref().map(diffs::totals_of_stored))
                    .maybe(Tone::Diff, patch.clone())
                    .maybe(
                        Tone::Quiet,
                        (!request.always.is_empty())
                            .then(|| format!("With `always`: {}", names(&request.always))),
                    )
            }
            Self::Requests { requests } => {
                Document::rows(requests.iter().map(request_row), "No requests are pending.")
            }
            Self::Decided { request } => plain(request_row(request)),
            Self::ExecMode { mode } => plain(format!(
                "Exec mode {mode}: {}",
                match mode {
                    ExecMode::Off => "only the allowlist runs.",
                    ExecMode::Fenced =>
                        "any command runs inside the fence, and is asked about where that is not whole.",
                    ExecMode::Ask => "other commands wait for approval.",
                    ExecMode::Auto => "any command runs inside the fence, even where that is not whole.",
                }
            )),
        }
    }
}

/// Such as "approval_1  ran, not ok (decided by ada)  bo: code test".
pub fn request_row(request: &RequestView) -> String {
    let result = match (request.is_ok, &request.reason) {
        (Some(false), _) => ", not ok".to_owned(),
        (_, Some(reason)) if !reason.is_empty() => format!(": {}", headline(reason, limits::TITLE_CHARS)),
        _ => String::new(),
    };
    let judge = request.decided_by.as_ref().map(|name| format!(" (decided by {name})")).unwrap_or_default();
    format!("{}  {}{result}{judge}  {}: {}", request.id, request.status, request.by, request.headline)
}
