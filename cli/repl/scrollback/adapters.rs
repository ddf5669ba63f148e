//! The console, in each of the shapes in which reedline asks for it.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use marina_engine::verb::wording::Tone;
use nu_ansi_term::Style;
use parking_lot::Mutex;
use reedline::{
    Completer, CompletionResult, ExternalOutput, Highlighter, Prompt, PromptEditMode, PromptHistorySearch,
    RepaintSignal, Span, StatusLine, StyledText, Suggestion,
};

use super::printer::{self, Printer};
use crate::repl::console::{Console, Moment};
use crate::repl::context::{RendererContext, tend};
use crate::repl::draft::{Burst, Deferred, Keys};
use crate::repl::window_size;
use crate::screen::paint::{self, Line, clip};

/// Keys are read between two batches, so that a flood of output does not delay them.
const LINES_A_FRAME: usize = 250;

/// The printer is locked before the console.
#[derive(Clone)]
pub(super) struct Adapter {
    printer: Arc<Mutex<Printer>>,
    console: Arc<Mutex<Console>>,
    is_closing: Arc<AtomicBool>,
    /// Setting this makes the editor return.
    wake: Arc<AtomicBool>,
    repaint: RepaintSignal,
    /// A draft that fills the window would erase what is printed above it, so output waits.
    is_draft_tall: Arc<AtomicBool>,
    burst: Burst,
    pub(super) deferred: Deferred,
    refreshed: Moment,
    colour: bool,
}

impl Adapter {
    pub(super) fn new(
        context: &RendererContext,
        printer: Arc<Mutex<Printer>>,
        wake: Arc<AtomicBool>,
        repaint: RepaintSignal,
        keys: &Keys,
    ) -> Self {
        let (console, is_closing, colour) =
            (context.console.clone(), context.is_closing.clone(), context.console.lock().colour);
        let (burst, deferred) = (keys.burst(), keys.deferred());
        let (is_draft_tall, refreshed) = Default::default();
        Self {
            printer,
            console,
            is_closing,
            wake,
            repaint,
            is_draft_tall,
            burst,
            deferred,
            refreshed,
            colour,
        }
    }
}

/// reedline calls this once a frame, so it also serves as the clock.
impl ExternalOutput for Adapter {
    fn drain(&mut self) -> io::Result<Vec<String>> {
        let (mut printer, mut console) = (self.printer.lock(), self.console.lock());
        self.burst.end_batch();
        tend(&mut console, &printer.draft);
        if self.is_closing.load(Ordering::SeqCst)
            || printer.is_behind(&console)
            || self.deferred.lock().is_some()
        {
            self.wake.store(true, Ordering::SeqCst);
            return Ok(Vec::new());
        }
        if std::mem::replace(&mut self.refreshed, console.moment()) != self.refreshed
            && printer.refresh(&console)
        {
            self.repaint.request_repaint();
        }
        if self.is_draft_tall.load(Ordering::Relaxed) {
            return Ok(Vec::new());
        }
        Ok(printer.take_lines(&console, LINES_A_FRAME).into_iter().map(|line| line + "\n").collect())
    }
}

impl Highlighter for Adapter {
    fn highlight(&self, draft: &str, _: usize) -> StyledText {
        let mut printer = self.printer.lock();
        // reedline finds its rows after a resize by the prompt's width, so that may change only at the repaint after.
        if std::mem::replace(&mut printer.columns, window_size().0) == printer.columns {
            printer.refresh(&self.console.lock());
        }
        draft.clone_into(&mut printer.draft);
        let rows = printer::rows(&printer.prompt(), draft);
        self.is_draft_tall.store(rows > 1 && rows + 2 >= window_size().1, Ordering::Relaxed);
        StyledText { buffer: vec![(Style::new(), draft.to_owned())] }
    }
}

impl StatusLine for Adapter {
    fn status(&mut self, draft: &str, cursor: usize, columns: u16, _: bool) -> String {
        let hint = self.console.lock().suggest(draft.split_at(cursor).0).hint;
        let hint = hint.map(|hint| {
            Line::of(paint::style(Tone::Quiet), clip(&hint, usize::from(columns).saturating_sub(1)))
        });
        hint.or_else(|| self.printer.lock().spinner().cloned())
            .map(|line| line.ansi(self.colour))
            .unwrap_or_default()
    }
}

impl Completer for Adapter {
    fn complete(&mut self, draft: &str, cursor: usize) -> CompletionResult {
        let suggested = self.console.lock().suggest(draft.split_at(cursor).0);
        let suggestion = |(value, help): (String, &str)| Suggestion {
            append_whitespace: !value.ends_with(':'),
            value,
            description: Some(help.to_owned()).filter(|help| !help.is_empty()),
            span: Span::new(suggested.start, cursor),
            ..Suggestion::default()
        };
        CompletionResult::fresh(suggested.words.into_iter().map(suggestion).collect::<Vec<_>>())
    }
}

impl Prompt for Adapter {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        // reedline has set a colour of its own.
        let reset = if self.colour { "\x1b[0m" } else { "" };
        format!("{reset}{}", self.printer.lock().prompt_line().ansi(self.colour)).into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        self.printer.lock().indicator().into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "… ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", search.term).into()
    }
}
