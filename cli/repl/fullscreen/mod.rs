//! The fullscreen renderer: `--tui`.

mod composer;
mod draw;
mod form;
mod reader;
mod scroll;
#[cfg(test)]
mod tests;
mod workspace;

use std::io::{self, Write};
use std::sync::Arc;

use crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, KeyboardEnhancementFlags, PopKeyboardEnhancementFlags,
    PushKeyboardEnhancementFlags,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use parking_lot::Mutex;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use self::workspace::Workspace;
use super::context::{FRAME, RendererContext, tend};
use super::draft::{discard_input, is_input_waiting};

const KEPT_PANICS: usize = 20;

/// The alternate screen, until this is dropped.
struct Takeover<W: Write> {
    out: W,
    /// A panic's message would vanish with the alternate screen, so it waits for the shell's.
    panics: Arc<Mutex<Vec<String>>>,
}

pub(super) fn run(context: RendererContext) -> io::Result<()> {
    let mut takeover = Takeover::begin(io::stdout())?;
    terminal::enable_raw_mode()?;
    let (earlier, panics) = (std::panic::take_hook(), Arc::downgrade(&takeover.panics));
    std::panic::set_hook(Box::new(move |panic| match panics.upgrade() {
        Some(panics) => {
            let mut panics = panics.lock();
            panics.truncate(KEPT_PANICS);
            panics.push(panic.to_string());
        }
        None => earlier(panic),
    }));

    let (console, mut workspace) = (context.console.clone(), Workspace::new(context, is_input_waiting));
    let mut screen = Terminal::new(CrosstermBackend::new(io::stdout()))?;
    // Drawing between keys that came together would keep them waiting, and a later Enter would seem pasted with them.
    let (mut drawn, mut is_behind) = (None, false);
    let mut asked = None;
    while !workspace.is_over() {
        if std::mem::take(&mut workspace.wants_editor) {
            takeover.leave();
            workspace.use_editor();
            takeover.enter().and_then(|()| terminal::enable_raw_mode())?;
            screen = Terminal::new(CrosstermBackend::new(io::stdout()))?;
        }
        if !workspace.is_taking_paste() && workspace.reader.is_none() {
            tend(&mut console.lock(), workspace.draft());
        }
        let now = Some(console.lock().moment());
        if drawn != now && !is_behind && !workspace.is_taking_paste() {
            let elapsed = console.lock().elapsed();
            screen.draw(|frame| workspace.draw(frame, &mut console.lock(), elapsed))?;
            drawn = now;
            if std::mem::replace(&mut asked, workspace.seen.1.clone()) != asked && asked.is_some() {
                discard_input();
            }
        }
        if event::poll(FRAME)? {
            workspace.handle(event::read()?);
            (drawn, is_behind) = (None, workspace.has_keys_waiting());
        } else {
            is_behind = false;
            drawn = if workspace.end_paste() { None } else { drawn };
        }
    }
    workspace.keep_drafts_if_lost();
    Ok(())
}

impl<W: Write> Takeover<W> {
    fn begin(out: W) -> io::Result<Self> {
        let mut takeover = Self { out, panics: Arc::default() };
        takeover.enter().map(|()| takeover)
    }

    /// A terminal that does not know the keyboard flags ignores them, and cannot send Shift+Enter.
    fn enter(&mut self) -> io::Result<()> {
        let keyboard = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
        crossterm::execute!(self.out, EnterAlternateScreen, EnableBracketedPaste, keyboard)
    }

    fn leave(&mut self) {
        let show = crossterm::cursor::Show;
        drop(crossterm::execute!(
            self.out,
            PopKeyboardEnhancementFlags,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            show
        ));
        drop(terminal::disable_raw_mode());
    }
}

impl<W: Write> Drop for Takeover<W> {
    fn drop(&mut self) {
        self.leave();
        self.panics.lock().iter().for_each(|panic| drop(writeln!(self.out, "marina {panic}")));
    }
}
