//! Writing documents and notices to a stream. All text is sanitised here, and coloured only on a terminal.

use std::io::{self, IsTerminal, Write};

use marina_engine::present::{Document, Tone};
use marina_engine::text::sanitize;
use nu_ansi_term::{Color, Style};

use crate::error::Error;
use crate::link::{Answer, Event, Link};
use crate::wire::{Display, RequestId};

pub(crate) struct Screen {
    out: Box<dyn Write>,
    colour: bool,
    /// The coder's latest prose. When that is its summary too, it is not shown twice.
    prose: String,
    prose_is_open: bool,
}

pub(crate) fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

impl Screen {
    pub(crate) fn new(out: impl Write + 'static, colour: bool) -> Self {
        Self { out: Box::new(out), colour, prose: String::new(), prose_is_open: false }
    }

    pub(crate) fn stdout() -> Self {
        Self::new(io::stdout(), wants_colour(&io::stdout()))
    }

    pub(crate) fn stderr() -> Self {
        Self::new(io::stderr(), wants_colour(&io::stderr()))
    }

    pub(crate) fn show(&mut self, document: &Document) {
        let mut text = String::new();
        for (tone, block) in &document.blocks {
            let mut in_hunk = false;
            for line in sanitize(block).split('\n') {
                let style = if self.colour { style(*tone, line, &mut in_hunk) } else { Style::new() };
                text += &format!("{}\n", style.paint(line));
            }
        }
        if !text.is_empty() {
            self.end_prose();
            self.write(&text);
        }
    }

    pub(crate) fn display(&mut self, display: &Display) {
        match display {
            Display::Prose(text) => {
                if !self.prose_is_open {
                    self.prose.clear();
                }
                self.prose_is_open = true;
                self.prose += text;
                self.write(&sanitize(text));
            }
            Display::ProseEnded => self.end_prose(),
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
    pub(crate) async fn require(&mut self, link: &mut Link, line: &str) -> Result<Answer, Error> {
        let sent = link.send(line);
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
        self.write(&format!("{value}\n"));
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

/// `in_hunk` tells a removed line that starts with `--` from a file header.
fn style(tone: Tone, line: &str, in_hunk: &mut bool) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Heading => Style::new().bold(),
        Tone::Quiet => Style::new().dimmed(),
        Tone::Good => Color::Green.normal(),
        Tone::Bad => Color::Red.normal(),
        Tone::Warning => Color::Yellow.normal(),
        Tone::Diff => {
            *in_hunk = line.starts_with("@@") || *in_hunk && !line.starts_with("diff ");
            match line.chars().next() {
                _ if !*in_hunk => Style::new().bold(),
                Some('@') => Color::Cyan.normal(),
                Some('+') => Color::Green.normal(),
                Some('-') => Color::Red.normal(),
                _ => Style::new(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_is_coloured_by_what_each_line_is() {
        let mut in_hunk = false;
        let lines = [
            "diff --git a/q b/q",
            "--- a/q",
            "@@ -1 +1 @@",
            "--- a comment",
            "+new",
            " same",
            "diff --git a/r b/r",
        ];
        let (bold, plain) = (Style::new().bold(), Style::new());
        assert_eq!(
            lines.map(|line| style(Tone::Diff, line, &mut in_hunk)),
            [bold, bold, Color::Cyan.normal(), Color::Red.normal(), Color::Green.normal(), plain, bold]
        );
    }
}
