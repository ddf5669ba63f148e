//! Comment threads. A thread quotes the project, so these verbs need access to that.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::aggregate::Timestamp;
use crate::base::gate::Gate;
use crate::base::ids::{AttemptId, Name, SessionId, ThreadId};
use crate::base::text::{count, headline};
use crate::comment::{Change, Fate, Job, Message, Pin, Provenance, Spot, Thread, Voice};
use crate::verb::action::Action;
use crate::verb::fields::{Fault, Given, Group, Param, dashed, message, switch, word};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{EXEC, OPEN, Reach, Verb, verbs, world};
use crate::verb::wording::{Answer, Document, Tone, older, replies, spoken, view};

verbs! { CommentVerb;
    /// Start a thread; @marina in it starts a job
    New { pin: Pin, voice: Voice, text: String = message("text") } -> Posted = comment("comment new", OPEN, Records).immediate().targetable();
    /// Add to a thread; only @marina starts a job
    Reply { id: ThreadId = word("id"), voice: Voice, text: String = message("text") } -> Posted = comment("comment reply", OPEN, Records).immediate();
    /// Pin a thread elsewhere
    Move { id: ThreadId = word("id"), pin: Pin } -> Thread = comment("comment move", OPEN, Records).immediate();
    /// Close a thread, and drop its jobs that wait
    Resolve { id: ThreadId = word("id") } -> Thread = comment("comment resolve", OPEN, Records).immediate().not_for_agents();
    /// Stop a thread's job, and drop those that wait
    Stop { id: ThreadId = word("id") } -> Thread = comment("comment stop", OPEN, Records).immediate().not_for_agents();
    /// Take back a thread's last merged change, and keep what has changed since
    Undo { id: ThreadId = word("id") } -> Changed = comment("comment undo", EXEC, Acts).not_for_agents();
    /// Read a thread, with its diffs
    Show { id: ThreadId = word("id") } -> Thread = comment("comment show", OPEN, Reads).immediate();
    /// List the threads, and say who answers a tag
    List { open: bool = switch("only the open ones") } -> Threads = comment("comment list", OPEN, Reads).aliases(&["comment"]).immediate();
    /// List the agents' questions that a person has answered
    Marks -> Threads = comment("comment marks", OPEN, Reads).aliases(&["marks"]).immediate();
}

replies! { CommentReply;
    /// Oldest first, and without their diffs.
    Threads { threads: Vec<ThreadView>, omitted: usize, mentions: MentionsView },
    /// `actions` are what the reader can do there now.
    Thread { thread: ThreadView, actions: Vec<Action> },
    /// The thread's last message is new. `remark` says what that has started, or why it has not.
    Posted { thread: ThreadView, remark: Option<String>, #[serde(skip)] is_queued: bool },
}

fn comment(name: &'static str, gate: Option<Gate>, reach: Reach) -> Verb {
    Verb { is_in_project: true, ..world(name, gate, reach) }
}

impl Group for Pin {
    fn params() -> Vec<Param> {
        vec![
            word("path[:line] or artifact").of::<String>("subject"),
            dashed("\"<words>\"").optional("on"),
            dashed("N").optional("nth"),
        ]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let (whole, words, nth): (String, Option<String>, Option<usize>) =
            (given.get("subject")?, given.get("on")?, given.get("nth")?);
        let numbered = whole.rsplit_once(':').and_then(|(path, line)| Some((path, Some(line.parse().ok()?))));
        let (subject, line) = numbered.unwrap_or((&whole, None));
        if nth.is_some() && words.is_none() {
            return Err(Fault::Form("--nth counts the words that --on gives.".to_owned()));
        }
        Ok(Self { subject: subject.to_owned(), line, words, nth })
    }
}

impl Group for Voice {
    fn params() -> Vec<Param> {
        vec![switch("a note").of::<bool>("fyi"), switch("a question").of::<bool>("ask")]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        match (given.get("fyi")?, given.get("ask")?) {
            (true, true) => Err(Fault::Form("Give --fyi or --ask, and not both.".to_owned())),
            (true, false) => Ok(Self::Note),
            (false, true) => Ok(Self::Question),
            (false, false) => Ok(Self::Comment),
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadView {
    pub id: ThreadId,
    /// Such as `src/a.rs:3`.
    pub on: String,
    pub workspace: String,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub excerpt: Option<String>,
    pub resolved: bool,
    pub state: ThreadState,
    /// Who is at work on it.
    pub worker: Option<Name>,
    pub messages: Vec<MessageView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ThreadState {
    Open,
    Queued,
    Working,
    Asking,
    Answered,
    Resolved,
}

/// Who answers a tag, or why nobody does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MentionsView {
    pub is_on: bool,
    pub agent: Option<&'static str>,
    pub model: Option<String>,
    pub text: String,
    /// What a comment by the reader does.
    pub effect: String,
}

impl ThreadView {
    /// `job` is its oldest that has not ended.
    pub fn of(id: ThreadId, thread: &Thread, job: Option<&Job>) -> Self {
        let (path, line) = match thread.anchor.spot.clone() {
            Spot::File { path, line } => (Some(path), line),
            Spot::Artifact { .. } => (None, None),
        };
        let ((line, excerpt), root) = (line.unzip(), &thread.anchor.root);
        let state = match (job, thread.messages.last().map(|last| last.post.voice)) {
            (Some(job), _) if job.is_started => ThreadState::Working,
            (Some(_), _) => ThreadState::Queued,
            _ if thread.is_resolved => ThreadState::Resolved,
            _ if thread.is_answered() => ThreadState::Answered,
            (_, Some(Voice::Question)) => ThreadState::Asking,
            _ => ThreadState::Open,
        };
        Self {
            id,
            on: thread.anchor.spot.to_string(),
            workspace: thread.anchor.root.clone(),
            path,
            line,
            excerpt,
            resolved: thread.is_resolved,
            state,
            worker: job.and_then(|job| job.workers.last().cloned()),
            messages: thread.messages.iter().map(|own| MessageView::of(own, id, root)).collect(),
        }
    }
}

view! {
    MessageView(Message { by, at, post } => &Message, thread => ThreadId, root => &str) {
        by: Name = by.clone(),
        at: Timestamp = *at,
        kind: Voice = post.voice,
        text: String = post.text.clone(),
        provenance: Option<Provenance> = post.provenance.clone(),
        change: Option<ChangeView> = post.change.as_deref().map(|own| ChangeView::of(own, account(&own.fate, by, thread, root))),
    }
}

view! {
    ChangeView(Change { session, attempt, files, evidence, fate, .. } => &Change, account => String) {
        session: SessionId = session.clone(),
        attempt: AttemptId = attempt.clone(),
        files: Vec<String> = files.iter().map(|file| file.path.clone()).collect(),
        diff: Option<String> = None,
        /// The state of the checks in the job's worktree.
        verification: String = evidence.state.to_string(),
        verification_reason: String = evidence.explanation(),
        is_verified: bool = evidence.is_verified(),
        fate: FateKind = match fate {
            Fate::Merged { .. } => FateKind::Merged,
            Fate::Conflict(_) => FateKind::Conflict,
            Fate::Kept => FateKind::Kept,
            Fate::Undone => FateKind::Undone,
        },
        /// The merge left the project with the very bytes that were checked.
        is_exact: bool = matches!(fate, Fate::Merged { is_exact: true, .. }),
        /// What the fate means, in words.
        account: String = account,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FateKind {
    Merged,
    Conflict,
    Kept,
    Undone,
}

impl Answer for CommentReply {
    fn is_ok(&self) -> bool {
        match self {
            // A job is ok only if its change is both verified and merged.
            Self::Posted { thread, .. } => thread.messages.last().is_none_or(|last| {
                let is_good = |change: &ChangeView| change.is_verified && change.fate == FateKind::Merged;
                last.kind != Voice::Failure && last.change.as_ref().is_none_or(is_good)
            }),
            Self::Threads { .. } | Self::Thread { .. } => true,
        }
    }

    fn text(&self) -> Document {
        match self {
            Self::Threads { threads, omitted, mentions } => {
                let row = |thread: &ThreadView| {
                    let last = thread.messages.last();
                    let last = last.map(|last| format!("{}: {}", last.by, headline(&last.text, 80)));
                    format!("{}  {}", title(thread), last.unwrap_or_default())
                };
                let none = "None. `comment new <path[:line]> -- <text>` starts a thread.";
                older(*omitted)
                    .then(Document::rows(threads.iter().map(row), none))
                    .and(Tone::Quiet, &mentions.text)
            }
            Self::Thread { thread, .. } => {
                thread.messages.iter().map(post).fold(heading(thread), Document::then)
            }
            Self::Posted { thread, remark, is_queued } => heading(thread)
                .then(thread.messages.last().map(post).unwrap_or_default())
                .maybe(if *is_queued { Tone::Quiet } else { Tone::Warning }, remark.clone()),
        }
    }
}

fn account(fate: &Fate, worker: &Name, thread: ThreadId, root: &str) -> String {
    match fate {
        Fate::Merged { is_exact, .. } => {
            let beside = if *is_exact { "" } else { ", beside other changes with which it was not checked" };
            format!("Merged into {root}{beside}. `comment undo {thread}` takes it back.")
        }
        Fate::Conflict(why) => {
            format!("{why}\nTag again to have it done anew, or clear the way and send `code merge {worker}`.")
        }
        Fate::Kept => format!("Not merged. It stays in its worktree, and `code merge {worker}` takes it."),
        Fate::Undone => "It was merged, and then taken back.".to_owned(),
    }
}

fn title(ThreadView { id, on, state, worker, messages, .. }: &ThreadView) -> String {
    let worker = worker.as_ref().map(|worker| format!(": {worker}")).unwrap_or_default();
    format!("#{id} {on} ({state}{worker}, {})", count(messages.len(), "message"))
}

fn heading(thread: &ThreadView) -> Document {
    let excerpt = thread.excerpt.as_ref().map(|text| format!("│ {text}"));
    Document::of(Tone::Heading, title(thread)).maybe(Tone::Quiet, excerpt)
}

fn post(MessageView { by, kind, text, provenance, change, .. }: &MessageView) -> Document {
    let (tone, does) = match kind {
        Voice::Comment | Voice::Answer => (Tone::Plain, ""),
        Voice::Note => (Tone::Plain, " notes"),
        Voice::Question => (Tone::Warning, " asks"),
        Voice::Failure => (Tone::Bad, ""),
    };
    let origin = provenance.as_ref().map(|Provenance { user, harness, model }| {
        let known: String = harness.iter().chain(model).map(|word| format!("{word}, ")).collect();
        format!(" ({known}for {user})")
    });
    Document::of(tone, spoken(format!("{by}{}{does}", origin.unwrap_or_default()), text))
        .then(change.as_ref().map(changed).unwrap_or_default())
}

fn changed(change: &ChangeView) -> Document {
    let ChangeView { diff, verification, verification_reason: reason, is_verified, fate, account, .. } =
        change;
    let (tone, verdict) = if *is_verified {
        (Tone::Good, format!("Verified in its worktree: {reason}"))
    } else {
        (Tone::Warning, format!("Not verified ({verification}): {reason}"))
    };
    let fate = if matches!(fate, FateKind::Merged | FateKind::Undone) { Tone::Quiet } else { Tone::Bad };
    Document::of(Tone::Diff, diff.clone().unwrap_or_default()).and(tone, verdict).and(fate, account)
}
