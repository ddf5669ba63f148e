//! Keeping a conversation inside its model's window.

use marina_engine::agents::conversation::{BYTES_PER_TOKEN, Compaction, Conversation};
use marina_engine::agents::transcript::{Prompt, Turn};
use marina_engine::base::ids::ArtifactId;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use marina_engine::base::text::head_and_tail;
use marina_engine::session::{Body, Intent};
use marina_engine::verb::{self, Notice, Toolkit};

use super::prompt;
use crate::context::{Scope, Shared};
use crate::world::spending;

/// A summary of less would save nothing.
pub(crate) const SHORT_CONVERSATION_TOKENS: u64 = 2000;
const SUMMARY_BYTES: u64 = 8 << 10;
/// Of one call or result, in the request for a summary.
const SUMMARISED_MESSAGE_BYTES: usize = 1500;

/// How many tokens a request may have, as far as is known.
#[derive(Clone, Copy)]
pub(super) struct Window(pub(super) u64);

impl Window {
    /// A local server is asked each time, since it may have been started anew with another.
    pub(super) async fn of(shared: &Shared, model: &str) -> Self {
        shared.effects.discover_models(Some(model)).await;
        shared.services.codec.learn_keys(shared.effects.secrets());
        Self(shared.effects.model_facts(model).window_tokens)
    }

    /// The rest is headroom for the next results and the answer.
    pub(super) fn is_crowded_by(self, conversation: &Conversation, more_bytes: usize) -> bool {
        conversation.tokens() + more_bytes as u64 / BYTES_PER_TOKEN > self.0 / 4 * 3
    }

    /// A provider's word counts for more than any table's. Says whether `why` was that word.
    pub(super) fn learn(&mut self, why: &Refusal, tokens: u64) -> bool {
        let is_overflow = matches!(why, Refusal::Model(ModelFailure { kind: FailureKind::Overflow, .. }));
        if is_overflow {
            self.0 = self.0.min(tokens);
        }
        is_overflow
    }

    /// A compaction that needs no model, if there is anything to gain.
    pub(super) fn plain_compaction(self, conversation: &Conversation) -> Option<Compaction> {
        let cut = conversation.cut(self.0 / 5, self.0 / 5 * 2)?;
        let summary = conversation.plain_summary(cut, self.summary_bytes());
        Some(Compaction { summary, kept_from: cut as u64 })
    }

    /// For all the results of one turn: about a quarter of the window, so that a compaction can keep them.
    pub(super) fn result_bytes(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }

    fn summary_bytes(self) -> usize {
        (self.0 / 2).min(SUMMARY_BYTES) as usize
    }
}

/// About how many tokens every request has before its conversation.
pub(crate) fn fixed_tokens(mcp_servers: &[String]) -> u64 {
    let tools = verb::tools(Toolkit::Code, mcp_servers).into_iter();
    (prompt::SYSTEM.len()
        + tools.map(|tool| tool.description.len() + tool.schema.to_string().len()).sum::<usize>()) as u64
        / 4
}

/// Archives the older messages, then puts a summary in their place. Nothing may add to the conversation meanwhile.
pub(crate) async fn compact(
    scope: &Scope,
    model: &str,
    window_tokens: u64,
) -> Result<Option<ArtifactId>, Refusal> {
    let window = Window(window_tokens);
    let planned = scope.read(|session| {
        let conversation = session.conversation();
        let plain = window.plain_compaction(conversation)?;
        let [whole, abridged] = [usize::MAX, SUMMARISED_MESSAGE_BYTES]
            .map(|bytes| conversation.transcript(plain.kept_from as usize, bytes));
        Some((plain, whole, abridged))
    });
    let Some((plain, whole, abridged)) = planned else { return Ok(None) };
    // At about four bytes a token, this fills half of the window.
    let text = head_and_tail(&abridged, window_tokens.saturating_mul(2) as usize).into_owned();
    let request = Prompt::question(model, prompt::SUMMARISE, text);
    let compacted = scope.perform(Intent::Compact, |permit| async move {
        scope.announce(Notice::Compacting);
        let transcript = scope.shared().store_text(whole).await?;
        let answer = spending::ask(&scope.caller, &request, &mut |_| {}, permit.called_off()).await;
        let written =
            answer.ok().and_then(Result::ok).filter(|turn| !turn.is_cut && !turn.text.trim().is_empty());
        permit.require_authority()?;
        let is_by_model = written.is_some();
        let shorten = |turn: Turn| head_and_tail(turn.text.trim(), window.summary_bytes()).into_owned();
        let compaction = Compaction { summary: written.map_or(plain.summary, shorten), ..plain };
        Ok(scope.produce(Body::Archive { transcript, compaction, is_by_model }))
    });
    compacted.await.map(Some)
}
