//! The current panel as a form: what each key does in it, and its rows.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use marina_engine::base::limits;
use marina_engine::base::text::sanitize;
use marina_engine::verb::wording::{Document, Tone};
use marina_engine::verb::{Action, FieldKind, FormField};
use nu_ansi_term::Style;
use unicode_segmentation::UnicodeSegmentation;

use crate::repl::console::Console;
use crate::repl::panels::{Panel, PanelCommand, Place, Review};
use crate::repl::view::View;
use crate::screen::paint::{self, Line, accent, clip, style, width};

const FEED_LINES: usize = 3;
const OUTCOME_ROWS: usize = 3;

pub(super) fn keys(console: &Console) -> &'static str {
    match console.panels.current() {
        Some((_, Panel { review: Some(_), .. })) => "Tab chooses · Enter takes it · Esc dismisses",
        _ => "Esc back · Tab next · Space ticks · Enter reviews · Alt+←/→ view · Ctrl+U clears",
    }
}

/// `is_pasted` tells a key that came with others, which may add text and do nothing else.
pub(super) fn handle(console: &mut Console, event: &Event, is_pasted: bool) {
    let Some(panel) = console.panels.current_mut() else { return };
    let key = match (event, event.as_key_press_event()) {
        (Event::Paste(text), _) => return insert(panel, &text.replace("\r\n", "\n").replace('\r', "\n")),
        (_, Some(key)) if is_pasted && key.code == KeyCode::Enter => return insert(panel, "\n"),
        (_, Some(key)) if is_pasted && key.code == KeyCode::Tab => return insert(panel, "\t"),
        (_, Some(key)) => key,
        _ => return,
    };
    match (key.code, key.modifiers, &mut panel.review) {
        (code @ (KeyCode::Left | KeyCode::Right), KeyModifiers::ALT, _) => {
            console.panels.turn(code == KeyCode::Right);
            console.refresh_panel();
        }
        (KeyCode::Tab | KeyCode::BackTab | KeyCode::Left | KeyCode::Right, _, Some(review)) => {
            review.is_on_confirm ^= true
        }
        (KeyCode::Enter, _, Some(Review { is_on_confirm: true, .. })) => {
            console.order_panel(PanelCommand::Confirm)
        }
        (KeyCode::Enter | KeyCode::Esc, _, review @ Some(_)) => *review = None,
        (_, _, Some(_)) => {}
        (KeyCode::Esc, ..) => console.is_on_panel = false,
        (KeyCode::Tab | KeyCode::Down, ..) => step(panel, true),
        (KeyCode::BackTab | KeyCode::Up, ..) => step(panel, false),
        (KeyCode::Enter, KeyModifiers::ALT | KeyModifiers::SHIFT, _) => insert(panel, "\n"),
        (KeyCode::Enter, ..) => {
            if let Some(name) = focused(panel).map(|(action, _)| action.name.clone()) {
                let problem = panel.review_action(&name).err();
                panel.outcome = Document::default().maybe(Tone::Bad, problem);
            }
        }
        (KeyCode::Char('u'), KeyModifiers::CONTROL, _) => edit(panel, String::clear),
        (KeyCode::Backspace, ..) => edit(panel, |draft| {
            draft.truncate(draft.grapheme_indices(true).next_back().map_or(0, |(at, _)| at))
        }),
        (KeyCode::Char(c), KeyModifiers::NONE | KeyModifiers::SHIFT, _) => match focused(panel) {
            Some((_, Some(FormField { kind: FieldKind::Checkbox, name, .. }))) if c == ' ' && !is_pasted => {
                panel.toggle(&name.clone())
            }
            _ => insert(panel, &c.to_string()),
        },
        _ => {}
    }
}

/// The form comes first where there is not room for all.
pub(super) fn rows(console: &Console, columns: usize, height: usize) -> Vec<Line> {
    let Some((number, panel)) = console.panels.current() else { return Vec::new() };
    let wrapped = |lines: Vec<Line>| lines.iter().flat_map(|line| line.rows(columns)).collect::<Vec<_>>();
    let tab = |line: Line, (panel, own): (&Panel, usize)| {
        let label = format!("{own} {}", clip(&one_line(&panel.title), (columns / 4).saturating_sub(5)));
        if own == number {
            line.and(accent().bold(), format!("[{label}] "))
        } else {
            line.and(style(Tone::Quiet), format!(" {label}  "))
        }
    };
    let mut rows = vec![console.panels.all().iter().zip(1..).fold(Line::default(), tab)];
    let mut form = match &panel.review {
        Some(review) => {
            let mut rows = wrapped(paint::lines(&review.document()));
            let (cancel, confirm) =
                (button("Cancel", !review.is_on_confirm), button("Confirm", review.is_on_confirm));
            if rows.len() + 2 > height {
                rows.truncate(height.saturating_sub(3));
                rows.push(Line::of(style(Tone::Warning), "… more follows, and is sent too"));
            }
            rows.push(Line { spans: [cancel.spans, confirm.spans].concat(), ..Line::default() });
            rows
        }
        None => form_rows(panel, columns)
            .into_iter()
            .chain(wrapped(paint::lines(&panel.outcome)).into_iter().take(OUTCOME_ROWS))
            .collect(),
    };
    let at_cursor = form.iter().position(|row| row.text().starts_with('▸')).unwrap_or_default();
    form.drain(..(at_cursor + 2).saturating_sub(height).min(form.len()));
    let world = console.transcript(View::World);
    let feed: Vec<Line> = (world.end().saturating_sub(FEED_LINES)..world.end())
        .filter_map(|number| world.get(number).cloned())
        .collect();
    let heading = (!feed.is_empty()).then(|| Line::of(style(Tone::Heading), "World"));
    let contents = paint::lines(&panel.contents).into_iter().chain(heading).chain(feed);
    let room = height.saturating_sub(form.len() + 2);
    rows.extend(contents.filter_map(|line| line.rows(columns).into_iter().next()).take(room));
    rows.extend((room > 0).then(Line::default));
    rows.extend(form);
    rows
}

fn form_rows(panel: &Panel, columns: usize) -> Vec<Line> {
    let cursor = cursor(panel);
    let row = |(place, action, field): (Place, &Action, Option<&FormField>)| {
        let has_cursor = cursor.as_ref() == Some(&place);
        let Some(field) = field else { return button(&action.label, has_cursor) };
        let (label, draft) = (one_line(&field.label), one_line(panel.draft(field)));
        let (mark, ink) = if has_cursor { ("▸ ", accent().bold()) } else { ("  ", Style::new()) };
        if field.kind == FieldKind::Checkbox {
            return Line::of(ink, format!("{mark}[{}] {label}", if draft.is_empty() { ' ' } else { 'x' }));
        }
        // Typing happens at the end, so the start gives way.
        let (mut room, mut cells) =
            (columns.saturating_sub(width(&label) + 6), draft.grapheme_indices(true).rev());
        let hidden = cells.find(|(_, cell)| room.checked_sub(width(cell)).map(|left| room = left).is_none());
        let shown =
            hidden.map_or(draft.clone(), |(at, cell)| format!("…{}", draft.split_at(at + cell.len()).1));
        Line::of(ink, format!("{mark}{label}: "))
            .and(Style::new(), shown)
            .and(accent(), if has_cursor { "▏" } else { "" })
    };
    places(panel).map(row).collect()
}

fn button(label: &str, has_cursor: bool) -> Line {
    let (mark, ink) = if has_cursor { ("▸ ", accent().bold()) } else { ("  ", style(Tone::Quiet)) };
    Line::of(ink, format!("{mark}< {} > ", one_line(label)))
}

fn places(panel: &Panel) -> impl Iterator<Item = (Place, &Action, Option<&FormField>)> {
    panel.actions.iter().flat_map(|action| {
        let fields =
            action.fields.iter().map(move |field| (Place::Field(field.name.clone()), action, Some(field)));
        fields.chain([(Place::Button(action.name.clone()), action, None)])
    })
}

/// At first, and when its place has gone, it is on the first field for text.
fn cursor(panel: &Panel) -> Option<Place> {
    let kept = places(panel).find(|(place, ..)| Some(place) == panel.cursor.as_ref());
    let first = || places(panel).find(|(.., field)| field.is_some_and(|field| field.kind == FieldKind::Text));
    kept.or_else(first).map(|(place, ..)| place)
}

fn focused(panel: &Panel) -> Option<(&Action, Option<&FormField>)> {
    let cursor = cursor(panel)?;
    places(panel).find(|(place, ..)| *place == cursor).map(|(_, action, field)| (action, field))
}

fn step(panel: &mut Panel, is_forward: bool) {
    let (all, cursor): (Vec<Place>, _) = (places(panel).map(|(place, ..)| place).collect(), cursor(panel));
    if let Some(at) = all.iter().position(|place| Some(place) == cursor.as_ref()) {
        panel.cursor = all.get((at + if is_forward { 1 } else { all.len() - 1 }) % all.len()).cloned();
    }
}

fn insert(panel: &mut Panel, text: &str) {
    let mut fits = true;
    edit(panel, |draft| {
        fits = draft.len() + text.len() <= limits::TEXT_BYTES;
        draft.push_str(if fits { text } else { "" });
    });
    if !fits {
        panel.outcome = Document::of(
            Tone::Bad,
            format!("Left out: a field holds at most {} KiB.", limits::TEXT_BYTES >> 10),
        );
    }
}

fn edit(panel: &mut Panel, change: impl FnOnce(&mut String)) {
    let field = focused(panel).and_then(|(_, field)| field).filter(|field| field.kind != FieldKind::Checkbox);
    if let Some(name) = field.filter(|_| panel.review.is_none()).map(|field| field.name.clone()) {
        change(panel.drafts.entry(name).or_default());
    }
}

fn one_line(text: &str) -> String {
    sanitize(text).replace('\n', "⏎").replace('\t', " ")
}
