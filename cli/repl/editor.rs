//! The line editor, on a thread of its own, and the way to print above it.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use marina_engine::text::sanitize;
use marina_engine::verb::wants_body;
use parking_lot::Mutex;
use reedline::{
    ExternalOutput, Prompt, PromptEditMode, PromptHistorySearch, Reedline, RepaintSignal, Signal,
    SimpleMatchHighlighter, ValidationResult, Validator,
};
use tokio::sync::mpsc;

const FRAME: Duration = Duration::from_millis(16);

pub(super) enum Input {
    Line(String),
    /// Ctrl+C, which also clears the draft.
    Interrupt {
        had_draft: bool,
    },
    End,
}

pub(super) struct Editor {
    inputs: mpsc::UnboundedReceiver<Input>,
    output: Output,
    label: Label,
    repaint: RepaintSignal,
    closing: Arc<AtomicBool>,
    thread: JoinHandle<io::Result<()>>,
}

impl Editor {
    pub(super) fn start(colour: bool, prompt: String) -> Self {
        let (output, label, closing) =
            (Output::default(), Label(Arc::new(Mutex::new(prompt))), Arc::<AtomicBool>::default());
        let mut line_editor = Reedline::create()
            .use_bracketed_paste(true)
            .with_ansi_colors(colour)
            .with_highlighter(Box::new(SimpleMatchHighlighter::default()))
            .with_validator(Box::new(Continuation::default()))
            .with_external_printer(output.clone())
            .with_break_signal(closing.clone())
            .with_poll_interval(FRAME);
        let repaint = line_editor.repaint_signal();
        let (sender, inputs) = mpsc::unbounded_channel();
        let prompt = label.clone();
        let thread = std::thread::spawn(move || {
            loop {
                let input = match line_editor.read_line(&prompt)? {
                    Signal::Success(line) if line.trim().is_empty() => continue,
                    Signal::Success(line) => Input::Line(without_marks(line)),
                    Signal::CtrlC(draft) => Input::Interrupt { had_draft: !draft.is_empty() },
                    Signal::CtrlD | Signal::ExternalBreak(_) => return Ok(()),
                    _ => continue,
                };
                drop(sender.send(input));
            }
        });
        Self { inputs, output, label, repaint, closing, thread }
    }

    pub(super) async fn next(&mut self) -> Input {
        self.inputs.recv().await.unwrap_or(Input::End)
    }

    pub(super) fn output(&self) -> Output {
        self.output.clone()
    }

    pub(super) fn set_prompt(&self, prompt: String) {
        if std::mem::replace(&mut *self.label.0.lock(), prompt.clone()) != prompt {
            self.repaint.request_repaint();
        }
    }

    /// Gives the terminal back as it was found.
    pub(super) fn close(self) -> io::Result<()> {
        self.closing.store(true, Ordering::SeqCst);
        while !self.thread.is_finished() {
            // crossterm never returns from reading a terminal that has hung up, and there is none to give back.
            if !io::stdin().is_terminal() {
                return Ok(());
            }
            std::thread::sleep(FRAME / 4);
        }
        self.thread.join().map_err(|_| io::Error::other("the line editor panicked"))??;
        io::stdout().write_all(&[b"\n", self.output.0.lock().as_slice()].concat())
    }
}

/// Bytes on their way to the screen. A line is held back until it is complete.
#[derive(Clone, Default)]
pub(super) struct Output(Arc<Mutex<Vec<u8>>>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl ExternalOutput for Output {
    fn drain(&mut self) -> io::Result<Vec<String>> {
        let mut bytes = self.0.lock();
        let Some(end) = bytes.iter().rposition(|&byte| byte == b'\n') else { return Ok(Vec::new()) };
        Ok(vec![String::from_utf8_lossy(bytes.drain(..=end).as_slice()).into_owned()])
    }
}

/// Decides whether Enter sends. It counts the lines that it has let through, to tell a typed body from a pasted one.
#[derive(Default)]
struct Continuation {
    typed_lines: AtomicUsize,
}

impl Validator for Continuation {
    fn validate(&self, entry: &str) -> ValidationResult {
        let (breaks, last) = (entry.matches('\n').count(), entry.rsplit('\n').next().unwrap_or(entry));
        let is_open = if has_body(entry) {
            let is_typed = breaks == 0 || breaks == self.typed_lines.load(Ordering::Relaxed);
            is_typed && last != "." && !last.starts_with(">>>>>>>")
        } else {
            entry.ends_with('\\')
        };
        self.typed_lines.store(if is_open { breaks + 1 } else { 0 }, Ordering::Relaxed);
        if is_open { ValidationResult::Incomplete } else { ValidationResult::Complete }
    }
}

fn has_body(entry: &str) -> bool {
    entry.lines().next().is_some_and(wants_body)
}

/// Takes out the marks that ended or continued lines. Backslashes count as such only if every line but the
/// last has one; in a paste or a body they are text.
fn without_marks(entry: String) -> String {
    if has_body(&entry) {
        return entry.strip_suffix("\n.").map_or(entry.clone(), |body| format!("{body}\n"));
    }
    let is_continued = entry.matches('\n').count() == entry.matches("\\\n").count();
    if is_continued { entry.replace("\\\n", "\n") } else { entry }
}

#[derive(Clone)]
struct Label(Arc<Mutex<String>>);

impl Prompt for Label {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        sanitize(&self.0.lock()).into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "› ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "… ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", search.term).into()
    }
}
