//! What the user's lines and keys lead to.

use std::time::{Duration, Instant};

use marina_engine::base::limits;
use marina_engine::base::text::{head_and_tail, sanitize};
use marina_engine::present::Tone;
use marina_engine::verb::{self, Request};
use marina_engine::world::dialect::Dialect;
use nu_ansi_term::Style;

use super::{Console, Purpose, View};
use crate::config::harness;
use crate::repl::slash::{self, Layout, Page, Wish};
use crate::screen::paint::{self, Line, Span, accent};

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
    /// Escape, in Requests.
    Back,
    /// A paste was left out of an answer.
    Pasted,
    /// A paste was too big for any command.
    Oversized,
}

/// What is left for the renderer to do.
#[derive(Debug, PartialEq)]
pub(in crate::repl) enum Outcome {
    Done,
    /// The line was not sent, and stays the draft.
    Keep,
    ClearDraft,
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

    pub(in crate::repl) fn submit(&mut self, entry: &str) -> Outcome {
        let view = self.focus();
        self.interrupted = None;
        if view == View::Requests && !entry.starts_with('/') {
            self.answer(entry);
            return Outcome::Done;
        }
        if entry.trim().is_empty() {
            return Outcome::Done;
        }
        match slash::interpret(entry, view) {
            Err(problem) => self.say(Tone::Bad, problem),
            Ok(Wish::Quit) => return Outcome::Quit,
            Ok(Wish::Page(page)) => return Outcome::Page(page),
            Ok(Wish::Layout(layout)) => return Outcome::Layout(Some(layout)),
            Ok(Wish::Harness(action)) => match self
                .shelf
                .as_ref()
                .ok_or(harness::Fault::NoFolder)
                .and_then(|shelf| shelf.carry_out(action, &self.state))
            {
                Ok((document, lines)) => {
                    self.add(view, paint::lines(&document));
                    lines.into_iter().for_each(|line| self.send(line, Purpose::Show(view)));
                }
                Err(fault) => self.say(Tone::Bad, fault.to_string()),
            },
            Ok(Wish::Panel(order)) => self.order_panel(order),
            Ok(Wish::FocusPanel) => return Outcome::Panel,
            Ok(Wish::Focus(view)) => self.turn_to(view),
            Ok(Wish::Help(help)) => self.add(view, paint::lines(&help)),
            Ok(Wish::Command(line) | Wish::Coding(line)) if let Some(why) = self.obstacle(&line) => {
                self.say(Tone::Bad, format!("Not sent: {why}."));
                return Outcome::Keep;
            }
            Ok(Wish::Command(line)) if is_diff(&line) => self.send(line, Purpose::Diff(view)),
            Ok(Wish::Command(line)) => self.send(line, Purpose::Show(view)),
            Ok(Wish::Coding(line)) if self.state.code_mode => self.send(line, Purpose::Show(view)),
            Ok(Wish::Coding(line)) => self.send("/code".to_owned(), Purpose::Enter(line)),
        }
        Outcome::Done
    }

    pub(in crate::repl) fn press(&mut self, control: Control, draft: &str) -> Outcome {
        match control {
            Control::Help => return Outcome::Help,
            Control::Panel => return Outcome::Panel,
            Control::Layout => return Outcome::Layout(None),
            Control::Older => return Outcome::Page(Page::Older),
            Control::Newer => return Outcome::Page(Page::Newer),
            Control::Interrupt => return self.interrupt(draft),
            Control::Switch if self.focus() != View::Requests => self.turn_to(self.conversation.other()),
            Control::Switch | Control::Back => self.turn_to(self.conversation),
            Control::Requests => self.turn_to(View::Requests),
            Control::Pasted => {
                self.say(Tone::Warning, "A paste is no answer. Type y or n.");
                return Outcome::ClearDraft;
            }
            Control::Oversized => {
                self.say(Tone::Bad, format!("The paste was left out: {}.", over_the_limit()))
            }
        }
        Outcome::Done
    }

    /// Stopping the coder leaves the draft alone.
    fn interrupt(&mut self, draft: &str) -> Outcome {
        if self.interrupted.take().is_some_and(|(at, then)| at.elapsed() < SECOND_PRESS && then == draft) {
            return Outcome::Quit;
        }
        if self.busy_since.is_some() {
            self.send("/code stop".to_owned(), Purpose::Show(self.conversation));
        } else if !draft.is_empty() {
            return Outcome::ClearDraft;
        }
        self.interrupted = Some((Instant::now(), draft.to_owned()));
        self.say(Tone::Quiet, "Press Ctrl+C again to leave.");
        Outcome::Done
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
    verb::Line::call(line, &Dialect::default()).is_ok_and(|call| matches!(call.request, Request::Diff { .. }))
}
