//! Sends a request and reads its stream to a whole turn, or to the reason why there is none.

use std::time::Duration;

use futures_util::StreamExt;
use marina_engine::agents::transcript::{Piece, Prompt, Turn};
use tokio::time::timeout;

use crate::facts::{self, Override};
use crate::failure::{Fault, REQUEST_LIMIT};
use crate::link::{self, Links};
use crate::provider::Wire;
use crate::settings::Route;
use crate::wire::{self, Draft, History, Quirk, Request};

/// A connection is used again only once its last answer has been read to the end.
const DRAIN_LIMIT: Duration = Duration::from_millis(50);
/// What servers say of reasoning that they will not take back.
const REASONING_SIGNS: [&str; 8] = [
    "signature",
    "thinking block",
    "redacted_thinking",
    "encrypted content",
    "encrypted_content",
    "reasoning_content",
    ".reasoning",
    "'reasoning'",
];

/// What a model's server has shown of itself.
#[derive(Clone, Default)]
pub(crate) struct Learnt {
    pub(crate) window_tokens: Option<u64>,
    pub(crate) quirks: Vec<Quirk>,
    /// It has answered as Ollama, though nothing in its settings said so.
    pub(crate) is_ollama: bool,
}

pub(crate) async fn ask(
    links: &Links,
    route: &Route,
    given: Override,
    learnt: &mut Learnt,
    prompt: &Prompt,
    show: &mut (dyn FnMut(Piece) + Send),
) -> Result<Turn, Fault> {
    let mut starts_afresh = false;
    loop {
        let wire = match route.wire {
            // Only in its own format can Ollama be kept from cutting a prompt short.
            _ if route.may_be_ollama() && !learnt.quirks.contains(&Quirk::OnlyChat) => Wire::Ollama,
            Wire::Responses | Wire::Ollama if learnt.quirks.contains(&Quirk::OnlyChat) => Wire::Chat,
            wire => wire,
        };
        let history = History::of(prompt, &route.model(), wire, starts_afresh);
        let (row, window_tokens) = (facts::built_in(route), given.window_tokens.or(learnt.window_tokens));
        let request = Request {
            route,
            wire,
            prompt,
            history,
            row,
            output_tokens: given.output_tokens,
            window_tokens,
            is_window_given: given.window_tokens.is_some(),
            quirks: &learnt.quirks,
        };
        let asked = timeout(REQUEST_LIMIT, ask_once(links, &request, show)).await;
        let fault = match asked.unwrap_or(Err(Fault::Endless)) {
            Ok(turn) => return Ok(turn),
            Err(fault) => fault,
        };
        let Some((status, words)) = fault.objection() else { return Err(fault) };
        match Quirk::shown_by(&request, status, &words) {
            Some(quirk) => learnt.quirks.push(quirk),
            // A signature may be bound to all that came before it, which a compaction replaces.
            None if request.history.has_verbatim_turns()
                && REASONING_SIGNS.iter().any(|sign| words.contains(sign)) =>
            {
                starts_afresh = true
            }
            None => return Err(fault),
        }
    }
}

async fn ask_once(
    links: &Links,
    request: &Request<'_>,
    show: &mut (dyn FnMut(Piece) + Send),
) -> Result<Turn, Fault> {
    let (path, body) = wire::write(request);
    let response = links.send(request.route, request.wire, &path, Some(&body)).await?;
    let (mut events, mut draft) = (link::events(response, request.route.idle_limit()), Draft::new(show));
    let read = async {
        while let Some(event) = events.next().await {
            let event = event?;
            // Here Ollama would drop the start of a long prompt without a word. Only the user can know its window.
            if event["system_fingerprint"] == "fp_ollama" && !request.is_window_given {
                return Err(Fault::MayCut);
            }
            wire::read(request.wire, &mut draft, event)?;
            if draft.has_ended {
                drop(timeout(DRAIN_LIMIT, events.next()).await);
                break;
            }
        }
        wire::finish(request, &mut draft)
    };
    read.await.map_err(|fault| if draft.give_up() { fault.after_output() } else { fault })
}
