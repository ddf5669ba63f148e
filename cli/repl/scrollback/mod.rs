//! The scrollback renderer: finished lines are printed once, above a reedline prompt that stays usable.

mod adapters;
mod printer;

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crossterm::cursor::{MoveToColumn, MoveUp};
use crossterm::terminal::{Clear, ClearType};
use marina_engine::verb::wording::Tone;
use parking_lot::Mutex;
use reedline::{
    EditCommand, FileBackedHistory, History as _, HistoryItem, IdeMenu, MenuBuilder, Reedline, ReedlineMenu,
    Signal,
};

use self::adapters::Adapter;
use self::printer::Printer;
use super::MENU;
use super::console::{Control, InputResult};
use super::context::{FRAME, RendererContext};
use super::draft::{Continuation, History, Keys, discard_input, is_input_waiting};
use super::panels::PanelCommand;
use super::view::View;
use crate::screen::paint;

/// A switch there and back prints at least this many lines.
const SWITCH_ROWS: usize = 4;

pub(super) fn run(mut context: RendererContext) -> io::Result<()> {
    let printer = Arc::new(Mutex::new(Printer::new(&context.console.lock())));
    // Each view has an editor of its own, or undo would cross between them.
    let mut editors =
        View::ALL.into_iter().map(|view| editor(&context, &printer, view)).collect::<io::Result<Vec<_>>>()?;
    let ended = converse(&mut context, &printer, &mut editors);
    for (view, (editor, _)) in View::ALL.into_iter().zip(&editors) {
        context.keep_if_lost(&context.console.clone().lock(), view, editor.current_buffer_contents());
    }
    ended?;
    print(&printer.lock().take_lines(&context.console.lock(), usize::MAX))
}

fn converse(
    context: &mut RendererContext,
    printer: &Mutex<Printer>,
    editors: &mut [(Reedline, Adapter)],
) -> io::Result<()> {
    let console = context.console.clone();
    print(&printer.lock().take_lines(&console.lock(), usize::MAX))?;
    loop {
        let (view, question) = printer.lock().subject();
        let (editor, adapter) = &mut editors[view as usize];
        let signal = match (editor.read_line(adapter)?, adapter.deferred.lock().take()) {
            (Signal::ExternalBreak(_), Some(control)) => Signal::HostCommand(control.to_string()),
            (signal, _) => signal,
        };
        let (mut printer, mut console) = (printer.lock(), console.lock());
        let is_suspended = matches!(signal, Signal::HostCommand(_) | Signal::ExternalBreak(_));
        let outcome = match signal {
            Signal::CtrlD => InputResult::Quit,
            _ if context.is_closing() => InputResult::Quit,
            // It was typed for what is no longer there.
            Signal::Success(draft) if (console.focus(), console.question()) != (view, question.as_ref()) => {
                editor.run_edit_commands(&[EditCommand::InsertString(draft)]);
                InputResult::Done
            }
            Signal::Success(draft) => {
                printer.echo(&mut console, &draft);
                let outcome = context.submit(&mut console, &draft);
                if outcome == InputResult::Keep {
                    editor.run_edit_commands(&[EditCommand::InsertString(draft)]);
                }
                outcome
            }
            Signal::HostCommand(name) => name.parse::<Control>().map_or(InputResult::Done, |control| {
                context.press(&mut console, control, editor.current_buffer_contents())
            }),
            _ => InputResult::Done,
        };
        let is_leaving = console.focus() != view || outcome == InputResult::Quit;
        if outcome == InputResult::Editor {
            drop((printer, console));
            let edits = context.edit(editor.current_buffer_contents());
            editor.run_edit_commands(&edits);
            continue;
        }
        if is_suspended && is_leaving {
            erase(editor, &printer.prompt(), outcome != InputResult::Quit)?;
        }
        match outcome {
            InputResult::Quit => return Ok(()),
            InputResult::Done | InputResult::Keep | InputResult::Editor => {}
            InputResult::Insert(text) => editor.run_edit_commands(&[EditCommand::InsertString(text)]),
            InputResult::ClearDraft => editor.run_edit_commands(&[EditCommand::Clear]),
            InputResult::Help => drop(console.submit("/help all")),
            InputResult::Panel => console.order_panel(PanelCommand::Show),
            InputResult::Page(page) => printer.turn_page(&console, page),
            InputResult::Layout(_) => {
                console.say(Tone::Quiet, "Layouts belong to the fullscreen workspace: marina --tui")
            }
        }
        if (console.focus(), console.question()) != (view, question.as_ref()) {
            editors[View::Requests as usize].0.run_edit_commands(&[EditCommand::Clear]);
            print(&printer.follow(&console))?;
            if console.question().is_some() {
                print(&printer.take_lines(&console, usize::MAX))?;
                discard_input();
            }
        }
    }
}

fn editor(
    context: &RendererContext,
    printer: &Arc<Mutex<Printer>>,
    view: View,
) -> io::Result<(Reedline, Adapter)> {
    let (colour, wake) = (context.console.lock().colour, Arc::<AtomicBool>::default());
    let keys = Keys::new(view, context.pastes.clone(), is_input_waiting);
    let mut editor = Reedline::create().use_bracketed_paste(true).with_ansi_colors(colour);
    let adapter = Adapter::new(context, printer.clone(), wake.clone(), editor.repaint_signal(), &keys);
    // An answer is never recalled or completed.
    let mut history = FileBackedHistory::new(if view == View::Requests { 0 } else { History::ENTRIES })
        .map_err(io::Error::other)?;
    for draft in context.histories[view as usize].drafts() {
        history.save(HistoryItem::from_command_line(draft)).map_err(io::Error::other)?;
    }
    if view != View::Requests {
        let menu = IdeMenu::default()
            .with_name(MENU)
            .with_marker("› ")
            .with_text_style(nu_ansi_term::Style::new())
            .with_selected_text_style(paint::accent().reverse())
            .with_description_text_style(paint::style(Tone::Quiet))
            .with_max_completion_height(8);
        editor = editor
            .with_paste_burst(Arc::new(keys.burst()))
            .with_validator(Box::new(Continuation::new(context.pastes.clone())))
            .with_completer(Box::new(adapter.clone()))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
            .with_quick_completions(true)
            .with_partial_completions(true);
    }
    let editor = editor
        .with_edit_mode(Box::new(keys))
        .with_history(Box::new(history))
        .with_highlighter(Box::new(adapter.clone()))
        .with_status_line(Box::new(adapter.clone()))
        .with_external_printer(adapter.clone())
        .with_break_signal(wake)
        .with_poll_interval(FRAME);
    Ok((editor, adapter))
}

/// Takes a suspended editor's prompt and draft off the screen.
fn erase(editor: &Reedline, prompt: &str, will_resume: bool) -> io::Result<()> {
    let draft = editor.current_buffer_contents();
    let (before, _) = draft.split_at(editor.current_insertion_point());
    let above = u16::try_from(printer::rows(prompt, before) - 1).unwrap_or(u16::MAX);
    if above > 0 {
        crossterm::queue!(io::stdout(), MoveUp(above))?;
    }
    crossterm::execute!(io::stdout(), MoveToColumn(0), Clear(ClearType::FromCursorDown))?;
    // reedline resumes on its old rows if the cursor is still among them, over whatever was printed there since.
    let padding =
        if will_resume { (printer::rows(prompt, draft) + 2).saturating_sub(SWITCH_ROWS) } else { 0 };
    print(&vec![String::new(); padding])
}

fn print(lines: &[String]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(lines.iter().map(|line| format!("{line}\n")).collect::<String>().as_bytes())?;
    out.flush()
}
