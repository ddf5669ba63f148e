//! The coder's conversation: what fills it, starting a new one, and going back in it.

use super::changes::ChangeReply;
use crate::base::ids::{SessionId, TaskId};
use crate::base::text::{head_and_tail, headline};
use crate::session::{Attempt, Ending, Session};
use crate::verb::fields::{choices, word};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{EXEC, OPEN, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, evidence, plain, quiet, replies, view};

const RECENT_TASKS: usize = 3;
const RECENT_BYTES: usize = 1500;

verbs! { ConversationVerb;
    /// Show what fills the model's window
    Context -> Context = code("context", OPEN, Reads).immediate();
    /// Start a new conversation, in a session with the same settings
    Clear -> Cleared = code("clear", OPEN, Records);
    /// List the conversation's tasks, or go back to before one
    Rewind { task: Option<TaskId> = word("task"), part: Option<Rewound> = word("both|conversation|files") } -> Messages | Rewound | PartlyRewound
        = code("rewind", EXEC, Acts);
}

choices! { pub Rewound { Both, Conversation, Files } }

replies! { ConversationReply;
    /// The tokens of each part are estimates, which add up to `tokens`.
    Context { model: String, window_tokens: u64, tokens: u64, parts: Vec<ContextPart> },
    /// `earlier` is the session that was left.
    Cleared { session: SessionId, earlier: SessionId },
    /// Oldest first.
    Messages { messages: Vec<TaskMessage> },
    /// `undone` has a change for each task that was taken back.
    Rewound { message: TaskMessage, conversation: bool, undone: Vec<ChangeReply> },
    /// The later tasks were taken back, and an earlier one could not be. The conversation is as it was.
    PartlyRewound { undone: Vec<ChangeReply>, obstacle: String },
}

view! {
    ContextPart((name, tokens) => (&'static str, u64)) {
        name: &'static str = name,
        tokens: u64 = tokens,
    }
}

view! {
    TaskMessage(attempt => &Attempt) {
        task: TaskId = attempt.assignment.task,
        text: String = attempt.assignment.request.clone(),
    }
}

/// The end of a session's conversation, for someone who comes back to it.
pub fn recent_talk(session: &Session) -> Document {
    let exchange = |attempt: &Attempt| {
        let request = head_and_tail(&attempt.assignment.request, RECENT_BYTES).replace('\n', "\n  ");
        let asked = Document::of(Tone::Heading, format!("› {request}"));
        match attempt.ending() {
            Some(Ending::Submitted { summary, evidence }) => {
                let has_changed = attempt.files.as_ref().is_some_and(|files| !files.is_empty());
                let verdict = has_changed.then(|| evidence::summary("  Verification then", evidence));
                asked.and(Tone::Prose, head_and_tail(summary, RECENT_BYTES)).then(verdict.unwrap_or_default())
            }
            other => asked.maybe(Tone::Warning, other.and_then(Ending::reason).map(|why| format!("  {why}"))),
        }
        .maybe(Tone::Quiet, attempt.is_undone.then_some("  It was undone."))
    };
    let all = session.talk();
    all.iter().skip(all.len().saturating_sub(RECENT_TASKS)).copied().map(exchange).collect()
}

impl Answer for ConversationReply {
    fn is_ok(&self) -> bool {
        !matches!(self, Self::PartlyRewound { .. })
    }

    fn text(&self) -> Document {
        match self {
            Self::Context { model, window_tokens, tokens, parts } => {
                let percent = |tokens: u64| (tokens * 100).div_ceil((*window_tokens).max(1));
                let row = |ContextPart { name, tokens }: &ContextPart| {
                    format!("  {name:<28} {tokens:>7}  {:>3}%", percent(*tokens))
                };
                Document::of(
                    Tone::Heading,
                    format!("{model}: about {tokens} of {window_tokens} tokens ({}%)", percent(*tokens)),
                )
                .then(Document::rows(parts.iter().map(row), ""))
                .and(
                    Tone::Quiet,
                    "At 75% the older part is summarised. /compact does that now, and /clear starts afresh.",
                )
            }
            Self::Cleared { earlier, .. } => {
                plain("A new conversation has begun. The files are as they were.")
                    .and(Tone::Quiet, format!("To go back to the last one: /resume {earlier}"))
            }
            Self::Messages { messages } if messages.is_empty() => {
                quiet("This conversation has no task to go back to.")
            }
            Self::Messages { messages } => Document::rows(
                messages.iter().map(|own| format!("{:>4}  {}", own.task.0, headline(&own.text, 100))),
                "",
            )
            .and(Tone::Quiet, "To go back to before one: /rewind <number> [both|conversation|files]"),
            Self::PartlyRewound { undone, obstacle } => undone.iter().map(Answer::text).collect::<Document>().and(
                Tone::Warning,
                format!(
                    "The rewind stopped halfway: the changes above were taken back, and the conversation is as it was. \
                     As for the task before them: {obstacle}"
                ),
            ),
            Self::Rewound { message, conversation, undone } => {
                let (task, told) =
                    (message.task, if *conversation { "no longer knows" } else { "still knows" });
                undone
                    .iter()
                    .map(Answer::text)
                    .collect::<Document>()
                    .and(Tone::Plain, format!("Back before task {task}: {}", headline(&message.text, 100)))
                    .maybe(Tone::Quiet, undone.is_empty().then_some("No file was changed."))
                    .and(
                        Tone::Quiet,
                        format!(
                            "The coder {told} of that task and those after it. The journal keeps them all."
                        ),
                    )
            }
        }
    }
}
