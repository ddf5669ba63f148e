//! Which of the console's lines have been printed, and what the prompt says.

use std::ops::Range;

use marina_engine::base::text::count;
use marina_engine::verb::wording::Tone;

use crate::repl::console::Console;
use crate::repl::slash::Page;
use crate::repl::view::View;
use crate::repl::window_size;
use crate::screen::paint::{self, Line, Span, accent, width};
use crate::wire::Question;

/// What the prompt leaves for the draft, where the window allows.
const DRAFT_COLUMNS: usize = 20;

#[derive(Default)]
pub(super) struct Printer {
    /// What the running editor is for.
    view: View,
    question: Option<Question>,
    /// For each view, the number of its next line to print.
    printed: [usize; 3],
    /// Lines that the editor has left on the screen itself.
    echoes: Vec<(View, Range<usize>)>,
    /// For each view, where the page that was last shown starts.
    pages: [Option<usize>; 3],
    /// Lines that are for the screen and not for the transcript.
    extra: Vec<Line>,
    status_line: Line,
    invitation: &'static str,
    spinner: Option<Line>,
    /// As of the last repaint, as is the next.
    pub(super) draft: String,
    pub(super) columns: usize,
    colour: bool,
}

impl Printer {
    pub(super) fn new(console: &Console) -> Self {
        let (view, columns, colour) = (console.focus(), window_size().0, console.colour);
        let mut printer = Self { view, columns, colour, ..Self::default() };
        printer.refresh(console);
        printer
    }

    pub(super) fn subject(&self) -> (View, Option<Question>) {
        (self.view, self.question.clone())
    }

    pub(super) fn is_behind(&self, console: &Console) -> bool {
        (self.view, self.question.as_ref()) != (console.focus(), console.question())
    }

    /// Turns to the view that has the focus, and gives the lines that say so.
    pub(super) fn follow(&mut self, console: &Console) -> Vec<String> {
        let view = console.focus();
        let title = Line::of(accent().bold(), format!("── {view} ──")).ansi(self.colour);
        let lines = if view == self.view { Vec::new() } else { vec![String::new(), title] };
        (self.view, self.question) = (view, console.question().cloned());
        self.refresh(console);
        lines
    }

    /// Says whether the prompt or the spinner has changed.
    pub(super) fn refresh(&mut self, console: &Console) -> bool {
        let (columns, invitation) = (self.columns, console.invitation());
        let room = columns.saturating_sub(width(invitation) + 1 + DRAFT_COLUMNS.min(columns / 3));
        let status_line =
            if self.view == View::Requests { Line::default() } else { console.status_line(room) };
        let spinner = console
            .spinner(console.elapsed(), columns.saturating_sub(1))
            .filter(|_| self.view != View::Requests);
        let is_changed =
            (&status_line, &spinner, invitation) != (&self.status_line, &self.spinner, self.invitation);
        (self.status_line, self.spinner, self.invitation) = (status_line, spinner, invitation);
        is_changed
    }

    /// The prompt without a last `› `, which reedline draws.
    pub(super) fn prompt_line(&self) -> Line {
        let word = self.invitation.trim_end_matches("› ");
        let gap = match (self.status_line.text().is_empty(), word) {
            (true, _) => "",
            (false, "") => " ",
            (false, _) => " · ",
        };
        self.status_line.clone().and(paint::style(Tone::Quiet), gap).and(accent().bold(), word)
    }

    pub(super) fn indicator(&self) -> &'static str {
        if self.invitation.ends_with("› ") { "› " } else { "" }
    }

    pub(super) fn prompt(&self) -> String {
        self.prompt_line().text() + self.indicator()
    }

    pub(super) fn spinner(&self) -> Option<&Line> {
        self.spinner.as_ref()
    }

    pub(super) fn echo(&mut self, console: &mut Console, draft: &str) {
        let start = console.transcript(self.view).end();
        console.echo(draft);
        self.echoes.push((self.view, start..console.transcript(self.view).end()));
    }

    /// Up to `most` lines that are due, as they are to be printed.
    pub(super) fn take_lines(&mut self, console: &Console, most: usize) -> Vec<String> {
        let (view, transcript) = (self.view, console.transcript(self.view));
        let next = &mut self.printed[view as usize];
        if *next == transcript.end() && self.extra.is_empty() {
            return Vec::new();
        }
        let mut lines = Vec::new();
        if *next < transcript.first() && view != View::Requests {
            let missed = count(transcript.first() - *next, "line");
            lines.push(Line::of(
                paint::style(Tone::Warning),
                format!("… {missed} did not fit the local history."),
            ));
        }
        let start = transcript.first().max(*next);
        *next = transcript.end().min(start.saturating_add(most));
        let is_due =
            |number: &usize| !self.echoes.iter().any(|(of, range)| *of == view && range.contains(number));
        lines.extend((start..*next).filter(is_due).filter_map(|number| transcript.get(number).cloned()));
        self.echoes.retain(|(of, range)| *of != view || range.end > *next);
        if *next == transcript.end() {
            lines.append(&mut self.extra);
        }
        // Code and output are left for the terminal to wrap, so that they can be copied.
        let columns = window_size().0.saturating_sub(1);
        let rows = lines
            .into_iter()
            .flat_map(|line| if line.hang == Span::default() { vec![line] } else { line.rows(columns) });
        rows.map(|row| row.ansi(self.colour)).collect()
    }

    pub(super) fn turn_page(&mut self, console: &Console, page: Page) {
        let (transcript, length) = (console.transcript(self.view), window_size().1.saturating_sub(4).max(1));
        let latest = transcript.end().saturating_sub(length);
        let shown = &mut self.pages[self.view as usize];
        let start = match page {
            Page::Older => shown.unwrap_or(latest).saturating_sub(length),
            Page::Newer => shown.unwrap_or(latest) + length,
            Page::Latest => latest,
        };
        let start = start.min(latest).max(transcript.first());
        let end = transcript.end().min(start + length);
        *shown = Some(start).filter(|start| *start < latest);
        let note = match transcript.first() {
            first if start > first => "",
            0 => " · the start",
            _ => " · older lines are no longer kept",
        };
        let title = format!("── {}: lines {}-{end} of {}{note} ──", self.view, start + 1, transcript.end());
        self.extra.push(Line::of(accent(), title));
        self.extra.extend((start..end).filter_map(|number| transcript.get(number).cloned()));
        self.extra.push(Line::of(accent(), "── /view older · /view newer · /view latest ──"));
    }
}

/// How many rows reedline gives a draft, with the cursor at its end.
pub(super) fn rows(prompt: &str, draft: &str) -> usize {
    let (columns, marks) = (window_size().0, std::iter::once(prompt).chain(std::iter::repeat("… ")));
    let mut widths: Vec<usize> =
        marks.zip(draft.split('\n')).map(|(mark, line)| width(mark) + width(line)).collect();
    let last = widths.pop().unwrap_or_default();
    widths.iter().map(|width| width.div_ceil(columns).max(1)).sum::<usize>() + last / columns + 1
}
