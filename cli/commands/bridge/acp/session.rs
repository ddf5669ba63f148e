//! One editor session: a link to its folder's world, and the turn that is under way on it.

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AvailableCommandsUpdate, ContentBlock, ContentChunk, LoadSessionResponse, Meta, PromptResponse,
    SessionUpdate, StopReason,
};
use serde_json::json;
use tokio::sync::mpsc;

use super::permissions::Permissions;
use super::view::View;
use super::{failure, invalid, prompt};
use crate::link::{Answer, Event, Link, replies};
use crate::process::error::Error;
use crate::wire::{Asked, Display, Label, RequestId, call};

/// What the editor wants of an open session.
pub(super) enum EditorRequest {
    Prompt(Vec<ContentBlock>, Responder<PromptResponse>),
    Load(Responder<LoadSessionResponse>),
    Cancel,
}

pub(super) struct Session<'a> {
    link: &'a mut Link,
    view: View,
    permissions: Permissions,
    turn: Option<Turn>,
}

struct Turn {
    responder: Responder<PromptResponse>,
    awaited: RequestId,
    /// The reply to its command. Once that has come, it awaits the work that the command started.
    reply: Option<Answer>,
    is_cancelled: bool,
}

impl<'a> Session<'a> {
    pub(super) fn new(link: &'a mut Link, view: View) -> Self {
        Self { link, view, permissions: Permissions::default(), turn: None }
    }

    /// Until the editor has gone. Its turn is stopped then, even in a world that goes on.
    pub(super) async fn serve(
        mut self,
        earlier: Vec<Event>,
        orders: mpsc::UnboundedReceiver<EditorRequest>,
    ) -> Result<(), Error> {
        earlier.into_iter().for_each(|event| self.handle(event));
        let served = self.take_orders(orders).await;
        match (&served, self.turn.take()) {
            (Err(why), Some(turn)) => drop(turn.responder.respond_with_error(failure(why))),
            (Ok(()), Some(turn)) => {
                self.turn = Some(turn);
                self.cancel();
                while self.turn.is_some() {
                    let event = self.link.next().await?;
                    self.handle(event);
                }
            }
            (_, None) => {}
        }
        served
    }

    pub(super) fn offer_commands(&self) {
        self.view
            .send(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(prompt::commands())));
    }

    pub(super) async fn load(&mut self, responder: Responder<LoadSessionResponse>) {
        let replayed = self.replay().await.map(|()| LoadSessionResponse::new());
        drop(responder.respond_with_result(replayed.map_err(|why| failure(&why))));
        self.offer_commands();
    }

    async fn take_orders(&mut self, mut orders: mpsc::UnboundedReceiver<EditorRequest>) -> Result<(), Error> {
        self.permissions.follow(self.link, &self.view);
        loop {
            tokio::select! {
                // A cancel comes before the answers to the permission requests that it ends.
                biased;
                order = orders.recv() => match order {
                    Some(EditorRequest::Prompt(blocks, responder)) => self.begin(&blocks, responder).await,
                    Some(EditorRequest::Load(responder)) => self.load(responder).await,
                    Some(EditorRequest::Cancel) => self.cancel(),
                    None => return Ok(()),
                },
                choice = self.permissions.next_choice() => self.permissions.decide(choice, self.link),
                event = self.link.next() => self.handle(event?),
            }
        }
    }

    async fn begin(&mut self, blocks: &[ContentBlock], responder: Responder<PromptResponse>) {
        let asked = match prompt::read(blocks, &self.view.root) {
            _ if self.turn.is_some() => Err(invalid("A turn is under way. Wait for it, or cancel it.")),
            Ok(asked) => self.reselect().await.map(|()| asked).map_err(|why| failure(&why)),
            Err(problem) => Err(invalid(problem)),
        };
        match asked {
            Ok(asked) => {
                let awaited = self.link.send(asked);
                self.turn = Some(Turn { responder, awaited, reply: None, is_cancelled: false });
            }
            Err(error) => drop(responder.respond_with_error(error)),
        }
    }

    /// A command after `/world` may have closed the session, or turned the link to another.
    async fn reselect(&mut self) -> Result<(), Error> {
        let id = self.view.session.to_string();
        if self.link.state().session.as_ref().is_none_or(|selected| selected.id != id) {
            self.require(call("code resume", json!({"session": id}))).await?;
        }
        Ok(())
    }

    fn cancel(&mut self) {
        if let Some(turn) = &mut self.turn {
            turn.is_cancelled = true;
            self.link.send(call("code stop", json!({})));
            self.permissions.deny_all(self.link);
        }
    }

    fn handle(&mut self, event: Event) {
        self.permissions.follow(self.link, &self.view);
        match event {
            // The state has the requests, and the wait of a turn has the result of its work.
            Event::Heard(data) if data.label == Some(Label::Request) => {}
            Event::Heard(data) if self.turn.is_some() && matches!(data.display, Some(Display::Ending(_))) => {
            }
            Event::Heard(data) => self.view.heard(&data),
            Event::Answered(id, answer) => match self.turn.take_if(|turn| turn.awaited == id) {
                Some(turn) => self.advance(turn, answer),
                None => self.permissions.answered(&id, &answer, &mut self.view),
            },
        }
    }

    fn advance(&mut self, turn: Turn, answer: Answer) {
        if turn.reply.is_none() && answer.is_refusal() && !turn.is_cancelled {
            return drop(turn.responder.respond_with_error(failure(&answer.text())));
        }
        if !answer.is_empty() {
            self.view.answer(&answer);
        }
        let Some(reply) = turn.reply else {
            // `stop` passes the queue, so the first one may have come before there was anything to stop.
            if turn.is_cancelled {
                self.link.send(call("code stop", json!({})));
            }
            self.turn = Some(Turn { awaited: self.link.wait_for_work(), reply: Some(answer), ..turn });
            return;
        };
        let last = if answer.is_empty() { reply } else { answer };
        let meta =
            Meta::from_iter([("marina".to_owned(), json!({"ok": last.is_ok, "data": last.details()}))]);
        let reason = if turn.is_cancelled { StopReason::Cancelled } else { StopReason::EndTurn };
        drop(turn.responder.respond(PromptResponse::new(reason).meta(meta)));
    }

    /// Each task with the review of its attempt, oldest first, and then the notes.
    async fn replay(&mut self) -> Result<(), Error> {
        self.reselect().await?;
        let listed = self.require(call("code task", json!({}))).await?.read::<replies::Tasks>();
        let mut tasks = listed.map(|listed| listed.tasks).unwrap_or_default();
        tasks.sort_by_key(|task| task.id);
        for task in tasks.into_iter().filter(|task| task.attempt.is_some()) {
            self.view.send(SessionUpdate::UserMessageChunk(ContentChunk::new(task.title.into())));
            let review = self.ask(call("code review", json!({"attempt": task.attempt}))).await?;
            self.view.answer(&review);
        }
        let thread = self.require(call("code thread", json!({}))).await?;
        if thread.read::<replies::Names>().is_some_and(|names| !names.artifacts.is_empty()) {
            self.view.answer(&thread);
        }
        Ok(())
    }

    async fn require(&mut self, asked: Asked) -> Result<Answer, Error> {
        self.ask(asked).await?.required()
    }

    async fn ask(&mut self, asked: Asked) -> Result<Answer, Error> {
        let sent = self.link.send(asked);
        loop {
            match self.link.next().await? {
                Event::Answered(id, answer) if id == sent => return Ok(answer),
                event => self.handle(event),
            }
        }
    }
}
