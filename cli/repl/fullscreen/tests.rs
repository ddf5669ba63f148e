//! Each screen of the workspace, drawn into memory.

use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use marina_engine::verb::wording::{Document, Tone};
use ratatui::backend::TestBackend;
use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;

use super::*;
use crate::link::Answer;
use crate::repl::console::tests::{Rig, heard, shown, state, text};
use crate::repl::console::{Console, Purpose};
use crate::wire::{Asked, Data, Display, Label};

struct Window {
    workspace: Workspace,
    console: Arc<Mutex<Console>>,
    sent: UnboundedReceiver<(Asked, Purpose)>,
    size: (u16, u16),
}

impl Window {
    fn new(columns: u16, rows: u16) -> Self {
        let Rig { console, sent } = Rig::new();
        let console = Arc::new(Mutex::new(console));
        let context = RendererContext {
            console: console.clone(),
            pastes: Default::default(),
            images: Vec::new(),
            histories: Default::default(),
            is_closing: Arc::default(),
        };
        Self { workspace: Workspace::new(context, || false), console, sent, size: (columns, rows) }
    }

    fn at_work(columns: u16, rows: u16) -> Self {
        let mut window = Self::new(columns, rows);
        window.write("fix the 日本語 paging\n");
        window.answer(text("Task 1"));
        window.console.lock().set_state(&state("working", &["approval_1"]));
        window.hear(text("bo tells you: lunch is here"), Some(Label::World));
        window.hear(
            Display::Prose {
                by: None,
                text: "The **offset** is wrong:\n- it skips a page, and that is a long story\nSo I".into(),
            },
            None,
        );
        window.write("half a thought 🙂");
        window
    }

    fn hear(&self, display: Display, label: Option<Label>) {
        self.console.lock().hear(&heard(display, label));
    }

    fn answer(&mut self, display: Display) -> String {
        let (asked, purpose) = self.sent.try_recv().unwrap();
        self.console
            .lock()
            .answered(purpose, &Answer::of(Data { details: Some(json!({})), ..heard(display, None) }));
        shown(asked)
    }

    fn press(&mut self, key: impl Into<KeyEvent>) {
        self.buffer();
        self.workspace.handle(Event::Key(key.into()));
    }

    fn write(&mut self, text: &str) {
        text.chars().for_each(|c| self.press(if c == '\n' { KeyCode::Enter } else { KeyCode::Char(c) }));
    }

    fn buffer(&mut self) -> ratatui::buffer::Buffer {
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        let console = &mut self.console.lock();
        let elapsed = console.elapsed().map(|_| Duration::from_secs(62));
        terminal.draw(|frame| self.workspace.draw(frame, console, elapsed)).unwrap().buffer.clone()
    }

    fn screen(&mut self) -> String {
        let buffer = self.buffer();
        let row = |y| {
            let mut row = String::new();
            while let Some(cell) = buffer.cell((crate::screen::paint::width(&row) as u16, y)) {
                row += cell.symbol();
            }
            row.trim_end().to_owned() + "\n"
        };
        (0..self.size.1).map(row).collect()
    }

    fn row(&mut self, number: usize) -> String {
        self.screen().lines().nth(number).unwrap().to_owned()
    }

    fn draft(&mut self) -> String {
        self.row(usize::from(self.size.1) - 2)
    }

    fn is_split(&mut self) -> bool {
        self.row(1).contains('┬')
    }
}

#[test]
fn wide() {
    insta::assert_snapshot!(Window::at_work(110, 16).screen());
}

#[test]
fn twenty_columns() {
    insta::assert_snapshot!(Window::at_work(20, 16).screen());
}

#[test]
fn world_in_focus() {
    let mut window = Window::at_work(80, 10);
    window.press(KeyCode::F(6));
    window.write("tell ");
    insta::assert_snapshot!(window.screen());
}

#[test]
fn requests() {
    let mut window = Window::at_work(110, 14);
    window.press(KeyCode::F(7));
    window.answer(text("approval_1  pending  coder1: code run make"));
    window.buffer();
    window.workspace.handle(Event::Paste("y".into()));
    window.write("ye");
    insta::assert_snapshot!(window.screen());

    window.console.lock().set_state(&state("working", &["approval_2"]));
    assert_eq!(window.draft(), "requests ›");
    window.press(KeyCode::Esc);
    assert_eq!((window.draft().as_str(), window.sent.is_empty()), ("› half a thought 🙂", true));
}

#[test]
fn dropdown() {
    let mut window = Window::new(80, 12);
    window.write("/co");
    window.press(KeyCode::Down);
    insta::assert_snapshot!(window.screen());

    window.write("\n");
    assert_eq!((window.draft().as_str(), window.sent.is_empty()), ("› /context", true));
    window.write("\n");
    assert_eq!(window.answer(text("nothing")), "/world code context");
}

#[test]
fn help() {
    let mut window = Window::new(80, 10);
    window.press(KeyCode::F(1));
    insta::assert_snapshot!(window.screen());
}

#[test]
fn diff_view() {
    let mut window = Window::new(60, 10);
    window.write("/diff\nkept");
    let file =
        |name| format!("diff --git a/{name} b/{name}\n@@ -1 +1 @@\n-{name}\n+1\n@@ -9 +9 @@\n-{name}\n+9\n");
    window.answer(Display::text(
        Document::of(Tone::Heading, "2 files · +4 −4").and(Tone::Diff, file("a") + &file("b")),
    ));
    insta::assert_snapshot!(window.screen());

    let tops = ["n", "n", "]", "]", "[", "p", "p"].map(|key| {
        window.write(key);
        window.row(2)
    });
    let (a, b) = ("diff --git a/a b/a", "diff --git a/b b/b");
    assert_eq!(tops, [a, b, "@@ -1 +1 @@", "@@ -9 +9 @@", "@@ -1 +1 @@", b, a]);
    window.write("q");
    assert_eq!(window.draft(), "› kept");
}

#[test]
fn a_layout_falls_back_where_it_has_no_room_and_returns() {
    let mut window = Window::new(110, 24);
    let splits = |window: &mut Window| {
        [(110, 24), (109, 24), (80, 24), (79, 24), (200, 13)].map(|size| {
            window.size = size;
            window.is_split()
        })
    };
    assert_eq!(splits(&mut window), [true, false, false, false, false]);
    window.press(KeyCode::F(2));
    assert_eq!(splits(&mut window), [false; 5]);
    window.write("/layout split\n");
    assert_eq!(splits(&mut window), [true, true, true, false, false]);
}

#[test]
fn a_scrolled_pane_stays_put_until_it_is_told_to_follow() {
    let mut window = Window::new(40, 12);
    (0..50).for_each(|number| window.hear(text(&number.to_string()), None));
    window.press(KeyEvent::new(KeyCode::Up, KeyModifiers::ALT));
    window.press(KeyCode::PageUp);
    assert_eq!(window.row(2), "35");
    window.hear(text("news"), None);
    [KeyCode::F(6), KeyCode::F(6)].into_iter().for_each(|key| window.press(key));
    assert_eq!(window.row(2), "35");
    window.write("/view latest\n");
    assert_eq!(window.row(7), "news");
}

#[test]
fn each_conversation_has_its_own_cursor_history_and_undo() {
    let mut window = Window::new(40, 12);
    window.write("a task\nac");
    [KeyCode::Left, KeyCode::F(6)].into_iter().for_each(|key| window.press(key));
    window.write("who\nsay");
    window.press(KeyEvent::new(KeyCode::Char('z'), KeyModifiers::CONTROL));
    assert_eq!(window.draft(), "›");
    [KeyCode::Up, KeyCode::Up].into_iter().for_each(|key| window.press(key));
    assert_eq!(window.draft(), "› who");
    window.press(KeyCode::F(6));
    window.write("b");
    let drafts = [KeyCode::Up, KeyCode::Down].map(|key| {
        window.press(key);
        window.draft()
    });
    assert_eq!(drafts, ["› a task", "› abc"]);
}

#[test]
fn no_size_breaks_a_screen_and_without_colour_no_cell_has_a_style() {
    let mut window = Window::at_work(80, 24);
    window.console.lock().colour = false;
    window.press(KeyEvent::new(KeyCode::Char('u'), KeyModifiers::CONTROL));
    for key in [KeyCode::Char('/'), KeyCode::F(7), KeyCode::F(1)] {
        window.press(key);
        for size in (0..24).flat_map(|columns| (0..9).map(move |rows| (columns, rows))) {
            window.size = size;
            assert!(
                window
                    .buffer()
                    .content
                    .iter()
                    .all(|cell| cell.style() == ratatui::buffer::Cell::EMPTY.style())
            );
        }
    }
}

#[test]
fn a_panic_gives_the_shell_back_with_its_message() {
    let mut written = Vec::new();
    let panicked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let takeover = Takeover::begin(&mut written).unwrap();
        takeover.panics.lock().push("panicked at here".to_owned());
        std::panic::resume_unwind(Box::new(()));
    }));
    assert!(panicked.is_err());
    assert_eq!(
        String::from_utf8(written).unwrap(),
        "\x1b[?1049h\x1b[?2004h\x1b[>1u\x1b[<1u\x1b[?2004l\x1b[?1049l\x1b[?25hmarina panicked at here\n"
    );
}

#[test]
fn a_long_request_opens_at_its_start_and_no_key_reaches_a_hidden_draft() {
    let mut window = Window::at_work(60, 10);
    window.press(KeyCode::F(1));
    "udj".chars().for_each(|c| window.press(KeyEvent::new(KeyCode::Char(c), KeyModifiers::CONTROL)));
    window.write("q");
    assert_eq!((window.draft().as_str(), window.workspace.is_over()), ("› half a thought 🙂", false));

    window.press(KeyCode::F(7));
    window.answer(text(&format!("rm everything{}", "\nharmless".repeat(20))));
    assert_eq!(window.row(2), "rm everything");
    assert!(window.row(1).starts_with("─ ▸ Requests · more below: PgDn ─"));
}
