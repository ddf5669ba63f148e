//! What the user's lines and keys lead to.

use std::time::{Duration, Instant};

use marina_engine::base::limits;
use marina_engine::base::text::{head_and_tail, sanitize};
use marina_engine::verb::wording::Tone;
use marina_engine::verb::{self, FileVerb, Request};
use marina_engine::world::dialect::Dialect;
use nu_ansi_term::Style;
use serde_json::json;

use super::{Console, Purpose, View};
use crate::repl::slash::{self, Input, Layout, Page};
use crate::screen::paint::{self, Line, Span, accent};
use crate::wire::{Asked, call};

const SECOND_PRESS: Duration = Duration::from_secs(10);
const ECHO_BYTES: usize = 4 << 10;

/// A key that is not for the draft.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
pub(in crate::repl) enum Control {
    Help,
    Layout,
    Switch,
    Requests,
    Panel,
    Older,
    Newer,
    Interrupt,
    /// Escape, outside Requests.
    Stop,
    Editor,
    PasteImage,
    /// Escape, in Requests.
    Back,
    /// A paste was left out of an answer.
    Pasted,
    /// A paste was too big for any command.
    Oversized,
}

/// What is left for the renderer to do.
#[derive(Debug, PartialEq)]
pub(in crate::repl) enum InputResult {
    Done,
    /// The line was not sent, and stays the draft.
    Keep,
    ClearDraft,
    Insert(String),
    /// The draft goes to the user's editor.
    Editor,
    Help,
    Panel,
    Page(Page),
    /// `None` is the next one.
    Layout(Option<Layout>),
    Quit,
}

impl Console {
    /// Records a line as it was typed, with its pastes folded.
    pub(in crate::repl) fn echo(&mut self, draft: &str) {
        let text = sanitize(&head_and_tail(draft.trim_end(), ECHO_BYTES));
        let marks = std::iter::once("› ").chain(std::iter::repeat("  "));
        let line = |(text, mark)| Line::of(Style::new().bold(), text).behind(Span::new(accent(), mark), "  ");
        let lines = [Line::default()].into_iter().chain(text.lines().zip(marks).map(line));
        self.append(self.focus(), lines.collect());
    }

    pub(in crate::repl) fn submit(&mut self, entry: &str) -> InputResult {
        let view = self.focus();
        self.interrupted = None;
        if view == View::Requests && !entry.starts_with('/') {
            self.answer(entry);
            return InputResult::Done;
        }
        if entry.trim().is_empty() || view == View::Coding && self.catch_early_answer(entry) {
            return InputResult::Done;
        }
        match slash::interpret(entry, view, &self.known.customs) {
            Err(problem) => self.say(Tone::Bad, problem),
            Ok(Input::Quit) => return InputResult::Quit,
            Ok(Input::Page(page)) => return InputResult::Page(page),
            Ok(Input::Layout(layout)) => return InputResult::Layout(Some(layout)),
            Ok(Input::Harness(action)) => match action.carry_out(self.store.as_ref(), &self.state) {
                Ok((document, lines)) => {
                    self.add(view, paint::lines(&document));
                    lines.into_iter().for_each(|call| self.send(call.into(), Purpose::Show(view)));
                }
                Err(fault) => self.say(Tone::Bad, fault.to_string()),
            },
            Ok(Input::Panel(order)) => self.order_panel(order),
            Ok(Input::FocusPanel) => return InputResult::Panel,
            Ok(Input::Focus(view)) => self.turn_to(view),
            Ok(Input::Help(help)) => self.add(view, paint::lines(&help.unwrap_or_else(|| self.help()))),
            Ok(Input::Commands(lines)) => {
                lines.into_iter().for_each(|line| self.send(Asked::Line(line), Purpose::Show(view)))
            }
            Ok(Input::Command(line) | Input::Coding(line)) if let Some(why) = self.obstacle(&line) => {
                self.say(Tone::Bad, format!("Not sent: {why}."));
                return InputResult::Keep;
            }
            Ok(Input::Command(line)) if view == View::Requests && line == "code stop" => {
                self.turn_to(self.conversation);
                self.stop();
            }
            Ok(Input::Command(line)) if is_diff(&line) => self.send(Asked::Line(line), Purpose::Diff(view)),
            Ok(Input::Command(line)) => self.send(Asked::Line(line), Purpose::Show(view)),
            Ok(Input::Coding(line)) if self.state.code_mode => {
                self.send(Asked::Line(line), Purpose::Show(view))
            }
            Ok(Input::Coding(line)) => self.send(call("code", json!({})), Purpose::Enter(line)),
        }
        InputResult::Done
    }

    pub(in crate::repl) fn press(&mut self, control: Control, draft: &str) -> InputResult {
        match control {
            Control::Help => return InputResult::Help,
            Control::Panel => return InputResult::Panel,
            Control::Layout => return InputResult::Layout(None),
            Control::Older => return InputResult::Page(Page::Older),
            Control::Newer => return InputResult::Page(Page::Newer),
            Control::Interrupt => return self.interrupt(draft),
            Control::Stop if self.busy_since.is_some() && self.conversation == View::Coding => self.stop(),
            Control::Editor => return InputResult::Editor,
            Control::Stop | Control::PasteImage => {}
            Control::Switch if self.focus() != View::Requests => self.turn_to(self.conversation.other()),
            Control::Switch | Control::Back => self.turn_to(self.conversation),
            Control::Requests => self.turn_to(View::Requests),
            Control::Pasted => {
                self.say(Tone::Warning, "A paste is no answer. Type y or n.");
                return InputResult::ClearDraft;
            }
            Control::Oversized => {
                self.say(Tone::Bad, format!("The paste was left out: {}.", over_the_limit()))
            }
        }
        InputResult::Done
    }

    /// Stopping the coder leaves the draft alone.
    fn interrupt(&mut self, draft: &str) -> InputResult {
        if self.interrupted.take().is_some_and(|(at, then)| at.elapsed() < SECOND_PRESS && then == draft) {
            return InputResult::Quit;
        }
        if self.busy_since.is_some() {
            self.stop();
        } else if !draft.is_empty() {
            return InputResult::ClearDraft;
        }
        self.interrupted = Some((Instant::now(), draft.to_owned()));
        self.say(Tone::Quiet, "Press Ctrl+C again to leave.");
        InputResult::Done
    }

    fn stop(&mut self) {
        self.send(call("code stop", json!({})), Purpose::Show(self.conversation));
    }

    fn obstacle(&self, line: &str) -> Option<String> {
        match &self.lost {
            Some(_) => Some("the connection has ended".to_owned()),
            None => (line.len() > limits::COMMAND_BYTES).then(over_the_limit),
        }
    }
}

fn over_the_limit() -> String {
    format!("it is over the limit of {} MiB for a command", limits::COMMAND_BYTES >> 20)
}

fn is_diff(line: &str) -> bool {
    verb::Line::call(line, &Dialect::default())
        .is_ok_and(|call| matches!(call.request, Request::File(FileVerb::Diff { .. })))
}
