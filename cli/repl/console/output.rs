//! Putting what the world sends into the right view.

use marina_engine::verb::wording::{Document, Tone};
use serde_json::Value;

use super::{Console, Purpose, Speech, View};
use crate::link::{Answer, replies};
use crate::process::error::Error;
use crate::screen::paint::{self, Line, Markdown};
use crate::wire::{Asked, Data, Display, Label, State};

impl Console {
    pub(in crate::repl) fn set_state(&mut self, state: &State) {
        if *state == self.state {
            return;
        }
        let before = std::mem::replace(&mut self.state, state.clone());
        if before.doing != state.doing {
            (self.progress, self.tail) = (None, None);
        }
        if before.session != state.session {
            self.known.leave_session();
        }
        if before.code_mode != state.code_mode && self.focus() != View::Requests {
            self.turn_to(if state.code_mode { View::Coding } else { View::World });
        }
        self.known.set_requests(state.requests.iter().map(|request| request.id.clone()).collect());
        self.drop_ended_request();
        self.time_work();
    }

    pub(in crate::repl) fn hear(&mut self, data: &Data) {
        let Some(display) = data.display.as_ref().filter(|_| !self.is_a_desks_progress(data)) else { return };
        self.known.learn(data.details.as_ref().unwrap_or(&Value::Null));
        self.is_ringing |= data.label.is_some_and(|label| label == Label::Request || label.ends_task());
        if data.label.is_some_and(Label::ends_task) {
            self.refresh_completions();
        }
        match data.label {
            Some(Label::World) => self.show(View::World, display, data.label),
            Some(Label::Request) => self.announce_request(display.document()),
            Some(Label::Tail) => self.tail = Some(display.document().to_string().replacen("  ", "", 1)),
            Some(Label::Progress) => {
                self.tail = None;
                self.progress = Some(display.document().to_string().replacen("· ", "", 1))
            }
            label => {
                let is_elsewhere =
                    |id: &&String| self.state.session.as_ref().is_none_or(|own| own.id != **id);
                if let Some(id) = data.session_id.as_ref().filter(is_elsewhere)
                    && self.addressed.contains(id)
                {
                    let heading = Document::of(Tone::Heading, format!("At the desk of {id}:"));
                    self.append(View::Coding, paint::lines(&heading));
                }
                self.show(View::Coding, display, label);
            }
        }
    }

    pub(in crate::repl) fn answered(&mut self, purpose: Purpose, answer: &Answer) {
        self.unanswered -= usize::from(purpose.is_awaited());
        if purpose == Purpose::Complete {
            self.revision += 1;
            return self.known.set_project(answer);
        }
        let (display, details) = (answer.display(), answer.details());
        self.known.learn(&details);
        match purpose {
            Purpose::Show(_) if answer.read::<replies::Entered>().is_some() => {
                self.show(View::Coding, &display, None)
            }
            Purpose::Show(view) => self.show(self.open_or_conversation(view), &display, answer.label()),
            Purpose::Diff(view) => {
                self.diff = Some(display.document())
                    .filter(|diff| diff.blocks.iter().any(|(tone, _)| *tone == Tone::Diff));
                self.show(self.open_or_conversation(view), &display, None);
            }
            Purpose::Enter(line) => {
                self.show(View::Coding, &display, None);
                if answer.is_ok {
                    self.send(Asked::Line(line), Purpose::Show(View::Coding));
                }
            }
            Purpose::Inspect => {
                let doctor = answer.read::<replies::Doctor>();
                let checks =
                    doctor.as_ref().and_then(|own| Some(format!("Checks: {}", own.checks.as_ref()?)));
                let report = Document::of(Tone::Quiet, checks.unwrap_or_default())
                    .maybe(Tone::Warning, doctor.and_then(|own| own.checks_problem));
                self.append(View::Coding, paint::lines(&report));
            }
            Purpose::Complete => {}
            Purpose::Panel(answer_use) => self.panel_answered(answer_use, answer),
            Purpose::Details(id) => self.show_request(&id, answer),
        }
        self.time_work();
    }

    pub(in crate::repl) fn lose(&mut self, why: String) {
        self.end_prose(&self.speaker.clone());
        self.state.requests.clear();
        self.drop_ended_request();
        self.say(Tone::Bad, Error::Lost(why.clone()).to_string());
        self.say(
            Tone::Quiet,
            "Your draft stays here. When you leave it goes into the history, if it is under 16 KiB.",
        );
        self.lost = Some(why);
        self.time_work();
    }

    fn open_or_conversation(&self, view: View) -> View {
        if view == View::Requests { self.focus() } else { view }
    }

    pub(super) fn show(&mut self, view: View, display: &Display, label: Option<Label>) {
        match display {
            Display::Prose { by, text } => self.write_prose(by, text),
            Display::ProseEnded { by } => self.end_prose(by),
            Display::Text(_) | Display::Ending(_) => {
                let (mut lines, mut blocks) = (Vec::new(), Vec::new());
                let is_ending = label.is_some() || matches!(display, Display::Ending(_));
                for (tone, text) in display.document().blocks {
                    if tone != Tone::Prose {
                        blocks.push((tone, text));
                    } else if !is_ending
                        || self.answers.values().all(|said| said.source.trim() != text.trim())
                    {
                        // A summary stands above its card, and an earlier answer under its task.
                        if !is_ending {
                            lines.extend(paint::lines(&Document { blocks: std::mem::take(&mut blocks) }));
                        }
                        let mut markdown = Markdown::new(self.colour);
                        lines.extend(is_ending.then(Line::default));
                        lines.extend(markdown.push(&text));
                        lines.extend(markdown.finish());
                    }
                }
                lines.extend(paint::labelled(&Document { blocks }, label));
                self.add(view, lines);
            }
        }
    }

    fn write_prose(&mut self, by: &Option<String>, piece: &str) {
        if self.answers.get(by).is_none_or(|speech| speech.arriving.is_none()) {
            let mut markdown = Markdown::new(self.colour);
            markdown.introduce(by.as_deref());
            self.answers.insert(by.clone(), Speech { arriving: Some(markdown), source: String::new() });
            self.add(View::Coding, vec![Line::default()]);
        }
        let Some(Speech { arriving: Some(markdown), source }) = self.answers.get_mut(by) else { return };
        if self.speaker != *by {
            markdown.introduce(by.as_deref());
            self.speaker.clone_from(by);
        }
        *source += piece;
        let lines = markdown.push(piece);
        self.append(View::Coding, lines);
    }

    fn end_prose(&mut self, by: &Option<String>) {
        if self.answers.get(by).is_some_and(|speech| speech.arriving.is_some()) {
            self.write_prose(by, "");
        }
        let arriving = self.answers.get_mut(by).and_then(|speech| speech.arriving.take());
        self.append(View::Coding, arriving.map(Markdown::finish).unwrap_or_default());
    }
}
