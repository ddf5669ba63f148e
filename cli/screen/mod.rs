//! Writing documents and notices to a stream. All text is sanitised here, and coloured only on a terminal.

pub(crate) mod paint;

use std::io::{self, IsTerminal, Write};

use marina_engine::base::text::sanitize;
use marina_engine::verb::wording::{Document, Tone};
use parking_lot::Mutex;

use crate::link::{Answer, Event, Link};
use crate::process::error::Error;
use crate::wire::{Asked, Display, Label, RequestId};

static LOST_RESULT: Mutex<Option<io::Error>> = Mutex::new(None);

pub(crate) struct Screen {
    out: Box<dyn Write>,
    colour: bool,
    /// The coder's latest prose. When that is its summary too, it is not shown twice.
    prose: String,
    prose_is_open: bool,
    speaker: Option<String>,
}

/// A program that asked for JSON must not see success and an empty file.
pub(crate) fn require_results_written() -> Result<(), Error> {
    LOST_RESULT.lock().take().map_or(Ok(()), |cause| Err(Error::io("write the result")(cause)))
}

pub(crate) fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

impl Screen {
    fn new(out: impl Write + 'static, colour: bool) -> Self {
        Self { out: Box::new(out), colour, prose: String::new(), prose_is_open: false, speaker: None }
    }

    pub(crate) fn stdout() -> Self {
        Self::new(io::stdout(), wants_colour(&io::stdout()))
    }

    pub(crate) fn stderr() -> Self {
        Self::new(io::stderr(), wants_colour(&io::stderr()))
    }

    pub(crate) fn moved_to_stdout(self) -> Self {
        Self { prose: self.prose, ..Self::stdout() }
    }

    pub(crate) fn nowhere() -> Self {
        Self::new(io::sink(), false)
    }

    pub(crate) fn show(&mut self, document: &Document) {
        let text: String = paint::lines_for(document, self.colour)
            .iter()
            .map(|line| line.ansi(self.colour) + "\n")
            .collect();
        if !text.is_empty() {
            self.end_prose();
            self.write(&text);
        }
    }

    pub(crate) fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.show(&Document::of(tone, text));
    }

    pub(crate) fn display(&mut self, display: &Display) {
        match display {
            Display::Prose { by, text } => {
                if *by != self.speaker {
                    self.end_prose();
                }
                if !self.prose_is_open {
                    self.prose.clear();
                    self.speaker.clone_from(by);
                    self.write(&by.iter().map(|by| format!("{}: ", sanitize(by))).collect::<String>());
                }
                self.prose_is_open = true;
                self.prose += text;
                self.write(&sanitize(text));
            }
            Display::ProseEnded { .. } => self.end_prose(),
            Display::Text(_) | Display::Ending(_) => self.show(&self.document(display)),
        }
    }

    pub(crate) fn document(&self, display: &Display) -> Document {
        let mut document = display.document();
        if matches!(display, Display::Ending(_)) {
            document.blocks.retain(|(_, block)| block != self.prose.trim());
        }
        document
    }

    pub(crate) fn event(&mut self, event: &Event) {
        match event {
            Event::Heard(data) if data.label == Some(Label::Tail) => {}
            Event::Heard(data) => data.display.iter().for_each(|display| self.display(display)),
            Event::Answered(_, answer) => self.display(&answer.display()),
        }
    }

    /// Shows all that happens until `request` is answered.
    pub(crate) async fn attend(&mut self, link: &mut Link, request: RequestId) -> Result<Answer, Error> {
        self.show_until(link, request, true).await
    }

    /// Like [`Self::attend`], for a caller that awaits an attempt's end and reports it itself.
    pub(crate) async fn follow(&mut self, link: &mut Link, request: RequestId) -> Result<Answer, Error> {
        self.show_until(link, request, false).await
    }

    /// Runs a command that the program itself needs. Its reply is not shown, and its refusal is an error.
    pub(crate) async fn require(&mut self, link: &mut Link, asked: Asked) -> Result<Answer, Error> {
        let sent = link.send(asked);
        self.attend(link, sent).await?.required()
    }

    async fn show_until(
        &mut self,
        link: &mut Link,
        request: RequestId,
        endings: bool,
    ) -> Result<Answer, Error> {
        loop {
            match link.next().await? {
                Event::Answered(id, answer) if id == request => return Ok(answer),
                Event::Heard(data) if !endings && matches!(data.display, Some(Display::Ending(_))) => {}
                event => self.event(&event),
            }
        }
    }

    pub(crate) fn json(&mut self, value: &serde_json::Value) {
        if let Err(cause) =
            self.out.write_all(format!("{value}\n").as_bytes()).and_then(|()| self.out.flush())
            && cause.kind() != io::ErrorKind::BrokenPipe
        {
            LOST_RESULT.lock().get_or_insert(cause);
        }
    }

    fn end_prose(&mut self) {
        if std::mem::take(&mut self.prose_is_open) && !self.prose.ends_with('\n') {
            self.write("\n");
        }
    }

    /// A reader that has gone, such as `head`, is no reason to abandon work.
    fn write(&mut self, text: &str) {
        drop(self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush()));
    }
}
