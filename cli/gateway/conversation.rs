//! A resident's exchange with the world, as frames. It knows no socket, so a terminal in this process uses it too.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use marina_actors::{Client, Target};
use marina_engine::base::ids::{AttemptId, Name, SessionId};
use marina_engine::base::refusal::Refusal;
use marina_engine::verb::{DashboardReply, Notice, RawCall, Reply, TalkReply};
use serde_json::json;

use super::DashboardAddress;
use super::encode::{self, Encoder};
use crate::wire::{Asked, CodingTarget, Data, Frame, Kind, RequestId, State};

/// The end of another connection's command is announced to nobody, so a busy session is looked at again.
const BUSY_POLL_INTERVAL: Duration = Duration::from_millis(250);

/// `None` when there was nothing to wait for.
type Answer = Option<Result<Reply, Refusal>>;

pub(crate) struct Conversation {
    client: Client,
    encoder: Encoder,
    dashboard: DashboardAddress,
    /// Oldest first.
    unanswered: Vec<Unanswered>,
    /// For a terminal, what it was last told.
    state: Option<State>,
    /// The frames that it has given out hold every undelivered letter up to this number.
    letters_shown: u64,
    letters_confirmed: u64,
}

struct Unanswered {
    id: Option<RequestId>,
    /// The session that it was addressed to.
    target: Option<SessionId>,
    /// When it came, in milliseconds since the epoch.
    came_at: i64,
    is_preview: bool,
    answer: Pin<Box<dyn Future<Output = Answer> + Send>>,
}

pub(crate) enum Ended {
    /// Notices were lost, because they were not taken in time.
    Missed,
    /// The resident's token was reset, or this view was disconnected.
    Evicted,
}

impl Ended {
    pub(super) fn reason(&self) -> &'static str {
        match self {
            Self::Missed => "The client fell too far behind.",
            Self::Evicted => "This connection's credential was revoked.",
        }
    }
}

impl Conversation {
    pub(crate) fn new(client: Client, is_terminal: bool, dashboard: DashboardAddress) -> Self {
        let (state, encoder) = (is_terminal.then(|| State::of(&client)), Encoder::new(is_terminal));
        Self {
            client,
            encoder,
            dashboard,
            unanswered: Vec::new(),
            state,
            letters_shown: 0,
            letters_confirmed: 0,
        }
    }

    pub(crate) fn name(&self) -> &Name {
        self.client.name()
    }

    pub(crate) fn state(&self) -> Option<&State> {
        self.state.as_ref()
    }

    pub(super) fn unanswered(&self) -> usize {
        self.unanswered.len()
    }

    pub(crate) fn letters_shown(&self) -> u64 {
        self.letters_shown
    }

    /// The client has shown that it got the frames which had been given out when [`Self::letters_shown`] was `number`.
    pub(crate) fn confirm_letters(&mut self, number: u64) {
        if (self.letters_confirmed + 1..=self.letters_shown).contains(&number) {
            self.letters_confirmed = number;
            self.client.confirm_letters(number);
        }
    }

    /// If this fails, the next command tries again.
    pub(super) async fn confirm_token(&mut self) {
        drop(self.client.confirm_token().await);
    }

    pub(crate) fn run(&mut self, asked: Asked, id: Option<RequestId>, target: Option<CodingTarget>) {
        let target = target.map(|CodingTarget { session_id, run_id }| Target {
            session: SessionId(session_id.0),
            attempt: run_id.map(|id| AttemptId(id.0)),
        });
        let came_at = chrono::Utc::now().timestamp_millis();
        let sent = match (asked, target.clone()) {
            (Asked::Call(call), target) => self.client.call(&call, target),
            (Asked::Line(line), Some(target)) => self.client.send_to(&line, target),
            (Asked::Line(line), None) => self.client.send(&line),
        };
        let (target, answer) = (target.map(|target| target.session), Box::pin(async { Some(sent.await) }));
        self.unanswered.push(Unanswered { id, target, came_at, is_preview: false, answer });
    }

    pub(super) fn preview(&mut self, query: Option<String>, id: RequestId) {
        let sent = self.client.call(&RawCall::new("recall", json!({"text": query})), None);
        let answer = Box::pin(async { Some(sent.await) });
        self.unanswered.push(Unanswered { id: Some(id), target: None, came_at: 0, is_preview: true, answer });
    }

    pub(crate) fn wait(&mut self, id: RequestId) {
        let background = self.client.take_background();
        let answer = Box::pin(async {
            let mut last = None;
            for work in background {
                last = Some(work.await);
            }
            last
        });
        self.unanswered.push(Unanswered {
            id: Some(id),
            target: None,
            came_at: 0,
            is_preview: false,
            answer,
        });
    }

    /// At least one frame. It is safe to drop this future.
    pub(crate) async fn next(&mut self) -> Result<Vec<Frame>, Ended> {
        loop {
            // Nothing may suspend between this look and the wait, or a change could fall between them.
            if let Some(news) = self.news() {
                return Ok(vec![news]);
            }
            let is_busy = self.state.as_ref().is_some_and(|state| state.busy);
            let frames: Vec<Frame> = tokio::select! {
                // A command's progress comes before its answer.
                biased;
                heard = self.client.notice() => match heard.notice {
                    Notice::Missed => return Err(Ended::Missed),
                    Notice::Evicted => return Err(Ended::Evicted),
                    ref notice => {
                        if let Notice::Letter(letter) = notice {
                            self.letters_shown = self.letters_shown.max(letter.number);
                        }
                        self.encoder.heard(&heard)
                    }
                },
                (request, answer) = poll_fn(|context| first_answered(&mut self.unanswered, context)) => {
                    self.answer(request, answer)
                }
                () = self.client.requests_changed(), if self.state.is_some() => Vec::new(),
                () = tokio::time::sleep(BUSY_POLL_INTERVAL), if is_busy => Vec::new(),
            };
            if !frames.is_empty() {
                return Ok(self.news().into_iter().chain(frames).collect());
            }
        }
    }

    /// For a terminal, its state if that is not what it was last told.
    fn news(&mut self) -> Option<Frame> {
        let told = self.state.as_mut()?;
        let now = Some(State::of(&self.client)).filter(|now| now != told)?;
        told.clone_from(&now);
        Some(Frame::new(Kind::System, Data { state: Some(now), ..Data::default() }))
    }

    fn answer(
        &mut self,
        Unanswered { id, target, came_at, is_preview, .. }: Unanswered,
        answer: Answer,
    ) -> Vec<Frame> {
        let Some(result) = answer else { return id.map(|id| encode::end_of(id, None)).into_iter().collect() };
        if let Some(id) = id.clone().filter(|_| is_preview) {
            return vec![encode::preview(id, &result)];
        }
        if let Ok(Reply::Talk(TalkReply::Inbox { shown_through, .. })) = &result {
            self.letters_shown = self.letters_shown.max(*shown_through);
        }
        let session = || target.or_else(|| self.client.selected().map(|selected| selected.id));
        let result = result.and_then(|mut reply| {
            if let Reply::Dashboard(DashboardReply::Link { pass, dashboard_url }) = &mut reply {
                *dashboard_url = Some(self.dashboard.link(pass)?);
            }
            Ok(reply)
        });
        let echo = self.encoder.echo(&result, id.clone(), came_at);
        echo.into_iter().chain(self.encoder.answer(&result, session, id)).collect()
    }
}

/// Looks in order, so that commands that ran one after the other are answered so.
fn first_answered(requests: &mut Vec<Unanswered>, context: &mut Context<'_>) -> Poll<(Unanswered, Answer)> {
    for at in 0..requests.len() {
        if let Poll::Ready(answer) = requests[at].answer.as_mut().poll(context) {
            return Poll::Ready((requests.remove(at), answer));
        }
    }
    Poll::Pending
}
