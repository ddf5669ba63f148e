//! What the fullscreen renderer has beside the console, and what each key does to it.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use marina_engine::verb::wording::Tone;
use reedline::{EditCommand, PasteBurstHook, ReedlineEvent};

use super::composer::Composer;
use super::form;
use super::reader::Reader;
use super::scroll::Scroll;
use crate::repl::console::{Console, Control, InputResult};
use crate::repl::context::RendererContext;
use crate::repl::panels;
use crate::repl::slash::{self, Layout, Page};
use crate::repl::suggest::Suggestions;
use crate::repl::view::View;
use crate::wire::Question;

pub(super) struct Workspace {
    context: RendererContext,
    pub(super) composers: [Composer; 3],
    pub(super) scrolls: [Scroll; 3],
    pub(super) layout: Layout,
    pub(super) reader: Option<Reader>,
    pub(super) dropdown: Dropdown,
    /// The view and the request that were last drawn, which is what keys are meant for.
    pub(super) seen: (View, Option<Question>),
    /// The rest of a paste that has no brackets, while it arrives.
    pasted: String,
    is_input_waiting: fn() -> bool,
    /// In the form: the last key had more input right behind it.
    is_in_burst: bool,
    has_quit: bool,
    /// The draft is to go to the user's editor.
    pub(super) wants_editor: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dropdown {
    /// The list opens by itself for the name of a command.
    Automatic,
    /// Escape closed it, until the next edit.
    Dismissed,
    Open {
        selected: usize,
    },
}

impl Workspace {
    pub(super) fn new(context: RendererContext, is_input_waiting: fn() -> bool) -> Self {
        let focus = context.console.lock().focus();
        Self {
            composers: View::ALL.map(|view| Composer::new(view, &context.pastes, is_input_waiting)),
            scrolls: Default::default(),
            layout: Layout::Auto,
            reader: None,
            dropdown: Dropdown::Automatic,
            seen: (focus, None),
            pasted: String::new(),
            is_input_waiting,
            is_in_burst: false,
            has_quit: false,
            wants_editor: false,
            context,
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.has_quit || self.context.is_closing()
    }

    pub(super) fn is_taking_paste(&self) -> bool {
        !self.pasted.is_empty()
    }

    pub(super) fn has_keys_waiting(&self) -> bool {
        self.composers[self.seen.0 as usize].keys.is_in_burst()
    }

    pub(super) fn draft(&self) -> &str {
        self.composers[self.seen.0 as usize].draft()
    }

    pub(super) fn use_editor(&mut self) {
        let edits = self.context.edit(self.draft());
        self.composers[self.seen.0 as usize].edit(&edits);
    }

    pub(super) fn keep_drafts_if_lost(&mut self) {
        for (view, composer) in View::ALL.into_iter().zip(&self.composers) {
            self.context.keep_if_lost(&self.context.console.clone().lock(), view, composer.draft());
        }
    }

    /// Takes in what has happened without a key. It is part of drawing, so that keys act on what was seen.
    pub(super) fn catch_up(&mut self, console: &mut Console) {
        let now = (console.focus(), console.question().cloned());
        if self.seen != now {
            self.composers[View::Requests as usize].edit(&[EditCommand::Clear]);
            // What a request would do comes first in it.
            self.scrolls[View::Requests as usize].go_to(console.transcript(View::Requests).first());
            (self.seen, self.dropdown) = (now, Dropdown::Automatic);
        }
        if let Some(diff) = console.diff.take() {
            self.reader = Some(Reader::of_diff(&diff));
        }
    }

    /// The suggestions to list, and which is selected.
    pub(super) fn listed(&self, console: &Console) -> Option<(Suggestions, usize)> {
        let composer = &self.composers[console.focus() as usize];
        let (before, _) = composer.around_cursor();
        let suggestions = console.suggest(before);
        // A whole name is sent by Enter, and not completed once more.
        let (_, typed) = before.split_at(suggestions.start);
        let is_name_begun = (typed.starts_with('/') && suggestions.start == 0 || typed.starts_with('@'))
            && !composer.is_recalled()
            && suggestions.words.iter().all(|(word, _)| word != typed);
        let selected = match self.dropdown {
            Dropdown::Open { selected } => selected,
            Dropdown::Automatic if is_name_begun => 0,
            Dropdown::Automatic | Dropdown::Dismissed => return None,
        };
        let last = suggestions.words.len().checked_sub(1)?;
        Some((suggestions, selected.min(last)))
    }

    pub(super) fn handle(&mut self, event: Event) {
        let key = event.as_key_press_event();
        let is_control = key.is_some_and(|key| {
            matches!(
                (key.code, key.modifiers),
                (KeyCode::F(2..), _) | (KeyCode::Char('c'), KeyModifiers::CONTROL)
            )
        });
        if self.reader.is_none() && self.give_to_form(&event, is_control) {
            return;
        }
        if is_control {
            (self.reader, self.dropdown) = (None, Dropdown::Dismissed);
        } else if let Some(reader) = &mut self.reader {
            if key.is_some_and(|key| !reader.press(key.code)) {
                self.reader = None;
            }
            return;
        } else if key.is_some_and(|key| key.code == KeyCode::F(1) || key.modifiers == KeyModifiers::ALT) {
            self.dropdown = Dropdown::Dismissed;
        }
        let (view, keys) = (self.seen.0, &mut self.composers[self.seen.0 as usize].keys);
        keys.burst().end_batch();
        let is_burst = keys.burst().is_burst_active() && view != View::Requests;
        let meant = keys.read(event);
        if let ReedlineEvent::Edit(edits) = &meant
            && let [EditCommand::InsertChar(c)] = edits[..]
            && (is_burst || self.is_taking_paste())
        {
            return self.pasted.push(c);
        }
        self.end_paste();
        let console = self.context.console.clone();
        let console = &mut *console.lock();
        // An answer that was typed for what is no longer there.
        if view == View::Requests && self.seen != (console.focus(), console.question().cloned()) {
            return;
        }
        let (scroll, transcript) = (&mut self.scrolls[view as usize], console.transcript(view));
        match key.map(|key| key.code) {
            Some(KeyCode::PageUp) => scroll.up(transcript, scroll.rows.div_ceil(2)),
            Some(KeyCode::PageDown) => scroll.down(transcript, scroll.rows.div_ceil(2)),
            _ => drop(self.apply(console, meant)),
        }
    }

    /// Says whether the form has the keys, and took this one.
    fn give_to_form(&mut self, event: &Event, is_control: bool) -> bool {
        let console = self.context.console.clone();
        if !console.lock().is_on_panel {
            return false;
        }
        match event.as_key_press_event().map(|key| key.code) {
            Some(KeyCode::F(1 | 2)) => return false,
            code if is_control => {
                console.lock().is_on_panel = false;
                // Ctrl+C would stop the selected session, which need not be the desk's.
                return code != Some(KeyCode::F(7));
            }
            _ => {}
        }
        let has_more = (self.is_input_waiting)();
        let is_pasted = std::mem::replace(&mut self.is_in_burst, has_more) || has_more;
        form::handle(&mut console.lock(), event, is_pasted);
        true
    }

    /// Puts a paste that has finished arriving into the draft, and says whether there was one.
    pub(super) fn end_paste(&mut self) -> bool {
        if !self.is_taking_paste() {
            return false;
        }
        let insert = self.composers[self.seen.0 as usize].keys.paste(&std::mem::take(&mut self.pasted));
        self.apply(&mut self.context.console.clone().lock(), insert)
    }

    /// Says whether the event meant anything now, as reedline's own loop does.
    fn apply(&mut self, console: &mut Console, event: ReedlineEvent) -> bool {
        let (view, listed) = (self.seen.0, self.listed(console));
        let composer = &mut self.composers[view as usize];
        match (event, listed) {
            (ReedlineEvent::UntilFound(events), _) => {
                return events.into_iter().any(|event| self.apply(console, event));
            }
            (ReedlineEvent::Menu(_) | ReedlineEvent::Enter, Some((suggestions, selected))) => {
                composer.complete(suggestions.start, &suggestions.words[selected].0);
                self.dropdown = Dropdown::Automatic;
            }
            (ReedlineEvent::Menu(_), None) => {
                let suggestions = console.suggest(composer.around_cursor().0);
                match suggestions.words.as_slice() {
                    [] => {}
                    [(only, _)] => composer.complete(suggestions.start, only),
                    _ => self.dropdown = Dropdown::Open { selected: 0 },
                }
            }
            (ReedlineEvent::MenuDown, Some((Suggestions { words, .. }, selected))) => {
                self.dropdown = Dropdown::Open { selected: (selected + 1) % words.len() };
            }
            (
                ReedlineEvent::MenuUp | ReedlineEvent::MenuPrevious,
                Some((Suggestions { words, .. }, selected)),
            ) => {
                self.dropdown = Dropdown::Open { selected: (selected + words.len() - 1) % words.len() };
            }
            (ReedlineEvent::Esc, Some(_)) => self.dropdown = Dropdown::Dismissed,
            (ReedlineEvent::Edit(commands), listed) => {
                composer.edit(&commands);
                let stays_open = listed.is_some_and(|(listed, _)| {
                    listed.start > 0 && listed.start == console.suggest(composer.around_cursor().0).start
                });
                self.dropdown = if stays_open { Dropdown::Open { selected: 0 } } else { Dropdown::Automatic };
            }
            (ReedlineEvent::Left, _) => composer.edit(&[EditCommand::MoveLeft { select: false }]),
            (ReedlineEvent::Right, _) => composer.edit(&[EditCommand::MoveRight { select: false }]),
            (event @ (ReedlineEvent::Up | ReedlineEvent::Down), _) => {
                composer.go(event == ReedlineEvent::Up, self.context.histories[view as usize].drafts());
            }
            (ReedlineEvent::CtrlD, _) if composer.draft().is_empty() => self.has_quit = true,
            (ReedlineEvent::CtrlD, _) => composer.edit(&[EditCommand::Delete]),
            (ReedlineEvent::Enter, None) if view == console.focus() => self.submit(console, view),
            (ReedlineEvent::ExecuteHostCommand(name), _) if let Ok(control) = name.parse::<Control>() => {
                let outcome = self.context.press(console, control, composer.draft());
                self.carry_out(console, outcome);
            }
            _ => return false,
        }
        true
    }

    fn submit(&mut self, console: &mut Console, view: View) {
        let composer = &mut self.composers[view as usize];
        if view != View::Requests && !composer.is_complete() {
            return;
        }
        let draft = composer.draft().to_owned();
        let is_paging = matches!(slash::interpret(&draft, view, &[]), Ok(slash::Input::Page(_)));
        if !is_paging {
            console.echo(&draft);
            self.scrolls[view as usize].follow();
        }
        let outcome = self.context.submit(console, &draft);
        if outcome != InputResult::Keep {
            composer.edit(&[EditCommand::Clear]);
        }
        self.dropdown = Dropdown::Automatic;
        self.carry_out(console, outcome);
    }

    fn carry_out(&mut self, console: &mut Console, outcome: InputResult) {
        let view = self.seen.0;
        let (scroll, transcript) = (&mut self.scrolls[view as usize], console.transcript(view));
        match outcome {
            InputResult::Done | InputResult::Keep => {}
            InputResult::Quit => self.has_quit = true,
            InputResult::Editor => self.wants_editor = true,
            InputResult::Insert(text) => {
                self.composers[view as usize].edit(&[EditCommand::InsertString(text)])
            }
            InputResult::ClearDraft => self.composers[view as usize].edit(&[EditCommand::Clear]),
            InputResult::Help => self.reader = Some(Reader::of_help(&console.help())),
            InputResult::Panel if console.panels.current().is_none() => {
                console.say(Tone::Quiet, panels::NONE_OPEN)
            }
            InputResult::Panel => {
                console.is_on_panel = true;
                console.refresh_panel();
            }
            InputResult::Page(Page::Older) => scroll.up(transcript, scroll.rows),
            InputResult::Page(Page::Newer) => scroll.down(transcript, scroll.rows),
            InputResult::Page(Page::Latest) => scroll.follow(),
            InputResult::Layout(chosen) => {
                self.layout = chosen.unwrap_or(match self.layout {
                    Layout::Auto => Layout::Focus,
                    Layout::Focus => Layout::Split,
                    Layout::Split => Layout::Auto,
                });
            }
        }
    }
}
