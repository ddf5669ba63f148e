//! A diff or the help, over the panes until it is closed.

use crossterm::event::KeyCode;
use marina_engine::verb::wording::{Document, Tone};

use super::scroll::Scroll;
use crate::repl::console::Transcript;
use crate::screen::paint;

pub(super) struct Reader {
    pub(super) title: &'static str,
    pub(super) keys: &'static str,
    pub(super) text: Transcript,
    pub(super) scroll: Scroll,
}

impl Reader {
    pub(super) fn of_diff(diff: &Document) -> Self {
        // The notice itself is at the end.
        let is_cut = diff.blocks.last().is_some_and(|(tone, _)| *tone == Tone::Warning);
        Self::new(
            if is_cut { "Diff · cut short: /diff <path> shows one file" } else { "Diff" },
            "q close · n/p file · ]/[ hunk · ↑↓ PgUp PgDn scroll",
            diff,
        )
    }

    pub(super) fn of_help(help: &Document) -> Self {
        Self::new("Help", "q close · ↑↓ PgUp PgDn scroll", help)
    }

    fn new(title: &'static str, keys: &'static str, document: &Document) -> Self {
        let mut reader = Self { title, keys, text: Transcript::default(), scroll: Scroll::default() };
        reader.text.extend(paint::lines(document));
        reader.scroll.go_to(0);
        reader
    }

    /// Acts on a key, and says whether the reader stays open.
    pub(super) fn press(&mut self, key: KeyCode) -> bool {
        let (text, page) = (&self.text, self.scroll.rows.saturating_sub(1).max(1));
        match key {
            KeyCode::Char('q') | KeyCode::Esc | KeyCode::F(1) => return false,
            KeyCode::Char('n') => self.jump("diff ", true),
            KeyCode::Char('p') => self.jump("diff ", false),
            KeyCode::Char(']') => self.jump("@@", true),
            KeyCode::Char('[') => self.jump("@@", false),
            KeyCode::Up | KeyCode::Char('k') => self.scroll.up(text, 1),
            KeyCode::Down | KeyCode::Char('j') => self.scroll.down(text, 1),
            KeyCode::PageUp | KeyCode::Char('u' | 'b') => self.scroll.up(text, page),
            KeyCode::PageDown | KeyCode::Char(' ' | 'd' | 'f') => self.scroll.down(text, page),
            KeyCode::Home => self.scroll.go_to(0),
            KeyCode::End => self.scroll.follow(),
            _ => {}
        }
        true
    }

    /// No line of a hunk starts like a header, since each has a sign or a space first.
    fn jump(&mut self, header: &str, is_forward: bool) {
        let top = self.scroll.top_line(&self.text);
        let is_header =
            |line: &usize| self.text.get(*line).is_some_and(|line| line.text().starts_with(header));
        let found = if is_forward {
            (top + 1..self.text.end()).find(is_header)
        } else {
            (0..top).rfind(is_header).or(Some(0))
        };
        found.into_iter().for_each(|line| self.scroll.go_to(line));
    }
}
