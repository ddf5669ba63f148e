//! Starting, choosing and closing sessions, and Code Mode.

use crate::base::aggregate::Timestamp;
use crate::base::ids::SessionId;
use crate::session::Header;
use crate::verb::fields::{Title, from_text, line, text, word};
use crate::verb::help;
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, Verb, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, age, plain, replies, view};

verbs! { SessionVerb;
    /// Enter Code Mode
    Enter -> Entered = code("", OPEN, Records);
    /// Start a session
    Start { title: Option<Title> = line("title") } -> Started = code("start", OPEN, Records).aliases(&["new"]).free_text();
    /// Go back to a session, or to your newest in this workspace
    Resume { session: String = word("id, number or last") } -> Resumed = code("resume", OPEN, Records).aliases(&["use"]);
    /// List your sessions
    List -> Sessions = code("list", OPEN, Reads).aliases(&["sessions"]);
    /// Close the session
    Done { text: Option<String> = text("summary") } -> Closed = code("done", OPEN, Records).free_text();
    /// Leave Code Mode; the session stays open
    Exit -> LeftCodeMode = code("exit", OPEN, Reads).immediate().anywhere();
    /// List the verbs, or explain one
    Help { verb: Option<CodeVerb> = line("verb") } -> CodeHelp = code("help", OPEN, Reads).immediate().anywhere();
}

replies! { SessionReply;
    Started { session: SessionView },
    Resumed { session: SessionView, #[serde(skip)] now: Timestamp, #[serde(skip)] talk: Document },
    /// Code Mode, in this session.
    Entered { session: SessionView, is_new: bool, #[serde(skip)] now: Timestamp, #[serde(skip)] talk: Document },
    /// Newest first.
    Sessions { sessions: Vec<SessionView>, selected: Option<SessionId>, #[serde(skip)] now: Timestamp },
    Closed { closed: SessionId },
    LeftCodeMode {},
    CodeHelp { verb: Option<&'static str> },
}

/// The name of a `code` verb, given by that name or by an alias.
#[derive(Clone, Debug, PartialEq)]
pub struct CodeVerb(pub &'static str);

from_text! { text:
    CodeVerb => Ok(Self(Verb::named(text).ok_or_else(|| Verb::unknown(text))?.name));
}

view! {
    SessionView(header => &Header) {
        id: SessionId = header.id.clone(),
        title: String = header.title.clone(),
        workspace: String = header.root.clone(),
        status: String = header.phase.to_string(),
        started_at: Timestamp = header.started,
    }
}

impl Answer for SessionReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Started { session } | Self::Entered { session, is_new: true, .. } => {
                let SessionView { id, title, workspace, .. } = session;
                plain(format!("Coding session started: {id}\nTitle: {title}\nWorkspace: {workspace}"))
                    .and(Tone::Quiet, "Try: code files | code search <query> | code read <path> | code diff")
            }
            Self::Resumed { session, now, .. } | Self::Entered { session, now, .. } => {
                let (SessionView { id, workspace, .. }, age) = (session, age(session.started_at, *now));
                plain(format!("Resuming session {id} — started {age}, workspace {workspace}"))
            }
            Self::Sessions { sessions, selected, now } => {
                let row =
                    |(SessionView { id, title, status, started_at, .. }, number): (&SessionView, u32)| {
                        let mark = if Some(id) == selected.as_ref() { '*' } else { ' ' };
                        format!("{mark} {number:>2}  {id}  {status:<6}  {}  {title}", age(*started_at, *now))
                    };
                Document::rows(
                    sessions.iter().zip(1..).map(row),
                    "No sessions yet. `code start [title]` starts one.",
                )
                .maybe(Tone::Quiet, (sessions.len() > 1).then_some("To go back to one: /resume <number>"))
            }
            Self::Closed { closed } => plain(format!("Session closed: {closed}")),
            Self::LeftCodeMode {} => plain("Left Code Mode. `code` enters it again, and /quit ends Marina."),
            Self::CodeHelp { verb } => help::of_code(*verb),
        }
    }
}
