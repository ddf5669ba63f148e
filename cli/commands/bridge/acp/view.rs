//! What happens in a session, as updates for the editor.

use std::path::{Path, PathBuf};

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentChunk, Diff, SessionId, SessionNotification, SessionUpdate, ToolCall, ToolCallContent,
    ToolCallLocation, ToolCallStatus, ToolKind,
};
use marina_engine::base::text::sanitize;
use marina_engine::verb::wording::Document;

use super::markdown::{self, fenced};
use crate::link::Answer;
use crate::wire::{Activity, ActivityKind, Code, Data, Display, Label, OutputKind};

pub(super) struct View {
    pub(super) editor: ConnectionTo<Client>,
    pub(super) session: SessionId,
    pub(super) root: PathBuf,
    /// The coder's latest prose. When that is its summary too, it is not shown twice.
    prose: String,
    prose_is_open: bool,
    /// An editor may still show the calls of an earlier process, so their ids start from the time.
    next_call: i64,
}

impl View {
    pub(super) fn new(editor: ConnectionTo<Client>, session: SessionId, root: PathBuf) -> Self {
        let next_call = chrono::Utc::now().timestamp_micros();
        Self { editor, session, root, prose: String::new(), prose_is_open: false, next_call }
    }

    /// If the editor has gone, the end of its input says so.
    pub(super) fn send(&self, update: SessionUpdate) {
        drop(self.editor.send_notification(SessionNotification::new(self.session.clone(), update)));
    }

    pub(super) fn heard(&mut self, data: &Data) {
        let Some(display) = &data.display else { return };
        let metadata =
            if let Some(Code::Coding(coding)) = &data.code { coding.metadata.as_ref() } else { None };
        let step = metadata.and_then(|metadata| Some((metadata.activity.as_ref()?, &metadata.kind)));
        match (display, step) {
            (Display::Prose { text, .. }, _) => self.prose(text),
            (Display::ProseEnded { .. }, _) => self.end_prose(),
            (_, Some((activity, kind))) => {
                self.step(activity, matches!(kind, Some(OutputKind::Tool)), display)
            }
            _ if data.label == Some(Label::Progress) => {
                let text = markdown::of(&display.document()) + "\n\n";
                self.send(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into())));
            }
            _ => self.result(display, data.label),
        }
    }

    pub(super) fn answer(&mut self, answer: &Answer) {
        self.result(&answer.display(), answer.label());
    }

    pub(super) fn say(&mut self, document: &Document) {
        let text = markdown::of(document);
        if !text.is_empty() {
            self.end_prose();
            self.message(text + "\n\n");
        }
    }

    /// A task's verdict is also a tool call, because the model's prose could imitate any message.
    fn result(&mut self, display: &Display, label: Option<Label>) {
        let mut document = display.document();
        if matches!(display, Display::Ending(_)) {
            document.blocks.retain(|(_, block)| block != self.prose.trim());
        }
        self.say(&document);
        let (title, is_ok) = match label {
            Some(Label::Verified) => ("Verdict: verified", true),
            Some(Label::Unverified) => ("Verdict: not verified", false),
            Some(Label::Unfinished) => ("Verdict: not finished", false),
            _ => return,
        };
        let call = self.call(title, is_ok);
        self.send(SessionUpdate::ToolCall(call));
    }

    fn prose(&mut self, piece: &str) {
        if !std::mem::replace(&mut self.prose_is_open, true) {
            self.prose.clear();
        }
        self.prose += piece;
        self.message(sanitize(piece).to_string());
    }

    fn end_prose(&mut self) {
        if std::mem::take(&mut self.prose_is_open) {
            self.message("\n\n".to_owned());
        }
    }

    fn message(&self, text: String) {
        self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into())));
    }

    fn step(&mut self, activity: &Activity, is_ok: bool, display: &Display) {
        let path = activity.path.as_ref().map(|path| self.root.join(path));
        let mut content: Vec<ToolCallContent> = vec![match (&activity.diff, &path) {
            (Some(lines), Some(path)) => change(path, lines).into(),
            (Some(lines), None) => fenced("diff", &sanitize(&lines.join("\n"))).into(),
            (None, _) => markdown::of(&display.document()).into(),
        }];
        content.extend(activity.more.map(|more| format!("{more} more lines; /diff shows them.").into()));
        let locations = path.into_iter().map(ToolCallLocation::new).collect();
        let call = self.call(&activity.label, is_ok).kind(kind(&activity.kind));
        self.send(SessionUpdate::ToolCall(call.content(content).locations(locations)));
    }

    fn call(&mut self, title: &str, is_ok: bool) -> ToolCall {
        self.next_call += 1;
        ToolCall::new(format!("step_{}", self.next_call), sanitize(title)).status(status(is_ok))
    }
}

pub(super) fn status(is_ok: bool) -> ToolCallStatus {
    if is_ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed }
}

fn kind(kind: &ActivityKind) -> ToolKind {
    match kind {
        ActivityKind::Read => ToolKind::Read,
        ActivityKind::Search => ToolKind::Search,
        ActivityKind::Edit | ActivityKind::Write | ActivityKind::Patch => ToolKind::Edit,
        ActivityKind::Run | ActivityKind::Verify => ToolKind::Execute,
        ActivityKind::Plan => ToolKind::Think,
        ActivityKind::Summary | ActivityKind::Other => ToolKind::Other,
    }
}

/// The two sides of a diff's lines. They are what this step did, where the file may have moved on since.
fn change(path: &Path, lines: &[String]) -> Diff {
    let without = |sign: char| -> String {
        let kept = lines.iter().filter(|line| !line.starts_with(sign));
        kept.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
    };
    Diff::new(path, without('-')).old_text(Some(without('+')).filter(|old| !old.is_empty()))
}
