//! The conversation on a terminal: replies and the coder's work appear above a prompt that stays usable.

use std::io;

use marina_engine::present::{Document, Tone};

use super::editor::{Editor, Input};
use super::{is_quit, place};
use crate::error::Error;
use crate::link::{Event, Link};
use crate::screen::{Screen, wants_colour};
use crate::signals::Signals;

pub(super) async fn run(link: &mut Link, signals: Signals) -> Result<u8, Error> {
    let colour = wants_colour(&io::stdout());
    let mut editor = Editor::start(colour, prompt(link));
    let mut screen = Screen::new(editor.output(), colour);
    let ended = converse(link, &mut editor, &mut screen, signals).await;
    editor.close().map_err(Error::io("use the terminal"))?;
    ended.map(|()| 0)
}

async fn converse(
    link: &mut Link,
    editor: &mut Editor,
    screen: &mut Screen,
    mut signals: Signals,
) -> Result<(), Error> {
    let (mut was_interrupted, mut unanswered) = (false, 0_usize);
    loop {
        editor.set_prompt(prompt(link));
        // A command may be at work before anything has said so.
        let is_busy = link.state().busy || unanswered > 0;
        let line = tokio::select! {
            biased;
            () = signals.next() => return Ok(()),
            event = link.next() => {
                let event = event?;
                unanswered = unanswered.saturating_sub(matches!(event, Event::Answered(..)).into());
                screen.event(&event);
                continue;
            }
            input = editor.next() => match input {
                Input::End => return Ok(()),
                Input::Line(line) if is_quit(&line, link) => return Ok(()),
                Input::Line(line) => {
                    was_interrupted = false;
                    Some(line)
                }
                Input::Interrupt { had_draft: true } if !is_busy => {
                    was_interrupted = false;
                    None
                }
                Input::Interrupt { had_draft: false } if was_interrupted => return Ok(()),
                Input::Interrupt { .. } => {
                    was_interrupted = true;
                    screen.show(&Document::of(Tone::Quiet, "Press Ctrl+C again to leave."));
                    is_busy.then(|| "/code stop".to_owned())
                }
            },
        };
        if let Some(line) = line {
            link.send(&line);
            unanswered += 1;
        }
    }
}

fn prompt(link: &Link) -> String {
    let mode = if link.state().code_mode { "" } else { "· world " };
    let state = if link.state().busy { "· working " } else { "" };
    format!("{} {mode}{state}", place(link))
}
