//! An agent's conversation. It stays valid for a provider whatever interrupts it, and only ever grows
//! at its end, so that prompt caches hit, until a compaction replaces its start.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::transcript::ToolCall;
use crate::agents::transcript::{Message, Turn};
use crate::base::ids::{AttemptId, BlobId};
use crate::base::limits;
use crate::base::refusal::ChangeFault;
use crate::base::text::{head_and_tail, headline};
use crate::project::instructions::Instruction;
use crate::project::source::{ContentHash, FileWrite, Replace};

/// For text that no provider has counted yet.
pub const BYTES_PER_TOKEN: u64 = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    messages: Vec<Message>,
    /// Waits for the next request, since nothing may come between a call and its result.
    unread: Vec<String>,
    unanswered_calls: Vec<String>,
    /// The task, its contract and its steering, which a compaction keeps word for word.
    pinned: Vec<String>,
    /// In the order in which they were first given.
    instructions: Vec<Instruction>,
    seen: BTreeMap<String, SeenFile>,
    /// The latest compaction's.
    summary: String,
    /// The provider's count of tokens, and how many messages it covers.
    counted: (u64, usize),
    /// Each by the text of the message that it goes with.
    images: BTreeMap<String, BlobId>,
    /// How many messages there were before each task since the latest compaction.
    marks: BTreeMap<AttemptId, usize>,
    /// As it was before each of the latest compactions, oldest first.
    earlier: Vec<Conversation>,
}

/// A file as an agent last read or wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeenFile {
    pub hash: ContentHash,
    /// The whole file is in the conversation.
    pub is_whole: bool,
}

impl SeenFile {
    /// What an agent knows of a file after reading `hash`, given what it had `seen` of that file before.
    pub fn after_read(seen: Option<Self>, hash: ContentHash, is_whole: bool) -> Self {
        Self { is_whole: is_whole || seen.is_some_and(|seen| seen.is_whole && seen.hash == hash), hash }
    }

    /// What an agent knows of a file after its own `write`. `None` if that deletes the file.
    pub fn after_write(seen: Option<Self>, write: &FileWrite) -> Option<Self> {
        let is_whole = write.before.is_none() || Self::may_replace(seen, write) != Replace::Nothing;
        Some(Self { hash: write.after.clone()?, is_whole })
    }

    /// An agent replaces only a file whose whole present content it has seen.
    pub fn may_replace(seen: Option<Self>, write: &FileWrite) -> Replace {
        match seen {
            Some(Self { hash, is_whole: true }) if write.before.as_ref() == Some(&hash) => {
                Replace::Seen(hash)
            }
            _ => Replace::Nothing,
        }
    }

    /// An agent may not edit a file that has changed since it read that file.
    pub fn require_unchanged(seen: Option<Self>, write: &FileWrite) -> Result<(), ChangeFault> {
        match seen {
            Some(seen) if write.before.as_ref() != Some(&seen.hash) => {
                Err(ChangeFault::ChangedSinceRead(write.path.clone()))
            }
            _ => Ok(()),
        }
    }
}

/// The messages before `kept_from` give way to `summary`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compaction {
    pub summary: String,
    pub kept_from: u64,
}

impl Conversation {
    /// What the next request carries, once it has begun.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn seen_file(&self, path: &str) -> Option<&SeenFile> {
        self.seen.get(path)
    }

    pub fn seen_files(&self) -> &BTreeMap<String, SeenFile> {
        &self.seen
    }

    /// The images that the next request carries, each by the text of its message.
    pub fn images(&self) -> impl Iterator<Item = (&String, &BlobId)> {
        self.images.iter().filter(|(caption, _)| self.holds(caption))
    }

    fn holds(&self, text: &str) -> bool {
        self.messages.iter().any(|message| matches!(message, Message::User(own) if own == text))
    }

    /// About how many tokens its instructions, the user's words, the coder's words and the results have.
    pub fn parts(&self) -> [u64; 4] {
        let (given, mut parts) = (Vec::from_iter(self.instructions.iter().map(ToString::to_string)), [0; 4]);
        for message in &self.messages {
            let part = match message {
                Message::User(text) => usize::from(!given.contains(text)),
                Message::Assistant(_) => 2,
                Message::ToolResult { .. } => 3,
            };
            parts[part] += estimate(std::slice::from_ref(message));
        }
        parts
    }

    /// The instructions in `found` that the conversation does not hold already, exactly so.
    pub fn unknown(&self, mut found: Vec<Instruction>) -> Vec<Instruction> {
        found.retain(|instruction| !self.instructions.contains(instruction));
        found
    }

    /// About how large the next request will be.
    pub fn tokens(&self) -> u64 {
        let (counted, covered) = self.counted;
        let unread = self.unread.iter().map(|text| text.len() as u64).sum::<u64>() / BYTES_PER_TOKEN;
        estimate(&self.messages).max(counted + estimate(self.messages.get(covered..).unwrap_or_default()))
            + unread
    }

    /// Where to cut so that the latest whole turns stay, within `keep_tokens`. The last turn may take
    /// `last_turn_tokens`, since its results have not been read yet. `None` if little would be gained.
    pub fn cut(&self, keep_tokens: u64, last_turn_tokens: u64) -> Option<usize> {
        let whole = estimate(&self.messages);
        let (mut cut, mut kept) = (self.messages.len(), 0);
        for (index, message) in self.messages.iter().enumerate().rev() {
            kept += estimate(std::slice::from_ref(message));
            let room = if cut == self.messages.len() { last_turn_tokens } else { keep_tokens.min(whole / 4) };
            if kept > room {
                break;
            }
            if let Message::Assistant(_) = message {
                cut = index;
            }
        }
        let carried: Vec<String> = self.carried().collect();
        let is_carried =
            |message: &&Message| matches!(message, Message::User(text) if carried.contains(text));
        let after_summary = usize::from(!self.summary.is_empty());
        let dropped = self.messages.get(after_summary..cut)?.iter().filter(|message| !is_carried(message));
        (dropped.map(|message| estimate(std::slice::from_ref(message))).sum::<u64>() * 5 > whole)
            .then_some(cut)
    }

    /// The messages before `cut` as text, none longer than `message_bytes` unless it is a user's.
    pub fn transcript(&self, cut: usize, message_bytes: usize) -> String {
        let mut transcript = String::new();
        for message in self.messages.iter().take(cut) {
            let _ = match message {
                Message::User(text) => writeln!(transcript, "[user]\n{text}"),
                Message::ToolResult { text, .. } => {
                    writeln!(transcript, "[result]\n{}", head_and_tail(text, message_bytes))
                }
                Message::Assistant(Turn { text, calls, .. }) => {
                    let cut = |call: &ToolCall| {
                        format!("\n[call] {}", head_and_tail(&call.arguments, message_bytes))
                    };
                    let calls: String = calls.iter().map(cut).collect();
                    writeln!(transcript, "[coder]\n{text}{calls}")
                }
            };
        }
        transcript
    }

    /// A summary that needs no model: the one before, and a line for each step since.
    pub fn plain_summary(&self, cut: usize, bytes: usize) -> String {
        let mut steps = String::new();
        for message in self.messages.iter().take(cut).skip(usize::from(!self.summary.is_empty())) {
            let _ = match message {
                Message::User(text) => write!(steps, "\n- Told: {}", headline(text, 200)),
                Message::ToolResult { text, is_error: true, .. } => {
                    write!(steps, "\n  failed: {}", headline(text, 120))
                }
                Message::ToolResult { .. } => Ok(()),
                Message::Assistant(Turn { text, calls, .. }) => {
                    let lines = [text].into_iter().chain(calls.iter().map(|call| &call.arguments));
                    lines
                        .filter(|line| !line.trim().is_empty())
                        .try_for_each(|line| write!(steps, "\n- {}", headline(line, 160)))
                }
            };
        }
        let (before, steps) = (head_and_tail(&self.summary, bytes / 3), head_and_tail(&steps, bytes * 2 / 3));
        format!("{before}{steps}").trim().to_owned()
    }

    pub(crate) fn unread(&self) -> usize {
        self.unread.len()
    }

    pub(crate) fn awaits(&self, call_id: &str) -> bool {
        self.unanswered_calls.iter().any(|id| id == call_id)
    }

    /// What the last task was never told no longer matters, though instructions still count as given.
    pub(crate) fn begin_task(&mut self) {
        let given: Vec<String> = self.instructions.iter().map(ToString::to_string).collect();
        self.unread.retain(|text| given.contains(text));
        self.pinned.clear();
    }

    /// Remembers the place to which a rewind of `attempt` goes back.
    pub(crate) fn mark(&mut self, attempt: &AttemptId) {
        self.marks.insert(attempt.clone(), self.messages.len() + self.unanswered_calls.len());
    }

    /// Goes back to before `attempt`. If that is no longer kept, nothing is left.
    pub(crate) fn rewind(&mut self, attempt: &AttemptId) {
        self.unread.clear();
        self.begin_request();
        let Some(&length) = self.marks.get(attempt) else {
            let mut earlier = std::mem::take(self).earlier;
            if let Some(last) = earlier.pop() {
                *self = Self { earlier, ..last };
                self.rewind(attempt);
            }
            return;
        };
        self.messages.truncate(length);
        self.marks.retain(|_, at| *at < length);
        self.instructions =
            self.instructions.iter().filter(|own| self.holds(&own.to_string())).cloned().collect();
        (self.pinned, self.seen, self.counted) = Default::default();
    }

    pub(crate) fn show(&mut self, caption: &str, image: &BlobId) {
        self.pin(caption);
        self.images.insert(caption.to_owned(), image.clone());
    }

    pub(crate) fn drop_images(&mut self) {
        self.images.clear();
        self.tell("The model refused the attached images, so you cannot see them.");
    }

    pub(crate) fn tell(&mut self, text: &str) {
        self.unread.push(text.to_owned());
    }

    pub(crate) fn pin(&mut self, text: &str) {
        self.tell(text);
        self.pinned.push(text.to_owned());
    }

    pub(crate) fn instruct(&mut self, given: &[Instruction]) {
        for instruction in given {
            self.tell(&instruction.to_string());
            match self.instructions.iter_mut().find(|known| known.path == instruction.path) {
                Some(known) => known.clone_from(instruction),
                None => self.instructions.push(instruction.clone()),
            }
        }
    }

    pub(crate) fn see(&mut self, files: &BTreeMap<String, SeenFile>) {
        self.seen.extend(files.clone());
    }

    /// Readies the messages for a request: every call has a result, and all that was told is in.
    pub(crate) fn begin_request(&mut self) {
        for call_id in std::mem::take(&mut self.unanswered_calls) {
            let text = "Interrupted; the outcome is unknown.".to_owned();
            self.messages.push(Message::ToolResult { call_id, text, is_error: true });
        }
        self.messages.extend(self.unread.drain(..).map(Message::User));
    }

    pub(crate) fn hear(&mut self, turn: &Turn) {
        self.unanswered_calls = turn.calls.iter().map(|call| call.id.clone()).collect();
        self.messages.push(Message::Assistant(turn.clone()));
        let tokens = turn.usage.input_tokens.saturating_add(turn.usage.output_tokens);
        self.counted = (tokens.min(u32::MAX.into()), self.messages.len());
    }

    pub(crate) fn answer(&mut self, call_id: &str, text: &str, is_error: bool) {
        self.unanswered_calls.retain(|id| id != call_id);
        let (call_id, text) = (call_id.to_owned(), text.to_owned());
        self.messages.push(Message::ToolResult { call_id, text, is_error });
    }

    fn carried(&self) -> impl Iterator<Item = String> {
        self.instructions.iter().map(ToString::to_string).chain(self.pinned.iter().cloned())
    }

    /// The pinned texts and the instructions that would go with the old messages come first in the new ones.
    pub(crate) fn compact(&mut self, Compaction { summary, kept_from }: &Compaction, archive: Option<&str>) {
        if !self.marks.is_empty() {
            let mut earlier = std::mem::take(&mut self.earlier);
            earlier.push(self.clone());
            self.earlier = earlier.split_off(earlier.len().saturating_sub(limits::REWOUND_COMPACTIONS));
            self.marks.clear();
        }
        let kept = self
            .messages
            .split_off(usize::try_from(*kept_from).unwrap_or(usize::MAX).min(self.messages.len()));
        if kept.is_empty() {
            self.unanswered_calls.clear();
        }
        let mut room = limits::INSTRUCTION_BYTES + limits::SKILL_LIST_BYTES;
        self.instructions.retain(|instruction| {
            let left = room.checked_sub(instruction.excerpt.as_ref().map_or(0, |excerpt| excerpt.text.len()));
            room = left.unwrap_or(room);
            left.is_some()
        });
        let survives = |text: &String| {
            self.unread.contains(text)
                || kept.iter().any(|message| matches!(message, Message::User(own) if own == text))
        };
        let carried = self.carried().filter(|text| !survives(text));
        let archive = archive.map(|id| format!(" `show` with {id} has it whole.")).unwrap_or_default();
        let opening = format!("The conversation so far was compacted.{archive} In short:\n{summary}");
        self.messages = [opening].into_iter().chain(carried).map(Message::User).chain(kept.clone()).collect();
        self.seen.values_mut().for_each(|seen| seen.is_whole = false);
        (self.summary, self.counted) = (summary.clone(), (0, 0));
    }
}

fn estimate(messages: &[Message]) -> u64 {
    let bytes = |message: &Message| match message {
        Message::User(text) | Message::ToolResult { text, .. } => text.len(),
        Message::Assistant(turn) => {
            turn.text.len() + turn.calls.iter().map(|call| call.arguments.len()).sum::<usize>()
        }
    };
    // Each message also has its role and its ids.
    messages.iter().map(|message| bytes(message) as u64 / BYTES_PER_TOKEN + 8).sum()
}
