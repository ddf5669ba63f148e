//! What the thread that draws and reads keys holds of the conversation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use marina_engine::verb::wording::Tone;
use parking_lot::Mutex;
use reedline::EditCommand;
use tempfile::TempPath;

use super::console::{Console, Control, InputResult};
use super::draft::{History, Pastes, clipboard_image, edited};
use super::view::View;

/// crossterm sleeps for whole milliseconds and spins through what is left, so this is just over one frame.
pub(super) const FRAME: Duration = Duration::from_micros(16_050);

/// What a renderer works with.
pub(super) struct RendererContext {
    pub(super) console: Arc<Mutex<Console>>,
    pub(super) pastes: Pastes,
    pub(super) histories: [History; 3],
    pub(super) is_closing: Arc<AtomicBool>,
    /// The images from the clipboard, as files.
    pub(super) images: Vec<TempPath>,
}

impl RendererContext {
    /// Sends the focused view's draft.
    pub(super) fn submit(&mut self, console: &mut Console, draft: &str) -> InputResult {
        match self.pastes.entry(draft) {
            Ok(entry) => {
                if console.focus() != View::Requests {
                    self.histories[console.focus() as usize].add(draft, &entry);
                }
                console.submit(&entry)
            }
            Err(why) => {
                console.say(Tone::Bad, why);
                InputResult::Keep
            }
        }
    }

    pub(super) fn press(&mut self, console: &mut Console, control: Control, draft: &str) -> InputResult {
        if control == Control::Interrupt {
            self.keep_if_lost(console, console.focus(), draft);
        }
        if control == Control::PasteImage {
            match clipboard_image() {
                Ok(image) => {
                    return InputResult::Insert(format!(" '{}' ", self.images.push_mut(image).display()));
                }
                Err(why) => console.say(Tone::Warning, format!("{why}.")),
            }
        }
        let outcome = console.press(control, draft);
        // One Ctrl+C too many must not cost the draft.
        if outcome == InputResult::Quit {
            self.keep(console.focus(), draft);
        }
        outcome
    }

    /// Gives the draft to the user's editor, and says what is to take its place. The console must not be locked, since
    /// the work goes on meanwhile.
    pub(super) fn edit(&self, draft: &str) -> Vec<EditCommand> {
        let text = self
            .pastes
            .entry(draft)
            .and_then(|entry| edited(&entry).map_err(|why| format!("The draft is as it was: {why}.")));
        match text.and_then(|text| {
            self.pastes.fold(&text).ok_or("That text is over the limit for a command.".to_owned())
        }) {
            Ok(text) => vec![EditCommand::Clear, EditCommand::InsertString(text)],
            Err(why) => {
                self.console.lock().say(Tone::Bad, why);
                Vec::new()
            }
        }
    }

    /// What could not be sent waits in the history for the next run.
    pub(super) fn keep_if_lost(&mut self, console: &Console, view: View, draft: &str) {
        if console.lost().is_some() {
            self.keep(view, draft);
        }
    }

    fn keep(&mut self, view: View, draft: &str) {
        if let Ok(entry) = self.pastes.entry(draft) {
            self.histories[view as usize].add(draft, &entry);
        }
    }

    pub(super) fn is_closing(&self) -> bool {
        self.is_closing.load(Ordering::SeqCst)
    }
}

/// What a renderer does in each frame, whatever it draws. `draft` is that of the view that has the keys.
pub(super) fn tend(console: &mut Console, draft: &str) {
    console.follow_draft(draft);
    if console.take_bell() {
        drop(crossterm::execute!(std::io::stdout(), crossterm::style::Print('\x07')));
    }
}
