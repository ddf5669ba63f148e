//! The conversation on a terminal: replies and the coder's work appear above a prompt that stays usable.

use std::io;

use marina_actors::Client;
use marina_engine::present::{Document, Tone};
use tokio::task::JoinSet;

use super::editor::{Editor, Input};
use super::is_quit;
use crate::error::Error;
use crate::screen::{Screen, wants_colour};
use crate::signals::Signals;

pub(super) async fn run(client: &mut Client, folder: &str, mut signals: Signals) -> Result<u8, Error> {
    let colour = wants_colour(&io::stdout());
    let mut editor = Editor::start(colour, format!("{folder} "));
    let mut screen = Screen::new(editor.output(), colour);
    let mut replies = JoinSet::new();
    let mut was_interrupted = false;
    loop {
        let mode = if client.in_code_mode() { "" } else { "· world " };
        let state = if client.is_busy() { "· working " } else { "" };
        editor.set_prompt(format!("{folder} {mode}{state}"));
        tokio::select! {
            biased;
            () = signals.next() => break,
            notice = client.notice() => screen.notice(&notice),
            Some(Ok(result)) = replies.join_next() => screen.result(&result),
            input = editor.next() => match input {
                Input::End => break,
                Input::Line(line) if is_quit(&line, client) => break,
                Input::Line(line) => {
                    was_interrupted = false;
                    replies.spawn(client.send(&line));
                }
                Input::Interrupt { had_draft: true } if !client.is_busy() => was_interrupted = false,
                Input::Interrupt { had_draft: false } if was_interrupted => break,
                Input::Interrupt { .. } => {
                    was_interrupted = true;
                    if client.is_busy() {
                        replies.spawn(client.send("code stop"));
                    }
                    screen.show(&Document::of(Tone::Quiet, "Press Ctrl+C again to leave."));
                }
            },
        }
    }
    editor.close().map_err(Error::io("use the terminal"))?;
    Ok(0)
}
