//! All that a terminal knows and shows, for either renderer. Keys and frames come in, and lines go out to be
//! sent; it touches neither the terminal nor the link.

mod desks;
mod input;
mod output;
mod requests;
mod status;
#[cfg(test)]
pub(super) mod tests;
mod transcript;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use marina_engine::verb::wording::{Document, Tone};
use serde_json::json;
use tokio::sync::mpsc;

pub(super) use self::input::{Control, InputResult};
use self::requests::Asking;
pub(super) use self::status::Moment;
pub(super) use self::transcript::Transcript;
use super::panels::{AnswerUse, Panels};
use super::suggest::{Known, Suggestions};
use super::view::View;
use crate::config::harness::HarnessStore;
use crate::screen::paint::{self, Line, Markdown};
use crate::wire::{Asked, CodingTarget, Display, State, call};

pub(super) struct Console {
    pub(super) colour: bool,
    name: String,
    state: State,
    /// Why the connection ended.
    lost: Option<String>,
    outbox: mpsc::UnboundedSender<(Asked, Purpose)>,
    unanswered: usize,
    busy_since: Option<Instant>,
    /// The check that is running.
    progress: Option<String>,
    /// Its latest line.
    tail: Option<String>,
    /// Coding or World. It stays while Requests is open.
    conversation: View,
    asking: Asking,
    /// The pending requests that have been opened, and so do not open by themselves again.
    opened: BTreeSet<String>,
    /// A task has ended or needs an answer, and the bell has not rung yet.
    is_ringing: bool,
    panes: [Pane; 3],
    pub(super) panels: Panels,
    /// The fullscreen form has the keys.
    pub(super) is_on_panel: bool,
    /// The sessions that desks have sent something to.
    addressed: BTreeSet<String>,
    known: Known,
    /// The draft ends in the mark that begins a path or a command.
    is_completing: bool,
    /// Each coder's latest answer, by its name if it is a worker.
    answers: BTreeMap<Option<String>, Speech>,
    /// Whose prose was shown last.
    speaker: Option<String>,
    /// `None` on a server.
    store: Option<HarnessStore>,
    /// A diff that was just asked for, for a renderer that has a view for one.
    pub(super) diff: Option<Document>,
    /// The last Ctrl+C, with the draft then. Another soon after, with that same draft, leaves.
    interrupted: Option<(Instant, String)>,
    /// A counter that grows with every change that does not come from a key.
    revision: u64,
}

#[derive(Default)]
struct Speech {
    arriving: Option<Markdown>,
    /// The answer's text, which is not shown again if it is the summary too.
    source: String,
}

#[derive(Default)]
struct Pane {
    transcript: Transcript,
    unread: usize,
}

/// What to do with a command's answer.
#[derive(Debug, PartialEq)]
pub(super) enum Purpose {
    Show(View),
    Diff(View),
    /// The command enters Code Mode for this line.
    Enter(String),
    /// The command inspects the project, for the first screen.
    Inspect,
    /// The command lists what can be completed.
    Complete,
    /// The command fetches the request with this id.
    Details(String),
    Panel(AnswerUse),
}

impl Purpose {
    pub(super) fn target(&self) -> Option<CodingTarget> {
        if let Self::Panel(answer_use) = self { answer_use.target() } else { None }
    }

    /// What the terminal asks by itself shows no spinner.
    fn is_awaited(&self) -> bool {
        !matches!(self, Self::Inspect | Self::Complete | Self::Panel(AnswerUse::Refresh(_)))
    }
}

impl Console {
    pub(super) fn new(
        name: String,
        state: State,
        colour: bool,
        first_screen: &Document,
        store: Option<HarnessStore>,
        outbox: mpsc::UnboundedSender<(Asked, Purpose)>,
    ) -> Self {
        let mut console = Self {
            colour,
            name,
            lost: None,
            outbox,
            unanswered: 0,
            progress: None,
            tail: None,
            busy_since: state.busy.then(Instant::now),
            conversation: if state.code_mode { View::Coding } else { View::World },
            asking: Asking::Closed,
            opened: BTreeSet::new(),
            is_ringing: false,
            panes: Default::default(),
            panels: Panels::default(),
            is_on_panel: false,
            addressed: BTreeSet::new(),
            known: Known::default(),
            is_completing: false,
            answers: BTreeMap::new(),
            speaker: None,
            store,
            diff: None,
            interrupted: None,
            revision: 0,
            state,
        };
        console.show(console.conversation, &Display::text(first_screen.clone()), None);
        if console.state.code_mode {
            console.send(call("code doctor", json!({})), Purpose::Inspect);
            console.refresh_completions();
        }
        console
    }

    /// The view that takes the input.
    pub(super) fn focus(&self) -> View {
        if self.asking == Asking::Closed { self.conversation } else { View::Requests }
    }

    pub(super) fn transcript(&self, view: View) -> &Transcript {
        &self.panes[view as usize].transcript
    }

    pub(super) fn unread(&self, view: View) -> usize {
        self.panes[view as usize].unread
    }

    pub(super) fn lost(&self) -> Option<&str> {
        self.lost.as_deref()
    }

    pub(super) fn suggest(&self, before_cursor: &str) -> Suggestions {
        self.known.suggest(before_cursor, self.focus())
    }

    pub(super) fn help(&self) -> Document {
        super::help::screen(&self.known.customs)
    }

    pub(super) fn take_bell(&mut self) -> bool {
        std::mem::take(&mut self.is_ringing)
    }

    /// Opens a request over an empty draft, and looks at the project again when a path or a command is begun.
    pub(super) fn follow_draft(&mut self, draft: &str) {
        self.offer_request(draft);
        let is_begun = draft == "/" || draft == "@" || draft.ends_with(" @");
        if !std::mem::replace(&mut self.is_completing, is_begun) && is_begun {
            self.refresh_completions();
        }
    }

    /// Asks for the project's paths and custom commands as they are now.
    fn refresh_completions(&mut self) {
        if self.state.code_mode && self.lost.is_none() {
            self.send(call("code completions", json!({})), Purpose::Complete);
        }
    }

    /// The end of the line that the coder is writing.
    pub(super) fn unfinished_line(&self, bytes: usize) -> Option<Line> {
        self.answers.get(&self.speaker)?.arriving.as_ref()?.tail(bytes)
    }

    /// A word from the terminal itself, where the user is looking.
    pub(super) fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.add(self.focus(), paint::lines(&Document::of(tone, text)));
    }

    fn turn_to(&mut self, view: View) {
        match view {
            View::Requests => self.open_request(None),
            conversation => (self.conversation, self.asking) = (conversation, Asking::Closed),
        }
        self.panes[self.focus() as usize].unread = 0;
    }

    /// One entry, which counts as unread if the user is elsewhere.
    fn add(&mut self, view: View, lines: Vec<Line>) {
        let is_unread = view != self.focus() && !lines.is_empty();
        self.panes[view as usize].unread += usize::from(is_unread);
        self.append(view, lines);
    }

    fn append(&mut self, view: View, lines: Vec<Line>) {
        self.panes[view as usize].transcript.extend(lines);
        self.revision += 1;
    }

    fn send(&mut self, asked: Asked, purpose: Purpose) {
        self.unanswered += usize::from(purpose.is_awaited());
        // Without a receiver, the terminal is closing.
        drop(self.outbox.send((asked, purpose)));
        self.time_work();
    }

    /// A command may be at work before anything has said so.
    fn time_work(&mut self) {
        let is_busy = self.lost.is_none() && (self.state.busy || self.unanswered > 0);
        self.busy_since = is_busy.then(|| self.busy_since.unwrap_or_else(Instant::now));
        self.revision += 1;
    }
}
