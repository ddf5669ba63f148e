//! The conversation: on a terminal through a line editor, otherwise as plain lines.

mod editor;
mod piped;
mod terminal;

use std::io::{self, IsTerminal};

use marina_engine::present::{Document, Tone};

use crate::error::Error;
use crate::link::{Answer, Link};
use crate::screen::Screen;
use crate::signals::Signals;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// `prepare` runs once there is a session.
pub(crate) async fn in_code_mode(
    link: &mut Link,
    prepare: impl AsyncFnOnce(&mut Link) -> Result<(), Error>,
) -> Result<u8, Error> {
    let (signals, mut screen) = (Signals::listen()?, Screen::stdout());
    let entered = screen.require(link, "/code").await?;
    prepare(link).await?;
    screen.show(&first_screen(link, &entered));
    converse(link, signals).await
}

pub(crate) async fn in_world(
    link: &mut Link,
    prepare: impl AsyncFnOnce(&mut Link) -> Result<(), Error>,
) -> Result<u8, Error> {
    let signals = Signals::listen()?;
    prepare(link).await?;
    let title = Document::of(Tone::Heading, format!("Marina {VERSION} · connected as {}", link.name()));
    Screen::stdout()
        .show(&title.and(Tone::Quiet, "Try look, who or help. `code` enters Code Mode, and Ctrl+D leaves."));
    converse(link, signals).await
}

async fn converse(link: &mut Link, signals: Signals) -> Result<u8, Error> {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        terminal::run(link, signals).await
    } else {
        piped::run(link, signals).await
    }
}

fn first_screen(link: &Link, entered: &Answer) -> Document {
    let title = format!("Marina {VERSION} · {}", place(link));
    let (opening, leaving) = match &link.state().session {
        Some(session) if link.is_remote() => (
            format!("Attached to {} as {}\nServer workspace: {}", session.id, link.name(), session.workspace),
            "Ctrl+D detaches, and the work goes on.",
        ),
        Some(session) if entered.details()["isNew"] == true => {
            (format!("New session {}", session.id), "Ctrl+D leaves.")
        }
        _ => (entered.text().to_owned(), "Ctrl+D leaves."),
    };
    let (coder, hint) = match &link.state().model {
        Ok(model) => (Document::of(Tone::Plain, format!("Coder: {model}")), "Describe a task, or type help."),
        Err(why) => (Document::of(Tone::Warning, why), "The verbs work without one: type help."),
    };
    Document::of(Tone::Heading, title)
        .and(Tone::Quiet, opening)
        .then(coder)
        .and(Tone::Quiet, format!("{hint} {leaving}"))
}

/// The selected session's folder, or without one the resident.
fn place(link: &Link) -> &str {
    let Some(session) = &link.state().session else { return link.name() };
    session.workspace.rsplit('/').find(|part| !part.is_empty()).unwrap_or("/")
}

/// In Code Mode, `exit` only leaves the mode.
fn is_quit(line: &str, link: &Link) -> bool {
    let word = line.trim().to_lowercase();
    matches!(word.as_str(), "/quit" | "/exit" | "quit") || word == "exit" && !link.state().code_mode
}
