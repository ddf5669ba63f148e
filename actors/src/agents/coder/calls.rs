//! Running an agent's tool calls, and noticing when it goes in circles.

use std::sync::Arc;

use marina_engine::agents::transcript::ToolCall;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::head_and_tail;
use marina_engine::project::instructions::Instruction;
use marina_engine::session::Body;
use marina_engine::verb::{
    self, AttemptVerb, Call, ChangeReply, ChangeVerb, CheckReply, FileReply, FileVerb, Namespace, Notice,
    Reach, RecordReply, Reply, Request,
};

use super::context::Window;
use crate::context::{Caller, Scope};

const TOOL_RESULT_BYTES: usize = 64 << 10;
/// What a result may have when those before it in its turn have used up the room.
const SHORTEST_CUT_BYTES: usize = 2 << 10;
const WARNED_REPEATS: u32 = 3;
const FATAL_REPEATS: u32 = 8;

pub(super) struct ToolRunner {
    caller: Arc<Caller>,
    scope: Option<Scope>,
    /// The latest call with its result, and how often they have come in a row.
    last: (String, u32),
    /// What is left for the results of this turn.
    room_bytes: usize,
}

/// What the model is told of a call.
pub(super) struct Answer {
    pub(super) text: String,
    pub(super) is_error: bool,
    /// The project's instructions that apply where the call looked.
    pub(super) instructions: Vec<Instruction>,
}

impl ToolRunner {
    pub(super) fn new(caller: Arc<Caller>, scope: Option<Scope>) -> Self {
        Self { caller, scope, last: Default::default(), room_bytes: usize::MAX }
    }

    pub(super) fn begin_turn(&mut self, window: Window) {
        self.room_bytes = window.result_bytes();
    }

    pub(super) async fn run(&mut self, call: &ToolCall) -> Answer {
        let parsed = verb::parse_tool_call(call);
        let (mut answer, gist) = self.act(parsed.clone()).await;
        self.room_bytes = self.room_bytes.saturating_sub(answer.text.len());
        // How often a summary is turned back is the contract's business.
        let request = parsed.map(|call| call.request);
        let is_summary = matches!(request, Ok(Request::Attempt(AttemptVerb::Summary { .. })));
        let step = format!("{request:?} {gist}");
        self.last.1 = if step == self.last.0 && !is_summary { self.last.1 + 1 } else { 1 };
        self.last.0 = step;
        if self.last.1 >= WARNED_REPEATS {
            answer.text += &format!(
                "\nWarning: this call has given this result {} times in a row. At {FATAL_REPEATS} you are stopped. Do something else, or report blocked.",
                self.last.1
            );
        }
        answer
    }

    pub(super) fn require_progress(&self) -> Result<(), Refusal> {
        if self.last.1 < FATAL_REPEATS {
            return Ok(());
        }
        let why =
            format!("The model made the same call with the same result {FATAL_REPEATS} times in a row.");
        Err(Refusal::Declined(why))
    }

    /// Also gives what the result says, without the ids and times that differ on every run.
    pub(super) async fn act(&self, call: Result<Call, Refusal>) -> (Answer, String) {
        let result = match call.clone() {
            Ok(call) => self.caller.execute(call).await,
            Err(refusal) => Err(refusal),
        };
        let (text, is_error) = match &result {
            Ok(reply) => (reply.text().to_string(), !reply.is_ok()),
            Err(refusal) => (refusal.to_string(), true),
        };
        let gist = match &result {
            Ok(Reply::Check(CheckReply::Checked(opened))) => match &opened.artifact.body {
                Body::Output(output) if output.tests.is_none() => {
                    format!("{} {:?}", output.exit, opened.texts)
                }
                Body::Mcp { .. } => opened.texts.concat(),
                body => body.headline(),
            },
            Ok(Reply::Record(RecordReply::Recorded { .. }) | Reply::Change(ChangeReply::Proposed { .. })) => {
                String::new()
            }
            _ => text.clone(),
        };
        let instructions = match call.as_ref().map(|call| call.request.clone()) {
            _ if result.is_err() => Vec::new(),
            Ok(Request::File(FileVerb::Files { path })) => self.instructions(path.unwrap_or_default()).await,
            Ok(
                Request::File(FileVerb::Read { path, .. })
                | Request::Change(ChangeVerb::Edit { path, .. } | ChangeVerb::Write { path, .. }),
            ) => self.instructions(path).await,
            _ => Vec::new(),
        };
        let text = self.fit(text, result.as_ref().ok());
        // What an agent learns from the world is not for everyone in its session.
        let is_private =
            |call: &Call| call.verb.namespace == Namespace::World && call.verb.reach == Reach::Reads;
        if let Some(scope) = self.scope.as_ref().filter(|_| !call.as_ref().is_ok_and(is_private)) {
            scope.announce(Notice::Acted { call: call.ok(), result });
        }
        (Answer { text, is_error, instructions }, gist)
    }

    fn fit(&self, text: String, reply: Option<&Reply>) -> String {
        let bytes = self.room_bytes.clamp(SHORTEST_CUT_BYTES, TOOL_RESULT_BYTES);
        if text.len() <= bytes {
            return text;
        }
        // Rewriting the file from what is left would lose the rest.
        if let Some(Reply::File(FileReply::Excerpt(excerpt))) = reply
            && let Some(seen) = self.caller.view.lock().seen.get_mut(&excerpt.path)
        {
            seen.is_whole = false;
        }
        let shown = head_and_tail(&text, bytes);
        format!("{shown}\nThat was too long for your window. Ask for fewer `lines` at a time.")
    }

    pub(super) async fn instructions(&self, path: String) -> Vec<Instruction> {
        let Some(scope) = &self.scope else { return Vec::new() };
        let mut found =
            scope.in_folder(move |folder| Ok(folder.files().instructions(&path))).await.unwrap_or_default();
        // As the journal will have them, or they would never seem known.
        for excerpt in found.iter_mut().filter_map(|instruction| instruction.excerpt.as_mut().ok()) {
            excerpt.text = scope.shared().services.codec.masked(&excerpt.text);
        }
        found
    }
}
