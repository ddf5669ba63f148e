//! Replies, refusals and notices as frames.

use std::collections::HashMap;

use marina_engine::base::ids::{Name, SessionId};
use marina_engine::base::refusal::{CommandFault, Refusal};
use marina_engine::base::text::{head_and_tail, in_words};
use marina_engine::verb::{Heard, Notice, Reply, TalkReply};

use super::coding;
use super::phases::Phases;
use crate::wire::{
    Code, Coding, CommandResult, ContextPreview, Data, Display, ExecApproval, Frame, Kind, Label, Principal,
    RequestId, document_of,
};

/// Of a result's `error`, which repeats the output before it.
const ERROR_BYTES: usize = 2048;

pub(crate) struct Encoder {
    is_terminal: bool,
    /// What each agent has said so far in its answer. Only terminals get prose in pieces.
    prose: HashMap<Name, String>,
    phases: Phases,
}

/// Why a command never started.
#[derive(Clone, Copy)]
pub(super) enum Rejection {
    Malformed,
    Anonymous,
    Overloaded,
    Closing,
}

impl Encoder {
    pub(crate) fn new(is_terminal: bool) -> Self {
        Self { is_terminal, prose: HashMap::new(), phases: Phases::default() }
    }

    pub(super) fn answer(
        &self,
        result: &Result<Reply, Refusal>,
        session: impl FnOnce() -> Option<SessionId>,
        id: Option<RequestId>,
    ) -> Vec<Frame> {
        let document = document_of(result);
        let mut frame = match result {
            Err(refusal @ Refusal::Command(CommandFault::Overloaded(_))) => {
                Rejection::Overloaded.frame(refusal)
            }
            Err(refusal @ Refusal::Closing) => Rejection::Closing.frame(refusal),
            Err(refusal) => Frame::new(Kind::Error, Data::text(refusal)),
            Ok(reply) => {
                let data = Data { details: Some(reply.data()), ..Data::text(&document) };
                match coding::of_reply(reply) {
                    Some(event) => coding_frame(data, event, session()),
                    None => Frame::new(Kind::Message, data),
                }
            }
        };
        frame.data.display = self.is_terminal.then(|| Display::of_result(result, document));
        frame.data.label = result.as_ref().ok().filter(|_| self.is_terminal).and_then(Label::of_reply);
        answered(frame, result.as_ref().is_ok_and(Reply::is_ok), id)
    }

    /// A program tells a new reply from an old letter by this frame's time, so that is from before the delivery.
    pub(super) fn echo(
        &self,
        result: &Result<Reply, Refusal>,
        id: Option<RequestId>,
        at: i64,
    ) -> Option<Frame> {
        let Ok(Reply::Talk(TalkReply::Told { to, text, .. })) = result else { return None };
        let frame = Frame::new(Kind::Message, Data::text(format!("You tell {to}: {text}"))).tagged("tell");
        (!self.is_terminal).then_some(Frame { timestamp: at, command_request_id: id, ..frame })
    }

    pub(crate) fn heard(&mut self, heard: &Heard) -> Vec<Frame> {
        let phase = if self.is_terminal { None } else { self.phases.after(heard) };
        let phase = phase.map(|(session, event)| {
            coding_frame(
                Data::text(in_words(event.phase.as_deref().unwrap_or_default())),
                event,
                Some(session),
            )
        });
        phase.into_iter().chain(self.frame_of(heard)).collect()
    }

    fn frame_of(&mut self, heard: &Heard) -> Option<Frame> {
        let text = || Data::text(heard.text());
        let in_session = |data, event| coding_frame(data, event, heard.session.clone());
        let frame = match &heard.notice {
            Notice::Prose(piece) => {
                self.prose.entry(heard.by.clone()).or_default().push_str(piece);
                None
            }
            Notice::Tail(_) => None,
            Notice::ProseEnded => {
                let prose = self.prose.remove(&heard.by).filter(|prose| !prose.trim().is_empty());
                prose.map(|prose| in_session(Data::text(prose), coding::prose(&heard.by)))
            }
            Notice::Remark(prose) => Some(in_session(Data::text(prose), coding::prose(&heard.by))),
            Notice::Started(attempt) => {
                Some(in_session(Data::text(format!("Started {}.", attempt.id())), coding::received(attempt)))
            }
            Notice::Letter(letter) => {
                let data = Data {
                    sender_name: Some(letter.from.0.clone()),
                    sender_kind: Some(if letter.from_person { Principal::Person } else { Principal::Agent }),
                    message: Some(letter.text.clone()),
                    message_ref: Some(format!("tell:{}", letter.number)),
                    sent_at: Some(letter.at.0),
                    ..text()
                };
                Some(Frame::new(Kind::Message, data).tagged("tell"))
            }
            Notice::Chat { channel, text: message } => {
                let (sender_name, message) = (Some(heard.by.0.clone()), Some(message.clone()));
                let data = Data { sender_name, message, channel: channel.clone(), ..text() };
                let tag = if channel.is_some() { "channel" } else { "say" };
                Some(Frame::new(Kind::Message, data).tagged(tag))
            }
            Notice::ApprovalWanted(approval) => {
                let token = approval.id.to_string();
                Some(match approval.shell() {
                    Some((argv, cwd)) => {
                        let (cwd, rendered) = (cwd.to_owned(), approval.rendered());
                        let exec_approval = Some(ExecApproval { token, argv: argv.0.clone(), cwd, rendered });
                        Frame::new(Kind::Message, Data { exec_approval, ..text() }).tagged("code")
                    }
                    None => {
                        let exec_approval = approval.outside().map(|(line, cwd)| ExecApproval {
                            token: token.clone(),
                            argv: ["sh", "-c", line].map(str::to_owned).into(),
                            cwd: cwd.to_owned(),
                            rendered: line.to_owned(),
                        });
                        in_session(Data { exec_approval, ..text() }, coding::approval_wanted(token))
                    }
                })
            }
            notice => {
                let mut data = text();
                if let Notice::Finished(Ok(reply)) = notice {
                    data.details = Some(reply.data());
                }
                Some(in_session(data, coding::of_progress(heard)))
            }
        };
        if !self.is_terminal {
            return frame;
        }
        let mut frame = frame.unwrap_or_else(|| Frame::new(Kind::Message, Data::default()));
        frame.data.display = Some(Display::of_heard(heard));
        frame.data.label = Label::of_notice(&heard.notice);
        frame.data.session_id = heard.session.as_ref().map(ToString::to_string);
        Some(frame)
    }
}

pub(super) fn rejected(rejection: Rejection, why: impl ToString, id: Option<RequestId>) -> Vec<Frame> {
    answered(rejection.frame(why), false, id)
}

pub(super) fn preview(request_id: RequestId, result: &Result<Reply, Refusal>) -> Frame {
    let (context, error) =
        (result.as_ref().ok().map(Reply::data), result.as_ref().err().map(Refusal::to_string));
    let context_preview = Some(ContextPreview { request_id, context, error });
    Frame::new(Kind::System, Data { context_preview, ..Data::default() }).tagged("context_preview")
}

pub(super) fn end_of(request_id: RequestId, error: Option<String>) -> Frame {
    let command_result = Some(CommandResult { request_id, ok: error.is_none(), error });
    Frame::new(Kind::System, Data { command_result, ..Data::default() })
}

/// A command's output, and its end if it has an id.
fn answered(mut output: Frame, is_ok: bool, id: Option<RequestId>) -> Vec<Frame> {
    let Some(id) = id else { return vec![output] };
    let text = output.data.text.as_deref().unwrap_or_default();
    let error = (!is_ok).then(|| head_and_tail(text, ERROR_BYTES).into_owned());
    output.command_request_id = Some(id.clone());
    vec![output, end_of(id, error)]
}

fn coding_frame(data: Data, mut event: Coding, session: Option<SessionId>) -> Frame {
    event.session_id = event.session_id.or(session.map(|id| id.0));
    Frame::new(Kind::Message, Data { code: Some(Code::Coding(Box::new(event))), ..data }).tagged("code")
}

impl Rejection {
    fn frame(self, why: impl ToString) -> Frame {
        let (code, retryable, executed) = match self {
            Self::Malformed => ("malformed_frame", false, Some(false)),
            Self::Anonymous => ("not_logged_in", false, Some(false)),
            Self::Overloaded => ("command_overloaded", true, Some(false)),
            // Shutdown also refuses the next step of a command that has begun.
            Self::Closing => ("server_closing", true, None),
        };
        let code = Some(Code::Error(code.into()));
        Frame::new(Kind::Error, Data { code, retryable: Some(retryable), executed, ..Data::text(why) })
    }
}
