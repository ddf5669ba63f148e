//! One editor session: a link to its folder's world, and the turn that is under way on it.

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AvailableCommandsUpdate, ContentBlock, ContentChunk, LoadSessionResponse, Meta, PromptResponse,
    SessionUpdate, StopReason,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::permissions::Permissions;
use super::view::View;
use super::{failure, invalid, prompt};
use crate::link::{Answer, Event, Link};
use crate::process::error::Error;
use crate::wire::{Display, Label, RequestId};

/// What the editor wants of an open session.
pub(super) enum Order {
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
        orders: mpsc::UnboundedReceiver<Order>,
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

    async fn take_orders(&mut self, mut orders: mpsc::UnboundedReceiver<Order>) -> Result<(), Error> {
        self.permissions.follow(self.link, &self.view);
        loop {
            tokio::select! {
                // A cancel comes before the answers to the permission requests that it ends.
                biased;
                order = orders.recv() => match order {
                    Some(Order::Prompt(blocks, responder)) => self.begin(&blocks, responder).await,
                    Some(Order::Load(responder)) => self.load(responder).await,
                    Some(Order::Cancel) => self.cancel(),
                    None => return Ok(()),
                },
                choice = self.permissions.next_choice() => self.permissions.decide(choice, self.link),
                event = self.link.next() => self.handle(event?),
            }
        }
    }

    async fn begin(&mut self, blocks: &[ContentBlock], responder: Responder<PromptResponse>) {
        let line = match prompt::line(blocks, &self.view.root) {
            _ if self.turn.is_some() => Err(invalid("A turn is under way. Wait for it, or cancel it.")),
            Ok(line) => self.reselect().await.map(|()| line).map_err(|why| failure(&why)),
            Err(problem) => Err(invalid(problem)),
        };
        match line {
            Ok(line) => {
                self.turn = Some(Turn {
                    responder,
                    awaited: self.link.send(&line),
                    reply: None,
                    is_cancelled: false,
                });
            }
            Err(error) => drop(responder.respond_with_error(error)),
        }
    }

    /// A command after `/world` may have closed the session, or turned the link to another.
    async fn reselect(&mut self) -> Result<(), Error> {
        let id = self.view.session.to_string();
        if self.link.state().session.as_ref().is_none_or(|selected| selected.id != id) {
            self.require(&format!("/code resume {id}")).await?;
        }
        Ok(())
    }

    fn cancel(&mut self) {
        if let Some(turn) = &mut self.turn {
            turn.is_cancelled = true;
            self.link.send("/code stop");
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
                self.link.send("/code stop");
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
        let listed = self.require("/code task").await?.details();
        let mut tasks: Vec<&Value> = listed["tasks"].as_array().into_iter().flatten().collect();
        tasks.sort_by_key(|task| task["id"].as_u64());
        for task in tasks {
            let (Some(title), Some(attempt)) = (task["title"].as_str(), task["attempt"].as_str()) else {
                continue;
            };
            self.view.send(SessionUpdate::UserMessageChunk(ContentChunk::new(title.into())));
            let review = self.ask(&format!("/code review {attempt}")).await?;
            self.view.answer(&review);
        }
        let thread = self.require("/code thread").await?;
        if thread.details()["artifacts"].as_array().is_some_and(|notes| !notes.is_empty()) {
            self.view.answer(&thread);
        }
        Ok(())
    }

    async fn require(&mut self, line: &str) -> Result<Answer, Error> {
        self.ask(line).await?.required()
    }

    async fn ask(&mut self, line: &str) -> Result<Answer, Error> {
        let sent = self.link.send(line);
        loop {
            match self.link.next().await? {
                Event::Answered(id, answer) if id == sent => return Ok(answer),
                event => self.handle(event),
            }
        }
    }
}
