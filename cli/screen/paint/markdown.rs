//! An agent's Markdown as it streams. Each line is final when it ends, since scrollback cannot be redrawn;
//! only a table waits for its last row.

use marina_engine::base::text::sanitize;
use marina_engine::syntax::colours::Lexer;
use marina_engine::verb::wording::Tone;
use nu_ansi_term::Style;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::code::{self, DiffPainter};
use super::{Line, Span, accent, style, width};

const TABLE_ROWS: usize = 200;

#[derive(Default)]
pub(crate) struct Markdown {
    /// Without colour, emphasis would vanish with its marks, so the source is shown.
    is_rendered: bool,
    unfinished: String,
    fence: Option<Fence>,
    table: Vec<String>,
    /// A worker's name, as it leads a line.
    speaker: String,
    has_begun: bool,
    /// Blank lines are held back, so that none leads or trails.
    owes_blank: bool,
}

struct Fence {
    marks: String,
    diff: Option<DiffPainter>,
    lexer: Option<Lexer>,
}

impl Markdown {
    pub(crate) fn new(is_rendered: bool) -> Self {
        Self { is_rendered, ..Self::default() }
    }

    /// Makes the next line start with this name, as after someone else's words.
    pub(crate) fn introduce(&mut self, speaker: Option<&str>) {
        self.speaker =
            speaker.map(|name| format!("{}: ", sanitize(name).replace('\n', " "))).unwrap_or_default();
        self.has_begun = false;
    }

    /// The lines that `piece` completes.
    pub(crate) fn push(&mut self, piece: &str) -> Vec<Line> {
        let mut lines = Vec::new();
        for part in piece.split_inclusive('\n') {
            self.unfinished += part;
            if part.ends_with('\n') {
                let source = sanitize(&std::mem::take(&mut self.unfinished));
                lines.extend(self.render(source.trim_end_matches('\n')));
            }
        }
        self.indented(lines)
    }

    pub(crate) fn finish(mut self) -> Vec<Line> {
        let mut lines = self.push("\n");
        let table = self.end_table();
        lines.extend(self.indented(table));
        lines
    }

    /// The end of the line that is still arriving, as it was written.
    pub(crate) fn tail(&self, bytes: usize) -> Option<Line> {
        let start = self.unfinished.ceil_char_boundary(self.unfinished.len().saturating_sub(bytes));
        let (_, end) = self.unfinished.split_at(start);
        let line = Line::of(Style::new(), sanitize(end).replace('\t', " "));
        (!end.is_empty()).then(|| line.behind(self.lead(), "  "))
    }

    fn lead(&self) -> Span {
        Span::new(accent(), if self.has_begun { "  ".to_owned() } else { format!("● {}", self.speaker) })
    }

    fn indented(&mut self, lines: Vec<Line>) -> Vec<Line> {
        let mut shown = Vec::new();
        for line in lines {
            if line.spans.is_empty() {
                self.owes_blank = self.has_begun;
                continue;
            }
            shown.extend(std::mem::take(&mut self.owes_blank).then(Line::default));
            shown.push(line.behind(self.lead(), "  "));
            self.has_begun = true;
        }
        shown
    }

    fn render(&mut self, source: &str) -> Vec<Line> {
        let text = source.trim();
        if let Some(fence) = &mut self.fence {
            if text.starts_with(&fence.marks) && text.chars().all(|c| fence.marks.contains(c)) {
                self.fence = None;
                return Vec::new();
            }
            let line = match &mut fence.diff {
                Some(painter) => painter.line(source),
                None => code::source(
                    source,
                    fence.lexer.as_ref(),
                    if fence.lexer.is_some() { Style::new() } else { accent() },
                ),
            };
            return vec![line.behind(Span::new(Style::new(), "  "), "  ")];
        }
        if self.is_rendered && text.starts_with('|') && self.table.len() < TABLE_ROWS {
            self.table.push(text.to_owned());
            return Vec::new();
        }
        let mut lines = self.end_table();
        let language = text.trim_start_matches(['`', '~']);
        match text.strip_suffix(language) {
            _ if text.is_empty() => lines.push(Line::default()),
            _ if !self.is_rendered => lines.push(Line::of(Style::new(), source)),
            Some(marks) if marks.len() >= 3 && !language.contains('`') => {
                let (diff, lexer) =
                    ((language.trim() == "diff").then(DiffPainter::in_hunk), Lexer::of(language.trim()));
                self.fence = Some(Fence { marks: marks.to_owned(), diff, lexer });
            }
            _ => {
                let margin = " ".repeat(source.len() - source.trim_start().len());
                lines.push(inline(text).behind(Span::new(Style::new(), &margin), &margin));
            }
        }
        lines
    }

    fn end_table(&mut self) -> Vec<Line> {
        let source = std::mem::take(&mut self.table);
        let (mut rows, mut builder) = (Vec::<Vec<Line>>::new(), LineBuilder::default());
        let joined = source.join("\n");
        for event in Parser::new_ext(&joined, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
            match event {
                Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(Vec::new()),
                Event::End(TagEnd::TableCell) => {
                    rows.last_mut().into_iter().for_each(|row| row.push(std::mem::take(&mut builder).line));
                }
                Event::Start(Tag::TableCell) if rows.len() == 1 => builder.styles.push(style(Tone::Heading)),
                other => builder.take(other),
            }
        }
        if rows.len() + 1 != source.len() {
            return source.iter().map(|row| inline(row)).collect();
        }
        let widest =
            |column: usize| rows.iter().filter_map(|row| Some(width(&row.get(column)?.text()))).max();
        let widths: Vec<usize> = (0..).map_while(widest).collect();
        let aligned = |row: Vec<Line>| {
            let mut line = Line::default();
            for (cell, columns) in row.into_iter().zip(&widths) {
                let gap = " ".repeat(columns + 2 - width(&cell.text()));
                line.spans.extend(cell.and(Style::new(), gap).spans);
            }
            line.spans.pop();
            line
        };
        rows.into_iter().map(aligned).collect()
    }
}

/// A line that renders as nothing, such as the definition of a link, is shown as it was written.
fn inline(source: &str) -> Line {
    let mut builder = LineBuilder::default();
    Parser::new_ext(source, Options::ENABLE_STRIKETHROUGH).for_each(|event| builder.take(event));
    if builder.line.spans.is_empty() { Line::of(Style::new(), source) } else { builder.line }
}

#[derive(Default)]
struct LineBuilder {
    line: Line,
    /// One for each open tag.
    styles: Vec<Style>,
    /// A link shows where it leads, since its text may say anything.
    address: Option<String>,
}

impl LineBuilder {
    fn take(&mut self, event: Event<'_>) {
        let now = self.styles.last().copied().unwrap_or_default();
        match event {
            Event::Start(tag) => {
                let style = self.open(tag, now);
                self.styles.push(style);
            }
            Event::End(tag) => {
                self.styles.pop();
                let address = self.address.take_if(|_| matches!(tag, TagEnd::Link | TagEnd::Image));
                if let Some(address) = address.filter(|address| !self.line.text().ends_with(address)) {
                    self.write(style(Tone::Quiet), &format!(" ({address})"));
                }
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(now, &text),
            Event::Code(text) => self.write(Style { foreground: accent().foreground, ..now }, &text),
            Event::Rule => self.write(style(Tone::Quiet), "────────"),
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag<'_>, now: Style) -> Style {
        let mark = match tag {
            Tag::Heading { .. } | Tag::Strong => return now.bold(),
            Tag::Emphasis => return now.italic(),
            Tag::Strikethrough => return now.strikethrough(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.address = Some(dest_url.to_string());
                return now.underline();
            }
            Tag::List(Some(number)) => format!("{number}. "),
            Tag::List(None) => "• ".to_owned(),
            Tag::BlockQuote(_) => "▎ ".to_owned(),
            _ => return now,
        };
        self.line.hang.text += &" ".repeat(width(&mark));
        self.write(style(Tone::Quiet), &mark);
        now
    }

    /// An entity such as `&#27;` becomes a control character only here.
    fn write(&mut self, style: Style, text: &str) {
        self.line.spans.push(Span::new(style, sanitize(text).replace('\n', " ")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "\n# Findings\r\n\nThe **bug** is in `page()`, see [docs](https://x.test) or <b>Vec<u8></b>.\n\n\
        - one\n  - two &#27;[2J\n3. three\n> quoted\n\n```rust\nlet a = b * c * d;\n\n```\n\
        | File | Tests |\n|---|--:|\n| 日本.rs | *12* |\n\n";

    fn rendered(pieces: impl Iterator<Item = String>, colour: bool) -> Vec<Line> {
        let mut markdown = Markdown::new(colour);
        let mut lines: Vec<Line> = pieces.flat_map(|piece| markdown.push(&piece)).collect();
        lines.extend(markdown.finish());
        lines
    }

    #[test]
    fn marks_become_styles_however_the_text_is_cut() {
        let lines = rendered(SOURCE.chars().map(String::from), true);
        assert_eq!(lines, rendered([SOURCE.to_owned()].into_iter(), true));
        let text: Vec<String> = lines.iter().map(Line::text).collect();
        assert_eq!(
            text,
            [
                "● Findings",
                "",
                "  The bug is in page(), see docs (https://x.test) or <b>Vec<u8></b>.",
                "",
                "  • one",
                "    • two ␛[2J",
                "  3. three",
                "  ▎ quoted",
                "",
                "    let a = b * c * d;",
                "    ",
                "  File     Tests",
                "  日本.rs  12",
            ]
        );
        assert!(lines[2].spans.contains(&Span::new(Style::new().bold(), "bug")));
        assert!(lines[2].spans.contains(&Span::new(accent(), "page()")));
    }

    #[test]
    fn without_colour_the_marks_stay() {
        let lines = rendered(["**a**\n```\n| b |".to_owned()].into_iter(), false);
        assert_eq!(lines.iter().map(Line::text).collect::<Vec<_>>(), ["● **a**", "  ```", "  | b |"]);
    }
}
