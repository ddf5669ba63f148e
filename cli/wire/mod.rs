//! The frames of `marina.wire.v1`, for both ends. `/api/protocol` is generated from these types, so their
//! doc comments are published.

mod client;
mod coding;
mod server;
mod terminal;

pub(crate) use self::client::{
    Asked, CallFrame, ClientFrame, CodingTarget, Command, Greeting, Id, Principal, RequestId, call,
};
pub(crate) use self::coding::{Activity, ActivityKind, Coding, Metadata, OutputKind, RunOutcome};
pub(crate) use self::server::{
    Action, Capabilities, Code, CommandResult, CommandSpec, ContextPreview, Data, Entity, ExecApproval, Form,
    Frame, Kind, Onboarding,
};
pub(crate) use self::terminal::{Display, Label, Question, State, TerminalOptions, document_of};

pub(crate) const PROTOCOL: &str = "marina.wire.v1";

/// One of an open set of names: a newer server may send others.
type Word = std::borrow::Cow<'static, str>;
