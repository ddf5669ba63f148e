//! The terminal's one view of a world. It is made of the same frames whether that world runs in this
//! process, in another one here, or on another machine.

pub(crate) mod private_socket;
pub(crate) mod replies;
mod socket;

use std::collections::{HashMap, VecDeque};

use marina_actors::{Client, Preferences};
use marina_engine::verb::wording::{Document, Tone};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use self::socket::Socket;
use crate::gateway::{Conversation, DashboardAddress, Ended};
use crate::process::error::Error;
use crate::wire::{
    Asked, CallFrame, ClientFrame, CodingTarget, Command, Data, Display, Frame, Kind, Label, RequestId, State,
};

pub(crate) struct Link {
    transport: Transport,
    name: String,
    state: State,
    arrived: VecDeque<Frame>,
    /// The output of commands that have not ended yet.
    outputs: HashMap<RequestId, Frame>,
    requests: u64,
    whereabouts: String,
}

enum Transport {
    InProcess(Box<Conversation>),
    Socket(Socket),
}

pub(crate) enum Event {
    /// Something happened in the world, or just in [`Link::state`].
    Heard(Box<Data>),
    Answered(RequestId, Answer),
}

pub(crate) struct Answer {
    pub(crate) is_ok: bool,
    /// `None` after a wait for nothing.
    output: Option<Frame>,
}

impl Link {
    pub(crate) fn in_process(client: Client, dashboard: DashboardAddress) -> Self {
        let (name, state) = (client.name().0.clone(), State::of(&client));
        Self::new(Transport::InProcess(Box::new(Conversation::new(client, true, dashboard))), name, state)
    }

    /// Sends a `login` or an `auth`. Also returns the token for next time.
    pub(crate) async fn log_in(
        mut socket: Socket,
        entry: ClientFrame,
    ) -> Result<(Self, Option<String>), Error> {
        let Data { name, state, token, .. } = socket.enter(entry).await?;
        let (name, state) =
            name.zip(state).ok_or(Error::Lost("it is not a server for this terminal".to_owned()))?;
        Ok((Self::new(Transport::Socket(socket), name, state), token))
    }

    fn new(transport: Transport, name: String, state: State) -> Self {
        let (arrived, outputs, whereabouts) = Default::default();
        Self { transport, name, state, arrived, outputs, requests: 0, whereabouts }
    }

    /// Adds lines that say where the world is, for `--verbose`.
    pub(crate) fn located(self, whereabouts: String) -> Self {
        Self { whereabouts, ..self }
    }

    pub(crate) fn whereabouts(&self) -> &str {
        &self.whereabouts
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    /// A model that was asked for by name must be there from the start.
    pub(crate) fn require_model(&self, preferences: &Preferences) -> Result<(), Error> {
        match (&preferences.model, self.state.coder()) {
            (Some(_), Err(why)) => Err(Error::Declined(why.to_owned())),
            _ => Ok(()),
        }
    }

    /// Whether work goes on after this process has ended.
    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.transport, Transport::Socket(_))
    }

    pub(crate) fn send(&mut self, asked: Asked) -> RequestId {
        self.send_to(asked, None)
    }

    pub(crate) fn send_to(&mut self, asked: Asked, coding_target: Option<CodingTarget>) -> RequestId {
        let id = self.next_id();
        let request_id = Some(id.clone());
        match (&mut self.transport, asked) {
            (Transport::InProcess(conversation), asked) => conversation.run(asked, request_id, coding_target),
            (Transport::Socket(socket), Asked::Line(command)) => {
                socket.send(ClientFrame::Command(Command { command, request_id, coding_target }))
            }
            (Transport::Socket(socket), Asked::Call(call)) => {
                socket.send(ClientFrame::Call(CallFrame { call, request_id, coding_target }))
            }
        }
        id
    }

    /// Sends a wait, which is answered when the background work of this link's commands has ended, with the last result.
    pub(crate) fn wait_for_work(&mut self) -> RequestId {
        let id = self.next_id();
        match &mut self.transport {
            Transport::InProcess(conversation) => conversation.wait(id.clone()),
            Transport::Socket(socket) => socket.send(ClientFrame::Wait { request_id: id.clone() }),
        }
        id
    }

    /// Waits for the next event. It is safe to drop this future.
    pub(crate) async fn next(&mut self) -> Result<Event, Error> {
        loop {
            let Some(mut frame) = self.arrived.pop_front() else {
                self.arrived.extend(self.transport.receive().await?);
                continue;
            };
            if let Some(state) = frame.data.state.take() {
                self.state = state;
            }
            if let Some(id) = frame.command_request_id.take() {
                self.outputs.insert(id, frame);
            } else if let Some(result) = frame.data.command_result.take() {
                let answer = Answer { is_ok: result.ok, output: self.outputs.remove(&result.request_id) };
                return Ok(Event::Answered(result.request_id, answer));
            } else {
                return Ok(Event::Heard(frame.data));
            }
        }
    }

    /// Lines that were sent are on their way before this returns.
    pub(crate) async fn close(self) {
        if let Transport::Socket(socket) = self.transport {
            socket.close().await;
        }
    }

    fn next_id(&mut self) -> RequestId {
        self.requests += 1;
        self.requests.into()
    }
}

impl Transport {
    async fn receive(&mut self) -> Result<Vec<Frame>, Error> {
        match self {
            Self::Socket(socket) => Ok(vec![socket.receive().await?]),
            Self::InProcess(conversation) => match conversation.next().await {
                Ok(frames) => {
                    conversation.confirm_letters(conversation.letters_shown());
                    Ok(frames)
                }
                Err(Ended::Evicted) => Err(Error::Lost("this resident's token was reset".to_owned())),
                Err(Ended::Missed) => {
                    let display =
                        Display::text(Document::of(Tone::Warning, "Some progress came too fast to show."));
                    Ok(vec![Frame::new(Kind::System, Data { display: Some(display), ..Data::default() })])
                }
            },
        }
    }
}

impl Answer {
    #[cfg(test)]
    pub(crate) fn of(data: Data) -> Self {
        Self { is_ok: true, output: Some(Frame::new(Kind::Message, data)) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.output.is_none()
    }

    pub(crate) fn is_refusal(&self) -> bool {
        self.output.as_ref().is_some_and(|output| output.kind == Kind::Error)
    }

    pub(crate) fn text(&self) -> &str {
        self.data().and_then(|data| data.text.as_deref()).unwrap_or_default()
    }

    pub(crate) fn details(&self) -> Value {
        self.data().and_then(|data| data.details.clone()).unwrap_or(json!({}))
    }

    /// The part of the reply's data that `T` describes, if the reply has that shape.
    pub(crate) fn read<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(self.data()?.details.as_ref()?).ok()
    }

    pub(crate) fn display(&self) -> Display {
        // A command that the server turned away before it started comes with text alone.
        let plain = || Display::text(Document::of(Tone::Bad, self.text()));
        self.data().and_then(|data| data.display.clone()).unwrap_or_else(plain)
    }

    pub(crate) fn label(&self) -> Option<Label> {
        self.data()?.label
    }

    /// For a command that the program itself sent, and cannot go on without.
    pub(crate) fn required(self) -> Result<Self, Error> {
        if self.is_ok { Ok(self) } else { Err(Error::Declined(self.text().to_owned())) }
    }

    fn data(&self) -> Option<&Data> {
        self.output.as_ref().map(|output| &*output.data)
    }
}
