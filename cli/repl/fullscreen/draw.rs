//! One frame: the header, the panes, the composer and the line of keys.

use std::time::Duration;

use marina_engine::verb::wording::Tone;
use nu_ansi_term::Style;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout as Split, Rect};
use ratatui::style::{self as drawn, Modifier};
use ratatui::widgets::Clear;

use super::form;
use super::workspace::Workspace;
use crate::repl::console::Console;
use crate::repl::slash::{Layout, Slash};
use crate::repl::suggest::Suggestions;
use crate::repl::view::View;
use crate::screen::paint::{Line, accent, clip, style, width};

const AUTO_SPLIT_COLUMNS: u16 = 110;
const SPLIT_COLUMNS: u16 = 80;
const SPLIT_ROWS: u16 = 14;
const DRAFT_ROWS: usize = 8;
const DROPDOWN_ROWS: usize = 8;

struct Canvas<'a, 'b> {
    frame: &'a mut Frame<'b>,
    colour: bool,
}

impl Workspace {
    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, console: &mut Console, elapsed: Option<Duration>) {
        self.catch_up(console);
        let (area, focus) = (frame.area(), console.focus());
        let (canvas, columns) = (&mut Canvas { frame, colour: console.colour }, usize::from(area.width));
        let mark = if focus == View::Requests { console.invitation() } else { "› " };
        let mark = if width(mark) + 8 <= columns { mark } else { "? " };
        let (draft, cursor) = self.composers[focus as usize].rows(columns.saturating_sub(width(mark)));
        let draft_rows = draft.len().min(DRAFT_ROWS).min(usize::from(area.height / 3).max(1));
        let heights = [1, 0, 1, 1, draft_rows as u16, 1];
        let constraints =
            heights.map(|rows| if rows == 0 { Constraint::Fill(1) } else { Constraint::Length(rows) });
        let [header, body, status, label, composer, footer] = Split::vertical(constraints).areas(area);

        canvas.rows(header, [header_line(console, columns)]);
        if let Some(reader) = &mut self.reader {
            let [title, text] = titled(body.union(composer));
            canvas.rows(title, [rule(reader.title, true, columns)]);
            canvas.rows(text, reader.scroll.window(&reader.text, columns, text.height.into()));
            return canvas.rows(footer, [keys_line(reader.keys, columns)]);
        }
        let is_split = area.height >= SPLIT_ROWS
            && match self.layout {
                Layout::Auto => area.width >= AUTO_SPLIT_COLUMNS,
                Layout::Split => area.width >= SPLIT_COLUMNS,
                Layout::Focus => false,
            };
        if console.is_on_panel {
            self.panel(canvas, body.union(composer), console, is_split);
            return canvas.rows(footer, [keys_line(form::keys(console), columns)]);
        }
        if is_split {
            let [left, divider, right] =
                Split::horizontal([Constraint::Fill(2), Constraint::Length(3), Constraint::Fill(1)])
                    .areas(body);
            self.pane(canvas, left, console, if focus == View::Requests { focus } else { View::Coding });
            canvas.divider(divider);
            self.pane(canvas, right, console, View::World);
        } else {
            self.pane(canvas, body, console, focus);
        }

        let (listed, typed) = (self.listed(console), self.composers[focus as usize].around_cursor().0);
        let hint = match &listed {
            Some((Suggestions { words, start: 0, .. }, selected)) => {
                Slash::starting(&words[*selected].0, focus).map(|(slash, _)| slash.usage())
            }
            Some((Suggestions { words, .. }, _)) if words[0].0.starts_with('@') => None,
            _ => console.suggest(typed).hint,
        };
        let hint = hint.map(|hint| Line::of(style(Tone::Quiet), clip(&hint, columns)));
        canvas.rows(status, hint.or_else(|| console.spinner(elapsed, columns)));
        if let Some((suggestions, selected)) = listed {
            canvas.dropdown(body, &suggestions, selected);
        }

        let destination =
            console.question().map_or(format!("To {focus}"), |question| format!("Answer {}", question.id));
        canvas.rows(label, [rule(&destination, false, columns)]);
        let hidden = (cursor.1 + 1).saturating_sub(draft_rows);
        let marks = std::iter::once(mark.to_owned()).chain(std::iter::repeat(" ".repeat(width(mark))));
        let row = |(mark, row)| Line::of(accent().bold(), mark).and(Style::new(), row);
        canvas.rows(composer, marks.zip(draft).skip(hidden).map(row));
        let cursor = ((width(mark) + cursor.0) as u16, composer.y + (cursor.1 - hidden) as u16);
        canvas.frame.set_cursor_position(cursor);
        canvas.rows(footer, [keys_line(&self.keys(focus, is_split), columns)]);
    }

    fn panel(&mut self, canvas: &mut Canvas<'_, '_>, mut area: Rect, console: &Console, is_split: bool) {
        if is_split {
            let [left, divider, right] =
                Split::horizontal([Constraint::Fill(1), Constraint::Length(3), Constraint::Fill(1)])
                    .areas(area);
            self.pane(canvas, left, console, console.focus());
            canvas.divider(divider);
            area = right;
        }
        let ([title, text], columns) = (titled(area), usize::from(area.width));
        canvas.rows(title, [rule("Panel", true, columns)]);
        canvas.rows(text, form::rows(console, columns, text.height.into()));
    }

    fn pane(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect, console: &Console, view: View) {
        let ([title, text], columns) = (titled(area), usize::from(area.width));
        let (scroll, transcript) = (&mut self.scrolls[view as usize], console.transcript(view));
        let mut rows = scroll.window(transcript, columns, text.height.into());
        if let Some(line) =
            console.unfinished_line(4 * columns).filter(|_| view == View::Coding && scroll.is_following())
        {
            rows.extend(line.rows(columns));
            rows.drain(..rows.len().saturating_sub(text.height.into()));
        }
        if rows.is_empty() && view == View::World {
            rows = Line::of(style(Tone::Quiet), "Messages appear here. Try who, or help.").rows(columns);
        }
        let unread =
            Some(console.unread(view)).filter(|unread| *unread > 0).map(|unread| format!(" · {unread} new"));
        let place = match scroll.top_line(transcript) {
            _ if !scroll.has_more_below(transcript) => "",
            _ if view == View::Requests => " · more below: PgDn",
            top if top > 0 && top == transcript.first() => " · older lines are no longer kept",
            _ => " · scrolled back",
        };
        let name = format!("{view}{}{place}", unread.unwrap_or_default());
        canvas.rows(title, [rule(&name, view == console.focus() && !console.is_on_panel, columns)]);
        canvas.rows(text, rows);
    }

    fn keys(&self, focus: View, is_split: bool) -> String {
        let fallback = if self.layout == Layout::Split && !is_split { " (no room)" } else { "" };
        let layout = format!("F2 layout: {}{fallback}", self.layout);
        match focus {
            View::Requests => "Esc back · F7 next request · PgUp PgDn scroll".to_owned(),
            _ => format!(
                "F1 help · F6 switch · F7 requests · {layout} · / commands · PgUp scroll · Ctrl+D quit"
            ),
        }
    }
}

impl Canvas<'_, '_> {
    fn rows(&mut self, area: Rect, rows: impl IntoIterator<Item = Line>) {
        for (area, row) in area.rows().zip(rows) {
            let spans = row.spans.into_iter().map(|span| {
                let style = if self.colour { converted(span.style) } else { drawn::Style::new() };
                ratatui::text::Span::styled(span.text, style)
            });
            self.frame.render_widget(spans.collect::<ratatui::text::Line<'_>>(), area);
        }
    }

    fn divider(&mut self, area: Rect) {
        let marks = std::iter::once("─┬─").chain(std::iter::repeat(" │ "));
        self.rows(area, marks.map(|mark| Line::of(style(Tone::Quiet), mark)));
    }

    /// Draws the suggestions over the foot of the panes.
    fn dropdown(&mut self, body: Rect, Suggestions { words, .. }: &Suggestions, selected: usize) {
        let rows = words.len().min(DROPDOWN_ROWS).min(usize::from(body.height).saturating_sub(1));
        let [_, title, list] =
            Split::vertical([Constraint::Fill(1), Constraint::Length(1), Constraint::Length(rows as u16)])
                .areas(body);
        let widest = words.iter().map(|(word, _)| width(word)).max().unwrap_or_default();
        let row = |(at, (word, help)): (usize, &(String, &str))| {
            let (mark, ink) = if at == selected { ("▸", accent().bold()) } else { (" ", Style::new()) };
            Line::of(ink, format!("{mark} {word}{}", " ".repeat(widest + 2 - width(word))))
                .and(style(Tone::Quiet), *help)
        };
        self.frame.render_widget(Clear, title.union(list));
        let name = format!("{} of {} · Tab inserts", selected + 1, words.len());
        self.rows(title, [rule(&name, false, body.width.into())]);
        self.rows(list, words.iter().enumerate().skip((selected + 1).saturating_sub(rows)).map(row));
    }
}

fn header_line(console: &Console, columns: usize) -> Line {
    let brand = if columns >= 60 { "Marina  " } else { "" };
    let mut line = Line::of(accent().bold(), brand);
    line.spans.extend(console.status_line(columns - width(brand)).spans);
    let model = console.model();
    match columns.checked_sub(width(&line.text()) + width(&model) + 2) {
        Some(gap) => line.and(style(Tone::Quiet), " ".repeat(gap + 2) + &model),
        None => line,
    }
}

fn titled(area: Rect) -> [Rect; 2] {
    Split::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area)
}

/// The mark shows the focus without colour too.
fn rule(name: &str, has_focus: bool, columns: usize) -> Line {
    let (mark, ink) = if has_focus { ("▸ ", accent().bold()) } else { ("", style(Tone::Quiet)) };
    let name =
        clip(&format!(" {mark}{} ", marina_engine::base::text::sanitize(name)), columns.saturating_sub(1));
    let rest = "─".repeat(columns.saturating_sub(1 + width(&name)));
    Line::of(style(Tone::Quiet), "─").and(ink, name).and(style(Tone::Quiet), rest)
}

/// As many whole items as fit.
fn keys_line(keys: &str, columns: usize) -> Line {
    let mut shown = keys;
    while width(shown) > columns
        && let Some((rest, _)) = shown.rsplit_once(" · ")
    {
        shown = rest;
    }
    Line::of(style(Tone::Quiet), shown)
}

fn converted(style: Style) -> drawn::Style {
    use nu_ansi_term::Color;
    let colour = style.foreground.map(|colour| match colour {
        Color::Green => drawn::Color::Green,
        Color::Red => drawn::Color::Red,
        Color::Yellow => drawn::Color::Yellow,
        Color::Purple => drawn::Color::Magenta,
        Color::Blue => drawn::Color::Blue,
        _ => drawn::Color::Cyan,
    });
    let modifiers = [
        (style.is_bold, Modifier::BOLD),
        (style.is_dimmed, Modifier::DIM),
        (style.is_italic, Modifier::ITALIC),
        (style.is_underline, Modifier::UNDERLINED),
        (style.is_strikethrough, Modifier::CROSSED_OUT),
    ];
    let add_modifier =
        modifiers.into_iter().filter_map(|(is_set, modifier)| is_set.then_some(modifier)).collect();
    drawn::Style { fg: colour, add_modifier, ..drawn::Style::new() }
}
