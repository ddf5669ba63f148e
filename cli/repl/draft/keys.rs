//! Keys as edits and controls, and telling typing from a paste that has no brackets.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use parking_lot::Mutex;
use reedline::{
    EditCommand, EditMode, Emacs, PasteBurstHook, PromptEditMode, ReedlineEvent, ReedlineRawEvent,
};

use super::Pastes;
use crate::repl::console::Control;
use crate::repl::view::View;

/// From this many characters in a row, reedline takes the rest of a paste in one piece.
const BURST_CHARS: usize = 32;
const BURST_SILENCE: Duration = Duration::from_micros(30_050);
/// An answer, or a command typed in its place, is shorter.
const ANSWER_CHARS: usize = 500;

/// Emacs keys, and the terminal's own.
pub(in crate::repl) struct Keys {
    emacs: Emacs,
    view: View,
    burst: Burst,
    is_input_waiting: fn() -> bool,
    /// The rest of a paste into an answer is dropped.
    is_dropping: bool,
    /// In an answer, the characters that have come together.
    together: String,
    deferred: Deferred,
    is_after_ctrl_x: bool,
}

/// A control whose key has so far only closed a menu, which the next view could not have cleared away.
pub(in crate::repl) type Deferred = Arc<Mutex<Option<Control>>>;

#[derive(Clone)]
pub(in crate::repl) struct Burst {
    counts: Arc<Mutex<Counts>>,
    pastes: Pastes,
}

#[derive(Default)]
struct Counts {
    /// Characters in a row that have had more input right behind them.
    run: usize,
    /// reedline may read several keys before it hands over the first: their number, and how many it has.
    batch: usize,
    handed_over: usize,
}

impl Burst {
    /// Whatever is read from here on did not come with the keys so far, unless it was waiting behind them.
    pub(in crate::repl) fn end_batch(&self) {
        let mut counts = self.counts.lock();
        (counts.batch, counts.handed_over) = (0, 0);
    }
}

/// Nobody types within two milliseconds. A busy machine makes typing look pasted, and never the reverse.
pub(in crate::repl) fn is_input_waiting() -> bool {
    (0..2).any(|_| event::poll(Duration::from_micros(1050)).unwrap_or(true))
}

/// Throws away the keys that have not been read yet.
pub(in crate::repl) fn discard_input() {
    while event::poll(Duration::ZERO).unwrap_or(false) && event::read().is_ok() {}
}

impl Keys {
    pub(in crate::repl) fn new(view: View, pastes: Pastes, is_input_waiting: fn() -> bool) -> Self {
        let burst = Burst { counts: Arc::default(), pastes };
        Self {
            emacs: Emacs::default(),
            view,
            burst,
            is_input_waiting,
            is_dropping: false,
            together: String::new(),
            deferred: Arc::default(),
            is_after_ctrl_x: false,
        }
    }

    pub(in crate::repl) fn burst(&self) -> Burst {
        self.burst.clone()
    }

    /// Whether more input was waiting behind the last character.
    pub(in crate::repl) fn is_in_burst(&self) -> bool {
        self.burst.counts.lock().run > 0
    }

    pub(in crate::repl) fn deferred(&self) -> Deferred {
        self.deferred.clone()
    }

    pub(in crate::repl) fn read(&mut self, event: Event) -> ReedlineEvent {
        let special = match &event {
            Event::Paste(text) => Some(self.paste(text)),
            Event::Key(key) => {
                let is_ctrl_x = (key.code, key.modifiers) == (KeyCode::Char('x'), KeyModifiers::CONTROL);
                let meant = self.unbracketed(key).or_else(|| self.control(key));
                self.is_after_ctrl_x = is_ctrl_x;
                meant
            }
            _ => None,
        };
        special.unwrap_or_else(|| {
            event.try_into().map_or(ReedlineEvent::None, |event| self.emacs.parse_event(event))
        })
    }

    pub(in crate::repl) fn paste(&self, text: &str) -> ReedlineEvent {
        if self.view == View::Requests {
            return host(Control::Pasted);
        }
        let insert = |text| ReedlineEvent::Edit(vec![EditCommand::InsertString(text)]);
        self.burst.pastes.fold(text).map_or(host(Control::Oversized), insert)
    }

    /// A line ending with input right before or behind it is pasted text, and sends nothing.
    fn unbracketed(&mut self, key: &KeyEvent) -> Option<ReedlineEvent> {
        let c = match (key.code, key.modifiers) {
            (KeyCode::Enter, KeyModifiers::NONE) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => '\n',
            (KeyCode::Tab, KeyModifiers::NONE) => '\t',
            (KeyCode::Char(c), KeyModifiers::NONE | KeyModifiers::SHIFT) => c,
            _ => {
                self.burst.counts.lock().run = 0;
                self.is_dropping = false;
                return None;
            }
        };
        let mut counts = self.burst.counts.lock();
        let (run, is_joined) = (counts.run, counts.run > 0 || counts.handed_over > 0);
        counts.handed_over += 1;
        let has_more = counts.handed_over < counts.batch || (self.is_input_waiting)();
        counts.run = if has_more { run + 1 } else { 0 };
        let is_pasted = has_more || is_joined && c != '\t';
        if self.view == View::Requests && !self.is_dropping {
            self.together.retain(|_| is_joined);
            self.together.push(c);
            let is_yes = !has_more && ["y", "yes"].contains(&self.together.trim().to_lowercase().as_str());
            self.is_dropping = is_pasted && (c == '\n' || is_yes || run > ANSWER_CHARS);
        }
        if self.is_dropping {
            self.is_dropping = has_more;
            return Some(if has_more { ReedlineEvent::None } else { host(Control::Pasted) });
        }
        is_pasted.then(|| ReedlineEvent::Edit(vec![EditCommand::InsertChar(c)]))
    }

    fn control(&self, key: &KeyEvent) -> Option<ReedlineEvent> {
        let control = match (key.code, key.modifiers) {
            (KeyCode::F(1), _) => Control::Help,
            (KeyCode::F(2), _) => Control::Layout,
            (KeyCode::F(6), _) => Control::Switch,
            (KeyCode::F(7), _) => Control::Requests,
            (KeyCode::F(8), _) => Control::Panel,
            (KeyCode::Up, KeyModifiers::ALT) => Control::Older,
            (KeyCode::Down, KeyModifiers::ALT) => Control::Newer,
            (KeyCode::Char('c'), KeyModifiers::CONTROL) => Control::Interrupt,
            (KeyCode::Esc, _) if self.view == View::Requests => Control::Back,
            (KeyCode::Esc, _) => Control::Stop,
            (KeyCode::Char('e'), KeyModifiers::CONTROL)
                if self.is_after_ctrl_x && self.view != View::Requests =>
            {
                Control::Editor
            }
            (KeyCode::Char('v'), KeyModifiers::CONTROL) if self.view == View::Coding => Control::PasteImage,
            (KeyCode::Tab, _) => {
                let open = ReedlineEvent::Menu(crate::repl::MENU.to_owned());
                return Some(ReedlineEvent::UntilFound(vec![open, ReedlineEvent::MenuNext]));
            }
            (KeyCode::BackTab, _) => return Some(ReedlineEvent::MenuPrevious),
            _ => return None,
        };
        // With a menu or a search open, Ctrl+C and Escape only close that.
        *self.deferred.lock() =
            Some(control).filter(|control| !matches!(control, Control::Interrupt | Control::Stop));
        Some(ReedlineEvent::UntilFound(vec![ReedlineEvent::Esc, host(control)]))
    }
}

fn host(control: Control) -> ReedlineEvent {
    ReedlineEvent::ExecuteHostCommand(control.to_string())
}

impl EditMode for Keys {
    fn parse_event(&mut self, event: ReedlineRawEvent) -> ReedlineEvent {
        self.read(event.into())
    }

    fn edit_mode(&self) -> PromptEditMode {
        PromptEditMode::Emacs
    }
}

/// [`Keys`] does the detecting. This only spares a repaint for each character.
impl PasteBurstHook for Burst {
    fn on_char(&self, _: char) {
        self.counts.lock().batch += 1;
    }

    fn enter_is_newline(&self) -> bool {
        false
    }

    fn is_burst_active(&self) -> bool {
        // reedline asks again after a batch, and would settle a run that has only just grown long.
        let counts = self.counts.lock();
        counts.handed_over == 0 && counts.run.max(counts.batch) >= BURST_CHARS
    }

    fn poll_timeout(&self) -> Duration {
        BURST_SILENCE
    }

    fn settle(&self) {
        *self.counts.lock() = Counts::default();
    }

    fn resolve_burst(&self, text: &str) -> Option<String> {
        Some(self.pastes.fold(text).unwrap_or_else(|| "[a paste over the limit was left out]".to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each string arrives at once.
    fn events(view: View, arrivals: &[&str]) -> Vec<ReedlineEvent> {
        let (mut keys, mut events) = (Keys::new(view, Pastes::default(), || false), Vec::new());
        for arrival in arrivals {
            for (at, c) in arrival.char_indices() {
                keys.is_input_waiting = if at + 1 < arrival.len() { || true } else { || false };
                let code = if c == '\n' { KeyCode::Enter } else { KeyCode::Char(c) };
                keys.burst.end_batch();
                events.push(keys.read(Event::Key(code.into())));
            }
        }
        events
    }

    fn insert(c: char) -> ReedlineEvent {
        ReedlineEvent::Edit(vec![EditCommand::InsertChar(c)])
    }

    #[test]
    fn only_an_enter_that_comes_alone_sends() {
        let expected = [insert('\n'), insert('a'), insert('\n'), insert('\n'), ReedlineEvent::Enter];
        assert_eq!(events(View::Coding, &["\na\n\n", "\n"]), expected);
    }

    #[test]
    fn keys_that_were_read_together_are_a_paste_too() {
        let mut keys = Keys::new(View::Requests, Pastes::default(), || false);
        let events = [KeyCode::Char('y'), KeyCode::Enter].map(|code| keys.read(Event::Key(code.into())));
        assert_eq!(events, [insert('y'), host(Control::Pasted)]);
    }

    #[test]
    fn no_paste_answers_a_request() {
        let (nothing, refused) = (ReedlineEvent::None, host(Control::Pasted));
        assert_eq!(events(View::Requests, &["y\n"]), [insert('y'), refused.clone()]);
        assert_eq!(
            events(View::Requests, &["\ny\ny"]),
            [nothing.clone(), nothing.clone(), nothing, refused.clone()]
        );
        assert_eq!(
            Keys::new(View::Requests, Pastes::default(), || false).read(Event::Paste("y".into())),
            refused
        );
        assert_eq!(events(View::Requests, &["Yes"]), [insert('Y'), insert('e'), host(Control::Pasted)]);
        assert_eq!(events(View::Requests, &["y", "\n"]), [insert('y'), ReedlineEvent::Enter]);
    }
}
